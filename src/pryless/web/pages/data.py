"""Data: what the workspace holds, its gaps and its rows set aside."""

from datetime import UTC, date, datetime

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path

from pryless import intake, triage
from pryless.casework import trail
from pryless.charts import activity
from pryless.web.access import ADMINS, OFFICERS, READERS, account_of, allow
from pryless.web.responses import download, figure, page_of
from pryless.web.site import current
from pryless.web.upload_forms import UploadForm

_MOST_GAPS = 12
_ROWS_A_PAGE = 50
_SET_ASIDE = "SELECT file, row, reason, content FROM set_aside ORDER BY imported_day DESC, file, row"


@allow(READERS)
def data(request: HttpRequest) -> HttpResponse:
    site = current()
    analyst, busy = site.analyst, site.analyst.busy
    job = analyst.job if analyst.job and not analyst.job.done else None
    if "poll" in request.GET:
        return render(request, "data/analysis.html", {"busy": busy, "job": job, "ended": not busy})
    tables = ("accesses", "staff", "patients", "encounters", "set_aside", "profiles")
    status, analysed_at = site.recent("status", site.workspace.status, *tables), triage.analysed_at(site.store)
    gaps = [gap | {"days": _days(**gap)} for gap in status["gaps"]]
    context = {
        "status": status,
        "gaps": sorted(gaps, key=lambda gap: (gap["days"], gap["last"]), reverse=True)[:_MOST_GAPS],
        "feeds": intake.feeds(site.store),
        "trouble": site.trouble,
        "form": UploadForm(),
        "uploads": [upload for upload in site.uploads.of(account_of(request).pk).values() if not upload.imported],
        "analysed_at": analysed_at and datetime.fromtimestamp(analysed_at, UTC),
        "busy": busy,
        "job": job,
    }
    return render(request, "data/data.html", context)


def _days(first: str, last: str) -> int:
    return (date.fromisoformat(last) - date.fromisoformat(first)).days + 1


@allow(READERS)
def volume(request: HttpRequest) -> HttpResponse:
    site, sql = current(), "SELECT day, count(*) AS accesses FROM accesses GROUP BY day"
    return figure(site.lasting("volume", lambda: activity.activity(site.store.query(sql)), "accesses"))


@allow((), post=OFFICERS)
def analyse(request: HttpRequest) -> HttpResponse:
    trail.record(account_of(request), "analysis requested")
    current().analyst.analyse()
    return redirect("data")


@allow((), post=ADMINS)
def forget_feed(request: HttpRequest) -> HttpResponse:
    intake.forget(current().store, name := request.POST.get("feed", ""))
    trail.record(account_of(request), "feed forgotten", name)
    return redirect("data")


@allow(OFFICERS)
def set_aside(request: HttpRequest) -> HttpResponse:
    store = current().store
    page = page_of(request, range(sum(file.rows for file in store.files("set_aside"))), _ROWS_A_PAGE)
    trail.record(account_of(request), "view", "rows set aside", page=page.number)
    rows = store.query(f"{_SET_ASIDE} LIMIT {_ROWS_A_PAGE} OFFSET {(page.number - 1) * _ROWS_A_PAGE}")
    return render(request, "data/set_aside.html", {"page": page, "rows": rows.to_dicts()})


@allow(OFFICERS)
def all_set_aside(request: HttpRequest) -> HttpResponseBase:
    trail.record(account_of(request), "export", "rows set aside")
    return download([current().store.query(_SET_ASIDE)], "set-aside")


urlpatterns = [
    path("data/", data, name="data"),
    path("data/volume/", volume, name="data-volume"),
    path("data/analyse/", analyse, name="data-analyse"),
    path("data/feeds/forget/", forget_feed, name="data-forget-feed"),
    path("data/set-aside/", set_aside, name="data-set-aside"),
    path("data/set-aside.csv", all_set_aside, name="data-set-aside-export"),
]
