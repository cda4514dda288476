"""Prepares what the pages need after each analysis, so that no officer waits for it."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from threading import Event

from django.urls import reverse

from pryless.casework.models import Alert, Look
from pryless.profiles import PAPER_KINDS
from pryless.web.pages import outliers
from pryless.web.queries import ids, people, profiles, surroundings

_MOST_DAYS = 1000
_LONGEST_REST_S = 0.2


def warm(stop: Event) -> None:
    for step in _steps():
        if stop.is_set():
            return
        step()
    queued = Look.objects.filter(alert__status=Alert.Status.OPEN).order_by("-day")
    for day in queued.values_list("day", flat=True).distinct()[:_MOST_DAYS]:
        started = time.monotonic()
        surroundings.work_around(day)
        if stop.wait(min(3 * (time.monotonic() - started), _LONGEST_REST_S)):  # leaves the cores to the pages
            return


def _steps() -> Iterator[Callable[[], object]]:
    yield partial(reverse, "queue")  # loads every page's module
    yield people.directory
    for kind in PAPER_KINDS:
        yield partial(ids.directory, kind)
        if len(profiles.of_kind(kind)):
            yield partial(profiles.typical, kind)
            yield partial(profiles.all_pairs, kind)
            yield partial(profiles.similar, kind, "")
            yield from (partial(outliers.encoded, name, kind) for name in outliers.FIGURES)
