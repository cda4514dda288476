"""Spreading work over threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None = None) -> int:
    """Every core that this process may use, unless `n_jobs` is positive."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None) -> list[Result]:
    """Map in order over a pool of its own, so that callers may run side by side."""
    tasks = list(items)
    if len(tasks) < 2 or thread_count(n_jobs) < 2:
        return list(map(function, tasks))
    with ThreadPoolExecutor(thread_count(n_jobs)) as pool:
        return list(pool.map(function, tasks))


def one_blas_thread() -> AbstractContextManager[object]:
    return cast(AbstractContextManager[object], _libraries().limit(limits=1, user_api="blas"))


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()  # finding them takes 3 ms
