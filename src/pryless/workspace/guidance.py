"""`Workspace.verdicts`, `.exceptions` and `.watch_list`: what officers tell the model. Each change re-ranks."""

import logging
from dataclasses import astuple
from datetime import date

import polars as pl
from django.db.models import Q, QuerySet

from pryless.casework import activate, alerts, exceptions, known, measures, trail, verdicts, watchlist
from pryless.casework.models import AccessException, Alert, Verdict
from pryless.errors import Refusal
from pryless.store import Store
from pryless.store.times import day_of
from pryless.workspace.days import Day, as_date
from pryless.workspace.rows import INSTANT, listed, numbered

log = logging.getLogger(__name__)

_VERDICTS = {
    "number": int,
    "verdict": bool,
    "user": str,
    "alert": int,
    "source": str,
    "by": str,
    "given": INSTANT,
    "note": str,
}
_WEEKS = {
    "week_of": date,
    "alerts_judged": int,
    "improper": int,
    "spot_checks": int,
    "improper_spot_checks": int,
    "precision_so_far": str,
}
_EXCEPTIONS = {
    "number": int,
    "user": str,
    "patient": str,
    "department": str,
    "from": date,
    "until": date,
    "by": str,
    "reason": str,
}
_WATCHED = {"kind": str, "id": str, "since": INSTANT, "by": str, "reason": str}


class Verdicts:
    """`pryless verdict`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        verdict: str,
        alert: int | str | None = None,
        *,
        user: str | None = None,
        patient: str | None = None,
        day: Day | None = None,
        note: str = "",
        spot_check: bool = False,
    ) -> int:
        """Judge an alert, or one user's accesses to one patient on one day. Returns the verdict's number."""
        if verdict not in ("improper", "proper"):
            raise Refusal(f"A verdict is improper or proper, not {verdict!r}.")
        activate(self._store)
        improper = verdict == "improper"
        if alert is not None and not (user or patient or day or spot_check):
            given = verdicts.judge(numbered(Alert, alert, "alert"), improper, None, note)
        elif alert is None and user and patient and day:
            look = (str(user), str(patient), day_of(as_date(day)))
            given = verdicts.judge_look(self._store, *look, improper, None, note, spot_check)
        else:
            raise Refusal("Give either an alert, or a user, a patient and a day. A spot check is of the latter.")
        for other in verdicts.overruled(given):
            log.warning("Verdict %s overrules number %s by %s.", given.pk, other.pk, other.by)
        alerts.refresh(self._store)
        return int(given.pk)

    def withdraw(self, *numbers: int, imported: bool = False) -> int:
        """Withdraw these verdicts, and with `imported` every imported one, and count them. They stay on record."""
        if not numbers and not imported:
            raise Refusal("Give the verdicts' numbers, or --imported.")
        activate(self._store)
        for number in numbers:
            verdicts.require_withdrawable(numbered(Verdict, number, "verdict"))
        chosen = Q(pk__in=numbers) | (Q(source=Verdict.Source.IMPORT) if imported else Q())
        withdrawn = verdicts.withdraw_all(Verdict.objects.filter(chosen), None)
        alerts.refresh(self._store)
        return withdrawn

    def list(self, user: str | None = None, patient: str | None = None) -> pl.DataFrame:
        """The standing verdicts, newest first."""
        found = listed(self._standing(user, patient), _VERDICTS, number="pk", verdict="improper", given="at")
        return found.with_columns(verdict=verdicts.word("verdict"))

    def looks(self, user: str | None = None, patient: str | None = None) -> pl.DataFrame:
        """A row for each look that these verdicts judge, as `import --as verdicts` reads them."""
        return verdicts.table(self._standing(user, patient))

    def precision(self) -> pl.DataFrame:
        """The reviews of each week, and the share of judged alerts that were improper, with its 95% interval."""
        activate(self._store)
        weeks = [(w.monday, *astuple(w.alerts), *astuple(w.spot_checks), str(w.so_far)) for w in measures.weekly()]
        return pl.DataFrame(weeks, _WEEKS, orient="row")

    def _standing(self, user: str | None, patient: str | None) -> QuerySet[Verdict]:
        activate(self._store)
        user = user and known.own_id(self._store, "user", str(user))
        patient = patient and known.own_id(self._store, "patient", str(patient))
        trail.record(None, "export", "verdicts", user=user, patient=patient)
        return verdicts.earlier(user, patient).filter(withdrawn=None)


class Exceptions:
    """`pryless exception`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        reason: str,
        last: Day,
        first: Day | None = None,
        *,
        user: str | None = None,
        patient: str | None = None,
        department: str | None = None,
    ) -> int:
        """Allow the accesses that match all that is given, up to the `last` day. Returns the exception's number."""
        activate(self._store)
        scope = {"user": user and str(user), "patient": patient and str(patient), "department": department}
        added = exceptions.add(None, reason=reason, last=as_date(last), first=as_date(first), **scope)
        alerts.refresh(self._store)
        return int(added.pk)

    def end(self, number: int, last: Day | None = None) -> None:
        """Bring its last day forward. Without one it is withdrawn, and no longer covers the past either."""
        activate(self._store)
        exceptions.end(numbered(AccessException, number, "exception"), None, as_date(last))
        alerts.refresh(self._store)

    def list(self) -> pl.DataFrame:
        activate(self._store)
        trail.record(None, "view", "exceptions")
        return listed(exceptions.current(), _EXCEPTIONS, **{"number": "pk", "from": "first", "until": "last"})


class WatchList:
    """`pryless watch`. `kind` is `patient` or `user`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, kind: str, id: str, reason: str) -> None:
        activate(self._store)
        entry = watchlist.add(kind, str(id), reason, None)
        if not known.is_known(self._store, kind, entry.subject):
            log.warning("Added, but nothing imported so far names that %s. Check the ID.", kind)
        alerts.refresh(self._store)

    def remove(self, kind: str, id: str) -> None:
        activate(self._store)
        written = str(id).strip()
        names = (written, known.own_id(self._store, kind, written))
        entry = watchlist.current().filter(kind=kind, subject__in=names).first()
        if entry is None:
            raise Refusal(f"That {kind} isn't on the watch list. `pryless watch list` shows it.")
        watchlist.remove(entry, None)
        alerts.refresh(self._store)

    def list(self) -> pl.DataFrame:
        activate(self._store)
        trail.record(None, "view", "watch list")
        return listed(watchlist.current(), _WATCHED, id="subject", since="at")
