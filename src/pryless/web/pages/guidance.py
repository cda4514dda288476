"""Exceptions and the watch list: what officers tell the model besides verdicts."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone

from pryless.casework import exceptions, watchlist
from pryless.casework.models import AccessException, Watch
from pryless.web.access import OFFICERS, READERS, account_of, allow
from pryless.web.forms import DayField, carried_out, choices, posted
from pryless.web.responses import page_of
from pryless.web.site import current

_PER_PAGE = 50


class NewException(forms.Form):
    user = forms.CharField(label="User ID", required=False)
    department = forms.CharField(required=False)
    patient = forms.CharField(label="Patient ID", required=False, help_text="Give one or more of these three.")
    first = DayField(label="From", required=False, help_text="Empty covers past accesses too.")
    last = DayField(label="Until")
    reason = forms.CharField(max_length=2000, widget=forms.Textarea({"rows": 2}))


class NewWatch(forms.Form):
    kind = forms.ChoiceField(choices=choices("patient", "user"))
    subject = forms.CharField(label="ID", max_length=500)
    reason = forms.CharField(max_length=2000, widget=forms.Textarea({"rows": 2}))


def _changed(request: HttpRequest, page: str, message: str) -> HttpResponse:
    current().analyst.rerank()
    messages.success(request, f"{message} The queue is being re-ranked.")
    return redirect(page)


@allow(READERS, post=OFFICERS)
def exception_list(request: HttpRequest) -> HttpResponse:
    form = posted(request, NewException, initial=request.GET.dict())
    if carried_out(form, partial(exceptions.add, account_of(request))):
        return _changed(request, "exceptions", "The exception is in force.")
    page = page_of(request, exceptions.current(), _PER_PAGE)
    return render(request, "exceptions.html", {"form": form, "page": page, "today": timezone.localdate()})


@allow((), post=OFFICERS)
def end_exception(request: HttpRequest, pk: int) -> HttpResponse:
    last = timezone.localdate() if "today" in request.POST else None
    exceptions.end(get_object_or_404(AccessException, pk=pk), account_of(request), last)
    return _changed(request, "exceptions", "The exception ends today." if last else "The exception is withdrawn.")


@allow(READERS, post=OFFICERS)
def watch_list(request: HttpRequest) -> HttpResponse:
    form = posted(request, NewWatch, initial=request.GET.dict())
    if carried_out(form, partial(watchlist.add, by=account_of(request))):
        return _changed(request, "watch", "Added to the watch list.")
    page = page_of(request, watchlist.current().order_by("-pk"), _PER_PAGE)
    return render(request, "watch.html", {"form": form, "page": page})


@allow((), post=OFFICERS)
def remove_watch(request: HttpRequest, pk: int) -> HttpResponse:
    watchlist.remove(get_object_or_404(Watch, pk=pk), account_of(request))
    return _changed(request, "watch", "Removed from the watch list.")


urlpatterns = [
    path("exceptions/", exception_list, name="exceptions"),
    path("exceptions/<int:pk>/end/", end_exception, name="exceptions-end"),
    path("watch/", watch_list, name="watch"),
    path("watch/<int:pk>/remove/", remove_watch, name="watch-remove"),
]
