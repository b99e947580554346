"""None of these tickets is among the examples."""

import msgspec
import pytest

from desk import Desk
from desk.triage.judging import decisions, training
from desk.triage.judging.records import Classification

UPGRADE = "package_upgrade"
CASES = [
    ("After upgrading Sinatra from 3 to 4 our specs fail with NoMethodError.", UPGRADE, False, "normal"),
    ("Just curious what Hanami 3 might remove. We won't move until next year.", UPGRADE, False, "low"),
    ("We deployed Sinatra 4.0 and production is down for all customers.", UPGRADE, True, "high"),
    ("Staging is down since we upgraded to Sinatra 4.0. Production is fine.", UPGRADE, False, "normal"),
    ("This is not an outage. Sinatra 4.0 just fails to load one helper in CI.", UPGRADE, False, "normal"),
    ("We had an outage last year with Sinatra 3.0. Out of interest, what changed in it?", UPGRADE, False, "low"),
    ("Can I talk to an engineer about our Sinatra 4 upgrade? It fails to boot.", UPGRADE, True, "normal"),
    ("The Sinatra 4.0 migration wiped our orders table and we have no backup.", UPGRADE, True, "high"),
    ("You billed my card two times in May. Refund one of them.", "billing", True, "normal"),
    ("I don't need a refund. Where do I download the May invoice?", "billing", False, "normal"),
    ("How do I upgrade our subscription to the Pro plan today?", "billing", False, "normal"),
    ("Erase my personal data as the GDPR requires.", "other", True, "normal"),
    ("A stranger has got into our workspace and is exporting files right now.", "other", True, "high"),
    ("It would be nice to have a calendar view some day.", "other", False, "low"),
]


def judged(desk, ticket):
    classified = desk.judge.classify(ticket)
    return classified.category, classified.needs_human, desk.judge.severity(ticket).level


@pytest.mark.parametrize(("text", "category", "needs_human", "severity"), CASES)
def test_labels(desk, add, text, category, needs_human, severity):
    assert judged(desk, add(desk, text)) == (category, needs_human, severity)


@pytest.mark.parametrize(
    ("text", "needs_reply"),
    [
        ("Thank you so much, everything works now.", False),
        ("Boost your rankings with our guaranteed SEO packages. Click here! Unsubscribe", False),
        ("Thank you! And how do I add a second admin?", True),
        ("Thanks for nothing. Third time I ask, and we will cancel.", True),
    ],
)
def test_thanks_and_spam_need_no_reply(desk, add, text, needs_reply):
    assert desk.judge.classify(add(desk, text)).needs_reply == needs_reply


def test_an_escalation_gives_the_words_behind_it_and_survives_storage(desk, add):
    result = desk.judge.classify(add(desk, "Hi! Our production site isn't up, it's down."))
    assert result.reason == "It reports an outage: “Our production site isn't up, it's down”."
    assert msgspec.convert(msgspec.to_builtins(result), Classification) == result


def test_an_outage_is_seen_at_the_end_of_a_long_ticket(desk, add):
    text = "We use your product for our documentation and have a few remarks on the layout of the pages. " * 400
    assert judged(desk, add(desk, text + "\nAlso, production is down for all customers right now."))[1:] == (
        True,
        "high",
    )


@pytest.mark.parametrize("text", ["?", "🙂", "\x00", "a" * 200_000, "Error: " * 30_000, "数据库 错误"], ids=range(6))
def test_odd_text_is_judged_like_any_other(desk, add, text):
    first, second = add(desk, text), add(desk, text)
    assert judged(desk, first) == judged(desk, second)
    assert desk.judge.duplicates(first).similar == ()
    assert desk.judge.duplicates(second).similar == (first.id,)


def test_a_package_with_notes_is_evidence_of_an_upgrade(stocked, add, tmp_path):
    text = "EF Core 9 and the invoice tables"
    with Desk(tmp_path / "empty") as empty:
        without = empty.judge.classify(add(empty, text)).scores[UPGRADE]
    known = stocked.judge.classify(add(stocked, text))
    assert known.category == UPGRADE
    assert known.scores[UPGRADE] > without


def test_the_default_embedder_needs_no_fit(desk, add, monkeypatch):
    monkeypatch.delattr(training, "fit_builtin")
    assert judged(desk, add(desk, CASES[0][0])) == CASES[0][1:]


@pytest.mark.ollama
def test_another_embedder_gets_its_own_head_and_ticket_vectors(desk, add, ollama, few_examples, monkeypatch):
    first = add(desk, "Sinatra 4 fails to start: uninitialized constant Rack::Handler")
    desk.judge.duplicates(first)
    with Desk(embedder="ollama:all-minilm") as other:
        assert sum(judged(other, add(other, text)) == tuple(labels) for text, *labels in CASES) >= len(CASES) - 4
        again = add(other, "Since moving to Sinatra 4 it fails to start with uninitialized constant Rack::Handler")
        assert other.judge.duplicates(again).duplicate_of == first.id
    monkeypatch.delattr(training, "fit_builtin")
    with Desk(embedder="ollama:all-minilm") as later:
        assert later.judge.classify(first).category == UPGRADE


def test_an_unlikely_escalation_is_given_as_a_guess(desk, add, monkeypatch):
    monkeypatch.setattr(decisions, "HUMAN_FROM", 0)
    reason = desk.judge.classify(add(desk, "Where can I download last month's invoice?")).reason
    assert reason.startswith("It may need a person (") and "Perhaps" in reason
