"""Uploading a file: a preview, its column mapping, and the import's progress."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path

from pryless import readers
from pryless.casework import trail
from pryless.errors import Refusal
from pryless.web.access import OFFICERS, account_of, allow
from pryless.web.forms import carried_out, checked
from pryless.web.responses import reload
from pryless.web.site import current
from pryless.web.upload_forms import MappingForm, ReadingForm, UploadForm, in_page_words
from pryless.web.uploads import Upload

_MOST_COLUMNS_SHOWN = 40


def _own(request: HttpRequest, key: str) -> Upload:
    upload = current().uploads.of(account_of(request).pk).get(key)
    if upload is None:
        raise Http404("That upload is no longer held. Upload the file again; rows already imported aren't doubled.")
    return upload


@allow((), post=OFFICERS)
def receive(request: HttpRequest) -> HttpResponse:
    sent = checked(UploadForm(request.POST, request.FILES))
    upload = current().uploads.add(sent["file"], sent["kind"] or "accesses", account_of(request).pk)
    trail.record(account_of(request), "upload", upload.name, size=sent["file"].size)
    return redirect("upload-review", upload.key)


@allow(OFFICERS, post=OFFICERS)
def review(request: HttpRequest, key: str) -> HttpResponse:
    site, upload = current(), _own(request, key)
    if "poll" in request.GET:
        return render(request, "data/progress.html", {"job": upload.job}) if upload.importing else reload()
    if upload.importing or upload.imported:
        notes = [in_page_words(note) for note in (upload.imported or {}).get("notes", [])]
        return render(request, "data/importing.html", {"upload": upload, "job": upload.job, "notes": notes})

    saved = site.store.settings.mappings
    options = ReadingForm(upload.options | request.GET.dict(), sorted(saved))
    chosen = checked(options)
    upload.open_as(chosen["kind"], chosen["encoding"], chosen["saved"])
    plain = readers.Reading(upload.kind, encoding=chosen["encoding"] or None)
    context: dict[str, Any] = {"upload": upload, "options": options}
    try:
        source = upload.source
        preview = readers.preview(source, replace(plain, mapping=saved.get(chosen["saved"], {})))
    except Refusal as refusal:
        return render(request, "data/review.html", context | {"problem": in_page_words(str(refusal))})

    def start(time_format: str, save_as: str, **columns: str) -> None:
        # Only the corrections: the other files in a zip may have columns of their own.
        guessed = readers.preview(source, plain).mapping
        corrections = {name: column for name, column in columns.items() if column != guessed.get(name, "")}
        if save_as:  # with each wrong guess that was taken away, or it would come back with the next file
            mapping = {name: column for name, column in columns.items() if column or name in corrections}
            site.workspace.configure(by=account_of(request), mappings=saved | {save_as: mapping})
        upload.tried = columns | {"time_format": time_format, "save_as": save_as}
        site.uploads.start(upload, mapping=corrections, time_format=time_format or None, encoding=plain.encoding)

    form = MappingForm(request.POST or None, upload.kind, preview, upload.tried)
    if carried_out(form, start):
        return redirect(request.get_full_path())
    shown = preview.rows[:, :_MOST_COLUMNS_SHOWN]
    context |= {"form": form, "columns": shown.columns, "rows": shown.rows()}
    return render(request, "data/review.html", context | {"problem": upload.job and in_page_words(upload.job.error)})


@allow(OFFICERS)
def set_aside(request: HttpRequest, key: str) -> HttpResponseBase:
    upload = _own(request, key)
    file = (upload.imported or {}).get("set_aside_file")
    if not file or not Path(file).is_file():
        raise Http404("No rows of that upload are set aside. The Data page lists all that are.")
    trail.record(account_of(request), "export", "rows set aside", file=upload.name)
    return FileResponse(Path(file).open("rb"), as_attachment=True, filename="set-aside.csv")


@allow((), post=OFFICERS)
def discard(request: HttpRequest, key: str) -> HttpResponse:
    current().uploads.discard(_own(request, key))
    messages.success(request, "The upload is discarded.")
    return redirect("data")


urlpatterns = [
    path("data/uploads/", receive, name="upload"),
    path("data/uploads/<slug:key>/", review, name="upload-review"),
    path("data/uploads/<slug:key>/set-aside.csv", set_aside, name="upload-set-aside"),
    path("data/uploads/<slug:key>/discard/", discard, name="upload-discard"),
]
