"""The named topologies. Apart from `topology`, so that settings and `--help` need not import networkx."""

from typing import Literal

Shape = Literal["auto", "complete", "ring", "line", "star"]
