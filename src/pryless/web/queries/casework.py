"""Alerts and cases, as both the pages and the API find them."""

from django.db.models import Count, QuerySet
from django.http import Http404

from pryless.casework import cases, trail
from pryless.casework.impartiality import require_impartial_in, visible_cases
from pryless.casework.models import Account, Alert, Case


def find_alert(pk: int) -> Alert:
    alert = Alert.objects.select_related("assignee").filter(pk=pk).first()
    if alert is None:
        raise Http404(f"There is no alert {pk}. Pick one from the queue.")
    return alert


def alerts_by_status() -> dict[str, int]:
    return dict.fromkeys(Alert.Status.values, 0) | dict(Alert.objects.values_list("status").annotate(Count("pk")))


def find_case(pk: int, by: Account) -> Case:
    case = Case.objects.select_related("owner").filter(pk=pk).first()
    if case is None:
        raise Http404(f"There is no case number {pk}.")
    require_impartial_in(case, by)
    return case


def find_cases(search: str, by: Account) -> QuerySet[Case]:
    """Newest first. A search goes in the trail."""
    found = visible_cases(by).select_related("owner").order_by("-pk")
    if not search:
        return found
    trail.record(by, "search", "cases", text=search)
    return cases.search(found, search)
