"""What one file, or a whole site, has been reduced to."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Self

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.findings import Fault, Notes
from loadmesh.readings.grid.merging import merge
from loadmesh.readings.grid.slabs import CONFLICTS, ROWS, STORED
from loadmesh.readings.grid.sparse_grid import Grid
from loadmesh.readings.values.versions import Day, Versions

_FEW_CONFLICTS, _FEW_LOST = 10, 5
_CONFLICTS_IN_A_FILE, _CONFLICTS_BETWEEN_FILES, _MOST_LOST = 0.05, 0.25, 0.02
_CHUNK_CELLS = 1 << 20


@dataclass
class Reduced:
    grid: Grid
    notes: Notes = field(default_factory=Notes)
    source_bytes: int = 0
    # The date orders that files have proved.
    orders: set[str] = field(default_factory=set)
    # Ids seen on rows with no usable stamp. With no readings either, they are labels such as "Total".
    unconfirmed: set[str] = field(default_factory=set)
    versions: Versions = field(default_factory=Versions)

    def close(self, name: str) -> Self:
        """Call when a file has been added."""
        self.grid.store_waiting(repeats=True)
        self._note_repeats(_CONFLICTS_IN_A_FILE * self._held(), "conflicts_in_file", name)
        return self

    def absorb(self, other: "Reduced", name: str) -> None:
        self._take_versions(other)
        added = other._held()
        merge(self.grid, other.grid)
        self.grid.store_waiting()
        self.notes.absorb(other.notes)
        self.source_bytes += other.source_bytes
        self.orders |= other.orders
        self.unconfirmed |= other.unconfirmed
        held = self._held() / 10
        if self.grid.tallies[:, CONFLICTS].any():
            meters = [self.grid.meters[meter] for meter in other.grid.meters]
            held[meters] = np.maximum(held[meters], added)
        self._note_repeats(_CONFLICTS_BETWEEN_FILES * held, "conflicts_between_files", name)

    def _take_versions(self, other: "Reduced") -> None:
        """Of each day that both hold in different versions, erase the older."""
        if not other.versions.latest:
            return
        grid, theirs, by_day = self.grid, other.grid, defaultdict(list)
        for column, stamp in theirs.stamps.items():
            if not stamp.is_twin:
                by_day[stamp.days[0]].append(column)
        for (source, days), meter in zip(
            other.versions.latest.items(), theirs.meter_ids(other.versions.latest), strict=True
        ):
            series = grid.series(meter, theirs.channels[theirs.channel_of[source]])
            for day, version in days.items():
                if self.versions.is_revision(series, day, version):
                    sources = np.array(by_day[day], np.int32)
                    targets = np.array([grid.column(theirs.stamps[column]) for column in by_day[day]], np.int32)
                    grid.make_room()
                    values = theirs.take(np.array([source]), sources)[0]
                    was_read = ~np.isnan(values)
                    self.versions.settle(grid, Day(series, day, version, targets, values))
                    theirs.erase(source, sources[was_read & np.isnan(values)])

    def forget(self, is_erased: Callable[[str], bool]) -> bool:
        """Leave no trace of those meters but a row with neither a name nor readings. Says if there were any."""
        grid, notes = self.grid, self.notes
        if not (gone := set(filter(is_erased, {*grid.meters, *self.unconfirmed}))):
            return False
        is_gone = np.isin(grid.meter_of, [grid.meters[meter] for meter in gone if meter in grid.meters])
        grid.store_waiting(is_gone)
        columns = np.array(list(grid.stamps))
        for series in np.flatnonzero(is_gone).tolist():
            grid.erase(series, columns[~np.isnan(grid.take(np.array([series]), columns)[0])])
            grid.tallies[series] = 0
            if grid.storage.layers and not is_gone[series + 1 : (series // ROWS + 1) * ROWS].any():
                grid.storage.put_away(list(grid.storage.slabs), len(is_gone))
            self.versions.latest.pop(series, None)
        grid.meters = {f"\0{n}" if meter in gone else meter: n for meter, n in grid.meters.items()}
        self.unconfirmed = self.unconfirmed - gone | {meter for meter in grid.meters if meter.startswith("\0")}
        hide = partial(re.compile(rf"(?<!\w)({'|'.join(map(re.escape, gone))})(?!\w)").sub, "…")
        notes.entries = {name: (count, list(map(hide, shown))) for name, (count, shown) in notes.entries.items()}
        notes.faults = [fault._replace(detail=hide(fault.detail)).without(gone) for fault in notes.faults]
        return True

    def lose(self, columns: list[int], fault: str, detail: str) -> None:
        """Give up columns whose stamps cannot be placed. A meter with many of them would be misread in the others."""
        grid, lost = self.grid, np.zeros(len(self.grid.meter_of), np.int64)
        if not (count := int(grid.counts[columns].sum())):
            return
        for rows in np.array_split(np.arange(len(lost)), 1 + len(lost) * len(columns) // _CHUNK_CELLS):
            lost[rows] = (~np.isnan(grid.take(rows, np.array(columns)))).sum(axis=1)
        grid.counts[columns] = 0
        self.notes.add("impossible_stamps", count, [detail])
        self._blame(grid.by_meter(lost) > np.maximum(_FEW_LOST, _MOST_LOST * self._held()), fault, detail)

    def _held(self) -> Ints:
        return self.grid.by_meter(self.grid.tallies[:, STORED])

    def _blame(self, meters: Bools, fault: str, detail: str, days: Ints | None = None) -> None:
        if meters.any():
            spans = [] if days is None else days[meters].tolist()
            self.notes.faults.append(Fault(fault, detail, list(compress(self.grid.meters, meters)), spans))

    def _note_repeats(self, allowed: Floats, fault: str, name: str) -> None:
        duplicates, conflicts, days, example = self.grid.take_repeats()
        self.notes.add("duplicates", duplicates)
        self.notes.add("revised", self.versions.replaced)
        self.versions.replaced = 0
        self.notes.add("conflicts", conflicts.sum(), [example])
        detail = (
            f"{name}: {conflicts.sum():,} readings conflict with another value for the same meter and time, such as "
        )
        self._blame(conflicts > np.maximum(_FEW_CONFLICTS, allowed), fault, detail + example, days)
