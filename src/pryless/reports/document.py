"""What every report is made of, and how it becomes a page."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl
from django.template import Context, Engine
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString

from pryless.casework import trail
from pryless.casework.casefile import moment
from pryless.casework.trail import Actor
from pryless.errors import Refusal
from pryless.output import write_table, write_text
from pryless.store import Store

MOST_PRINTED_ROWS = 200_000
_TEMPLATES = Path(__file__).with_name("templates")
_ENGINE = Engine(dirs=[str(_TEMPLATES)])
_STYLE = (_TEMPLATES / "report.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
CONTENT_POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


@dataclass(frozen=True)
class Section:
    """Shown in this order, and left out where empty. A table's column names are its headings."""

    heading: str
    text: Sequence[str] = ()
    facts: Mapping[str, object] = field(default_factory=dict)
    table: pl.DataFrame | None = None

    @property
    def table_html(self) -> str:
        return "" if self.table is None or self.table.is_empty() else _table_html(self.table)


@dataclass(frozen=True)
class Report:
    title: str
    name: str
    """The stem for a file's name. It holds no ID, since names of downloads end up in logs and lists."""
    site: str
    by: str
    table: pl.DataFrame
    sections: Callable[[], Sequence[Section]]
    """Not called for a table, which then needs none of their work."""

    def html(self) -> str:
        context = {
            "report": self,
            "style": SafeString(_STYLE),
            "policy": CONTENT_POLICY,
            "made": moment(timezone.now()),
        }
        return _ENGINE.get_template("report.html").render(Context(context))

    def write(self, path: Path | str | None = None) -> None:
        """HTML or a table, by the extension; CSV to standard output with no path."""
        path = Path(path) if path else None
        if path and path.suffix.lower() in (".html", ".htm"):
            write_text(self.html(), path)
        elif path and path.suffix.lower() == ".pdf":
            raise Refusal(f"{path}: write the report as .html, and print that to PDF from a browser.")
        else:
            write_table(self.table, path)


def made(
    store: Store,
    by: Actor,
    name: str,
    title: str,
    table: pl.DataFrame,
    sections: Callable[[], Sequence[Section]],
    subject: object = "",
    **detail: object,
) -> Report:
    trail.record(by, "report", subject, report=name, rows=table.height, **detail)
    return Report(title, name, store.settings.site_name, trail.name_of(by), table, sections)


def wall_clock(column: str) -> pl.Expr:
    """An ISO time as people read it, to the second."""
    return pl.col(column).str.head(19).str.replace("T", " ", literal=True)


def period(first: date | None, last: date | None) -> str:
    if first and last and first > last:
        raise Refusal(f"The period would end on {last}, before it starts on {first}.")
    return f"{first} to {last}" if first and last else f"from {first}" if first else f"up to {last}" if last else "all"


def rows(headings: Sequence[str], values: Sequence[Sequence[object]]) -> pl.DataFrame:
    return pl.DataFrame(values, list(headings), orient="row", infer_schema_length=None)


def filled(table: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that hold nothing: many logs have no device or duration."""
    return table.select(column for column in table if column.null_count() < table.height)


def _table_html(table: pl.DataFrame) -> SafeString:
    """Built by Polars, since a template takes a second for the rows that one busy user has."""
    if table.height > MOST_PRINTED_ROWS:
        raise Refusal(f"{table.height:,} rows are too many for a page. Choose a shorter period, or CSV.")
    headings, cells = [], []
    for column in table:
        text = pl.col(column.name).cast(pl.String).fill_null("").str.replace_many(_ENTITIES)
        longest = table.select(text.str.len_chars().max()).item()
        kind = "num" if column.dtype.is_numeric() else "short" if longest <= 20 else "long" if longest > 60 else ""
        if not kind and table.select(text.str.contains(r"\S{21}").any()).item():
            kind = "unbroken"  # such as a UUID, which would push the table off the paper
        opening = f' class="{kind}">' if kind else ">"
        headings.append(f"<th{opening}{escape(column.name)}</th>")
        cells += [pl.lit(f"<td{opening}"), text, pl.lit("</td>")]
    body = table.select(pl.concat_str(pl.lit("<tr>"), *cells, pl.lit("</tr>")).str.join("\n")).item()
    return SafeString(f"<table><thead><tr>{''.join(headings)}</tr></thead><tbody>\n{body}\n</tbody></table>")
