"""The operator's credentials file, which the coordinator writes and the command line reads."""

import os
from pathlib import Path

from pydantic import Field

from loadmesh.stored import Versioned


class OperatorCredentials(Versioned):
    url: str
    token: str = Field(repr=False)
    authority: str | None = Field(None, description="PEM, if the API's certificate is the federation's own")


def default_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "loadmesh" / "operator.json"
