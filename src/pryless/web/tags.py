"""Template tags and filters that every page has."""

from datetime import date, datetime
from typing import Any

from django import template
from django.core.paginator import Page
from django.forms import BaseForm
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from pryless.charts import Option, option_json
from pryless.store.times import date_of
from pryless.triage import HIGH, LOW
from pryless.web import navigation as places
from pryless.web.access import OFFICERS, role_of
from pryless.web.site import current

register = template.Library()

_RISK_BANDS = ((HIGH, "bad", "High"), (LOW, "warn", "Medium"), (0.0, "", "Low"))
_SHAPES = {"red": "▲", "orange": "◆", "yellow": "●", "green": "■"}
_TONES = {"improper": "bad", "proper": "good", "investigating": "warn"}


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="/static/icons.svg#{}"/></svg>', name)


@register.simple_tag
def id_link(kind: str, id: str | None, name: str | None = None) -> str:
    if not id:
        return "—"
    return format_html('<a class="clip" href="{}" title="{}">{}</a>', places.id_url(kind, id), id, name or id)


@register.simple_tag
def look_url(user: str, patient: str, day: int | str) -> str:
    return f"/look/?{places.look_query(user, patient, day)}"


@register.simple_tag
def risk_badge(risk: float | None) -> str:
    if not isinstance(risk, float | int):
        return "—"
    tone, word = next((tone, word) for least, tone, word in _RISK_BANDS if risk >= least)
    shown = ">0.99" if risk > 0.99 else "<0.01" if risk < 0.01 else f"{risk:.2f}"
    return format_html('<span class="badge {}" title="Risk {}">{} {}</span>', tone, f"{risk:.6g}", word, shown)


@register.simple_tag
def priority_badge(priority: str | None) -> str:
    if priority not in _SHAPES:
        return ""
    return format_html('<span class="badge {}">{} {}</span>', priority, _SHAPES[priority], priority)


@register.simple_tag
def status_badge(status: str) -> str:
    return format_html('<span class="badge {}">{}</span>', _TONES.get(status, ""), status)


@register.simple_tag
def bar(value: float, whole: float = 1.0, tone: str = "") -> str:
    """Drawn in SVG, since the content policy forbids an inline width."""
    width = f"{100 * min(1.0, abs(value) / whole) if whole else 0:.1f}%"
    return format_html('<svg class="bar {}" aria-hidden="true"><rect height="8" rx="4" width="{}"/></svg>', tone, width)


@register.simple_tag
def empty(title: str, text: str = "", picture: str = "queue") -> str:
    return format_html('<div class="empty">{}<h2>{}</h2><p>{}</p></div>', icon(picture), title, text)


@register.simple_tag(takes_context=True)
def pager(context: template.RequestContext, page: "Page[Any]") -> str:
    return render_to_string("parts/pager.html", {"page": page}, context.request)


@register.inclusion_tag("parts/fields.html")
def fields(form: BaseForm) -> dict[str, Any]:
    return {"form": form}


@register.inclusion_tag("parts/navigation.html", takes_context=True)
def navigation(context: template.RequestContext) -> dict[str, Any]:
    return {"groups": places.groups(context.request)}


@register.simple_tag
def site_name() -> str:
    return current().store.settings.site_name


@register.filter
def number(value: float | None, decimals: int = 0) -> str:
    return f"{value:,.{decimals}f}" if isinstance(value, float | int) else "—"


@register.filter
def percent(value: float | None) -> str:
    return f"{value:.0%}" if isinstance(value, float | int) else "—"


@register.filter
def on_day(value: str | int | date | None) -> str:
    """A date from ISO text, a day number or a date."""
    match value:
        case None | "":
            return "—"
        case datetime():
            day = timezone.localdate(value)
        case str():
            day = date.fromisoformat(value[:10])
        case int():
            day = date_of(value)
        case _:
            day = value
    return f"{day.day} {day:%b %Y}"


@register.filter
def at_time(value: str | datetime | None) -> str:
    """The site's wall clock, to the minute."""
    if not value:
        return "—"
    text = value if isinstance(value, str) else timezone.localtime(value).isoformat()
    return f"{on_day(text)}, {text[11:16]}"


@register.filter
def judges(request: HttpRequest) -> bool:
    return role_of(request) in OFFICERS


@register.simple_tag
def chart_option(option: Option) -> str:
    return format_html('<script type="application/json">{}</script>', mark_safe(option_json(option)))


@register.filter
def figures(value: float | None) -> str:
    """Three significant figures, for densities and radii, which span many magnitudes."""
    return "—" if not isinstance(value, float) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@register.filter
def first_sentence(reasons: str) -> str:
    return reasons and f"{reasons.partition('. ')[0].rstrip('.')}."


@register.filter
def later_sentences(reasons: str) -> str:
    later = reasons.partition(". ")[2]
    return later and f"{later.rstrip('.')}."
