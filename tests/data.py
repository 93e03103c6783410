"""The real data sets, which live beside the repository and are never part of it."""

from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"


def real(pattern):
    """The matching files; skips the test if there are none."""
    paths = sorted(DATA.glob(pattern))
    if not paths:
        pytest.skip(f"needs the real data in ../shared/data/{pattern}")
    return paths


def shape(name):
    """Points and class numbers of one labelled point set."""
    lines = real(f"shapes/{name}.arff")[0].read_text().splitlines()
    rows = [line.split(",") for line in map(str.strip, lines) if line and line[0] not in "%@"]
    points = np.array([row[:-1] for row in rows], dtype=float)
    return points, np.unique([row[-1] for row in rows], return_inverse=True)[1]
