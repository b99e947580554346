"""The graph's nodes, and the rule that nothing leaves the desk without passing the approval step."""

from collections import deque
from collections.abc import Callable
from inspect import isawaitable
from typing import Any, Literal

from agent_framework import Executor, Workflow, WorkflowBuilder, WorkflowContext, handler

from desk.triage import steps
from desk.triage.job import Job
from ingest.errors import DeskError

Reach = Literal["nothing", "staff", "outside"]


class Ungoverned(DeskError):
    """A graph in which an outside effect needs no approval."""


class Step(Executor):
    """Runs a function of the job, unless an earlier run stored its result. `reaches` declares its effect."""

    def __init__(self, work: Callable[[Job], Any], *, reaches: Reach = "nothing") -> None:
        super().__init__(id=work.__name__)
        self.work = work
        self.reaches = reaches

    @handler
    async def take(self, job: Job, context: WorkflowContext[Job]) -> None:
        if not job.restore(self.work):
            with job.performing(self.id) as finish:
                result = self.work(job)
                finish(await result if isawaitable(result) else result)
        if self.lets_through(job):
            await context.send_message(job)

    @handler
    async def join(self, jobs: list[Job], context: WorkflowContext[Job]) -> None:
        await self.take(jobs[0], context)

    def lets_through(self, job: Job) -> bool:
        return True


class Approval(Step):
    """Passes on only a ticket that has a stored approval, whatever the edges out of it say."""

    def __init__(self) -> None:
        super().__init__(steps.approval)

    def lets_through(self, job: Job) -> bool:
        return bool(job.results[self.id].approved_by)


class GovernedBuilder(WorkflowBuilder):
    def __getitem__(self, name: str) -> Executor:
        """A step by name, for adding edges to it."""
        return self._executors[name]

    def build(self) -> Workflow:
        workflow = super().build()
        if path := unapproved_path(workflow):
            raise Ungoverned(
                f"The step {path[-1]} has an outside effect and can be reached without approval: {' -> '.join(path)}. "
                "Put it after the approval step."
            )
        return workflow


def unapproved_path(workflow: Workflow) -> list[str] | None:
    """The shortest way to an outside effect that avoids approval. Every edge counts, whatever its condition."""
    edges = [edge for group in workflow.edge_groups for edge in group.edges]
    paths = deque([[workflow.start_executor_id]])
    seen = {workflow.start_executor_id}
    while paths:
        path = paths.popleft()
        node = workflow.executors[path[-1]]
        if isinstance(node, Approval):
            continue
        # A node that declares nothing could do anything, and only the desk's own alert is known to reach just staff.
        if not (isinstance(node, Step) and (node.reaches == "nothing" or node.work is steps.alert)):
            return path
        for edge in edges:
            if edge.source_id == node.id and edge.target_id not in seen:
                seen.add(edge.target_id)
                paths.append([*path, edge.target_id])
    return None
