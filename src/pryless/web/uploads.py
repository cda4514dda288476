"""Uploaded files, held in the workspace's private scratch space until they are imported."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from django.core.files.uploadedfile import UploadedFile

from pryless.errors import Refusal
from pryless.output import opened
from pryless.readers import Source
from pryless.store import Store
from pryless.web.analyst import Analyst
from pryless.web.job import Job

_MOST_HELD = 20


@dataclass
class Upload:
    key: str
    name: str
    kind: str
    owner: int
    path: Path
    encoding: str = ""
    saved: str = ""
    """The name of the saved mapping that was chosen."""
    tried: dict[str, str] = field(default_factory=dict)
    """The mapping form's values at the last try, so that a refusal loses none of them."""
    job: Job | None = None
    held: ExitStack = field(default_factory=ExitStack)

    @property
    def options(self) -> dict[str, str]:
        return {"kind": self.kind, "encoding": self.encoding, "saved": self.saved}

    def open_as(self, kind: str, encoding: str, saved: str) -> None:
        """Another kind or saved mapping brings other columns, so the last try's are dropped."""
        kind = kind or self.kind
        if (kind, saved) != (self.kind, self.saved):
            self.tried = {}
        self.kind, self.encoding, self.saved = kind, encoding, saved

    @property
    def source(self) -> Source:
        return replace(Source.of_path(self.path), name=self.name)

    @property
    def importing(self) -> bool:
        return bool(self.job and not self.job.done)

    @property
    def imported(self) -> dict[str, Any] | None:
        return self.job.result if self.job else None


class Uploads:
    def __init__(self, store: Store, analyst: Analyst) -> None:
        self._store, self._analyst = store, analyst
        self._uploads: dict[str, Upload] = {}
        self._lock = threading.Lock()
        self._importer = ThreadPoolExecutor(1, "upload")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for upload in self._uploads.values():
            if upload.job:
                upload.job.stop()
        self._importer.shutdown()
        for upload in self._uploads.values():
            upload.held.close()

    def add(self, file: "UploadedFile[bytes]", kind: str, owner: int) -> Upload:
        with ExitStack() as held:
            path = held.enter_context(self._store.scratch()) / "upload"
            with opened(path) as copy:
                copy.writelines(file.chunks())
            upload = Upload(secrets.token_hex(12), file.name or "The upload", kind, owner, path, held=held.pop_all())
        with self._lock:
            self._uploads[upload.key] = upload
            oldest = [each for each in self._uploads.values() if not each.importing][:-_MOST_HELD]
        for each in oldest:
            self.discard(each)
        return upload

    def of(self, owner: int) -> dict[str, Upload]:
        with self._lock:
            return {key: upload for key, upload in self._uploads.items() if upload.owner == owner}

    def discard(self, upload: Upload) -> None:
        with self._lock:
            if upload.importing:
                raise Refusal("The file is being imported. Wait for that to end.")
            self._uploads.pop(upload.key, None)
        upload.held.close()

    def start(self, upload: Upload, **reading: Any) -> None:
        """Import it in the background. A second press of the button changes nothing."""
        with self._lock:
            if upload.importing or upload.imported:
                return
            file = {"path": str(upload.path), "name": upload.name, "kind": upload.kind, "by": upload.owner}
            upload.job = Job(self._store.path, "import", **file, **reading)
            self._importer.submit(self._import, upload, upload.job)

    def _import(self, upload: Upload, job: Job) -> None:
        job.run()
        if job.result:  # after a refusal the file stays, for another try with other columns
            upload.held.close()
            if job.result["added"]:
                self._analyst.analyse()
