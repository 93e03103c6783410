"""The commands, run in the test's own process so that kernels are loaded once."""

import logging
import os
import sys
from unittest import mock

from loadmesh_cli.main import exit_status


def run(capsys, *arguments, status=0):
    """What the command printed, as `out` and `err`."""
    with (
        mock.patch.object(sys, "argv", ["loadmesh", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        mock.patch.multiple(logging.getLogger("loadmesh.compute"), handlers=[], propagate=True),
        mock.patch("loadmesh.errors._spelling"),
    ):
        ended = exit_status()
    printed = capsys.readouterr()
    assert ended == status, printed.err
    return printed
