import os
import subprocess
import sys

import pytest

pytest.importorskip("opentelemetry.sdk")

SUBMIT = """
from desk import Desk
from desk.tickets.ticket import NewTicket

def fail(ticket):
    raise ValueError(ticket.text)

with Desk() as desk:
    desk.triage.submit(NewTicket("Where is my quokka invoice?"))
    desk.judge.severity = fail
    desk.triage.submit(NewTicket("Where is my quokka invoice?"))
"""


def exported(receiver, **variables):
    # Other programs' variables must neither turn the export on nor put text into it.
    foreign = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "ENABLE_SENSITIVE_DATA": "true"}
    subprocess.run([sys.executable, "-c", SUBMIT], env=os.environ | foreign | variables, check=True)
    return b"".join(body for _, body in receiver.posts)


def test_nothing_is_exported_by_default(receiver):
    assert exported(receiver) == b""


def test_spans_name_the_steps_and_leave_out_the_text(receiver):
    spans = exported(receiver, DESK_OTEL_ENDPOINT=receiver.url)
    assert b"desk.route" in spans and b"classify" in spans
    assert b"quokka" not in spans


def test_the_text_is_exported_when_asked_for(receiver):
    assert b"quokka" in exported(receiver, DESK_OTEL_ENDPOINT=receiver.url, DESK_OTEL_TICKET_TEXT="true")
