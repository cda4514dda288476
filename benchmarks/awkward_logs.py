"""Logs that nothing was tuned to. All but the largest are one simulated hospital's, changed in one way."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from pryless.simulate import simulate

_ROW = pl.int_range(pl.len())
_CHANGES = {
    "ten-rows": lambda log: log.head(10),
    "thousand": lambda log: log.head(1000),
    "million": lambda log: log,
    "busy-user": lambda log: log.with_columns(user=pl.when(_ROW % 2 == 0).then(pl.first("user")).otherwise("user")),
    "one-duration": lambda log: log.with_columns(duration=30),
    "long-ids": lambda log: log.with_columns(pl.col("user", "patient", "device").str.pad_start(100, "x")),
    "routines": lambda log: log.with_columns(routine=pl.format("Routine {}", _ROW)),
}
NAMES = (*_CHANGES, "ten-million")


def written(names: Iterable[str], folder: Path) -> Iterator[tuple[str, Path]]:
    """Each log in turn, in one file that the next replaces."""
    simulate(folder, 1_000_000, seed=5, shape="community")
    whole = pl.read_csv(path := folder / "accesses.csv", infer_schema=False)
    for name in names:
        if name in _CHANGES:
            _CHANGES[name](whole).write_csv(path)
        else:
            simulate(folder, 10_000_000, seed=1)
        yield name, path
