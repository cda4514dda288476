"""Exceptions: accesses that are allowed for a stated reason until a stated day, such as for a research study."""

from datetime import date

import polars as pl
from django.db.models import QuerySet
from django.utils import timezone

from pryless.casework import trail
from pryless.casework.database import active_store
from pryless.casework.errors import OwnAffair
from pryless.casework.impartiality import linked_user, own, require_impartial
from pryless.casework.known import own_id, require_known
from pryless.casework.models import AccessException
from pryless.casework.trail import Actor
from pryless.errors import Refusal
from pryless.store.times import day_of

_FRAME = {
    "user": pl.String,
    "patient": pl.String,
    "department": pl.String,
    "first_day": pl.Int32,
    "last_day": pl.Int32,
    "reason": pl.String,
}


def add(
    by: Actor,
    *,
    reason: str,
    last: date,
    first: date | None = None,
    user: str | None = None,
    patient: str | None = None,
    department: str | None = None,
) -> AccessException:
    """Allow the accesses that match all of `user`, `patient` and `department`. With no `first`, past ones too."""
    scope = {"user": user, "patient": patient, "department": department}
    scope = {kind: own_id(active_store(), kind, name.strip()) for kind, name in scope.items() if name and name.strip()}
    if not scope:
        raise Refusal("An exception needs a user, a patient or a department.")
    if not reason.strip():
        raise Refusal("An exception needs a reason.")
    if first and first > last:
        raise Refusal(f"The exception would end on {last}, before it starts on {first}.")
    exception = AccessException(**scope, first=first, last=last, reason=reason.strip(), by=trail.name_of(by))
    exception.department = exception.department and _as_in_feed(exception.department)
    for kind in scope:
        require_known(active_store(), kind, getattr(exception, kind))
    _require_impartial(exception, by)
    with trail.writing():
        exception.save()
        trail.record(by, "exception added", f"exception {exception.pk}", **scope, first=first, last=last, reason=reason)
    return exception


def end(exception: AccessException, by: Actor, last: date | None = None) -> None:
    """Bring its last day forward to `last`. Without one it is withdrawn, and no longer covers the past either."""
    _require_impartial(exception, by)
    with trail.writing():
        exception.refresh_from_db()
        if last is None:
            exception.withdrawn = exception.withdrawn or timezone.now()
        elif (exception.first or last) <= last <= exception.last:
            exception.last = last
        else:
            raise Refusal(f"{last} is outside the exception. To extend it, add another.")
        exception.save()
        trail.record(by, "exception ended", f"exception {exception.pk}", last=last)


def current() -> QuerySet[AccessException]:
    """Those not withdrawn. One that has run out still explains the accesses of its own period."""
    return AccessException.objects.filter(withdrawn=None).order_by("-last", "pk")


def frame() -> pl.DataFrame:
    rows = [
        (e.user or None, e.patient or None, e.department or None, day_of(e.first or date.min), day_of(e.last), e.reason)
        for e in current()
    ]
    return pl.DataFrame(rows, _FRAME, orient="row")


def _as_in_feed(department: str) -> str:
    sql = "SELECT min(department) FROM staff WHERE lower(trim(department)) = lower($name)"
    return active_store().query(sql, name=department).item() or department


def _require_impartial(exception: AccessException, by: Actor) -> None:
    require_impartial(by, [exception.user], [exception.patient])
    if exception.user or not (user := linked_user(by)):
        return
    if exception.department:
        covers_holder = exception.department.casefold() in {name.casefold() for name in own(by, "department")}
    else:
        sql = 'SELECT 1 FROM accesses WHERE "user" = $user AND patient = $patient LIMIT 1'
        covers_holder = not active_store().query(sql, user=user, patient=exception.patient).is_empty()
    if covers_holder:
        raise OwnAffair("This exception covers your own accesses. Another officer must handle it.")
