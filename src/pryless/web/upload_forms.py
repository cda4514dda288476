"""The forms of an upload: the file, how to open it, and which column holds what."""

import re
from typing import Any

from django import forms

from pryless.readers import Preview
from pryless.readers.columns import FIELDS
from pryless.web.config import UPLOAD_LIMIT_MB

_KINDS = {
    "accesses": "Accesses (the audit log)",
    "encounters": "Encounters (visits and stays)",
    "verdicts": "Verdicts (past findings)",
    "logins": "Logins (whose each one is)",
}
_HINTS = {
    "time": "The date and time. Of a pair such as Access Date and Access Time, choose either.",
    "user": "The ID of the member of staff, as the audit log has it.",
    "patient": "The record's ID, such as an MRN.",
    "device": "The workstation or address.",
    "routine": "The screen or function used.",
    "duration": "Seconds that the record stayed open.",
    "admitted": "The patient's latest admission.",
    "discharged": "The patient's latest discharge.",
    "action": "Such as read, print or export.",
    "outcome": "Whether the access succeeded.",
    "emergency": "Whether the user broke the glass.",
    "event": "The log's own ID for the row.",
    "actor": "Staff, system or patient.",
    "surname": "Without it, the surname is taken from the name.",
    "aliases": "Other IDs that the log has for the same person.",
    "started": "The day that they joined.",
    "left": "The day that they left, if they have.",
    "vip": "Yes for a patient who is likely to draw curiosity.",
    "died": "The date of death.",
    "kind": "Such as inpatient or outpatient.",
    "clinician": "The user ID of whoever saw the patient.",
    "verdict": "Improper or proper.",
    "login": "As the audit log has it.",
}
_HINTS_OF_KIND = {
    ("staff", "patient"): "The ID of their own record.",
    ("logins", "user"): "The ID that the staff list has.",
}
_OPTIONS = {
    r"with (--timezone, as in )?`pryless init --timezone[^`]*`": "under Settings",
    r"Import it without --as\b": "Set “It holds” to accesses",
    r"(?<= or )--as (\w+)": r"\1",
    r"Import it with --as\b": "Set “It holds” to",
    r"add --as\b": "set “It holds” to",
    r"with --time-format (?=\S+-first)": "under “Time format”: ",
    r" \(--map\)": "",
    r" If one holds [\w, ]+ with --map FIELD=COLUMN\.": "",  # said after the import, when the page has no such field
    r"with( --map \w+=COLUMN)+": "under “Which column holds what”",
    r"with --encoding( \(cp1252, say\))?": "under “Encoding” (most often Western European)",
    r"--time-format\b": "“Time format”",
}
ENCODINGS = {
    "": "Unicode (UTF-8)",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "cp950": "Traditional Chinese (Big5)",
    "cp850": "DOS (850)",
    "utf-16-le": "UTF-16, little-endian",
    "utf-16-be": "UTF-16, big-endian",
}


def in_page_words(message: str) -> str:
    """The readers' remedies name options of the command line. This names the page's fields instead."""
    for option, field in _OPTIONS.items():
        message = re.sub(option, field, message)
    return message


def _kind_field() -> forms.ChoiceField:
    kinds = [(kind, _KINDS.get(kind, kind.capitalize())) for kind in FIELDS]
    return forms.ChoiceField(label="It holds", choices=kinds, required=False)


class UploadForm(forms.Form):
    file = forms.FileField(
        widget=forms.FileInput({"data-limit-mb": UPLOAD_LIMIT_MB}),
        help_text=f"CSV, Excel, Parquet, JSON, FHIR, ATNA, or a zip of them. Up to {UPLOAD_LIMIT_MB:,} MB.",
        error_messages={"required": "Choose a file to upload.", "empty": "That file is empty. Export it again."},
    )
    kind = _kind_field()

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > UPLOAD_LIMIT_MB << 20:
            raise forms.ValidationError(f"The limit is {UPLOAD_LIMIT_MB:,} MB. Zip it, or use `pryless import`.")
        return self.cleaned_data["file"]


class ReadingForm(forms.Form):
    """How to open the file. Changing these draws the preview again."""

    kind = _kind_field()
    encoding = forms.ChoiceField(choices=list(ENCODINGS.items()), required=False)

    def __init__(self, data: Any, saved: list[str]) -> None:
        super().__init__(data)
        self.fields["saved"] = forms.ChoiceField(
            label="Saved mapping", choices=[("", "None"), *zip(saved, saved, strict=True)], required=False
        )


class MappingForm(forms.Form):
    time_format = forms.CharField(
        required=False,
        max_length=100,
        help_text="Only if the dates are ambiguous: day-first, month-first, or a format such as %d/%m/%Y %H:%M.",
    )
    save_as = forms.CharField(
        label="Save this mapping as",
        required=False,
        max_length=100,
        help_text="A name, to choose it for the next file.",
    )

    def __init__(self, data: Any, kind: str, preview: Preview, tried: dict[str, str]) -> None:
        super().__init__(data, initial=preview.mapping | tried)
        self.mapped = list(FIELDS[kind])
        columns = list(zip(preview.columns, preview.columns, strict=True))
        for name, field in FIELDS[kind].items():
            self.fields[name] = forms.ChoiceField(
                help_text=_HINTS_OF_KIND.get((kind, name), _HINTS.get(name, "")),
                label=f"{'VIP' if name == 'vip' else name.capitalize()}{' (required)' * field.required}",
                choices=[("", "Choose a column" if field.required else "Not in this file"), *columns],
                required=field.required,
                error_messages={"required": f"Choose the column that holds the {name}."},
            )

    def columns(self) -> list[forms.BoundField]:
        return [self[name] for name in self.mapped]
