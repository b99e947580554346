"""The triage graph.

    ticket -+- classify -+- duplicates -+- route -+- advise ---+- draft - approval - deliver
            |            +- severity ---+    |    +- escalate -+             |
            |                                |    +- file -----+             |
            +- remember (closed history)     +- alert (high severity)        |
            +- (a person has approved a reply) ------------------------------+

`advise` hands a ticket that it cannot answer to `escalate`. That and `file` go on only when they have a draft to offer.
"""

from agent_framework import Case, Default

from desk.triage import steps
from desk.triage.governance import Approval, GovernedBuilder, Step


def triage_graph() -> GovernedBuilder:
    ticket, remember, classify = Step(steps.ticket), Step(steps.remember), Step(steps.classify)
    duplicates, severity, route = Step(steps.duplicates), Step(steps.severity), Step(steps.route)
    advise, escalate, file, draft = Step(steps.advise), Step(steps.escalate), Step(steps.file), Step(steps.draft)
    alert = Step(steps.alert, reaches="staff")
    approval = Approval()
    deliver = Step(steps.deliver, reaches="outside")

    graph = GovernedBuilder(name="triage", start_executor=ticket)
    graph.add_switch_case_edge_group(
        ticket,
        [Case(lambda job: job.delivering, approval), Case(lambda job: job.ticket.history, remember), Default(classify)],
    )
    graph.add_fan_out_edges(classify, [duplicates, severity])
    graph.add_fan_in_edges([duplicates, severity], route)
    graph.add_edge(route, alert, lambda job: job.severity.level == "high")
    graph.add_switch_case_edge_group(
        route,
        [
            Case(lambda job: job.decision.route == "agent", advise),
            Case(lambda job: job.decision.route == "filed", file),
            Default(escalate),
        ],
    )
    graph.add_switch_case_edge_group(advise, [Case(lambda job: job.answered, draft), Default(escalate)])
    graph.add_edge(escalate, draft, lambda job: job.answered)
    graph.add_edge(file, draft, lambda job: job.answered)
    graph.add_chain([draft, approval, deliver])
    return graph
