"""Casework's rows as people name and list them: by number, and in frames."""

from collections.abc import Mapping
from typing import Any, TypeVar

import polars as pl
from django.db.models import Model, QuerySet

from pryless.errors import Refusal

INSTANT = pl.Datetime("us", "UTC")

_Row = TypeVar("_Row", bound=Model)


def numbered(model: type[_Row], number: object, noun: str) -> _Row:
    row = model._default_manager.filter(pk=str(number)).first() if str(number).isdecimal() else None
    if row is None:
        raise Refusal(f"There is no {noun} number {number}.")
    return row


def listed(rows: QuerySet[Any], columns: Mapping[str, Any], **fields: str) -> pl.DataFrame:
    """`columns` gives the names and types, and `fields` the field behind each column that is named otherwise."""
    return pl.DataFrame(list(rows.values_list(*(fields.get(name, name) for name in columns))), columns, orient="row")
