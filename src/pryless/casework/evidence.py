"""A case's evidence: copies of accesses, with the risk, reasons and names that they had when attached."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl
from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from pryless.casework import exceptions, people
from pryless.casework.casefile import editing, log
from pryless.casework.database import active_store
from pryless.casework.errors import OwnAffair
from pryless.casework.impartiality import require_impartial, require_impartial_in
from pryless.casework.known import own_id, require_known
from pryless.casework.models import Alert, Case, Evidence
from pryless.casework.status import LOOK, Status, decisions, settle
from pryless.casework.trail import Actor, name_of
from pryless.errors import Refusal
from pryless.store.times import date_of

_KEYS = {
    "access": pl.Int64,
    "time": pl.String,
    "time_ms": pl.Int64,
    **LOOK,
}
_FACTS = {
    **dict.fromkeys(("device", "routine", "action"), pl.String),
    "duration": pl.Float64,
    "emergency": pl.Boolean,
    "risk": pl.Float64,
    **dict.fromkeys(("standing", "reasons", "user_name", "role", "department", "patient_name"), pl.String),
}


@dataclass(frozen=True)
class Widening:
    added: int
    patients: list[str]
    """Every patient whom the case now affects."""
    undetermined: int
    """Accesses left out because the feeds can't tell whether they had a reason."""


def attach_alert(case: Case, alert: Alert, by: Actor) -> int:
    """Attach an alert, or its accesses that have come since. Looks already judged proper stay out, unless all are."""
    from pryless.casework import shares

    store, looks = active_store(), list(alert.looks.all())
    if not looks:
        raise Refusal(f"The accesses of alert {alert.pk} have joined another alert. Use that one.")
    require_impartial(by, [alert.user], {look.patient for look in looks})
    decided = decisions(Q(user=alert.user))
    looks = [look for look in looks if decided.get((alert.user, look.patient, look.day)) != Status.PROPER] or looks
    wanted = pl.DataFrame([(alert.user, look.patient, look.day) for look in looks], LOOK, orient="row")
    days = [look.day for look in looks]
    found = _by_staff(user=alert.user, first=date_of(min(days)), last=date_of(max(days)))
    riskiest = max(looks, key=lambda look: look.risk)
    grounds = [
        {"sentence": reason.sentence, "share": float(reason.share)}
        for reason in shares.of_look(store, alert.user, riskiest.patient, riskiest.day)
    ]
    with editing(case, by):
        if other := alert.cases.filter(closed=None).exclude(pk=case.pk).first():
            raise Refusal(f"Alert {alert.pk} is already part of {other}, which is still open.")
        said = f"from alert {alert.pk} about user {alert.user}: {alert.reasons.rstrip('.')}"
        added = _copy(case, found.join(wanted, on=list(LOOK), how="semi"), by, said, grounds, even_none=True)
        case.alerts.add(alert)
        settle(case.alerts.all())
    return added


def attach(
    case: Case,
    by: Actor,
    user: str | None = None,
    patient: str | None = None,
    first: date | None = None,
    last: date | None = None,
) -> int:
    """Attach a user's accesses, those to a patient, or those of the one to the other."""
    found = select(user, patient, first, last)
    if found.is_empty():
        raise Refusal("The log has no such accesses in that period. Check the IDs and the days.")
    with editing(case, by):
        return _copy(case, found, by, _described(user, patient, first, last))


def attach_complaint(case: Case, by: Actor, user: str | None, first: date | None, last: date | None) -> int:
    """The named user's accesses to the complainant; with nobody named, all that care doesn't explain."""
    found = select(user, case.complainant, first, last)
    said = _described(user, case.complainant, first, last)
    if not user:
        found, said = _not_explained(found), f"{said} that care doesn't explain"
    with editing(case, by):
        return _copy(case, found, by, said, even_none=True)


def widen(case: Case, by: Actor, user: str | None = None) -> Widening:
    """Attach everything else unexplained that this user opened, except what has been judged proper."""
    if user is None:
        if len(suspected := users(case)) != 1:
            raise Refusal("Say which user to widen the case to: it doesn't concern exactly one.")
        user = suspected[0]
    proper = [look for look, decision in decisions(Q(user=user)).items() if decision == Status.PROPER]
    attached = list(case.evidence.values_list("access", flat=True))
    others = (
        _not_explained(select(user, None, None, None))
        .join(pl.DataFrame(proper, LOOK, orient="row"), on=list(LOOK), how="anti")
        .filter(~pl.col("access").is_in(attached))
    )
    unexplained = others.filter(pl.col("standing") == "unexplained")
    with editing(case, by):
        added = _copy(case, unexplained, by, f"on widening to all else unexplained by user {user}", even_none=True)
    undetermined = others.height - unexplained.height
    return Widening(added, [row["patient"] for row in patients_affected(case)], undetermined)


def clear(case: Case, pairs: Collection[tuple[str, str]], reason: str, by: Actor, cleared: bool = True) -> None:
    """Mark the accesses of these (user, patient) pairs as proper, or undo that. They stay in the file."""
    if not pairs or not reason.strip():
        raise Refusal("Choose the accesses, and give a reason.")
    with editing(case, by):
        _require_open(case)
        for user, patient in pairs:
            if not case.evidence.filter(user=user, patient=patient).update(cleared=cleared):
                raise Refusal(f"The case holds no access by user {user!r} to patient {patient!r}.")
        _count_patients(case)
        which = "; ".join(f"user {user} to patient {patient}" for user, patient in pairs)
        log(case, by, "case evidence", f"{'Cleared' if cleared else 'No longer cleared'}: {which}. {reason.strip()}")


def users(case: Case) -> list[str]:
    """Those with an access in the case that hasn't been cleared."""
    return list(case.evidence.filter(cleared=False).order_by("user").values_list("user", flat=True).distinct())


def pairs(case: Case) -> QuerySet[Evidence, dict[str, Any]]:
    """The evidence, summed for each user and patient. `example` is the key of the riskiest row first attached."""
    summed = case.evidence.values("user", "patient", "cleared")
    return summed.annotate(accesses=Count("pk"), first=Min("time"), last=Max("time"), example=Min("pk")).order_by(
        "example"
    )


def patients_affected(case: Case) -> list[dict[str, Any]]:
    standing = table(case).filter(~pl.col("cleared"))
    return (
        standing.group_by("patient", maintain_order=True)
        .agg(
            name=pl.col("patient_name").last(),
            accesses=pl.len(),
            first=pl.col("time").first(),
            last=pl.col("time").last(),
        )
        .to_dicts()
    )


def table(case: Case, rows: slice = slice(None)) -> pl.DataFrame:
    """The evidence as it was attached, in order of time."""
    stored = case.evidence.values_list(*_KEYS, "cleared", "facts")[rows]
    flat = [(*keys, *map(facts.get, _FACTS)) for *keys, facts in stored]
    return pl.DataFrame(flat, {**_KEYS, "cleared": pl.Boolean, **_FACTS}, orient="row").drop("time_ms", "day")


def unattached(case: Case) -> list[Alert]:
    """The case's alerts that have gained looks which it doesn't hold."""
    held = set(case.evidence.values_list(*LOOK)) | set(decisions(Q(user__in=case.alerts.values("user"))))
    return [
        alert
        for alert in case.alerts.prefetch_related("looks")
        if any((alert.user, look.patient, look.day) not in held for look in alert.looks.all())
    ]


def select(user: str | None, patient: str | None, first: date | None, last: date | None) -> pl.DataFrame:
    if not user and not patient:
        raise Refusal("Give a user, a patient or both.")
    store = active_store()
    named = {kind: own_id(store, kind, name) for kind, name in (("user", user), ("patient", patient)) if name}
    for kind, name in named.items():
        require_known(store, kind, name)
    return _by_staff(**named, first=first, last=last)


def _by_staff(**which: Any) -> pl.DataFrame:
    """A refused attempt showed nobody anything, and patients and interfaces aren't staff."""
    return people.named_accesses(active_store(), **which).filter(pl.col("actor") == "staff", ~pl.col("refused"))


def _not_explained(accesses: pl.DataFrame) -> pl.DataFrame:
    """The ranking applies exceptions only to the riskier looks, so the standing alone doesn't show them all."""
    from pryless.triage import Guidance

    allowed = Guidance(exceptions=exceptions.frame()).exception_reasons(accesses)
    return accesses.filter(pl.col("standing").ne_missing("explained"), allowed.is_null())


def _described(user: str | None, patient: str | None, first: date | None, last: date | None) -> str:
    parts = {"by user": user, "to patient": patient, "from": first, "until": last}
    return " ".join(f"{words} {value}" for words, value in parts.items() if value)


def _require_open(case: Case) -> None:
    if case.closed:
        raise Refusal(f"Case {case.pk} is closed. Reopen it to change its evidence.")


def _count_patients(case: Case) -> None:
    before, case.patients = (
        case.patients,
        case.evidence.filter(cleared=False).order_by().values("patient").distinct().count(),
    )
    if case.patients > before:
        case.grown = timezone.now()


def _copy(
    case: Case,
    found: pl.DataFrame,
    by: Actor,
    said: str,
    grounds: list[dict[str, Any]] | None = None,
    even_none: bool = False,
) -> int:
    _require_open(case)
    new = found.filter(~pl.col("access").is_in(list(case.evidence.values_list("access", flat=True))))
    # Riskiest first, so that the first row of a pair is the one that `pairs` shows.
    new = new.drop_nulls(["user", "patient"]).sort("risk", descending=True, nulls_last=True, maintain_order=True)
    if new.is_empty() and not even_none:
        raise Refusal("Those accesses are all in the case already.")
    require_impartial(by, set(new["user"]), set(new["patient"]))
    name = name_of(by)
    for batch in new.select(*_KEYS, facts=pl.struct(*_FACTS)).iter_slices(2000):
        Evidence.objects.bulk_create(Evidence(case=case, by=name, **row) for row in batch.iter_rows(named=True))
    _count_patients(case)
    log(case, by, "case evidence", f"Attached {new.height:,} access{'' if new.height == 1 else 'es'} {said}.", grounds)
    try:
        require_impartial_in(case, case.owner)
    except OwnAffair:
        former, case.owner = case.owner, None
        log(case, by, "case changed", f"{former} no longer owns the case, since it now concerns them.")
    return new.height
