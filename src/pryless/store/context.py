"""Updating the context feeds. Staff and patients keep what held earlier, as versions with a first and last day."""

from collections.abc import Iterable

import polars as pl

from pryless.store.change import Change
from pryless.store.layout import ENCOUNTERS, read_stored, stretches
from pryless.store.manifest import Snapshot

ALWAYS, FOREVER = -1_000_000, 3_000_000
"""Days before and after any date."""

_STREET_WORDS = {
    "street": "st", "road": "rd", "lane": "ln", "avenue": "ave", "drive": "dr", "close": "cl", "court": "ct",
    "place": "pl", "boulevard": "blvd", "crescent": "cres", "terrace": "ter", "apartment": "apt",
}  # fmt: skip
_KEYS = {"staff": "user", "patients": "patient"}
_TIMELESS = {"staff": "patient", "patients": "died_day"}
"""Facts that don't change, so the latest word on them holds for every version."""


def _folded(column: str) -> pl.Expr:
    return pl.col(column).str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()


def _key(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"[^\p{L}\p{M}\p{N}]", "").replace("", None)


def _with_keys(people: pl.DataFrame) -> pl.DataFrame:
    """Names and addresses in a form that matches across letter case, accents, spacing and punctuation."""
    words = _folded("address").str.extract_all(r"[\p{L}\p{M}\p{N}]+").list.eval(pl.element().replace(_STREET_WORDS))
    address = words.list.join(" ")
    street = address.str.replace_all(r"\b(flat|apt|unit|suite) \w+|\b\d+[a-z]?\b", "")
    # "Family, Given" or "Given Family"
    from_name = pl.coalesce(_folded("name").str.extract(r"^([^,]+),"), _folded("name").str.extract(r"\s(\S+)$"))
    return people.with_columns(
        *(_key(_folded(name)).alias(f"{name}_key") for name in ("postcode", "role", "department") if name in people),
        surname_key=_key(pl.coalesce(_folded("surname"), from_name)),
        address_key=_key(address.str.replace_all(r"(\d) (\d)", "${1}x${2}")),  # flat 1, 23 isn't flat 12, 3
        street_key=_key(street),
    )


def update_people(kind: str, records: pl.DataFrame, as_of: int | None, before: Snapshot, change: Change) -> int:
    """Merge a staff or patient file into the stored versions, and count the people who are new or changed.

    A change holds from `as_of`; else from a `started` date later than any known; else from the day after the
    last stored access, since the accesses that are already here happened under what was known then.
    """
    key = _KEYS[kind]
    if "aliases" in records:
        pairs = records.select(alias=pl.col("aliases").str.split("\n"), id=key).explode("alias")
        update_aliases(kind, pairs, before, change)
        records = records.drop("aliases")
    fields = [name for name in records.columns if name not in (key, "started_day") and not name.startswith("_")]
    stored = before.tables.get(kind)
    if kind == "patients":
        records = records.with_columns(started_day=pl.lit(None, pl.Int32))
    new = records.group_by(key, "started_day").agg(pl.col(fields).drop_nulls().last())
    old = read_stored(stored) if stored else new.clear().with_columns(from_day=pl.lit(0, pl.Int32))
    old = old.with_columns(*([] if "started_day" in old else [pl.lit(None, pl.Int32).alias("started_day")]))
    old = old.select(*new.columns, "from_day")
    if kind == "staff":
        new = _main_posts(new)
    last_logged = max((file.last_day or ALWAYS for file in before.tables.get("accesses", [])), default=ALWAYS - 1)
    new = _dated(new, old, key, as_of, last_logged + 1)

    # A column that this file lacks says nothing, while an empty cell in a column that it has is news.
    if lacking := [name for name in fields if new[name].is_null().all() and name != "left_day"]:
        known = old.sort("from_day").group_by(key).agg(pl.col(lacking).last())
        new = new.drop(lacking).join(known, on=key, how="left").select(old.columns)
    cut = new.group_by(key).agg(cut=pl.max("from_day"))
    kept = old.join(cut, on=key, how="left").filter(pl.col("cut").is_null() | (pl.col("from_day") < pl.col("cut")))
    versions = pl.concat([kept.drop("cut"), new]).unique([key, "from_day"], keep="last").sort(key, "from_day")
    versions = _settled(versions, kind, key, fields, says_left=kind == "staff" and new["left_day"].is_not_null().any())

    changed = versions.join(old, on=old.columns, how="anti", nulls_equal=True)[key].n_unique()
    if changed or len(versions) != len(old):
        last_day = (pl.col("from_day").shift(-1).over(key) - 1).fill_null(FOREVER).cast(pl.Int32)
        change.clear(kind)
        change.add(kind, _with_keys(versions.with_columns(to_day=last_day)).drop(["started_day"] * (kind != "staff")))
    return changed


def _main_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """Drop a second post that ended while the first went on, or its holder would seem to have left."""
    end = pl.col("left_day").fill_null(FOREVER)
    return posts.sort("user", "started_day").filter(end == end.cum_max().over("user"))


def _dated(new: pl.DataFrame, old: pl.DataFrame, key: str, as_of: int | None, default: int) -> pl.DataFrame:
    started = pl.col("started_day")
    known = old.group_by(key).agg(latest_start=started.max(), latest_from=pl.max("from_day"))
    new = new.sort(key, "started_day").join(known, on=key, how="left", maintain_order="left")
    current = pl.col(key) != pl.col(key).shift(-1)
    stranger, new_post = pl.col("latest_from").is_null(), (started > pl.col("latest_start")).fill_null(False)
    otherwise = pl.max_horizontal("latest_from", pl.lit(default)) if as_of is None else pl.lit(as_of)
    return (
        new.filter(current.fill_null(True) | stranger | new_post)
        .with_columns(
            from_day=pl.when(stranger | new_post).then(started.fill_null(ALWAYS)).otherwise(otherwise).cast(pl.Int32),
            started_day=started.fill_null(pl.col("latest_start")),
        )
        .select(old.columns)
    )


def _settled(versions: pl.DataFrame, kind: str, key: str, fields: list[str], says_left: bool) -> pl.DataFrame:
    """Carry back what was learnt late, and merge versions that say the same."""
    late = [pl.col(name).backward_fill().over(key) for name in fields if name not in ("left_day", _TIMELESS[kind])]
    late.append(pl.col(_TIMELESS[kind]).last().over(key))
    if kind == "staff":
        left = pl.col("left_day") if says_left else pl.col("left_day").forward_fill()
        late.append(left.last().over(key, "started_day"))
    same = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in (key, "started_day", *fields))
    first = pl.col(key).ne_missing(pl.col(key).shift())
    from_day = pl.when(first).then(ALWAYS).otherwise("from_day").cast(pl.Int32)
    return versions.with_columns(late).filter(~same).with_columns(from_day=from_day)


def update_aliases(kind: str, pairs: pl.DataFrame, before: Snapshot, change: Change) -> int:
    """Learn other names (`alias`, in any letter case) for staff or patients (`id`), and count the new ones."""
    key = _KEYS[kind]
    table = f"{key}_aliases"
    new = pairs.select(pl.col("alias").str.strip_chars().str.to_lowercase(), "id").drop_nulls().unique()
    old = read_stored(before.tables[table]) if table in before.tables else new.clear()
    if new.is_empty() and old.is_empty():
        return 0
    # A name that two people share, or that is someone's own ID, would pin one person's accesses on another.
    own = pairs["id"].str.to_lowercase().implode()
    new = new.filter(pl.col("alias").is_unique() & ~pl.col("alias").is_in(own))
    aliases = pl.concat([old, new]).unique("alias", keep="last")
    if kind == "patients":  # a staff list may go by login names, and is then read through the cross-reference too
        aliases = aliases.filter(~pl.col("alias").is_in(own))
    changed = len(aliases.join(old, on=old.columns, how="anti"))
    if changed or len(aliases) != len(old):
        change.clear(table)
        change.add(table, aliases)
    return changed


def update_encounters(batches: Iterable[pl.DataFrame], before: Snapshot, change: Change) -> int:
    """Add encounters and count those that are new or changed. The latest word on when one ended holds."""
    visit = ("patient", "start_ms", "department_key")
    ends = ("end_ms", "end_offset_s", "end_has_offset", "end_day")
    untouched, changed = before.tables.get("encounters", []), 0
    carried: list[pl.DataFrame] = []
    for stretch in stretches(batches, ENCOUNTERS, change):
        new = stretch.rows.select(pl.exclude("^_.*$"), department_key=_key(_folded("department")))
        files = stretch.among(untouched)
        untouched = [file for file in untouched if file not in files]
        old = pl.concat([new.clear(), *carried, *([read_stored(files)] if files else [])])
        later = ENCOUNTERS.instant > stretch.last_ms  # the next stretch may update these
        old, carried = old.filter(~later), [old.filter(later)]
        rows = pl.concat([old, new.sort("end_ms")])
        # By day, since an end given as a bare date lies before a start on the same day.
        ended = rows.filter(pl.col("end_day") >= pl.col("start_day")).select(*visit, *ends).unique(visit, keep="last")
        rows = rows.drop(ends).unique([*visit, "clinician"], keep="last")
        rows = rows.join(ended, on=visit, how="left", nulls_equal=True).with_columns(pl.col(ends[2]).fill_null(False))
        changed += len(rows.join(old, on=[*visit, "clinician", "end_ms", "kind"], how="anti", nulls_equal=True))
        change.remove(files)
        ENCOUNTERS.add(change, rows.select(new.columns))
    for rows in carried:
        ENCOUNTERS.add(change, rows)
    return changed
