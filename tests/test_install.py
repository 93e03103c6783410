"""The product as users get it: outside the checkout, from a wheel and from a git URL."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

import loadmesh
from tests.data import ROOT
from tests.services import environment

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def files_in(folder):
    return {path.relative_to(folder) for path in folder.glob("loadmesh*/**/*") if "__pycache__" not in path.parts}


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="needs a git checkout")
def test_the_demo_runs_from_an_installed_wheel_and_git_installs_the_same(tmp_path):
    call(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}")
    call(*PIP, "install", *OFFLINE, "--target", installed := tmp_path / "wheel", *tmp_path.glob("*.whl"))
    call(*PIP, "install", *OFFLINE, "--target", tmp_path / "git", f"git+{ROOT.as_uri()}")
    assert files_in(tmp_path / "git") == files_in(installed)
    # -S leaves out the editable install, so only the dependencies come from this environment.
    env = environment(PYTHONPATH=f"{installed}:{sysconfig.get_path('purelib')}")
    first = call(sys.executable, "-S", installed / "bin" / "loadmesh", "demo", cwd=tmp_path, env=env)
    assert "Compiling kernels" in first.stderr
    assert len(json.loads((tmp_path / "out" / "demo" / "run.json").read_text())["sites"]) == 10


def test_help_and_the_bare_library_import_nothing_heavy():
    listing = "import sys, loadmesh, loadmesh_cli.main; print(*sys.modules)"
    heavy = {"numpy", "numba", "pyarrow", "pydantic", "grpc", "sklearn", "fastapi"}
    assert not heavy & set(call(sys.executable, "-c", listing).stdout.split())


def test_every_exported_name_resolves():
    assert [getattr(loadmesh, name).__name__ for name in loadmesh.__all__] == loadmesh.__all__


def test_loading_a_nodes_kernels_does_not_import_scipys_blas():
    listing = "import sys; from loadmesh_node.preload import preload; preload(['kmeans']); print(*sys.modules)"
    # The first call may have to compile them.
    assert "scipy.linalg" not in [call(sys.executable, "-c", listing) for _ in range(2)][1].stdout.split()
