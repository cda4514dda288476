"""Spark as an engine. Workers must see the workspace at the same path, and have pryless installed."""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from pryless.errors import Refusal, Unavailable
from pryless.output import write_parquet
from pryless.store.engine import BATCH_ROWS, Engine
from pryless.store.manifest import refuse_if_damaged


class SparkEngine(Engine):
    def __init__(self, master: str, memory_mb: int, scratch: Path) -> None:
        super().__init__()
        self._scratch, self._master = scratch, master
        self._steps: dict[str, Path] = {}
        self._spark = _session(master, memory_mb).newSession()

    def __exit__(self, *error: object) -> None:
        pass  # starting Spark takes many seconds, so it runs until the process ends

    @contextmanager
    def _running(self) -> Iterator[Any]:
        try:
            yield self._spark
        except Exception as error:
            refuse_if_damaged(self._files)
            if "OutOfMemory" in str(error):
                raise Refusal("Spark ran out of memory. Raise the memory_mb setting.") from None
            if "No space left" in str(error):
                raise Unavailable("Spark's disk is full. Free some space and try again.") from None
            if "stopped SparkContext" in str(error) or "SparkContext was shut down" in str(error):
                raise Unavailable(f"Spark at {self._master} stopped answering. Start it and try again.") from None
            raise

    def _reader(self) -> Any:
        return self._spark.read.option("__globPaths__", "false")  # a folder's name may hold brackets

    def _saved(self, table: Any) -> Path:
        folder = self._scratch / uuid.uuid4().hex
        with self._running():
            table.write.parquet(str(folder))
        return folder

    def _query(self, sql: str, parameters: dict[str, object] | None = None) -> Any:
        for name in sorted(parameters or {}, key=len, reverse=True):
            sql = sql.replace(f"${name}", f":{name}")
        with self._running() as spark:
            return spark.sql(sql, parameters or None)

    def step(self, name: str, sql: str) -> None:
        # Through Parquet rather than Spark's cache: it cuts the plan short, and gives the planner true sizes.
        table = self._query(sql)
        folder = self._saved(table)
        self.drop(name)
        self._reader().schema(table.schema).parquet(str(folder)).createOrReplaceTempView(name)
        self._steps[name] = folder

    def view(self, name: str, sql: str) -> None:
        self._query(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {sql}")

    def view_files(self, name: str, paths: Sequence[Path]) -> None:
        with self._running():
            self._reader().parquet(*map(str, paths)).createOrReplaceTempView(name)

    def put(self, name: str, frame: pl.DataFrame) -> None:
        path = self._scratch / f"{uuid.uuid4().hex}.parquet"
        frame.write_parquet(path)
        self.view_files(name, [path])

    def frame(self, sql: str, **parameters: object) -> pl.DataFrame:
        with self._running():
            return pl.DataFrame(self._query(sql, parameters).toArrow())

    def batches(self, sql: str, **parameters: object) -> Iterator[pl.DataFrame]:
        folder = self._saved(self._query(sql, parameters))
        parts = pl.scan_parquet(sorted(folder.glob("*.parquet")), glob=False)
        batches = iter(parts.collect_batches(chunk_size=BATCH_ROWS))
        yield next(batches, parts.head(0).collect())
        yield from batches
        shutil.rmtree(folder)

    def write(self, sql: str, path: Path) -> None:
        # Workers write the parts; they are only strung together here, a batch at a time.
        with path.open("wb") as file:
            write_parquet(self.batches(sql), file)

    def summarise(self, sql: str, key: str, summary: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        from pyspark.sql.pandas.types import from_arrow_schema

        def on_worker(batches: Iterator[Any]) -> Iterator[Any]:
            if frames := [pl.DataFrame(batch) for batch in batches]:
                yield from summary(pl.concat(frames)).to_arrow().cast(wanted).to_batches()

        table = self._query(sql)
        empty = summary(pl.DataFrame(table.limit(0).toArrow()))
        schema = from_arrow_schema(empty.to_arrow().schema)
        wanted = self._spark.createDataFrame([], schema).toArrow().schema
        with self._running():
            return pl.DataFrame(table.repartition(key).mapInArrow(on_worker, schema).toArrow())

    def drop(self, *names: str) -> None:
        for name in names:
            self._spark.catalog.dropTempView(name)
            if name in self._steps:
                shutil.rmtree(self._steps.pop(name))


def _session(master: str, memory_mb: int) -> Any:
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise Refusal('Spark isn\'t installed. Install pryless with its extra: pip install ".[spark]".') from None
    if not shutil.which(str(Path(os.environ["JAVA_HOME"], "bin/java")) if os.environ.get("JAVA_HOME") else "java"):
        raise Refusal("Spark needs Java 17 or later. Install it (on Debian: default-jre-headless), or set JAVA_HOME.")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    options = {
        "spark.driver.memory": f"{max(memory_mb, 512)}m",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.ui.enabled": "false",  # its pages need no sign-in
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",  # a failed task's message can quote a row
    }
    if master.startswith("local"):
        options |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.sql.shuffle.partitions": str(8 * (os.cpu_count() or 1)),
        }
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    if (running := SparkSession.getActiveSession()) and running.sparkContext.master != master:
        running.stop()
    try:
        return SparkSession.builder.master(master).appName("pryless").config(map=options).getOrCreate()
    except Exception:
        raise Unavailable(f"Spark didn't start at {master}. Start it, or change spark_master.") from None
