"""The `Workspace` class. Django, the readers and the kernels are each loaded only by the method that needs them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from pryless.errors import Refusal
from pryless.output import write_table
from pryless.progress import Progress, silent
from pryless.settings import Settings
from pryless.store import Store
from pryless.workspace.creating import creating
from pryless.workspace.days import Day, as_date

if TYPE_CHECKING:
    from pryless.casework.models import Review
    from pryless.casework.trail import Actor
    from pryless.evaluation.comparison import Comparison
    from pryless.readers import Source
    from pryless.reports import Report
    from pryless.store.importing import Imported
    from pryless.triage import Analysis
    from pryless.workspace.accounts import Accounts
    from pryless.workspace.guidance import Exceptions, Verdicts, WatchList
    from pryless.workspace.keeping import Checked

EXPORTS = ("accesses", "profiles", "alerts", "set-aside")


class Workspace:
    """A hospital's accesses, results and casework, in one folder. Tables come back as Polars frames.

    Days are dates, or text such as `2024-06-30`. `by` names who acts, for the trail; the default is
    the person running the program.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("log.csv").write_text("time,user,patient\\n2024-06-30 09:15,1042,007\\n")
    >>> workspace = Workspace("hospital")
    >>> workspace.import_files("log.csv").added
    1
    >>> workspace.report("patient", "007").table["user"].to_list()
    ['1042']
    """

    def __init__(self, path: Path | str = "pryless-workspace") -> None:
        self.store = Store(path)

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.store.path

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def accounts(self) -> "Accounts":
        from pryless.workspace.accounts import Accounts

        return Accounts(self.store)

    @property
    def verdicts(self) -> "Verdicts":
        from pryless.workspace.guidance import Verdicts

        return Verdicts(self.store)

    @property
    def exceptions(self) -> "Exceptions":
        from pryless.workspace.guidance import Exceptions

        return Exceptions(self.store)

    @property
    def watch_list(self) -> "WatchList":
        from pryless.workspace.guidance import WatchList

        return WatchList(self.store)

    def init(self, timezone: str | None = None, database: str | None = None) -> None:
        """Create the workspace if need be, and apply these settings."""
        changes = {name: value for name, value in (("database", database), ("timezone", timezone)) if value is not None}
        Settings().changed(changes)  # before any folder is made
        with creating(self.store):
            self.configure(None, **changes)

    def configure(self, by: "Actor" = None, **changes: object) -> Settings:
        """Change settings. A new time zone rewrites the stored times, and a new database takes over the casework."""
        from pryless.workspace.configuring import configure

        configure(self.store, changes, by)
        if "timezone" in changes:
            self._redo_dropped_results(by)
        return self.settings

    def repoint(self, url: str) -> None:
        """Reach the same PostgreSQL database by a new URL, after its password or host has changed."""
        from pryless.casework.snapshots import repoint

        repoint(self.store, url)

    def import_files(
        self,
        files: Path | str | Iterable["Path | str | Source"],
        kind: str = "accesses",
        mapping: Mapping[str, str] | None = None,
        time_format: str | Sequence[str] | None = None,
        encoding: str | None = None,
        *,
        as_of: Day | None = None,
        progress: Progress = silent,
        by: "Actor" = None,
        live: bool = False,
        notes: Mapping[str, object] | None = None,
    ) -> "Imported":
        """Import files, folders or zip files, all or none. `as_of` is the day from which staff or patient data holds.

        A `live` feed is never refused for its share of bad rows, and leaves no entry in the trail.
        """
        from pryless.readers import sources_of
        from pryless.store.importing import reading_of
        from pryless.workspace.importing import import_files

        reading = replace(reading_of(kind, mapping, time_format, encoding), live=live)
        sources = sources_of([files] if isinstance(files, str | Path) else files)
        return import_files(self.store, sources, reading, as_date(as_of), progress, by, notes)

    def analyze(
        self, engine: str = "duckdb", full: bool = False, progress: Progress = silent, by: "Actor" = None
    ) -> "Analysis":
        """Bring profiles, risks and alerts up to date."""
        from pryless import triage
        from pryless.casework import alerts, verdicts

        self._activate()
        guidance = verdicts.guidance()
        analysis = triage.analyze(self.store, guidance, engine, full, progress)
        latest = verdicts.guidance()  # an officer may have been at work meanwhile
        if not all(frame.equals(vars(guidance)[name]) for name, frame in vars(latest).items()):
            triage.rerank(self.store, latest)
        alerts.sync(self.store)
        self._record(by, "analysis", full=analysis.full)
        return analysis

    def update(self) -> None:
        """Score the accesses that have come since the last analysis against its norms, and update the alerts."""
        from pryless import triage
        from pryless.casework import alerts, verdicts

        self._activate()
        with self.store.lock("refresh"):
            triage.update(self.store, verdicts.guidance())
            alerts.sync(self.store, recount=False)

    def accesses(self, user: str | None = None, patient: str | None = None, **filters: Any) -> pl.DataFrame:
        """Accesses with their risks, in time order. Also by `device`, `routine`, `first` and `last` day."""
        from pryless.store import history

        filters |= {end: as_date(filters.get(end)) for end in ("first", "last")}
        self._record(None, "export", "accesses", user=user, patient=patient, **filters)
        return history.accesses(self.store, user, patient, **filters)

    def profiles(self, kind: str | None = None) -> pl.DataFrame:
        """The profiles of the latest analysis, of one kind or of all."""
        from pryless.workspace.configuring import require_kinds

        profiles = pl.concat(self._table("profiles"))
        if kind is None:
            return profiles
        if kind not in profiles["kind"]:
            require_kinds({kind})
        return profiles.filter(kind=kind)

    def alerts(self, status: str | None = None) -> pl.DataFrame:
        """The alerts, riskiest first."""
        from pryless.casework import alerts

        self._record(None, "export", "alerts")
        return alerts.table(self.store, status)

    def export(self, table: str, path: Path | str | None = None) -> None:
        """Write accesses, profiles, alerts or set-aside rows, as CSV, or as Parquet or JSON Lines by extension."""
        write_table(self._table(table), Path(path) if path else None)

    def _table(self, table: str) -> Iterator[pl.DataFrame]:
        from pryless.store import history

        if table not in EXPORTS:
            raise Refusal(f"Unknown table {table!r}. Choose from {', '.join(EXPORTS)}.")
        if table == "alerts":
            return iter([self.alerts()])
        if table == "profiles" and not self.store.files("profiles"):
            raise Refusal("There are no profiles yet. Run `pryless analyze` first.")
        self._record(None, "export", table)
        if table == "accesses":
            return history.all_accesses(self.store)
        shown = "* FROM profiles" if table == "profiles" else "file, row, reason, content FROM set_aside"
        return iter([self.store.query(f"SELECT {shown}")])

    def report(
        self, kind: str, id: str | int | None = None, first: Day | None = None, last: Day | None = None
    ) -> "Report":
        """A report, which has a `table` and can `write` itself.

        `patient`, `for-patient` and `user` take an ID and a period, `case` a number, `review` a period, and
        `breaches` a year.
        """
        from pryless import reports
        from pryless.casework.models import Case
        from pryless.workspace.rows import numbered

        self._activate()
        first, last = as_date(first), as_date(last)
        match kind:
            case "patient" | "for-patient" | "user" if id is not None:
                return reports.history(self.store, kind, str(id), first, last)
            case "case" if not (first or last):
                return reports.case_file(self.store, numbered(Case, id, "case"))
            case "review" if id is None:
                return reports.review(self.store, first, last)
            case "breaches" if not (first or last):
                return reports.breach_log(self.store, None if id is None else int(id))
        raise Refusal(
            "Ask for `patient`, `for-patient` or `user` with an ID, `case` with a number, `review` with a period, "
            "or `breaches` with a year."
        )

    def sign_off(self, first: Day, last: Day, note: str = "") -> "Review":
        """Record that you have reviewed a period's logs."""
        from pryless import reports

        return reports.sign_off(self.store, as_date(first), as_date(last), note, None)

    def judge(self, alert: int | str, verdict: str, note: str = "") -> int:
        """Give an alert the verdict `improper` or `proper`, and re-rank the queue. Returns the verdict's number."""
        return self.verdicts.add(verdict, alert, note=note)

    def evaluate(
        self, split: str = "user", folds: int = 5, identities: bool = True, seed: int = 0, progress: Progress = silent
    ) -> "Comparison":
        """Compare the collaborative filter with its baselines on the verdicts. The figures are in `summary`."""
        from pryless import triage
        from pryless.casework.verdicts import guidance
        from pryless.evaluation.verdicts import evaluate

        self._activate()
        comparison = evaluate(triage.verdict_table(self.store, guidance()), split, folds, identities, seed, progress)
        self._record(None, "export", "model comparison")
        return comparison

    def trail(
        self, search: str = "", action: str = "", first: Day | None = None, last: Day | None = None
    ) -> pl.DataFrame:
        """Who did what in pryless. `search` looks in the account, the subject and the detail."""
        from pryless.casework import trail

        self._activate()
        return pl.concat(trail.export(None, search=search, action=action, first=as_date(first), last=as_date(last)))

    def digest(self, dry_run: bool = False) -> str:
        """E-mail the counts of open alerts and of deadlines, and return the message."""
        from pryless.casework import digest

        self._activate()
        message = "\n\n".join(digest.compose(self.settings))
        if not dry_run:
            digest.send(self.store)
        return message

    def status(self) -> dict[str, Any]:
        """Counts, the period covered, and gaps in the feeds."""
        from pryless.workspace.status import status

        return status(self.store)

    def compact(self) -> int:
        """Merge the small files that a live feed leaves."""
        from pryless.store import upkeep

        return upkeep.compact(self.store)

    def backup(self, path: Path | str, progress: Progress = silent) -> None:
        """Write the whole workspace to one new file, also while it is in use."""
        from pryless.workspace import keeping

        keeping.backup(self.store, Path(path), progress)

    def restore(self, path: Path | str, progress: Progress = silent) -> Path | None:
        """Verify a backup and put it in place. Returns where the present workspace, if any, was moved."""
        from pryless.workspace import keeping

        return keeping.restore(self.store, Path(path), progress)

    def check(self, expected_hash: str | None = None, progress: Progress = silent) -> "Checked":
        """Verify the manifest, every file's checksum and the trail."""
        from pryless.workspace import keeping

        return keeping.check(self.store, expected_hash, progress)

    def prune(self, before: Day | None = None, dry_run: bool = False) -> dict[str, int]:
        """Remove the accesses, encounters and set-aside rows before a day, and count them. Casework is untouched."""
        from pryless.workspace import keeping

        counts = keeping.prune(self.store, as_date(before) or self.retention_start(), dry_run)
        if not dry_run:
            self._redo_dropped_results(None)
        return counts

    def retention_start(self) -> date:
        """The first day that `prune` keeps by default."""
        return date.fromordinal(max(1, date.today().toordinal() - self.settings.retention_days))

    def _redo_dropped_results(self, by: "Actor") -> None:
        if self.store.note("analysis") == {}:
            self.analyze(by=by)

    def _activate(self) -> None:
        from pryless import casework

        casework.activate(self.store)

    def _record(self, by: "Actor", action: str, subject: str = "", **detail: object) -> None:
        from pryless.casework import trail

        self._activate()
        trail.record(by, action, subject, **detail)
