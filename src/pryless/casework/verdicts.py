"""Verdicts. None is overwritten: of those that stand on a look the latest counts, and any can be withdrawn."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import polars as pl
from django.db.models import Q, QuerySet
from django.utils import timezone

from pryless.casework import exceptions, trail, watchlist
from pryless.casework.database import activate
from pryless.casework.impartiality import linked_user, require_impartial
from pryless.casework.known import own_id, own_ids
from pryless.casework.models import Alert, Evidence, JudgedLook, Verdict
from pryless.casework.status import LOOK, Status, decisions, settle
from pryless.casework.trail import Actor
from pryless.errors import Refusal
from pryless.store import Store

if TYPE_CHECKING:
    from pryless.triage import Guidance

_JUDGED = {**LOOK, "improper": pl.Boolean, "judgement": pl.Int64}


def judge(alert: Alert, improper: bool, by: Actor, note: str = "") -> Verdict:
    """Judge an alert's looks. Those that were decided before it last reopened keep their own verdict."""
    with trail.writing():
        alert.refresh_from_db()
        if alert.status == Status.INVESTIGATING:
            raise Refusal(f"Alert {alert.pk} is part of an open case. Closing the case gives its verdict.")
        decided = decisions(Q(user=alert.user))
        looks = [
            (look.patient, look.day)
            for look in alert.looks.all()
            if look.round == alert.reopened or (alert.user, look.patient, look.day) not in decided
        ]
        if not looks:
            raise Refusal(f"The accesses of alert {alert.pk} have joined another alert. Judge them there.")
        closed = set(Evidence.objects.filter(user=alert.user, case__closed__isnull=False).values_list("patient", "day"))
        if not (looks := [look for look in looks if look not in closed]):
            raise Refusal(f"Alert {alert.pk} was decided by closing a case. Reopen the case to change that.")
        verdict = give(alert.user, looks, improper, by, source=Verdict.Source.ALERT, note=note, alert=alert)
    alert.refresh_from_db()
    return verdict


def judge_look(
    store: Store, user: str, patient: str, day: int, improper: bool, by: Actor, note: str = "", spot_check: bool = True
) -> Verdict:
    """Judge one user's accesses to one patient on one day, whether or not an alert holds them."""
    user, patient = own_id(store, "user", user), own_id(store, "patient", patient)
    sql = 'SELECT 1 FROM accesses WHERE "user" = $user AND patient = $patient AND day = $day LIMIT 1'
    if store.query(sql, user=user, patient=patient, day=day).is_empty():
        raise Refusal("The log has no access by that user to that patient on that day. Check the IDs and the date.")
    source = Verdict.Source.SPOT_CHECK if spot_check else Verdict.Source.DIRECT
    return give(user, [(patient, day)], improper, by, source=source, note=note)


def give(user: str, looks: Collection[tuple[str, int]], improper: bool, by: Actor, **fields: Any) -> Verdict:
    """Store one verdict on a user's (patient, day) looks."""
    require_impartial(by, [user], {patient for patient, _ in looks})
    with trail.writing():
        verdict = Verdict.objects.create(user=user, improper=improper, by=trail.name_of(by), **fields)
        JudgedLook.objects.bulk_create(JudgedLook(verdict=verdict, patient=patient, day=day) for patient, day in looks)
        settle(Alert.objects.filter(user=user))
        detail = {"alert": verdict.alert_id, "case": verdict.case_id, "looks": len(looks), "number": verdict.pk}
        trail.record(by, "verdict", f"user {user}", verdict=verdict.word, **detail)
    return verdict


def withdraw(verdict: Verdict, by: Actor) -> None:
    """The verdict stays on record. Any earlier one on the same looks counts again."""
    require_withdrawable(verdict)
    withdraw_all(Verdict.objects.filter(pk=verdict.pk), by)
    verdict.refresh_from_db()


def require_withdrawable(verdict: Verdict) -> None:
    if verdict.case_id:
        raise Refusal(f"Verdict {verdict.pk} came from closing case {verdict.case_id}. Reopen the case to withdraw it.")


def withdraw_all(verdicts: QuerySet[Verdict], by: Actor) -> int:
    with trail.writing():
        standing = verdicts.filter(withdrawn=None)
        numbers = list(standing.values_list("pk", flat=True))
        patients = JudgedLook.objects.filter(verdict__in=standing).values_list("patient", flat=True)
        require_impartial(by, standing.values_list("user", flat=True), patients)
        if numbers:
            standing.update(withdrawn=timezone.now(), withdrawn_by=trail.name_of(by))
            settle(Alert.objects.filter(user__in=verdicts.values("user")))
            trail.record(by, "verdict withdrawn", numbers=numbers)
    return len(numbers)


def overruled(verdict: Verdict) -> list[Verdict]:
    """The earlier standing verdicts that say the opposite about any of the same looks."""
    looks = set(verdict.looks.values_list("patient", "day"))
    others = Verdict.objects.filter(user=verdict.user, improper=not verdict.improper, withdrawn=None, pk__lt=verdict.pk)
    return [
        other
        for other in others.prefetch_related("looks")
        if any((look.patient, look.day) in looks for look in other.looks.all())
    ]


def earlier(user: str | None = None, patient: str | None = None) -> QuerySet[Verdict]:
    """Verdicts about a user, a patient or both, withdrawn ones too, newest first."""
    verdicts = Verdict.objects.order_by("-pk")
    if user:
        verdicts = verdicts.filter(user=user)
    if patient:
        verdicts = verdicts.filter(pk__in=JudgedLook.objects.filter(patient=patient).values("verdict"))
    return verdicts


def table(verdicts: QuerySet[Verdict]) -> pl.DataFrame:
    """A row for each look on which one of these verdicts counts, under names that `import --as verdicts` reads."""
    about = pl.DataFrame(
        list(verdicts.values_list("pk", "source", "by", "note")),
        {"judgement": pl.Int64, "source": pl.String, "by": pl.String, "note": pl.String},
        orient="row",
    )
    return (
        _latest(Q(verdict__withdrawn=None))
        .join(about, on="judgement", maintain_order="left")
        .select(
            pl.col("day").cast(pl.Date).cast(pl.String).alias("time"),
            "user",
            "patient",
            word("improper").alias("verdict"),
            pl.col("judgement").alias("number"),
            "source",
            "by",
            "note",
        )
    )


def word(improper: str) -> pl.Expr:
    return pl.when(improper).then(pl.lit("improper")).otherwise(pl.lit("proper"))


def guidance() -> "Guidance":
    """All that officers have told the model."""
    from pryless.triage import Guidance

    standing = _latest(Q(verdict__withdrawn=None)).with_columns(pl.col("judgement").cast(pl.String))
    return Guidance(verdicts=standing, exceptions=exceptions.frame(), watched=watchlist.frame())


def import_verdicts(store: Store, records: pl.DataFrame, by: Actor = None) -> pl.DataFrame:
    """Store verdicts read from a file, and return the records that match no access.

    A record judges its user's accesses to its patient on its day. Where a file says both, improper counts.
    """
    activate(store)
    people = [pl.col(kind).replace(own_ids(store, kind, set(records[kind]))) for kind in ("user", "patient")]
    records = records.with_columns(*people, pl.col("day").cast(pl.Int32))
    with store.engine("duckdb") as engine:
        engine.put("judged", records.select(*LOOK).unique())
        found = engine.frame('SELECT * FROM judged SEMI JOIN accesses USING ("user", patient, day)')
    looks = records.join(found, on=list(LOOK), how="semi").group_by(*LOOK).agg(pl.col("improper").any())
    if linked_user(by):
        require_impartial(by, set(looks["user"]), set(looks["patient"]))
    unmatched = records.join(found, on=list(LOOK), how="anti", maintain_order="left")
    with trail.writing():
        known = _latest(Q(verdict__source=Verdict.Source.IMPORT, verdict__withdrawn=None))
        new = looks.join(known, on=[*LOOK, "improper"], how="anti").sort(*LOOK)
        groups = new.group_by("user", "patient", "improper", maintain_order=True).agg("day").rows()
        name = trail.name_of(by)
        verdicts = Verdict.objects.bulk_create(
            (
                Verdict(user=user, improper=improper, source=Verdict.Source.IMPORT, by=name)
                for user, _, improper, _ in groups
            ),
            2000,
        )
        JudgedLook.objects.bulk_create(
            (
                JudgedLook(verdict=verdict, patient=patient, day=day)
                for verdict, (_, patient, _, days) in zip(verdicts, groups, strict=True)
                for day in days
            ),
            2000,
        )
        settle(Alert.objects.all())
        trail.record(
            by, "verdicts imported", added=new.height, known=looks.height - new.height, unmatched=unmatched.height
        )
    return unmatched


def _latest(condition: Q) -> pl.DataFrame:
    looks = JudgedLook.objects.filter(condition).order_by("verdict", "pk")
    judged = list(looks.values_list("verdict__user", "patient", "day", "verdict__improper", "verdict"))
    return pl.DataFrame(judged, _JUDGED, orient="row").unique(list(LOOK), keep="last", maintain_order=True)
