"""Turning a field's text into its value. Each function gives null for text that it can't read."""

import unicodedata

import polars as pl

BLANKS = ["null", "NULL", "Null", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "None", "none", "-", "\\N"]
BLANKS += ["#N/A", "(null)", "<NA>", "0000-00-00", "0000-00-00 00:00:00"]
"""What exports write for "no value". In an ID these are text like any other."""
BLANK_NAMES = [blank for blank in BLANKS if blank not in ("NA", "Null")]
"""People are called Na and Null."""
LONGEST_DURATION_S = 1e9

_FLAGS = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "x", "vip", "-1"), True)
_FLAGS |= dict.fromkeys(("btg", "break the glass", "break-the-glass", "break glass", "emergency", "override"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "false", "f", "no", "n"), False)
_FLAGS |= dict.fromkeys(("wahr", "ja", "j", "vrai", "oui", "verdadero", "sí", "si", "waar"), True)
_FLAGS |= dict.fromkeys(("falsch", "nein", "faux", "non", "falso", "onwaar", "nee"), False)
_REFUSED = (
    r"(?i)^((4|8|12|401|403)(\.0)?|no?|f|false|fatal|fail.*|den(y|ied).*|refused|rejected|blocked|error|forbidden|"
    r"unsuccessful|unauthori[sz]ed|.*[ _-](denied|failure|failed))$"
)
_SPAN = r"^(?:(?<days>\d+) days?,? )?(?:(?<hours>\d+):)?(?<minutes>\d+):(?<seconds>[0-5]\d(?:[.,]\d+)?)$"
_GROUPING = "[\\s'\u2019]"


def seconds(text: pl.Series, decimal_mark: str = ".") -> pl.Series:
    """A number as any country writes it, or a clock reading such as 00:01:17."""
    value = text.cast(pl.Float64, strict=False)
    if decimal_mark != "." or value.null_count() > text.null_count():
        text = text.str.normalize("NFKC")
        span = text.str.extract_groups(_SPAN).struct.unnest()
        days, hours, minutes, rest = (part.str.replace(",", ".").cast(pl.Float64) for part in span)
        value = numbers(text, decimal_mark).fill_null(
            days.fill_null(0) * 86_400 + hours.fill_null(0) * 3600 + minutes * 60 + rest
        )
    return value.set(~value.is_between(0, LONGEST_DURATION_S), None)


def numbers(text: pl.Series, likelier: str) -> pl.Series:
    """1,234 can be read two ways, so the column's other values say which mark is the decimal one."""

    def shows_decimal(mark: str, other: str) -> int:
        fraction = rf"[{mark}](?:\d\d?|\d{{4,}})$|^[+-]?(?:0|\d{{4,}})[{mark}]\d"
        return int(text.str.contains(rf"^[+-]?[\d\s'.,]*(?:{fraction}|[{other}]\d{{3}}[{mark}{other}]\d)").sum())

    points, commas = shows_decimal(".", ","), shows_decimal(",", ".")
    if points != commas:
        likelier = "." if points > commas else ","
    elif text.str.contains(",", literal=True).all() or text.str.contains(".", literal=True).all():
        likelier = "," if text.str.contains(",", literal=True).all() else "."  # not every look lasts a quarter hour
    thousands = f"(?:[{'.' if likelier == ',' else ','}]|{_GROUPING})"
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+(?:[{likelier}]\d+)?$").fill_null(False)
    text = text.str.replace_all(thousands, "").zip_with(grouped, text)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def flag(text: pl.Series) -> pl.Series:
    return _looked_up(text, _FLAGS)


def improper(text: pl.Series) -> pl.Series:
    return _looked_up(text, {"improper": True, "proper": False})


def _looked_up(text: pl.Series, words: dict[str, bool]) -> pl.Series:
    written = text.unique().drop_nulls()
    meanings = pl.Series(
        [words.get(unicodedata.normalize("NFKC", each).lower().rstrip(".")) for each in written], dtype=pl.Boolean
    )
    yes, no = (text.is_in(written.filter(meanings == meaning).implode()) for meaning in (True, False))
    return yes.set(~(yes | no), None)


def refused(outcome: pl.Expr) -> pl.Expr:
    """An outcome that isn't known to mean a refusal counts as a look, so that nothing escapes review."""
    return outcome.str.contains(_REFUSED).fill_null(False)


def actor(text: pl.Expr) -> pl.Expr:
    text = text.str.to_lowercase()
    return pl.when(text.is_in(["system", "patient"])).then(text).otherwise(pl.lit("staff"))
