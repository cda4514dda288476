"""The site's settings. Those that name a database, a cluster or a file on the server stay on the command line."""

from typing import Any

import msgspec
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from msgspec import inspect

from pryless.settings import LARGEST, Settings
from pryless.web.access import ADMINS, account_of, allow
from pryless.web.forms import carried_out, posted
from pryless.web.site import current

_SECTIONS = {
    "The site": {
        "site_name": "Name",
        "timezone": "Time zone",
        "regime": "Deadlines",
        "base_url": "Address",
        "idle_minutes": "Idle time-out, minutes",
        "retention_days": "Retention, days",
    },
    "The queue and the analysis": {
        "reviews_a_week": "Reviews a week",
        "own_record": "Opening one's own record",
        "analysis_minutes": "Full analysis, minutes",
        "silent_hours": "Silent feed, hours",
        "duration_cap_s": "Longest derived duration, seconds",
        "memory_mb": "Memory, MB",
    },
    "The e-mail digest": {
        "mail_host": "Mail server",
        "mail_port": "Port",
        "mail_tls": "Require STARTTLS",
        "mail_account": "Login",
        "mail_from": "Sender",
        "mail_to": "Recipients, separated by commas",
    },
}
_WORDS = {"hipaa": "HIPAA", "uk_gdpr": "UK GDPR"}
# Where the setting's own description is written for the command line.
_HELP = {
    "timezone": "Such as Europe/London. Empty keeps times as the log wrote them.",
    "regime": "The law that sets a breach's deadlines.",
    "retention_days": "pryless prune removes accesses older than this.",
    "own_record": "Flag raises an alert; Allow doesn't.",
    "mail_port": "Usually 587.",
    "mail_tls": "Send nothing unless it can be encrypted.",
    "mail_account": "Its password is PRYLESS_MAIL_PASSWORD, on the server.",
}


def _field(name: str, label: str) -> forms.Field:
    """A form field with the type, limits and description that the setting declares."""
    declared: Any = inspect.type_info(Settings.__annotations__[name])
    words: dict[str, Any] = {"label": label, "help_text": declared.extra_json_schema["description"].replace("`", "")}
    words["help_text"] = _HELP.get(name, words["help_text"])
    match declared.type:
        case inspect.IntType(ge=least, le=most):
            return forms.IntegerField(min_value=least, max_value=most or LARGEST, **words)
        case inspect.FloatType():
            return forms.FloatField(**words)
        case inspect.BoolType():
            return forms.BooleanField(required=False, **words)
        case inspect.LiteralType(values=values):
            return forms.ChoiceField(choices=[(v, _WORDS.get(str(v), str(v).capitalize())) for v in values], **words)
    return forms.CharField(required=False, max_length=500, **words)


class SettingsForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= {name: _field(name, label) for names in _SECTIONS.values() for name, label in names.items()}

    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in _SECTIONS.items()]


@allow(ADMINS, post=ADMINS)
def settings(request: HttpRequest) -> HttpResponse:
    site = current()
    saved = site.store.settings
    before = msgspec.structs.asdict(saved) | {"mail_to": ", ".join(saved.mail_to)}

    def save(**values: object) -> None:
        if changes := {name: value for name, value in values.items() if value != before[name]}:
            site.workspace.configure(by=account_of(request), **changes)
            if "duration_cap_s" in changes:
                site.analyst.analyse()

    form = posted(request, SettingsForm, initial=before)
    if carried_out(form, save):
        messages.success(request, "The settings are saved.")
        return redirect("settings")
    return render(request, "settings.html", {"form": form})


urlpatterns = [path("settings/", settings, name="settings")]
