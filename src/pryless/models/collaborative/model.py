"""A fitted model: scoring, explaining, learning more, and finding similar IDs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from pryless.errors import Refusal
from pryless.models.collaborative import storage
from pryless.models.collaborative.blend import Blend
from pryless.models.collaborative.descent import VALUE
from pryless.models.collaborative.encoding import Encoder, Rows, Table, labelled_table
from pryless.models.collaborative.factors import FIRST_SIZE, Factors, check_finite, random_vectors, values_at
from pryless.models.collaborative.inputs import OFFSET, Array, Frame, as_text
from pryless.models.collaborative.slots import with_room
from pryless.models.threads import in_threads

CHUNK = 8080  # rows scored at a time, so that their terms stay in the cache; at a power of two they'd evict each other

Result = TypeVar("Result")


@dataclass
class Model:
    encoder: Encoder
    factors: Factors
    blend: Blend | None
    groups: Array  # by level: the levels in the last row that this user or patient was in
    epochs: int
    classes: list[Any] = field(default_factory=lambda: [0, 1])  # the caller's names for the two labels

    def logits(self, frame: Frame, n_jobs: int | None = None) -> Array:
        """Without any offset that training had."""
        return np.concatenate(self._by_chunk(frame, lambda terms: terms.sum(axis=1), n_jobs))

    def terms(self, frame: Frame, n_jobs: int | None = None) -> pl.DataFrame:
        """A column for each term. Each row sums to its logit."""
        families = self.encoder.family_names()
        names = ["base", *(f"bias: {name}" for name in families), "latent"]
        names += [f"feature: {name}" for name in self.encoder.columns.features]
        if self.blend:
            names += [*(f"history: {name}" for name in families), "trees"]
        return pl.concat(self._by_chunk(frame, lambda terms: pl.DataFrame(terms, names, orient="row"), n_jobs))

    def feature_weights(self) -> dict[str, float]:
        """The straight-line effect on the logit of one unit of each feature."""
        weights = self.blend.weights if self.blend else self.factors.weights[1:, VALUE]
        return dict(zip(self.encoder.columns.features, (weights / self.encoder.scale).tolist(), strict=True))

    def learn(
        self, frame: Frame, y: ArrayLike, weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> None:
        """One pass over more rows, in time that grows with them alone."""
        encoder, factors, blend = self.encoder, self.factors, self.blend
        table, targets = labelled_table(frame, encoder.columns, encoder.options, y, weight, offset)
        first_level, first_slot = encoder.levels.size, encoder.slots.size
        rows = encoder.rows(*encoder.encode(table, add=True), targets)
        factors.admit(encoder, first_level, first_slot)
        if blend:
            blend.admit(encoder, first_slot)
        self.groups = with_room(self.groups, encoder.levels.size)

        slots, levels = (np.unique(places) if len(rows) > 1 else places for places in (rows.slots, rows.levels))
        touched = list(zip(factors.state, (slots, np.arange(len(factors.weights)), levels, levels), strict=True))
        before = [array[place] for array, place in touched]
        if len(rows) > 1 or encoder.levels.size > first_level:
            random = np.random.default_rng([encoder.options.seed, first_level, first_slot])
            sizes = np.full(encoder.levels.size - first_level, FIRST_SIZE / 10)
            factors.vectors[first_level : encoder.levels.size] = random_vectors(random, sizes, encoder.n_factors)
        factors.sweep(encoder, rows[random.permutation(len(rows))] if len(rows) > 1 else rows, passes=0)
        try:
            check_finite(*(array[place] for array, place in touched))
        except Refusal:
            for (array, place), old in zip(touched, before, strict=True):
                array[place] = old
            raise
        self.note_groups(rows.levels)
        if blend:
            blend.history.add(rows)
            self._correct(blend, rows)

    def _correct(self, blend: Blend, rows: Rows) -> None:
        """The blend may give a term no say. Whatever it still gets wrong about these rows goes into their biases."""
        targets = rows.targets.copy()
        for first in range(0, len(rows), CHUNK):
            chunk = rows[first : first + CHUNK]
            corrected = values_at(blend.corrections, chunk.slots).sum(axis=1)
            targets[first : first + CHUNK, OFFSET] += self._terms(chunk).sum(axis=1) - corrected
        _, weights, vectors, precisions = self.factors.state
        biases_only = Factors(blend.corrections, weights[:0], vectors[:, :0].copy(), precisions, weights[:0], 0, 0)
        biases_only.sweep(self.encoder, Rows(rows.levels, rows.slots, rows.features[:, :0].copy(), targets), passes=0)

    def note_groups(self, levels: Array) -> None:
        self.groups = with_room(self.groups, self.encoder.levels.size)
        if self.encoder.options.identities and self.encoder.options.pooling:
            for side in self.encoder.sides[:2]:
                if len(side) > 1:
                    self.groups[levels[:, side[0]]] = levels[:, : self.groups.shape[1]]

    def vectors(self, column: str) -> tuple[list[str], Array]:
        """A column's values and their latent vectors. An ID's includes those of the groups that it was last seen in."""
        encoder = self.encoder
        position = encoder.categories.index(column) if column in encoder.categories else -1
        sides = [side for side in encoder.sides[:2] if position in side]
        if not sides or not encoder.n_factors:
            raise Refusal(f"This model has no latent vectors for {column!r}.")
        known = encoder.levels.numbers[position]
        levels = np.fromiter(known.values(), np.int32)
        vectors = self.factors.vectors[levels, : encoder.n_factors].astype(float)
        for group in sides[0][1:] if column in (encoder.columns.user, encoder.columns.patient) else ():
            vectors += self.factors.vectors[self.groups[levels, group], : encoder.n_factors]
        return list(known), vectors

    def similar(self, column: str, value: object, n: int = 10) -> pl.DataFrame:
        """The values of a column whose latent vectors point most nearly the same way, by cosine."""
        names, vectors = self.vectors(column)
        if as_text(value) not in names:
            raise Refusal(f"The model hasn't seen that value of {column!r}, so it has no vector to compare.")
        own, directions = names.index(as_text(value)), unit_length(vectors)
        table = pl.DataFrame({"id": names, "similarity": np.clip(directions @ directions[own], -1, 1)})
        return table.remove(pl.col("id") == names[own]).sort("similarity", "id", descending=[True, False]).head(n)

    def to_bytes(self) -> bytes:
        return storage.write(self.encoder, self.factors, self.blend, self.groups, self.epochs, self.classes)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return cls(*storage.read(data))

    def _by_chunk(self, frame: Frame, use: Callable[[Array], Result], n_jobs: int | None) -> list[Result]:
        """What `use` makes of each chunk's terms. An empty frame is one empty chunk."""
        encoder = self.encoder
        levels, features = encoder.encode(Table.read(frame, encoder.columns, encoder.options, n_jobs), add=False)
        chunks = [slice(first, first + CHUNK) for first in range(0, max(len(levels), 1), CHUNK)]
        return in_threads(lambda chunk: use(self._terms(encoder.rows(levels[chunk], features[chunk]))), chunks, n_jobs)

    def _terms(self, rows: Rows) -> Array:
        if self.blend:
            terms = self.blend.terms(self.encoder, self.factors, rows)
        else:
            weighted = rows.features * self.factors.weights[:, VALUE].astype(float)
            terms = [weighted[:, 0], *self.factors.terms(self.encoder, rows), weighted[:, 1:]]
        return np.vstack([term.T for term in terms]).T


def unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(float).tiny))
