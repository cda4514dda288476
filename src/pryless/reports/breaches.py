"""The yearly log of breaches, by their date of discovery."""

from typing import Any

import polars as pl
from django.db.models import Max, Min, Q
from django.utils import timezone

from pryless.casework import activate, deadlines
from pryless.casework.casefile import moment
from pryless.casework.impartiality import linked_user, visible_cases
from pryless.casework.models import Assessment, Case, Notice
from pryless.casework.trail import Actor
from pryless.errors import Refusal
from pryless.reports.document import Report, Section, filled, made
from pryless.settings import Settings
from pryless.store import Store

_NOTICES = [f"{party}_{what}" for party in Notice.Party.values for what in ("due", "told", "state")]
_COLUMNS = {
    "case": pl.Int64,
    **dict.fromkeys(("discovered", "first_access", "last_access"), pl.String),
    "people": pl.Int64,
    **dict.fromkeys(("decision", "nature", "mitigation", "outcome", "sanction", *_NOTICES), pl.String),
}
_UNDECIDED = "undecided"


def breach_log(store: Store, year: int | None = None, by: Actor = None) -> Report:
    """Every case that was assessed or still awaits it: both laws want a record of those not reported, too."""
    activate(store)
    year = timezone.localdate().year if year is None else year
    if not 1990 <= year <= 9000:
        raise Refusal("Give the year with four digits.")
    cases = visible_cases(by).filter(discovered__year=year).exclude(outcome=Case.Outcome.PROPER, assessments=None)
    table = pl.DataFrame([_row(case, store.settings) for case in cases.order_by("discovered")], _COLUMNS)

    def sections() -> list[Section]:
        unreported = table.filter(decision=Assessment.Decision.NOT_REPORTABLE.value)
        undecided = table.filter(decision=_UNDECIDED)
        reportable = table.filter(~pl.col("decision").is_in([Assessment.Decision.NOT_REPORTABLE.value, _UNDECIDED]))
        facts = {
            "Rules applied": "UK GDPR" if store.settings.regime == "uk_gdpr" else "HIPAA",
            "Reportable breaches": reportable.height,
            "People affected, summed": f"{reportable['people'].sum():,}",
            "Assessed as not reportable": unreported.height,
            "Awaiting a decision": undecided.height,
        }
        caveat = ["This account is linked to a member of staff, and isn't shown any case about them."]
        parts = {"Reportable breaches": reportable, "Not reportable": unreported, "Awaiting a decision": undecided}
        return [
            Section("", caveat if linked_user(by) else (), facts),
            *(Section(heading, table=_printed(part)) for heading, part in parts.items() if part.height),
        ]

    return made(store, by, f"breach-log-{year}", f"Breach log for {year}", table, sections, year=year)


def _row(case: Case, settings: Settings) -> dict[str, Any]:
    assessment = deadlines.assessment_of(case)
    row = {
        "case": case.pk,
        "discovered": moment(case.discovered),
        **case.evidence.aggregate(
            first_access=Min("time", filter=Q(cleared=False)), last_access=Max("time", filter=Q(cleared=False))
        ),
        "people": deadlines.people_affected(case),
        "decision": assessment and assessment.decision,
        "nature": assessment and assessment.nature,
        "mitigation": assessment and assessment.mitigation,
        "outcome": case.outcome or "still open",
        "sanction": case.sanction or None,
    }
    for deadline in deadlines.of_case(case, settings):
        if not deadline.duty.party:  # the decision is still to be made, or to be made again
            row["decision"] = _UNDECIDED
            continue
        party, told = deadline.duty.party, deadline.done
        row |= {
            f"{party}_due": moment(deadline.duty.due),
            f"{party}_told": moment(told) or None,
            f"{party}_state": deadline.state,
        }
    return row


def _printed(table: pl.DataFrame) -> pl.DataFrame:
    def day(column: str) -> pl.Expr:
        return pl.col(column).str.head(10)

    def notice(party: str) -> pl.Expr:
        told = pl.coalesce(pl.format("{} on {}", f"{party}_state", day(f"{party}_told")), f"{party}_state")
        return pl.format("{}: {}; deadline {}", pl.lit(party.capitalize()), told, day(f"{party}_due"))

    notices = pl.concat_str(map(notice, Notice.Party.values), separator="\n", ignore_nulls=True)
    shown = table.select(
        "case",
        day("discovered"),
        accesses=pl.format("{} to\n{}", day("first_access"), day("last_access")),
        people="people",
        data="nature",
        outcome=pl.concat_str("outcome", pl.format("sanction: {}", "sanction"), separator="\n", ignore_nulls=True),
        notices=notices.replace("", None),
    )
    return filled(shown.rename(str.capitalize))
