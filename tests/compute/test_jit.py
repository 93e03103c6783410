import os
import re
import subprocess
import sys
from pathlib import Path

KERNELS = """
from loadmesh.compute.jit import bare, kernel

@bare
def _twice(x):
    return {factor} * x

@kernel("f8(f8)")
def usual(x):
    return _twice(x)

@kernel("f8(f8)")
def other(x):
    return _twice(x) + 1

@kernel("f8(f8)", rare=True)
def rare(x):
    return -x
"""


def test_the_first_call_compiles_the_usual_kernels_once_and_an_edit_is_noticed(tmp_path):
    def call():
        script = "import logging, own; logging.basicConfig(level='INFO'); print(own.usual(3))"
        own = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run([sys.executable, "-Bc", script], env=own, capture_output=True, text=True, check=True)
        return float(done.stdout), "Compiling" in done.stderr

    (tmp_path / "own.py").write_text(KERNELS.format(factor=2))
    assert [call(), call()] == [(6, True), (6, False)]
    assert {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc")} == {"own.usual", "own.other"}
    (tmp_path / "own.py").write_text(KERNELS.format(factor=5))
    assert call() == (15, True)


def test_the_images_step_that_compiles_the_kernels_runs():
    (module,) = re.findall(r"^RUN python -m (\S+)", (Path(__file__).parents[2] / "Dockerfile").read_text(), re.M)
    subprocess.run([sys.executable, "-m", module], check=True, timeout=300)
