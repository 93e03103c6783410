"""Zeros that stand for no data: a flag's label says so, or a meter that has load never has any under that label."""

import threading
from collections.abc import Callable

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.formats.cells import Block, Keys
from loadmesh.readings.layout.header import Column
from loadmesh.readings.layout.side_columns import FILLED_IN
from loadmesh.readings.vocabulary import Words, plain

_HAS_DATA = Words("data valid* available published present complete measured ok gultig* vorhanden disponible")
_LACKS_DATA = Words("missing gap invalid* no not unavailable unpublished null fehl* ungultig* manquant* placeholder")
_NO = frozenset(["false", "f", "no", "n", "0", "0 0", "nein", "nee", "nej", "non", "nao", "nie", "ne", "nem", "falsch"])
_FEWEST_ZEROS, _MOST_LABELS = 20, 8


class Fillers:
    """One flag column. A first pass over the table learns its labels, so that a second one can find their rows."""

    def __init__(self, flag: Column, meter: Column | None) -> None:
        self.flag, self._meter = flag, meter
        self._numbers: dict[str, int] = {}
        # By series and label: the zeros, and the other values.
        self._counts: Ints = np.zeros((2, 0), np.int64)
        # Labels, each with its meter if the table has ids.
        self._hollow: set[tuple[str, ...]] = set()
        self._lock, self._local = threading.Lock(), threading.local()

    @property
    def labels(self) -> set[str]:
        return {pair[0] for pair in self._hollow}

    def _number(self, label: str) -> tuple[int]:
        with self._lock:
            return (min(self._numbers.setdefault(label, len(self._numbers)), _MOST_LABELS - 1),)

    def rows(self, block: Block, series: Ints, values: Floats) -> Bools | None:
        """The rows whose zeros are fillers; None on the first pass."""
        if not hasattr(self._local, "keys"):
            places = [column.place for column in (self.flag, self._meter) if column]
            marking = Keys(places, lambda *pair: (pair in self._hollow,), 1)
            self._local.keys = marking if self._hollow else Keys(places[:1], self._number, 1)
        codes = self._local.keys.rows(block)
        found = self._local.keys.table[:, 0].take(codes)
        if self._hollow:
            return found > 0
        pairs = series.clip(0) * _MOST_LABELS + found
        pairs -= (low := int(pairs.min()))
        is_read = (series >= 0)[:, None]
        counts = [np.bincount(pairs[np.nonzero(chosen & is_read)[0]]) for chosen in (values == 0, np.abs(values) > 0)]
        with self._lock:
            if (size := (low + max(map(len, counts))) // _MOST_LABELS + 1) * _MOST_LABELS > self._counts.shape[1]:
                self._counts = np.pad(self._counts, ((0, 0), (0, 2 * size * _MOST_LABELS - self._counts.shape[1])))
            for kept, added in zip(self._counts, counts, strict=True):
                kept[low : low + len(added)] += added
        return None

    def learn(self, meter_ids: Callable[[list[int]], list[str]]) -> bool:
        """Call after the first pass. Says whether there are fillers."""
        zeros, others = self._counts.reshape(2, -1, _MOST_LABELS)
        has_load = others.sum(axis=1) > (zeros * (others > 0)).sum(axis=1)
        for number, label in enumerate(self._numbers if len(self._numbers) <= _MOST_LABELS else ()):
            is_clear = (zeros[:, number] >= _FEWEST_ZEROS) & has_load & (not FILLED_IN(plain(label)))
            is_hollow = (others[:, number] == 0) & (zeros[:, number] > 0) & (is_clear | self._denies_data(label))
            meters = meter_ids(np.flatnonzero(is_hollow).tolist()) if is_hollow.any() else []
            self._hollow.update((label, meter) if self._meter else (label,) for meter in meters)
        self._local = threading.local()
        return bool(self._hollow)

    def _denies_data(self, label: str) -> bool:
        if _LACKS_DATA(self.flag.words):
            return plain(label) not in _NO and label != ""
        return _HAS_DATA(self.flag.words) and plain(label) in _NO and "status" not in self.flag.words
