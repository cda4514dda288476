"""Profiles and accesses."""

from datetime import date

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from pryless.casework import trail
from pryless.profiles import ALL_KINDS
from pryless.profiles.scoring import is_outlier
from pryless.store import history
from pryless.web.access import READERS, Bearer, account_of
from pryless.web.api import intake
from pryless.web.api.common import Json, Listing, Slice, Text
from pryless.web.queries import profiles
from pryless.web.site import current

router = Router(tags=["records"])


class Profile(Schema):
    kind: str
    id: str
    frequency: int
    mean: float | None
    mode: float | None
    std: float | None
    min: float | None
    p5: float | None
    q1: float | None
    median: float | None
    q3: float | None
    p95: float | None
    max: float | None
    score: float | None
    density: float | None
    radius: float | None
    priority: str | None
    unusual: str | None


class Access(Schema):
    time: str
    user: str
    patient: str
    device: str | None
    routine: str | None
    duration: float | None
    risk: float | None = Field(description="Null before analysis.")
    reasons: str | None
    standing: str | None
    action: str | None
    outcome: str | None
    emergency: bool
    event: str | None
    actor: str


class ProfileFilters(Slice):
    kind: Text = Field("user", description=f"One of {', '.join(ALL_KINDS)}.")
    id: Text | None = None
    outliers: bool = Field(False, description="Only those that score above the threshold.")


class AccessFilters(Slice):
    user: Text | None = None
    patient: Text | None = None
    device: Text | None = None
    routine: Text | None = None
    first: date | None = None
    last: date | None = None


@router.get("/profiles", response=Listing[Profile], auth=Bearer(READERS))
def list_profiles(request: HttpRequest, filters: Query[ProfileFilters]) -> Json:
    """One kind of ID, strangest first."""
    found = profiles.of_kind(filters.kind)
    if filters.id is not None:
        found = found.filter(id=filters.id)
    if filters.outliers:
        found = found.filter(is_outlier(current().store.settings.threshold))
    subject = "profiles" if filters.id is None else f"{filters.kind} {filters.id}"
    trail.record(account_of(request), "search", subject, **filters.model_dump(exclude_defaults=True))
    return {"items": found[filters.rows].to_dicts(), "count": len(found)}


# All the methods of one address must be on one router.
@intake.router.get("/accesses", response=Listing[Access], auth=Bearer(READERS), tags=["records"])
def list_accesses(request: HttpRequest, filters: Query[AccessFilters]) -> Json:
    """In time order, each with its risk. Both ends of the period are included."""
    store, wanted = current().store, filters.model_dump(exclude={"limit", "offset"}, exclude_none=True)
    subject = next((f"{kind} {wanted[kind]}" for kind in ("patient", "user") if kind in wanted), "accesses")
    trail.record(account_of(request), "export", subject, **filters.model_dump(exclude_none=True))
    items = history.accesses(store, **wanted, limit=filters.limit, offset=filters.offset)
    return {"items": items.to_dicts(), "count": history.count(store, **wanted)}
