"""What an engine does, and DuckDB doing it. Analysis SQL is written once and runs on any engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import polars as pl

from pryless.errors import Refusal, Unavailable
from pryless.store import views
from pryless.store.manifest import Snapshot, StoredFile, refuse_if_damaged

BATCH_ROWS = 250_000
GROUP_ROWS = 4_000_000
"""About how many rows `summarise` holds in memory at once."""


class Engine(ABC):
    def __init__(self) -> None:
        self._shown: dict[str, list[StoredFile]] | None = None
        self._files: list[StoredFile] = []

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *error: object) -> None: ...

    @abstractmethod
    def step(self, name: str, sql: str) -> None:
        """Compute a query once and keep it under a name, in place of any earlier one."""

    @abstractmethod
    def view(self, name: str, sql: str) -> None: ...

    @abstractmethod
    def view_files(self, name: str, paths: Sequence[Path]) -> None: ...

    @abstractmethod
    def put(self, name: str, frame: pl.DataFrame) -> None: ...

    @abstractmethod
    def frame(self, sql: str, **parameters: object) -> pl.DataFrame:
        """The whole result, which should be small. `$name` in the SQL takes a parameter."""

    @abstractmethod
    def batches(self, sql: str, **parameters: object) -> Iterator[pl.DataFrame]:
        """The result in one or more pieces."""

    @abstractmethod
    def write(self, sql: str, path: Path) -> None: ...

    @abstractmethod
    def summarise(self, sql: str, key: str, summary: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """Apply `summary` where the data is, to pieces of the result that each hold all the rows of their keys."""

    @abstractmethod
    def drop(self, *names: str) -> None: ...

    def has(self, table: str) -> bool:
        """Whether the store holds a file of this table."""
        return table in (self._shown or {})

    def show(self, snapshot: Snapshot) -> None:
        """Give each table a view, redoing only those that changed."""
        tables, before = snapshot.tables, self._shown
        if tables is before:
            return
        self._files = snapshot.files()
        # The aliases come first, since other views refer to them.
        for table in dict.fromkeys(["user_aliases", "patient_aliases", *views.EMPTY_TABLES, *tables, *(before or {})]):
            aliases = {column: known for column, known in views.ALIASED.get(table, {}).items() if known in tables}
            if before is not None and before.get(table) == tables.get(table) and not aliases:
                continue
            if table in tables:
                self.view_files(f"stored_{table}" if aliases else table, [file.path for file in tables[table]])
                if aliases:
                    self.view(table, views.resolved_sql(table, f"stored_{table}", aliases))
            elif table in views.EMPTY_TABLES:
                self.view(table, views.empty_sql(table))
            else:
                self.drop(table)
        self.view("staff_accesses", views.STAFF_ACCESSES)
        self.view("risks", views.RISKS)
        self._shown = tables


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class DuckEngine(Engine):
    """In memory only, since a writer on a DuckDB file locks out every other process."""

    def __init__(self, memory_mb: int, scratch: Path) -> None:
        import duckdb

        super().__init__()
        self._memory_mb = memory_mb
        self._kinds: dict[str, str] = {}
        self._database = duckdb.connect(
            config={
                "memory_limit": f"{memory_mb}MiB",
                "temp_directory": str(scratch / "spill"),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._database.execute("SET GLOBAL parquet_metadata_cache = true")

    def __exit__(self, *error: object) -> None:
        self._database.close()

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        import duckdb

        try:
            with self._database.cursor() as cursor:
                cursor.execute("SET enable_progress_bar = false")
                yield cursor
        except duckdb.OutOfMemoryException:
            raise Refusal(
                f"The work needs more than {self._memory_mb} MB of memory, or more disk to spill to. "
                "Raise the memory_mb setting, or free some disk space."
            ) from None
        except duckdb.Error as error:
            if "No space left" in str(error) or "File too large" in str(error):
                raise Unavailable("The workspace's disk is full. Free some space and try again.") from None
            if not isinstance(error, duckdb.ProgrammingError) or ".parquet" in str(error):
                refuse_if_damaged(self._files)
            raise

    def _create(self, kind: str, name: str, sql: str, frame: pl.DataFrame | None = None) -> None:
        with self._cursor() as cursor:
            if frame is not None:
                cursor.register("given", frame.to_arrow())
            if self._kinds.get(name, kind) == kind:
                cursor.execute(f"CREATE OR REPLACE {kind} {name} AS {sql}")
            else:  # the query may read the view that it replaces
                cursor.execute(f"CREATE {kind} {name}_next AS {sql}")
                cursor.execute(f"DROP {self._kinds[name]} {name}; ALTER {kind} {name}_next RENAME TO {name}")
        self._kinds[name] = kind

    def step(self, name: str, sql: str) -> None:
        self._create("TABLE", name, sql)

    def view(self, name: str, sql: str) -> None:
        self._create("VIEW", name, sql)

    def view_files(self, name: str, paths: Sequence[Path]) -> None:
        # DuckDB takes each name as a pattern, so a folder such as "logs [2026]" needs escaping.
        listed = ", ".join(re.sub(r"([*?[])", r"[\1]", _quoted(path)) for path in paths)
        self.view(name, f"SELECT * FROM read_parquet([{listed}], hive_partitioning = false)")

    def put(self, name: str, frame: pl.DataFrame) -> None:
        self._create("TABLE", name, "SELECT * FROM given", frame)

    def frame(self, sql: str, **parameters: object) -> pl.DataFrame:
        with self._cursor() as cursor:
            return pl.DataFrame(cursor.sql(sql, params=parameters or None).to_arrow_table())

    def batches(self, sql: str, **parameters: object) -> Iterator[pl.DataFrame]:
        with self._cursor() as cursor:
            reader = cursor.sql(sql, params=parameters or None).to_arrow_reader(BATCH_ROWS)
            batches = map(pl.DataFrame, reader)
            yield next(batches, pl.DataFrame(reader.schema.empty_table()))
            yield from batches

    def write(self, sql: str, path: Path) -> None:
        with self._cursor() as cursor:
            cursor.execute(f"COPY ({sql}) TO {_quoted(path)} (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)")

    def summarise(self, sql: str, key: str, summary: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        if sum(file.rows for file in (self._shown or {}).get("accesses", [])) <= GROUP_ROWS:
            return summary(self.frame(sql))
        self.step("to_summarise", sql)
        pieces = self.frame("SELECT COUNT(*) FROM to_summarise").item() // GROUP_ROWS + 1
        piece_sql = f"SELECT * FROM to_summarise WHERE hash({key}) % {pieces} = $piece"
        result = pl.concat(summary(self.frame(piece_sql, piece=piece)) for piece in range(pieces))
        self.drop("to_summarise")
        return result

    def drop(self, *names: str) -> None:
        with self._cursor() as cursor:
            for name in names:
                if name in self._kinds:
                    cursor.execute(f"DROP {self._kinds.pop(name)} {name}")
