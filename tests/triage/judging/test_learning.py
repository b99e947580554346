import pytest
from sqlalchemy import func, select

from desk import Desk
from desk.triage.tables import corrections, heads
from ingest.errors import DeskError, UsageError

THINGS = {
    "shipping": ["parcel", "delivery", "courier", "tracking number", "shipment"],
    "sizing": ["shoe size", "jacket fit", "size chart", "sleeve length", "waist measurement"],
}
EXAMPLES = [
    (wording.format(thing), category)
    for category, things in THINGS.items()
    for thing in things
    for wording in ("A question about the {}", "The {} is wrong")
]
BADGE = "Can you print a conference badge for my colleague?"
BADGE_AGAIN = "Could you print conference badges for two colleagues?"


def count(desk, table):
    with desk.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_training_replaces_the_categories_in_every_process_and_can_be_undone(any_desk, add):
    ticket = add(any_desk, "My package has not arrived")
    assert any_desk.judge.categories() == ["billing", "other", "package_upgrade"]
    with Desk() as other:
        report = other.judge.train(EXAMPLES)
    assert (report.examples, report.held_out, report.accuracy) == (20, 4, 1)
    assert any_desk.judge.categories() == ["shipping", "sizing"]
    assert any_desk.judge.classify(ticket).category == "shipping"
    assert any_desk.judge.forget_training()
    assert any_desk.judge.classify(ticket).category not in THINGS
    assert count(any_desk, heads) == 0


def test_escalation_and_severity_survive_training(desk, add):
    desk.judge.train(EXAMPLES)
    outage = add(desk, "Production is down for all our customers.")
    assert desk.judge.classify(outage).needs_human
    assert desk.judge.severity(outage).level == "high"


def test_a_text_between_categories_is_unsure(desk, add):
    desk.judge.train([*EXAMPLES, ("Is it blue?", "shipping"), ("Is it blue?", "sizing")])
    assert desk.judge.classify(add(desk, "Is it blue?")).unsure
    assert not desk.judge.classify(add(desk, "Where is my parcel?")).unsure


def test_held_out_accuracy_is_not_training_accuracy(desk):
    noise = [(f"ticket number {number * 7919}", "ab"[number % 2]) for number in range(100)]
    assert desk.judge.train(noise).accuracy < 0.8


def test_repeats_and_spellings_of_a_category_are_merged(desk):
    report = desk.judge.train([("Invoice?", "Billing"), ("Invoice?", "BILLING "), ("Hat?", "Hats"), ("Cap?", "hats.")])
    assert (report.categories, report.accuracy) == ({"Hats": 2, "billing": 1}, None)


@pytest.mark.parametrize("examples", [[], [("a", "x"), ("b", "x")], [(f"t{n}", f"c{n}") for n in range(501)]])
def test_a_refused_training_keeps_the_last_one(desk, examples):
    desk.judge.train(EXAMPLES)
    with pytest.raises(DeskError, match="2 to 500 categories"):
        desk.judge.train(examples)
    assert desk.judge.categories() == ["shipping", "sizing"]


@pytest.mark.ollama
def test_trained_categories_and_corrections_carry_over_to_another_embedder(desk, add, ollama, few_examples):
    desk.judge.train(EXAMPLES)
    desk.judge.relabel(add(desk, BADGE), severity="high")
    with Desk(embedder="ollama:all-minilm") as other:
        assert [guess.category for guess in other.judge.guess(["Late parcel", "Jacket too big"])] == list(THINGS)
        assert other.judge.severity(add(other, BADGE_AGAIN)).level == "high"


def test_a_correction_reaches_like_tickets_in_every_process_and_no_others(any_desk, add):
    corrected, like = add(any_desk, BADGE, "ana"), add(any_desk, BADGE_AGAIN)
    unlike = add(any_desk, "How do I rename a saved filter?")
    before = any_desk.judge.classify(like), any_desk.judge.classify(unlike)
    with Desk() as other:
        other.judge.relabel(corrected, category="package_upgrade")
        other.judge.relabel(corrected, category="billing", severity="high")
    assert before[0].category == "other"
    assert any_desk.judge.classify(like).category == "billing"
    assert f"ticket {corrected.id}" in any_desk.judge.severity(like).reason
    assert any_desk.judge.classify(unlike) == before[1]

    any_desk.staff.erase("ana")
    assert any_desk.judge.classify(like) == before[0]
    assert count(any_desk, corrections) == 0


def test_a_correction_can_teach_a_configured_category_and_an_escalation(add):
    with Desk(categories={"events": "file"}) as desk:
        desk.judge.relabel(add(desk, BADGE), category="events", needs_human=True)
        result = desk.judge.classify(add(desk, BADGE_AGAIN))
    assert (result.category, result.needs_human) == ("events", True)


def test_playing_down_a_staging_outage_does_not_play_down_production(desk, add):
    desk.judge.relabel(add(desk, "Staging is down after the deploy."), needs_human=False, severity="low")
    production = add(desk, "Production is down after the deploy.")
    assert desk.judge.classify(production).needs_human
    assert desk.judge.severity(production).level == "high"


@pytest.mark.parametrize("labels", [{}, {"category": "biling"}, {"category": ""}, {"severity": "urgent"}])
def test_an_unknown_label_is_refused(desk, add, labels):
    with pytest.raises(UsageError):
        desk.judge.relabel(add(desk, BADGE), **labels)
    assert count(desk, corrections) == 0
