"""The LOF paper's job in one step: files in, scored profiles out, with no workspace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from pryless.categories import own_categories
from pryless.errors import Refusal
from pryless.profiles import PAPER_KINDS, score_profiles
from pryless.profiles.durations import should_derive, with_derived_sql
from pryless.profiles.features import feature_tables
from pryless.progress import Progress, silent
from pryless.readers import Reading, Tally, sources_of
from pryless.settings import Settings
from pryless.store.accesses import IDENTITY, LOOKED, SOURCE, merged
from pryless.store.importing import Clock, Imported, placed_records, reading_of, unreadable_rows


@dataclass(frozen=True)
class Outliers:
    profiles: pl.DataFrame
    """Every ID's features and score, by kind, strangest first."""
    read: Imported
    set_aside: pl.DataFrame | None


def find_outliers(
    files: Path | str | Iterable[Path | str],
    mapping: Mapping[str, str] | None = None,
    time_format: str | Sequence[str] = (),
    encoding: str | None = None,
    progress: Progress = silent,
    **settings: object,
) -> Outliers:
    """Score the users, patients, devices and routines of a log. `settings` are named as in a workspace."""
    chosen = Settings().changed(settings)
    tallies: list[Tally] = []
    reading = reading_of("accesses", mapping, time_format, encoding)
    accesses = _accesses(files, reading, Clock(chosen.timezone), tallies, progress)
    read = Imported.of(tallies, len(accesses))
    looks = accesses.filter("looked")
    if looks.is_empty():
        raise Refusal("No row names both a member of staff and a patient, so there is nothing to score. Check --map.")
    looks = _with_durations(looks, chosen)
    kinds = [kind for kind in PAPER_KINDS if looks[kind].count()]
    tables: list[pl.DataFrame] = []
    for kind, features in zip(kinds, feature_tables([looks[kind] for kind in kinds], looks["duration"]), strict=True):
        progress(f"Scoring each {kind}", len(tables) / len(kinds))
        tables.append(score_profiles(features, kind, chosen))
    return Outliers(pl.concat(tables), read, unreadable_rows(tallies) if read.set_aside else None)


def _accesses(
    files: Path | str | Iterable[Path | str], reading: Reading, clock: Clock, tallies: list[Tally], progress: Progress
) -> pl.DataFrame:
    """Only what profiles need is kept, about 35 bytes an access."""
    sources = sources_of([files] if isinstance(files, str | Path) else files)
    coded = {name: pl.col(name).cast(own_categories()) for name in PAPER_KINDS}
    others = (
        [name for name in (*IDENTITY, SOURCE) if name not in PAPER_KINDS]
        if len(sources) > 1
        else ["time_ms", "duration"]
    )
    batches = placed_records(sources, reading, clock, tallies, progress)
    accesses = pl.concat(batch.select(*others, **coded, looked=LOOKED) for batch in batches)
    return merged(accesses) if len(sources) > 1 else accesses


def _with_durations(looks: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    if not should_derive(len(looks), looks["duration"].count(), settings.duration_cap_s):
        return looks
    from pryless.store.engine import DuckEngine

    with TemporaryDirectory() as folder, DuckEngine(settings.memory_for(len(looks)), Path(folder)) as engine:
        engine.put("looks", looks.select(pl.col("user").to_physical(), "time_ms", "duration").with_row_index("place"))
        derived = engine.frame(with_derived_sql("looks", "place", settings.duration_cap_s))
    return looks.with_columns(looks["duration"].clone().scatter(derived["place"], derived["duration"]))
