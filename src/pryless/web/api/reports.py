"""Reports, sign-offs and the trail."""

from datetime import date
from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema

from pryless import reports
from pryless.casework import trail
from pryless.web.access import ADMINS, OFFICERS, READERS, Bearer, account_of
from pryless.web.api.common import Json, Slice, Text
from pryless.web.queries.casework import find_case
from pryless.web.responses import report_as
from pryless.web.site import current

router = Router(tags=["reports"])
Format = Literal["json", "csv", "html"]


class Period(Schema):
    first: date | None = None
    last: date | None = None


class SignOff(Schema):
    first: date
    last: date
    note: Text = ""


def _answer(report: reports.Report, format: Format) -> HttpResponse:
    if format != "json":
        return report_as(report, format)
    body = f'{{"items": {report.table.write_json()}, "count": {report.table.height}}}'
    return HttpResponse(body, "application/json")


@router.get("/reports/accesses", auth=Bearer(READERS))
def accesses_report(
    request: HttpRequest,
    kind: Literal["patient", "for-patient", "user"],
    id: Text,
    period: Query[Period],
    format: Format = "json",
) -> HttpResponse:
    """Who opened a patient's record, the version for the patient, or what a user opened."""
    return _answer(reports.history(current().store, kind, id, period.first, period.last, account_of(request)), format)


@router.get("/cases/{int:pk}/file", auth=Bearer(READERS))
def case_file(request: HttpRequest, pk: int, format: Format = "html") -> HttpResponse:
    """A case's file. As a table, its evidence."""
    by = account_of(request)
    return _answer(reports.case_file(current().store, find_case(pk, by), by), format)


@router.get("/reports/review", auth=Bearer(READERS))
def review_report(request: HttpRequest, period: Query[Period], format: Format = "json") -> HttpResponse:
    """That the logs were reviewed, by whom, with what result, and which days had no data."""
    return _answer(reports.review(current().store, period.first, period.last, account_of(request)), format)


@router.post("/reports/review", auth=Bearer(OFFICERS), response={201: Json})
def sign_off(request: HttpRequest, body: SignOff) -> Json:
    """Record that you have reviewed a period's logs."""
    signed = reports.sign_off(current().store, body.first, body.last, body.note, account_of(request))
    return {"id": signed.pk, "accesses": signed.accesses, "days_without_data": signed.days_without_data}


@router.get("/reports/breaches", auth=Bearer(READERS))
def breach_log(request: HttpRequest, year: int | None = None, format: Format = "json") -> HttpResponse:
    """The breaches discovered in a year."""
    return _answer(reports.breach_log(current().store, year, account_of(request)), format)


@router.get("/trail", auth=Bearer(ADMINS), tags=["trail"])
def read_trail(
    request: HttpRequest, page: Query[Slice], period: Query[Period], search: Text = "", action: Text = ""
) -> Json:
    """Oldest first, with all that is needed to recompute the hashes."""
    trail.record(account_of(request), "view", "trail", offset=page.offset, search=search)
    found = trail.find(search, action, period.first, period.last)
    return {
        "items": next(trail.frames(found[page.rows])).to_dicts(),
        "count": found.count(),
    }


@router.get("/trail/verification", auth=Bearer(ADMINS), tags=["trail"])
def verify_trail(request: HttpRequest, expect: Text | None = None) -> Json:
    """Check the whole chain, and that it still holds the hash `expect`."""
    return vars(trail.verify(expect))
