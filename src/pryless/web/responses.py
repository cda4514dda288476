"""Kinds of answer that several pages give."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, StreamingHttpResponse
from django.utils.http import url_has_allowed_host_and_scheme

from pryless.charts import Option
from pryless.output import csv_bytes
from pryless.reports import Report
from pryless.reports.document import CONTENT_POLICY


def figure(option: Option | bytes) -> HttpResponse:
    content = option if isinstance(option, bytes) else msgspec.json.encode(option)
    return HttpResponse(content, content_type="application/json")


def download(frames: Iterable[pl.DataFrame], name: str) -> StreamingHttpResponse:
    chunks = (csv_bytes(frame, header=index == 0) for index, frame in enumerate(frames))
    return StreamingHttpResponse(chunks, headers=_csv_headers(name))


def report_as(report: Report, format: str | None) -> HttpResponse:
    if format == "csv":
        return HttpResponse(csv_bytes(report.table), headers=_csv_headers(report.name))
    return HttpResponse(report.html(), headers={"Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'"})


def _csv_headers(name: str) -> dict[str, str]:
    return {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": f'attachment; filename="{name}.csv"'}


def reload() -> HttpResponse:
    """Tells htmx to load the whole page again."""
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})


def back(request: HttpRequest, otherwise: str = "/") -> HttpResponseRedirect:
    """To the form's `next`, or to the page that it was on."""
    target = request.POST.get("next") or request.headers.get("Referer", "")
    safe = url_has_allowed_host_and_scheme(target, request.get_host())
    return HttpResponseRedirect(target if safe else otherwise)


def page_of(request: HttpRequest, items: Any, size: int) -> "Page[Any]":
    return Paginator(items, size).get_page(request.GET.get("page"))
