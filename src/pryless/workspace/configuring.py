"""Changing settings, with all that follows from each."""

from collections.abc import Mapping

from pryless.casework import activate, alerts, move, trail
from pryless.casework.redating import change_zone
from pryless.errors import Refusal
from pryless.store import Store


def configure(store: Store, changes: Mapping[str, object], by: trail.Actor) -> None:
    before, after = store.settings, store.settings.changed(changes)
    # A misspelt kind would be kept, and change nothing.
    require_kinds(after.features.keys() - before.features.keys() - {"all"})
    require_kinds(after.profile_weights.keys() - before.profile_weights.keys())
    changed = {name: getattr(after, name) for name in changes if getattr(after, name) != getattr(before, name)}
    activate(store)
    if changed.pop("database", None) is not None:
        move(store, after.database, by)
    if "timezone" in changed:
        change_zone(store, after.timezone)
    if changed:
        store.configure(**changed)
        trail.record(by, "settings changed", **changed)
    if store.note("analysis") and changed.keys() & {"own_record", "reviews_a_week"}:
        alerts.refresh(store)


def require_kinds(named: set[str]) -> None:
    if named:
        from pryless.profiles import ALL_KINDS

        if unknown := named - set(ALL_KINDS):
            raise Refusal(f"There is no kind of profile {min(unknown)!r}. Choose from {', '.join(ALL_KINDS)}.")
