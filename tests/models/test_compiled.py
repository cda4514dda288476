import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pryless.models.compiled import kernel

DESCRIBE = """
import logging, sys
import numpy as np
from pryless.models.features import describe
logging.basicConfig(level="INFO")
print(describe(np.zeros(3, "u4"), 1, np.arange(3), np.array([1.0, 2.0, 6.0]))[0, 1], "numba" in sys.modules)
"""


def test_only_a_run_without_sound_object_code_compiles(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", DESCRIBE], env=environment, capture_output=True, text=True)
        return done.stdout.split(), "Compiling" in done.stderr

    assert run() == (["3.0", "True"], True)
    assert run() == (["3.0", "False"], False)
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(b"")
    assert run() == (["3.0", "True"], True)


class Line(NamedTuple):
    slope: float
    start: int


@pytest.fixture
def nothing_kept(tmp_path, monkeypatch):
    """Kernels that are defined here aren't watched for changes."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


@pytest.mark.usefixtures("nothing_kept")
def test_arguments_arrive_whatever_their_layout():
    @kernel
    def apply(line, values, results):
        for row in range(values.shape[0]):
            for column in range(values.shape[1]):
                results[row, column] = line.slope * values[row, column] + line.start
        return -values.size

    values = np.arange(24, dtype=np.int16).reshape(4, 6)
    for laid_out in (values, values.T, values[::-1, ::2]):
        results = np.empty(laid_out.shape)
        assert apply(Line(0.5, -3), laid_out, results) == -laid_out.size
        assert_array_equal(results, 0.5 * laid_out - 3)


@pytest.mark.usefixtures("nothing_kept")
def test_a_kernel_that_raises_does_not_pass_for_finished():
    @kernel
    def positive(number):
        if number < 0:
            raise ValueError
        return number

    assert positive(2) == 2
    with pytest.raises(RuntimeError, match="positive failed"):
        positive(-2)
