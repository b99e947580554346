"""OpenTelemetry export: off unless DESK_OTEL_ENDPOINT is set, and with no ticket text unless that is asked for too."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from desk.settings import Settings
from desk.triage.job import Job
from ingest.errors import UsageError

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

# A collector that is down must not hold up a command for long.
EXPORT_SECONDS = 3


@contextmanager
def ticket_span(job: Job) -> Iterator[None]:
    """The parent of the framework's own spans for the workflow, its steps and any model calls."""
    settings = job.parts.settings
    if not settings.otel_endpoint:
        yield
        return
    tracer = _provider(settings.otel_endpoint, settings.otel_ticket_text).get_tracer("desk")
    # An exception's message may quote the ticket.
    told = settings.otel_ticket_text
    with tracer.start_as_current_span("desk.ticket", record_exception=told, set_status_on_exception=told) as span:
        span.set_attributes({"desk.ticket.id": job.ticket.id, "desk.ticket.turn": job.ticket.turn})
        if told:
            span.set_attribute("desk.ticket.text", job.ticket.text)
        yield
        if "route" in job.results:
            span.set_attribute("desk.route", job.decision.route)
            span.set_attributes({"desk.category": job.classification.category, "desk.severity": job.severity.level})


def flush_spans(settings: Settings) -> None:
    if settings.otel_endpoint and _provider.cache_info().currsize:
        _provider(settings.otel_endpoint, settings.otel_ticket_text).force_flush(EXPORT_SECONDS * 1000)


@cache
def _provider(endpoint: str, ticket_text: bool) -> TracerProvider:
    if not endpoint.startswith(("http://", "https://")):
        raise UsageError("DESK_OTEL_ENDPOINT is not a URL. Give an OTLP/HTTP collector, as in http://127.0.0.1:4318.")
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError as error:
        raise UsageError("DESK_OTEL_ENDPOINT needs an extra. In the desk's folder: pip install '.[otel]'") from error
    from agent_framework.observability import enable_instrumentation
    from opentelemetry.trace import set_tracer_provider

    url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
    provider = TracerProvider(resource=Resource.create({"service.name": "desk"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=EXPORT_SECONDS)))
    set_tracer_provider(provider)
    enable_instrumentation(enable_sensitive_data=ticket_text)
    return provider
