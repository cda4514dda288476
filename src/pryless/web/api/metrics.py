"""Prometheus metrics. They are counts and times, and name no patient or user."""

import time

from django.http import HttpRequest, HttpResponse
from ninja import Router
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, ProcessCollector, generate_latest

from pryless import intake, triage
from pryless.web.access import MONITORS, Bearer
from pryless.web.middleware import REQUEST_SECONDS
from pryless.web.queries.casework import alerts_by_status
from pryless.web.site import current

router = Router(tags=["operations"])


@router.get("/metrics", auth=Bearer(MONITORS))
def metrics(request: HttpRequest) -> HttpResponse:
    """Feed lag, rows, the time of the last analysis and more, in Prometheus's text format."""
    site, registry = current(), CollectorRegistry()
    store, snapshot = site.store, site.store.snapshot()
    registry.register(REQUEST_SECONDS)
    ProcessCollector(registry=registry)

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"pryless_{name}", meaning, labels, registry=registry)

    rows = gauge("rows", "Rows stored.", "table")
    for table in ("accesses", "staff", "patients", "encounters", "set_aside"):
        rows.labels(table).set(sum(file.rows for file in snapshot.tables.get(table, [])))
    lag = gauge("feed_lag_seconds", "Time since a live feed last delivered.", "feed")
    silent = gauge("feed_silent", "1 if that is longer than expected.", "feed")
    for feed in intake.feeds(store):
        lag.labels(feed.name).set(time.time() - feed.last.timestamp())
        silent.labels(feed.name).set(feed.silent)
    alerts = gauge("alerts", "Alerts.", "status")
    for status, count in alerts_by_status().items():
        alerts.labels(status).set(count)
    gauge("stored_bytes", "The size of the stored tables.").set(sum(file.size for file in snapshot.files()))
    gauge("last_analysis_timestamp_seconds", "When the last analysis ran, or 0.").set(triage.analysed_at(store) or 0)
    gauge("analysis_running", "1 while the server analyses.").set(site.analyst.busy)
    gauge("problems", "Failures shown on the first page.").set(len(site.trouble))
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
