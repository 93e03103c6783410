"""A table of how groups divide among the segments."""

from collections.abc import Sequence

import numpy as np

from loadmesh.arrays import Ints
from loadmesh.model.record import Model
from loadmesh.report.page.blocks import Column, Table
from loadmesh.report.page.wording import members

_MOST_SEGMENT_COLUMNS = 16


def crossed(name: str, groups: Sequence[str], places: Ints, segments: Ints, model: Model) -> Table:
    """`places` has each member's place in `groups`. Empty groups are left out."""
    k = model.k
    counts = np.bincount(places.astype(np.int64) * k + segments, minlength=len(groups) * k).reshape(-1, k)
    used = np.flatnonzero(counts.sum(axis=1))
    counts = np.vstack([counts[used], counts.sum(axis=0)])
    totals = counts.sum(axis=1)
    shares = counts / totals[:, None]
    columns = [
        Column(name, "text", [*(groups[i] for i in used.tolist()), "All"]),
        Column(members(model).capitalize(), "count", totals.tolist()),
    ]
    each = [Column(s.name, "heat", shares[:, i].tolist(), i) for i, s in enumerate(model.segments)]
    if k <= _MOST_SEGMENT_COLUMNS:
        return Table(f"Segments by {name}", "", columns + each)
    for title, tops in zip(("Commonest segment", "Next"), np.argsort(-counts, kind="stable").T, strict=False):
        parts = [share or None for share in shares[np.arange(len(tops)), tops].tolist()]
        columns.append(Column(title, "segment", [part and top for part, top in zip(parts, tops.tolist(), strict=True)]))
        columns.append(Column(f"{title}'s share", "share", parts))
    return Table(f"Segments by {name}", "The CSV has every segment's share.", columns, only_saved=each)
