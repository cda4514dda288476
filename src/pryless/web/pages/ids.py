"""A user, patient, device or routine, and the search box that finds them."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path

from pryless.casework import alerts, trail, watchlist
from pryless.charts import activity
from pryless.profiles import PAPER_KINDS
from pryless.settings import FEATURES
from pryless.web.access import READERS, account_of, allow
from pryless.web.forms import DayField, checked
from pryless.web.navigation import id_url
from pryless.web.queries import ids, people, profiles
from pryless.web.responses import download, figure, page_of
from pryless.web.site import current
from pryless.web.viewing import record_part, record_view

_ACCESSES_A_PAGE = 25
_MOST_ALERTS = 8
_MOST_PAIRS = 6


class Asked(forms.Form):
    id = forms.CharField(label="ID", strip=False, error_messages={"required": "Give one, or use the search box."})
    first = DayField(label="From", required=False)
    last = DayField(label="To", required=False)


def _id_of_part(request: HttpRequest, kind: str) -> str:
    id: str = checked(Asked(request.GET))["id"]
    record_part(request, f"{kind} {id}")
    return id


@allow(READERS)
def id_page(request: HttpRequest, kind: str) -> HttpResponse:
    form = Asked(request.GET)
    id = checked(form)["id"]
    if not ids.exists(kind, id):
        trail.record(account_of(request), "search", kind, q=id)
        raise Http404(f"Nothing imported names the {kind} {id!r}. Type it as the log does, with any leading zeros.")
    record_view(request, f"{kind} {id}")
    days, profile = ids.days(kind, id), profiles.one(kind, id)
    context: dict[str, Any] = {
        "kind": kind,
        "id": id,
        "form": form,
        "profile": profile,
        "accesses": days["accesses"].sum(),
        "days": days["day"].to_list(),
        "threshold": current().store.settings.threshold,
    }
    if profile:
        typical = profiles.typical(kind)
        context["features"] = [(name, profile[name], typical[name]) for name in FEATURES]
    if kind in ("user", "patient"):
        context["person"] = people.directory().on(id) if kind == "user" else people.patients([id]).get(id)
        context["alerts"] = alerts.find("all", **{kind: id})[: _MOST_ALERTS + 1]
        context["watched"] = watchlist.current().filter(kind=kind, subject=id).first()
    return render(request, "ids/id.html", context)


@allow(READERS)
def accesses(request: HttpRequest, kind: str) -> HttpResponse:
    asked = checked(Asked(request.GET))
    id = asked["id"]
    record_part(request, f"{kind} {id}")
    days = ids.days_within(kind, id, asked["first"], asked["last"])
    page = page_of(request, range(int(days["accesses"].sum())), _ACCESSES_A_PAGE)
    rows = ids.newest(kind, id, days, (page.number - 1) * _ACCESSES_A_PAGE, _ACCESSES_A_PAGE)
    return render(request, "ids/accesses.html", {"kind": kind, "page": page, "rows": rows})


@allow(READERS)
def all_accesses(request: HttpRequest, kind: str) -> HttpResponseBase:
    asked = checked(Asked(request.GET))
    id, period = asked["id"], {"first": asked["first"], "last": asked["last"]}
    trail.record(account_of(request), "export", f"{kind} {id}", **period)
    return download(ids.in_batches(kind, id, **period), f"{kind}-accesses")


@allow(READERS)
def score(request: HttpRequest, kind: str) -> HttpResponse:
    id = _id_of_part(request, kind)
    context: dict[str, Any] = {"kind": kind}
    if profiles.one(kind, id):
        context |= {"pairs": profiles.pairs(kind, id)[:_MOST_PAIRS], "similar": profiles.similar(kind, id)}
    return render(request, "ids/score.html", context | {"threshold": current().store.settings.threshold})


@allow(READERS)
def over_time(request: HttpRequest, kind: str) -> HttpResponse:
    return figure(activity.activity(ids.days(kind, _id_of_part(request, kind))))


@allow(READERS)
def graph_page(request: HttpRequest, kind: str) -> HttpResponse:
    id = _id_of_part(request, kind)
    option = activity.neighbourhood(ties := ids.ties(kind, id), (kind, id), id_url)
    return render(request, "ids/graph.html", {"kind": kind, "id": id, "ties": ties.to_dicts(), "option": option})


class Search(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=500)


@allow(READERS)
def search(request: HttpRequest) -> HttpResponse:
    text = checked(Search(request.GET))["q"]
    found = {}
    if text:
        trail.record(account_of(request), "search", q=text)
        found = {kind: matches.to_dicts() for kind, matches in ids.search(text).items() if len(matches)}
    every = [(kind, match["id"]) for kind, matches in found.items() for match in matches]
    if len(every) == 1:
        return redirect(id_url(*every[0]))
    staff = people.directory()
    for match in found.get("user", []):
        match["team"] = staff.on(match["id"]).get("team", "")
    return render(request, "ids/search.html", {"searched": text, "found": found.items(), "most": ids.MOST_FOUND})


_PARTS = {
    "": id_page,
    "accesses/": accesses,
    "accesses.csv": all_accesses,
    "score/": score,
    "activity/": over_time,
    "graph/": graph_page,
}
urlpatterns = [
    path("search/", search, name="search"),
    *(path(f"{kind}/{part}", view, {"kind": kind}) for kind in PAPER_KINDS for part, view in _PARTS.items()),
]
