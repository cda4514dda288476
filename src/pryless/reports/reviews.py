"""The periodic report: that logs were reviewed, by whom and with what result, and which days had no data."""

from collections import Counter, defaultdict
from datetime import date

import polars as pl
from django.db.models import Q, QuerySet
from django.utils import timezone

from pryless.casework import activate, trail
from pryless.casework.casefile import moment
from pryless.casework.impartiality import visible_cases
from pryless.casework.models import Alert, Case, Head, JudgedLook, Look, Review, Verdict
from pryless.casework.trail import Actor
from pryless.errors import Refusal
from pryless.reports import coverage
from pryless.reports.document import Report, Section, filled, made, period, rows
from pryless.store import Store
from pryless.store.times import date_of, day_of


def review(store: Store, first: date | None = None, last: date | None = None, by: Actor = None) -> Report:
    """By default from the first day of the log until today. As a table, it has a row for each day."""
    activate(store)
    today, held = timezone.localdate(), coverage.span(store)
    start = first or min(held[0] if held else today, last or today)
    end = last or max(held[1] if held else today, today)
    days = coverage.daily(store, start, end)
    in_period = Q(day__range=(day_of(start), day_of(end)))
    about_period = Q(pk__in=JudgedLook.objects.filter(in_period).values("verdict"))
    verdicts = Verdict.objects.filter(about_period | Q(at__date__range=(start, end)))
    looks = Look.objects.filter(in_period).exclude(alert__status=Alert.Status.LAPSED)
    table = _with_reviews(days, looks, JudgedLook.objects.filter(in_period, verdict__withdrawn=None))

    def sections() -> list[Section]:
        head, gaps = Head.objects.get(), coverage.gaps(days)
        statuses = Counter(Alert.objects.filter(pk__in=looks.values("alert")).values_list("status", flat=True))
        facts = {
            "Period": period(start, end),
            "Accesses in the log": f"{days['accesses'].sum():,}",
            "Days with no data": f"{gaps['Days'].sum():,} of {days.height:,}",
            "Alerts on these accesses": "; ".join(
                [
                    f"{statuses.total():,}",
                    *(f"{statuses[status]:,} {status}" for status in Alert.Status.values if statuses[status]),
                ]
            ),
            "The trail": f"{head.entries:,} entries, ending in the hash {head.hash}",
        }
        scope = "Verdicts that were given in the period, or are about its accesses."
        return [
            Section("", facts=facts),
            _listed("Signed off", _sign_offs(start, end), "Nobody has signed off any of this period."),
            _listed("Who reviewed, and with what result", _reviewers(verdicts), "No verdict has been given.", scope),
            _listed("Cases", _cases(by, start, end), "No case was open in the period or holds its accesses."),
            _listed("Days with no data", gaps, "Every day has data.", "The workspace holds no access for these days."),
            Section("By month", table=_months(table)),
        ]

    return made(store, by, "log-review", "Review of the audit logs", table, sections, first=start, last=end)


def sign_off(store: Store, first: date, last: date, note: str, by: Actor) -> Review:
    """State that a period's logs were reviewed. The counts are kept, since the accesses may be pruned first."""
    activate(store)
    if last > timezone.localdate():
        raise Refusal("A period can be signed off only up to today.")
    counts = coverage.daily(store, first, last)["accesses"]
    signed = Review(first=first, last=last, note=note.strip(), by=trail.name_of(by))
    signed.accesses, signed.days_without_data = int(counts.sum()), int((counts == 0).sum())
    with trail.writing():
        signed.save()
        trail.record(by, "review signed off", period(first, last), note=signed.note, accesses=signed.accesses)
    return signed


def _listed(heading: str, table: pl.DataFrame, if_empty: str, *text: str) -> Section:
    return Section(heading, text if table.height else [if_empty], table=table)


def _with_reviews(days: pl.DataFrame, looks: QuerySet[Look], judged: QuerySet[JudgedLook]) -> pl.DataFrame:
    alerts: dict[date, Counter[str]] = defaultdict(Counter)
    for day, _, status in looks.values_list("day", "alert", "alert__status").distinct():
        alerts[date_of(day)][status] += 1
    reviewers = defaultdict(set)
    for day, name in judged.values_list("day", "verdict__by").distinct():
        reviewers[date_of(day)].add(name)
    for signed in Review.objects.filter(first__lte=days["day"].max(), last__gte=days["day"].min()):
        for day in days["day"].filter(days["day"].is_between(signed.first, signed.last)):
            reviewers[day].add(signed.by)
    return days.with_columns(
        pl.Series("alerts", [alerts[day].total() for day in days["day"]]),
        *(
            pl.Series(status, [alerts[day][status] for day in days["day"]])
            for status in Alert.Status.values
            if status != Alert.Status.LAPSED
        ),
        pl.Series("reviewed_by", ["; ".join(sorted(reviewers[day])) or None for day in days["day"]], pl.String),
    )


def _sign_offs(first: date, last: date) -> pl.DataFrame:
    lines = [
        (period(r.first, r.last), r.by, moment(r.at), r.accesses, r.days_without_data, r.note or None)
        for r in Review.objects.filter(first__lte=last, last__gte=first)
    ]
    return filled(rows(("Period", "By", "On", "Accesses", "Days with no data", "Note"), lines))


def _reviewers(verdicts: QuerySet[Verdict]) -> pl.DataFrame:
    given = defaultdict(list)
    for verdict in verdicts:
        given[verdict.by, verdict.source].append(verdict)
    lines = []
    for (name, source), theirs in sorted(given.items()):
        results = Counter("withdrawn" if verdict.withdrawn else verdict.word for verdict in theirs)
        dates = (timezone.localdate(theirs[0].at), timezone.localdate(theirs[-1].at))
        lines.append((name, source, *dates, results["improper"], results["proper"], results["withdrawn"]))
    return rows(("Reviewer", "Kind", "First", "Last", "Improper", "Proper", "Withdrawn"), lines)


def _cases(by: Actor, first: date, last: date) -> pl.DataFrame:
    was_open = Q(at__date__lte=last) & (Q(closed=None) | Q(closed__date__gte=first))
    about_period = Q(pk__in=Case.objects.filter(evidence__day__range=(day_of(first), day_of(last))).values("pk"))
    lines = [
        (
            case.pk,
            case.origin,
            str(case.owner or ""),
            timezone.localdate(case.at),
            case.closed and timezone.localdate(case.closed),
            case.outcome or "still open",
            case.sanction,
        )
        for case in visible_cases(by).filter(was_open | about_period).select_related("owner")
    ]
    return rows(("Case", "From", "Owner", "Opened", "Closed", "Outcome", "Sanction"), lines)


def _months(days: pl.DataFrame) -> pl.DataFrame:
    months = days.group_by(Month=pl.col("day").dt.strftime("%Y-%m"), maintain_order=True).agg(
        pl.col("accesses").sum().alias("Accesses"),
        (pl.col("accesses") == 0).sum().alias("Days with no data"),
        pl.col("reviewed_by")
        .str.split("; ")
        .explode()
        .drop_nulls()
        .unique()
        .sort()
        .str.join(", ")
        .alias("Reviewed by"),
    )
    return months.filter(pl.col("Accesses") > 0)
