"""The commands, run in the test's own process so that kernels are loaded once."""

import logging
import os
import sys
from unittest import mock

import pytest

from loadmesh_cli.main import main


def run(capsys, *arguments, status=0):
    """What the command printed, as `out` and `err`."""
    with (
        mock.patch.object(sys, "argv", ["loadmesh", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        mock.patch.multiple(logging.getLogger("loadmesh.compute"), handlers=[], propagate=True),
        mock.patch("loadmesh.errors._spelling"),
        pytest.raises(SystemExit) as end,
    ):
        main()
    printed = capsys.readouterr()
    assert end.value.code == status, printed.err
    return printed
