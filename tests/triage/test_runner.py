"""Routes, with the real judge and documents; and resuming, with faults put into them."""

import asyncio
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from desk import Desk
from desk.tickets.ticket import Conflict, NewMessage, NewTicket
from ingest.errors import UsageError
from tests.conftest import RELEASE_NOTES

UPGRADE = "We're moving from EF Core 8 to EF Core 9. Anything that breaks LINQ translation?"
BILLING = "Could you tell me which payment methods you accept for the annual plan?"
OUTAGE = "Production is down right now and none of our customers can sign in. We need a person immediately."

# Holds the ticket inside its severity step, says so, and waits to be killed.
STUCK = """
import sys, time
from desk import Desk
desk = Desk()
desk.judge.severity = lambda ticket: (print("stuck", flush=True), time.sleep(300))
desk.triage.run(int(sys.argv[1]))
"""


def names(desk, ticket):
    return [step.name for step in desk.triage.trace(ticket.id)]


def fail(*_, **__):
    raise RuntimeError("the disk is on fire")


def judged_as(desk, monkeypatch, **verdict):
    classify = desk.judge.classify
    monkeypatch.setattr(desk.judge, "classify", lambda ticket: replace(classify(ticket), **verdict))


def test_an_upgrade_ticket_gets_a_cited_draft_and_nothing_is_sent(smtp, stocked):
    ticket = stocked.triage.submit(NewTicket(UPGRADE, requester="ana@example.com"))
    assert (ticket.category, ticket.route, ticket.status) == ("package_upgrade", "agent", "drafted")
    assert {each["source"] for each in ticket.passages if each["cited"]} == {"efcore/9.0.md"}
    assert ticket.answer.startswith("Hello,") and ticket.answer.endswith("The support team")
    assert "9.0 release notes" in ticket.answer and ".md" not in ticket.answer
    assert " ".join(names(stocked, ticket)) == "ticket classify duplicates severity route advise draft approval"
    assert stocked.triage.resume() == smtp.mails == []


def test_what_the_documents_do_not_answer_goes_to_a_person(stocked):
    ticket = stocked.triage.submit(NewTicket("We upgraded leftpadder from 2.0 to 3.0 and now the build breaks."))
    assert (ticket.route, ticket.needs_human, ticket.answer) == ("human", False, None)
    assert ticket.declined == ticket.reason
    assert names(stocked, ticket)[-2:] == ["advise", "escalate"]


def test_a_category_goes_where_the_settings_say(desk):
    assert desk.triage.submit(NewTicket(BILLING)).route == "filed"
    with Desk(categories={"billing": "human"}) as configured:
        assert configured.triage.submit(NewTicket(BILLING)).route == "human"


def test_an_escalation_carries_a_suggested_draft(stocked):
    ticket = stocked.triage.submit(NewTicket(f"{UPGRADE} I want to talk to a human, not a bot."))
    assert (ticket.route, ticket.needs_human, ticket.status) == ("human", True, "drafted")
    assert ticket.passages and ticket.declined is None


def test_an_outage_alerts_staff_unless_it_is_history_or_automatic_mail(smtp):
    with Desk(staff_email="staff@example.com") as desk:
        history = desk.triage.submit(NewTicket(OUTAGE, history=True))
        automatic = desk.triage.submit(NewTicket(OUTAGE, automatic=True))
        assert smtp.mails == []
        ticket = desk.triage.submit(NewTicket(OUTAGE, requester="ana@example.com"))
    assert (history.status, history.route, history.pending) == ("resolved", None, False)
    assert (automatic.route, automatic.needs_reply) == ("filed", False)
    assert (ticket.route, ticket.severity, smtp.recipients) == ("human", "high", [["staff@example.com"]])
    assert history.id in ticket.similar


def test_a_failing_agent_means_a_person(desk, monkeypatch):
    monkeypatch.setattr(desk.assistant, "ask", fail)
    ticket = desk.triage.submit(NewTicket(UPGRADE))
    assert ticket.route == "human" and "the disk is on fire" in ticket.reason


def test_doubt_means_a_person_when_there_is_no_model(desk, monkeypatch):
    judged_as(desk, monkeypatch, unsure=True)
    ticket = desk.triage.submit(NewTicket(BILLING))
    assert (ticket.route, ticket.needs_human) == ("human", False)


@pytest.mark.parametrize(
    ("judge_wants_human", "model_wants_human", "route"),
    [(False, False, "filed"), (False, True, "human"), (True, False, "human")],
)
def test_a_model_settles_doubt_but_cancels_no_escalation(
    desk, monkeypatch, judge_wants_human, model_wants_human, route
):
    async def structured(self, prompt, schema, calls):
        return SimpleNamespace(category="other", needs_human=model_wants_human)

    judged_as(desk, monkeypatch, unsure=True, needs_human=judge_wants_human)
    monkeypatch.setattr(type(desk.assistant), "has_model", True)
    monkeypatch.setattr(type(desk.assistant), "structured", structured)
    ticket = desk.triage.submit(NewTicket(BILLING))
    assert (ticket.category, ticket.route) == ("other", route)


@pytest.mark.ollama
def test_the_trace_holds_each_exchange_with_a_real_model(ollama, stocked, monkeypatch):
    with Desk(chat_model="ollama:smollm2-135m") as desk:
        judged_as(desk, monkeypatch, unsure=True)
        ticket = desk.triage.submit(NewTicket(BILLING))
        (call,) = desk.triage.trace(ticket.id)[1].model_calls
    assert BILLING in call["prompt"] and "category" in call["reply"]
    assert call["prompt_tokens"] > 0 and call["reply_tokens"] > 0


def test_a_follow_up_keeps_the_package_and_range(smtp, stocked):
    ticket = stocked.triage.submit(NewTicket(UPGRADE, requester="ana@example.com"))
    stocked.staff.approve(ticket.id)
    followed = stocked.triage.follow_up(ticket.id, "And what changed about pending model changes when we run Migrate?")
    assert (followed.turn, followed.route, followed.status) == (2, "agent", "drafted")
    assert followed.answer != ticket.answer and "9.0 release notes" in followed.answer
    assert len(smtp.mails) == 1
    stocked.staff.approve(ticket.id)
    assert smtp.mails[1]["In-Reply-To"] == smtp.mails[0]["Message-ID"]

    thanked = stocked.triage.follow_up(ticket.id, "Thanks, that solved it!")
    assert (thanked.needs_reply, thanked.answer) == (False, None)


def test_a_follow_up_before_any_reply_is_answered_with_the_question(stocked):
    ticket = stocked.tickets.add(NewTicket(UPGRADE)).ticket
    stocked.tickets.add_message(ticket.id, NewMessage("Any news?"))
    assert stocked.triage.run(ticket.id).route == "agent"
    assert "9.0 release notes" in stocked.triage.follow_up(ticket.id, "Still waiting.").answer


def test_a_follow_up_can_bring_a_filed_ticket_to_the_agent(stocked):
    ticket = stocked.triage.submit(NewTicket(BILLING))
    stocked.staff.resolve([ticket.id])
    assert stocked.triage.follow_up(ticket.id, UPGRADE).route == "agent"


def test_the_agent_stays_out_once_a_person_has_the_ticket(stocked, monkeypatch):
    ticket = stocked.triage.submit(NewTicket(UPGRADE))
    stocked.staff.edit(ticket.id, "My own words")
    asked = []
    monkeypatch.setattr(stocked.assistant, "ask", asked.append)
    followed = stocked.triage.follow_up(ticket.id, "And what about migrations in EF Core 9?")
    assert (followed.route, followed.answer, followed.status) == ("human", "My own words", "drafted")
    assert asked == [] and not any(step.passages for step in stocked.triage.trace(ticket.id) if step.turn == 2)


@pytest.mark.parametrize(("action", "status"), [("assign", "open"), ("reply", "sending"), ("resolve", "resolved")])
def test_staff_who_act_during_triage_win(stocked, monkeypatch, action, status):
    ticket = stocked.tickets.add(NewTicket(UPGRADE)).ticket
    ask = stocked.assistant.ask

    def interrupted(*arguments, **options):
        getattr(stocked.staff, action)(*([[ticket.id]] if action == "resolve" else [ticket.id, "kim"]))
        return ask(*arguments, **options)

    monkeypatch.setattr(stocked.assistant, "ask", interrupted)
    finished = stocked.triage.run(ticket.id)
    assert (finished.status, finished.pending) == (status, False)
    assert finished.answer == ("kim" if action == "reply" else None)


def test_a_passing_fault_repeats_no_finished_step(any_desk, monkeypatch):
    severity = any_desk.judge.severity
    attempts = iter([fail, severity])
    monkeypatch.setattr(any_desk.judge, "severity", lambda ticket: next(attempts)(ticket))
    ticket = any_desk.triage.submit(NewTicket(BILLING))
    assert ticket.route == "filed"
    assert Counter(names(any_desk, ticket)) == Counter(ticket=2, classify=1, duplicates=1, severity=2, route=1, file=1)


def test_a_ticket_that_keeps_failing_goes_to_a_person_with_the_error(any_desk, monkeypatch):
    monkeypatch.setattr(any_desk.judge, "duplicates", fail)
    ticket = any_desk.triage.submit(NewTicket(BILLING))
    assert (ticket.route, ticket.status, ticket.category, ticket.pending) == ("human", "open", "billing", False)
    assert "duplicates: RuntimeError: the disk is on fire" in ticket.reason


def test_a_wrong_setting_is_reported_and_loses_no_ticket(desk):
    with Desk(embedder="nonsense") as broken, pytest.raises(UsageError, match=r"DESK_EMBEDDER.*Ticket 1 is stored"):
        broken.triage.submit(NewTicket(BILLING))
    assert [ticket.route for ticket in desk.triage.resume()] == ["filed"]


def test_a_ticket_is_triaged_afresh_once_the_notes_are_there(desk):
    ticket = desk.triage.submit(NewTicket(UPGRADE))
    assert ticket.route == "human"
    desk.ingest(RELEASE_NOTES / "efcore")
    again = desk.triage.retriage(ticket.id)
    assert (again.route, again.status, again.declined) == ("agent", "drafted", None)
    desk.staff.assign(ticket.id, "kim")
    with pytest.raises(Conflict, match="taken"):
        desk.triage.retriage(ticket.id)


def kill_during_severity(ticket, meanwhile=lambda: None):
    with subprocess.Popen([sys.executable, "-c", STUCK, str(ticket.id)], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            meanwhile()
        finally:
            process.kill()


def test_a_killed_process_is_taken_over_at_once_and_a_live_one_is_not(any_desk):
    ticket = any_desk.tickets.add(NewTicket(BILLING)).ticket
    seen = []
    kill_during_severity(ticket, lambda: seen.append(any_desk.triage.run(ticket.id, wait=False)))
    assert seen[0].pending
    assert [each.route for each in any_desk.triage.resume()] == ["filed"]
    assert names(any_desk, ticket) == ["ticket", "classify", "duplicates", "ticket", "severity", "route", "file"]


def test_a_ticket_that_kills_every_process_goes_to_a_person(desk):
    ticket = desk.tickets.add(NewTicket(BILLING)).ticket
    for _ in range(3):
        kill_during_severity(ticket)
    (finished,) = desk.triage.resume()
    assert finished.route == "human" and "the process died" in finished.reason


def test_runners_that_race_handle_each_ticket_once(any_desk):
    tickets = [each.ticket for each in any_desk.tickets.add_many([NewTicket(f"{BILLING} {n}") for n in range(8)])]
    with Desk() as other, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda triage: triage.resume(), [any_desk.triage, other.triage] * 2))
    assert any_desk.tickets.unfinished() == []
    assert {max(Counter(names(any_desk, ticket)).values()) for ticket in tickets} == {1}


def test_async_callers_can_submit_side_by_side(desk):
    async def submit():
        together = await asyncio.gather(*(desk.triage.submit_async(NewTicket(BILLING)) for _ in range(4)))
        return [*together, desk.triage.submit(NewTicket(BILLING))]

    assert [ticket.route for ticket in asyncio.run(submit())] == ["filed"] * 5


def test_many_tickets_are_each_embedded_once_and_judged_as_one_alone_is(stocked, monkeypatch):
    texts = [f"{text} Case {number + 100}." for number in range(10) for text in (UPGRADE, BILLING, OUTAGE)]
    ids = [each.ticket.id for each in stocked.tickets.add_many([NewTicket(text) for text in texts])]
    embed, embedded = stocked.embedder.embed, []
    monkeypatch.setattr(stocked.embedder, "embed", lambda some: embedded.extend(some) or embed(some))

    finished = list(stocked.triage.run_many([*ids, 999]))

    assert [ticket.id for ticket in finished] == ids
    assert len(embedded) == len(set(embedded)) == len(texts)
    with Desk() as alone:
        assert alone.judge.classify(finished[-1]).scores == stocked.triage.trace(ids[-1])[1].scores
