"""Zeros that stand for no data: a flag's label says so, or a meter that has load never has any under that label."""

import threading
from collections.abc import Callable

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.formats.cells import Block, Cells, Codebook, Keys, padded
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.side_columns import FILLED_IN
from loadmesh.readings.vocabulary import Words, plain

_HAS_DATA = Words("data valid* available published present complete measured ok gultig* vorhanden disponible")
_LACKS_DATA = Words("missing gap invalid* no not unavailable unpublished null fehl* ungultig* manquant* placeholder")
_NO = frozenset(["false", "f", "no", "n", "0", "0 0", "nein", "nee", "nej", "non", "nao", "nie", "ne", "nem", "falsch"])
_FEWEST_ZEROS = 20


class Fillers:
    """One flag column. A first pass over the table learns its labels, so that a second one can find their rows."""

    def __init__(self, flag: Column, meter: Column | None) -> None:
        self.flag, self._meter = flag, meter
        self._numbers: dict[str, int] = {}
        # Each pair of series and label that has been seen, with its zeros and its other values.
        self._book, self._pairs = Codebook(), [np.zeros((0, 2), np.int32)]
        self._counts: Ints = np.zeros((2, 0), np.int64)
        # Labels, each with its meter if the table has ids.
        self._hollow: set[tuple[str, ...]] = set()
        self._lock, self._local = threading.Lock(), threading.local()

    @property
    def labels(self) -> set[str]:
        return {pair[0] for pair in self._hollow}

    def _number(self, label: str) -> tuple[int]:
        with self._lock:
            return (self._numbers.setdefault(label, len(self._numbers)),)

    def rows(self, block: Block, series: Ints, values: Floats) -> Bools | None:
        """The rows whose zeros are fillers; None on the first pass."""
        if not hasattr(self._local, "keys"):
            columns = [column.place for column in (self.flag, self._meter) if column]
            marking = Keys(columns, lambda *pair: (pair in self._hollow,), 1)
            self._local.keys = marking if self._hollow else Keys(columns[:1], self._number, 1)
        codes = self._local.keys.rows(block)
        found = self._local.keys.table[:, 0].take(codes)
        if self._hollow:
            return found > 0
        # In most files a pair lasts for many rows.
        starts = np.flatnonzero(np.append(True, (series[1:] != series[:-1]) | (found[1:] != found[:-1])))
        pairs, places = np.column_stack([series[starts], found[starts]]), np.arange(len(starts) + 1, dtype=np.int32)
        kinds = values == 0, np.abs(values) > 0
        counts = [np.add.reduceat(kind.ravel(), starts * values.shape[1], dtype=np.int64) for kind in kinds]
        with self._lock:
            numbers, fresh = self._book.number(Cells(padded(pairs.ravel()), 8 * places, 0, places[:-1]))
            self._pairs.append(pairs[fresh])
            if self._book.count > self._counts.shape[1]:
                self._counts = np.pad(self._counts, ((0, 0), (0, self._book.count)))
            for kept, added in zip(self._counts, counts, strict=True):
                np.add.at(kept, numbers, added)
        return None

    def learn(self, meter_ids: Callable[[list[int]], list[str]]) -> bool:
        """Call after the first pass. Says whether there are fillers."""
        (series, numbers), (zeros, others) = np.concatenate(self._pairs).T, self._counts[:, : self._book.count]
        self._local, labels = threading.local(), list(self._numbers)
        if not len(suspects := np.flatnonzero((series >= 0) & (zeros > 0) & (others == 0))):
            return False
        has_load = np.bincount(series.clip(-1) + 1, others - zeros * (others > 0))[1:] > 0
        for pair, meter in zip(suspects.tolist(), meter_ids(series[suspects].tolist()), strict=True):
            label = labels[numbers[pair]]
            is_clear = zeros[pair] >= _FEWEST_ZEROS and has_load[series[pair]] and not FILLED_IN(plain(label))
            if is_clear or self._denies_data(label):
                self._hollow.add((label, meter) if self._meter else (label,))
        return bool(self._hollow)

    def _denies_data(self, label: str) -> bool:
        if _LACKS_DATA(self.flag.words):
            return plain(label) not in _NO and label != ""
        return _HAS_DATA(self.flag.words) and plain(label) in _NO and "status" not in self.flag.words
