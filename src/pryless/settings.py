"""Everything that a site can set, with its default, limits and meaning."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

import msgspec
from msgspec import Meta

from pryless.errors import Refusal

FEATURES = ("frequency", "mean", "mode", "std", "min", "p5", "q1", "median", "q3", "p95", "max")
DEFAULT_FEATURES = FEATURES[1:]
LARGEST = 1_000_000
"""No number that is set may be larger, so that a date or a size made from it can't overflow."""
_BYTES_AN_ACCESS = 45
Scaling = Literal["minmax", "zscore", "decimal"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    site_name: Annotated[str, Meta(description="The hospital's name, printed on reports.")] = ""
    timezone: Annotated[str, Meta(description="The site's time zone, such as `Europe/London`.")] = ""
    database: Annotated[str, Meta(description="A PostgreSQL URL for casework. Empty means SQLite.")] = ""
    memory_mb: Annotated[
        int, Meta(ge=0, description="Memory for queries; beyond it they spill to disk. 0 goes by the log's size.")
    ] = 0
    spark_master: Annotated[str, Meta(description="Where `analyze --engine spark` runs.")] = "local[*]"
    retention_days: Annotated[int, Meta(ge=1, description="How long `prune` keeps accesses.")] = 2192
    mappings: Annotated[dict[str, dict[str, str]], Meta(description="Column mappings saved by name.")] = {}

    neighbors: Annotated[int, Meta(ge=1, le=1000, description="The k of the local outlier factor.")] = 5
    scaling: Annotated[Scaling, Meta(description="How features are scaled: minmax, zscore or decimal.")] = "minmax"
    threshold: Annotated[float, Meta(gt=0, description="An ID that scores above this is an outlier.")] = 2.0
    features: Annotated[
        dict[str, list[str]],
        Meta(description="The features scored, by kind of ID or for `all`. The default is all but frequency."),
    ] = {}
    feature_weights: Annotated[
        dict[str, Annotated[float, Meta(ge=0)]],
        Meta(description="A pair of features counts by the product of their weights. The default weight is 1."),
    ] = {}
    profile_weights: Annotated[
        dict[str, Annotated[float, Meta(ge=0)]],
        Meta(description="How much each kind of profile counts in a user's combined score. The default is 1."),
    ] = {}
    duration_cap_s: Annotated[float, Meta(gt=0, description="The longest duration derived from a gap.")] = 1800.0
    compound_min_count: Annotated[int, Meta(ge=1, description="Accesses that a compound profile needs.")] = 20
    compound_window_days: Annotated[int, Meta(ge=1, description="The window in which it needs them.")] = 90

    reviews_a_week: Annotated[int, Meta(ge=1, description="The officers' weekly review budget.")] = 5
    own_record: Annotated[
        Literal["flag", "allow"], Meta(description="Whether staff may open their own record: flag or allow.")
    ] = "flag"
    analysis_minutes: Annotated[int, Meta(ge=1, description="How often the server redoes the analysis.")] = 60
    silent_hours: Annotated[int, Meta(ge=1, description="A live feed this quiet is shown as silent.")] = 6

    regime: Annotated[Literal["hipaa", "uk_gdpr"], Meta(description="Whose deadlines apply: hipaa or uk_gdpr.")] = (
        "hipaa"
    )
    idle_minutes: Annotated[int, Meta(ge=1, description="An idle account is signed out after this long.")] = 30
    base_url: Annotated[str, Meta(description="The address at which people reach the pages, for links.")] = ""
    mail_host: Annotated[str, Meta(description="The SMTP server for the digest. Empty sends nothing.")] = ""
    mail_port: Annotated[int, Meta(ge=1, le=65535, description="Its port.")] = 587
    mail_tls: Annotated[bool, Meta(description="Whether to insist on TLS: true or false.")] = True
    mail_account: Annotated[str, Meta(description="Its login. PRYLESS_MAIL_PASSWORD holds the password.")] = ""
    mail_from: Annotated[str, Meta(description="The digest's sender.")] = ""
    mail_to: Annotated[list[str], Meta(description="The digest's recipients.")] = []
    siem_file: Annotated[str, Meta(description="A file to which new alerts are appended as JSON Lines.")] = ""

    def features_of(self, kind: str) -> tuple[str, ...]:
        return tuple(self.features.get(kind) or self.features.get("all") or DEFAULT_FEATURES)

    def memory_for(self, accesses: int) -> int:
        """Megabytes for one engine. Unless set, 2 GB, or for a larger log up to half of the machine's memory."""
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return self.memory_mb or max(2048, min(_BYTES_AN_ACCESS * accesses, machine // 2) >> 20)

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """A checked copy. Any value may be given as text, as on the command line."""
        return msgspec.structs.replace(self, **{name: _checked(name, value) for name, value in changes.items()})


def _checked(name: str, given: object) -> Any:
    meanings = described()
    if name not in meanings:
        near = "".join(f" Did you mean {other}?" for other in get_close_matches(name, meanings, 1))
        raise Refusal(f"There is no setting {name!r}.{near} `pryless settings` lists them.")
    try:
        value = msgspec.convert(
            _typed(name, given) if isinstance(given, str) else given, Settings.__annotations__[name], strict=False
        )
    except msgspec.ValidationError as error:
        raise Refusal(f"{name} can't be {given!r}: {error}. {meanings[name]}") from None
    if isinstance(value, int | float) and value > LARGEST:
        raise Refusal(f"{name} can't be more than {LARGEST:,}.")
    match name:
        case "timezone" if value:
            zones = {zone.lower(): zone for zone in available_timezones()}
            if value.lower() not in zones:
                raise Refusal(f"Unknown time zone {value!r}. Use a name such as Europe/London.")
            return zones[value.lower()]
        case "database" if value.lower() == "sqlite":
            return ""
        # The server reads the address at start-up, so a malformed one would keep everyone out.
        case "base_url" if value and not re.fullmatch(r"https?://([\w.-]+|\[::1\])(:\d+)?(/\S*)?", value, re.A):
            raise Refusal("Give the whole address, such as https://pryless.example.org.")
        case "features" if any(len(set(names) & set(FEATURES)) < max(2, len(names)) for names in value.values()):
            raise Refusal(f"Choose two or more different features from {', '.join(FEATURES)}.")
        case "feature_weights" if not set(value) <= set(FEATURES):
            raise Refusal(f"Weights are for these features: {', '.join(FEATURES)}.")
    return value


def _typed(name: str, text: str) -> object:
    """What a person meant by this text, for a setting that isn't text or a number."""
    text = text.strip()
    match msgspec.inspect.type_info(Settings.__annotations__[name].__origin__):
        case msgspec.inspect.LiteralType():
            return text.lower()
        case msgspec.inspect.ListType() if not text.startswith("["):
            return [part.strip() for part in text.split(",") if part.strip()]
        case msgspec.inspect.ListType() | msgspec.inspect.DictType():
            try:
                return msgspec.json.decode(text)
            except msgspec.DecodeError:
                raise Refusal(f"""Write {name} as JSON, as in feature_weights='{{"max": 2}}'.""") from None
    return text


def described() -> dict[str, str]:
    """Each setting's meaning."""
    return {name: hint.__metadata__[0].description for name, hint in Settings.__annotations__.items()}
