import asyncio

import pytest
from agent_framework import WorkflowContext, executor

from desk.tickets.ticket import NewTicket
from desk.triage.governance import Step, Ungoverned
from desk.triage.job import Job, Parts
from desk.triage.workflow import triage_graph


def post_to_forum(job):
    return {"reason": "Posted."}


def test_an_edge_around_approval_is_refused_with_its_path():
    graph = triage_graph()
    graph.add_edge(graph["advise"], graph["deliver"], lambda job: False)
    with pytest.raises(Ungoverned, match="ticket -> classify -> duplicates -> route -> advise -> deliver"):
        graph.build()


@pytest.mark.parametrize("reaches", ["outside", "staff"])
def test_no_new_step_gets_the_alerts_exemption(reaches):
    graph = triage_graph()
    graph.add_edge(graph["alert"], Step(post_to_forum, reaches=reaches))
    with pytest.raises(Ungoverned, match="alert -> post_to_forum"):
        graph.build()


def test_a_node_that_declares_nothing_counts_as_an_outside_effect():
    @executor
    async def unknown(job: Job, context: WorkflowContext) -> None: ...

    graph = triage_graph()
    graph.add_edge(graph["draft"], unknown)
    with pytest.raises(Ungoverned, match="draft -> unknown"):
        graph.build()


def test_a_step_after_approval_runs_only_once_a_person_has_approved(desk):
    graph = triage_graph()
    graph.add_edge(graph["approval"], Step(post_to_forum, reaches="outside"))
    workflow = graph.build()
    ticket = desk.staff.edit(desk.tickets.add(NewTicket("Hello")).ticket.id, "A draft")

    async def steps_run():
        job = Job(Parts(desk.settings, desk.tickets, desk.outbox, None, None), ticket, delivering=True)
        await workflow.run(job)
        return set(job.results)

    assert asyncio.run(steps_run()) == {"ticket", "approval"}
    desk.staff.approve(ticket.id)
    assert asyncio.run(steps_run()) == {"ticket", "approval", "deliver", "post_to_forum"}
