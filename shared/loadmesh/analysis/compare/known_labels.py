"""Labels that are known beforehand, against which the methods are scored."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from loadmesh.analysis.points.site_points import SitePoints
from loadmesh.arrays import Ints
from loadmesh.errors import InputError, option
from loadmesh.readings.customers import read_customers
from loadmesh.readings.options import ReadOptions

_USUAL_NAMES = ("label", "class", "type", "segment", "cluster")


class KnownLabels(NamedTuple):
    path: Path
    column: str
    labels: dict[str, str]

    @classmethod
    def read(cls, path: Path, column: str | None, *, by_day: bool) -> "KnownLabels":
        """A table of ids, or of a meter's days, with a column of labels. A blank is unknown."""
        table = read_customers(str(path), ReadOptions(columns={"meter": "day"} if by_day else {}))
        columns = table.text | {
            name: ["" if np.isnan(value) else repr(value) for value in values.tolist()]
            for name, values in zip(table.names, table.values.T, strict=True)
        }
        by_name = {name.casefold(): name for name in columns}
        found = [by_name[name] for name in ([column.casefold()] if column else _USUAL_NAMES) if name in by_name]
        if not found and (column or len(columns) != 1):
            raise InputError(
                f"{path}: name the column of labels with {option('label_column')}. "
                f"Besides the id there {'are ' + ', '.join(map(repr, columns)) if columns else 'is none'}."
            )
        name = (found or list(columns))[0]
        return cls(path, name, {key: label for key, label in zip(table.ids, columns[name], strict=True) if label})

    def of(self, points: SitePoints) -> Ints:
        """A class number for each point, and −1 where none is known."""
        keys = points.days or points.meter_ids
        if len(set(keys)) < len(keys):
            why = "days of a single meter" if points.days else "meter ids that no two sites share"
            raise InputError(f"{option('labels')} needs {why}, or a label could mean either.")
        numbers = {label: number for number, label in enumerate(dict.fromkeys(self.labels.values()))}
        known = np.array([numbers[self.labels[key]] if key in self.labels else -1 for key in keys])
        if (known >= 0).sum() < 2:
            raise InputError(f"{self.path} has labels for under two of the points. Their ids look like {keys[0]!r}.")
        return known
