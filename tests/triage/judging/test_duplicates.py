import pytest
from sqlalchemy import func, insert, select

from desk import Desk
from desk.tickets.tables import tickets
from desk.tickets.ticket import NewTicket
from desk.triage.judging import history
from desk.triage.judging.builtin import read_examples
from desk.triage.tables import fingerprints

BOOT = "Sinatra 4 fails to start. NameError: uninitialized constant Rack::Handler"
BOOT_AGAIN = "After upgrading to Sinatra 4.0 the server won't boot.\nNameError: uninitialized constant Rack::Handler"


def links(desk, add, *written):
    return [desk.judge.duplicates(add(desk, body, requester)) for requester, body in written]


def test_one_error_from_two_requesters_is_linked_to_the_earlier(any_desk, add):
    first, _, again = links(any_desk, add, ("a", BOOT), ("b", "Do you sell gift cards?"), ("c", BOOT_AGAIN))
    assert (first.duplicate_of, again.duplicate_of, again.similar) == (None, 1, (1,))
    assert "same error text" in again.reason


def test_the_same_words_about_another_identifier_are_only_similar(desk, add):
    text = "Since upgrading to Falcon 4: AttributeError: 'Request' object has no attribute '{}'. What replaces it?"
    _, second = links(desk, add, ("a", text.format("stream_len")), ("b", text.format("context_type")))
    assert (second.duplicate_of, second.similar) == (None, (1,))


def test_two_customers_own_invoice_problems_are_not_duplicates(desk, add):
    text = "We were charged twice for our March invoice. Please refund one payment."
    chaser = "Still waiting for the second March payment to be returned."
    results = links(desk, add, ("Ana <ana@example.com>", text), ("bo@example.com", text), ("ANA@example.com", chaser))
    assert [result.duplicate_of for result in results] == [None, None, 1]
    assert "own account" in results[1].reason


def test_requesters_with_no_name_are_not_one_person(desk, add):
    text = "We were charged twice for our March invoice. Please refund one payment."
    assert links(desk, add, (None, text), (None, text))[1].duplicate_of is None


def test_two_thank_you_notes_are_not_duplicates(desk, add):
    assert links(desk, add, ("a", "Thanks, all fixed!"), ("b", "Thanks, all fixed!"))[1].duplicate_of is None


def test_later_reports_link_to_the_first(desk, add):
    results = links(desk, add, ("a", BOOT), ("b", BOOT_AGAIN))
    with desk.tickets.change() as change:
        change.update(change.get(2), duplicate_of=results[1].duplicate_of)
    assert links(desk, add, ("c", BOOT_AGAIN))[0].duplicate_of == 1


def test_a_ticket_never_points_to_itself_or_a_later_one(desk, add):
    first, second = add(desk, BOOT), add(desk, BOOT)
    assert desk.judge.duplicates(second).duplicate_of == first.id
    assert desk.judge.duplicates(second).similar == (first.id,)
    assert desk.judge.duplicates(first).similar == ()


def test_tickets_from_another_process_are_seen_even_before_their_triage(any_desk, add):
    links(any_desk, add, ("a", "Do you sell gift cards?"), ("a", "Where is the API reference?"))
    with Desk() as other:
        waiting = add(other, BOOT)
    assert links(any_desk, add, ("b", BOOT_AGAIN))[0].duplicate_of == waiting.id


@pytest.mark.postgres
def test_a_ticket_that_commits_after_a_later_one_is_seen(postgres_url, add):
    with Desk(database_url=postgres_url) as desk:
        add(desk, "Do you sell gift cards?")
        with desk.database.write() as slow:
            row = slow.execute(select(tickets)).mappings().one()
            slow.execute(insert(tickets).values({k: v for k, v in row.items() if k != "id"} | {"body": BOOT}))
            links(desk, add, ("a", "Where is the API reference?"))
        assert links(desk, add, ("b", BOOT_AGAIN))[0].duplicate_of == 2


def test_an_erased_ticket_leaves_nothing_and_is_not_linked(any_desk, add):
    erased = add(any_desk, BOOT, "ana")
    any_desk.judge.remember(erased)
    links(any_desk, add, ("bo", "Do you sell gift cards?"))
    any_desk.staff.erase("ana")
    any_desk.judge.remember(erased)
    assert links(any_desk, add, ("bo", BOOT))[0].similar == ()
    with any_desk.database.read() as connection:
        assert connection.scalar(select(func.count()).where(fingerprints.c.ticket_id == erased.id)) == 0


def test_sketches_find_an_old_ticket_among_many_and_a_new_process_agrees(desk, add, monkeypatch):
    first = add(desk, BOOT)
    desk.tickets.add_many([NewTicket(example["text"]) for example in read_examples()[::5]])
    again = add(desk, BOOT_AGAIN)
    result = desk.judge.duplicates(again)
    assert result.duplicate_of == first.id
    with Desk() as cold:
        assert cold.judge.duplicates(again) == result
    monkeypatch.setattr(history, "COUNTED_TICKETS", 50)
    with Desk() as cold:
        assert cold.judge.duplicates(again).duplicate_of == first.id


def test_tickets_that_lead_to_one_entry_are_linked(desk, add, tmp_path):
    notes = tmp_path / "notes" / "gadget"
    notes.mkdir(parents=True)
    (notes / "CHANGELOG.md").write_text(
        "# gadget\n\n## 3.0.0\n\n### Removed\n\n"
        "- Removed the `keep_alive` option. Connections are now always reused; pass `pool_size=0` to close them.\n"
        "- Removed the XML reporter.\n\n## 2.0.0\n\n- Added colours.\n"
    )
    desk.ingest(notes.parent)
    _, second = links(
        desk,
        add,
        ("a", "gadget 3.0 rejects keep_alive. What replaces it?"),
        ("b", "Since gadget 3.0 connections are always reused. Which option closes them?"),
    )
    assert second.duplicate_of == 1
    assert "same release-note entry" in second.reason


def test_a_requester_who_chases_in_other_words_is_found_among_many(desk, add, monkeypatch):
    monkeypatch.setattr(history, "CANDIDATES", 3)
    monkeypatch.setattr(history, "MATCHES", 3)
    first = add(desk, "You renewed our annual plan for $3,600 without a reminder. We want the money back.", "ana")
    for number in range(6):
        add(desk, f"Nobody has answered my mail {number}. Is anyone there? I am still waiting for a reply.", "bo")
    chaser = add(desk, "Nobody has answered my mail. I am still waiting for that refund. Is anyone there?", "ana")
    assert desk.judge.duplicates(chaser).duplicate_of == first.id


def test_one_requesters_second_matter_is_not_a_duplicate_of_their_first(desk, add):
    _, second = links(
        desk,
        add,
        ("ana", "I lost my hardware key and have no backup codes. Please reset two-factor."),
        ("ana", "We were charged $30 for an add-on that we had switched off. Please refund it."),
    )
    assert second.duplicate_of is None


def test_ruling_out_the_earlier_symptom_counts_against_a_link(desk, add):
    desk.judge.duplicates(add(desk, "Saving a report as PDF ends in a timeout.", "a", "Report export timeout"))
    result = desk.judge.duplicates(add(desk, "There is no timeout, but the saved PDF is blank.", "b", "Report export"))
    assert (result.duplicate_of, result.similar) == (None, (1,))
    assert "rules out" in result.reason


def test_many_reports_of_one_problem_do_not_crowd_each_other_out(desk):
    texts = [BOOT, BOOT_AGAIN, f"{BOOT} in CI", f"{BOOT_AGAIN} on staging", "Sinatra 4 won't boot: no Rack::Handler"]
    assert [desk.submit(text).duplicate_of for text in texts] == [None, 1, 1, 1, 1]


def test_an_unrelated_ticket_is_not_listed_as_similar(desk, add):
    outage = "Production is down for all of our customers since this morning's deploy."
    assert links(desk, add, ("a", outage), ("b", "Where can I download last month's invoice?"))[1].similar == ()


def test_one_symptom_after_two_packages_upgrades_is_not_a_duplicate(stocked, add):
    first = "We upgraded React from 18 to 19, and our modal's ref is undefined."
    second = "We're still on React 18. After upgrading dialogs-kit from 4.0 to 5.0, our modal's ref is undefined."
    result = links(stocked, add, ("a", first), ("b", second))[1]
    assert (result.duplicate_of, result.similar) == (None, (1,)) and "other package" in result.reason
