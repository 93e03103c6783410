"""Zeros that stand for no data: a flag's label says so, or a meter that has load never has any under that label."""

import threading

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.readings.formats.cells import Block, Keys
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
        self.flag, self._places = flag, [flag.place, *([meter.place] if meter else [])]
        self._pairs: dict[tuple[str, str], int] = {}
        # For each pair of label and meter: its zeros, and its other values.
        self._counts: Ints = np.zeros((2, 0), np.int64)
        self._is_hollow: Bools | None = None
        self._lock, self._local = threading.Lock(), threading.local()
        self.labels: set[str] = set()

    def _number(self, label: str, meter: str = "") -> tuple[int]:
        with self._lock:
            return (self._pairs.setdefault((label, meter), len(self._pairs)),)

    def rows(self, block: Block, values: Floats) -> Bools | None:
        """The rows whose zeros are fillers; None on the first pass."""
        if not hasattr(self._local, "keys"):
            self._local.keys = Keys(self._places, self._number, 1)
        codes = self._local.keys.rows(block)
        pairs = self._local.keys.table[codes, 0]
        if self._is_hollow is not None:
            return self._is_hollow[pairs]
        low = int(pairs.min())
        counts = [np.bincount(pairs - low, chosen.sum(axis=1)) for chosen in (values == 0, np.abs(values) > 0)]
        with self._lock:
            if (lacking := len(self._pairs) - self._counts.shape[1]) > 0:
                self._counts = np.pad(self._counts, ((0, 0), (0, lacking + len(self._pairs) // 2)))
            self._counts[:, low : low + len(counts[0])] += np.array(counts, np.int64)
        return None

    def learn(self) -> bool:
        """Call after the first pass. Says whether there are fillers."""
        zeros, others = self._counts[:, : len(self._pairs)]
        self._is_hollow = np.zeros(len(self._pairs), np.bool_)
        if not len(suspects := np.flatnonzero((zeros > 0) & (others == 0))):
            return False
        pairs = list(self._pairs)
        numbers: dict[str, int] = {}
        meters = np.array([numbers.setdefault(meter, len(numbers)) for _, meter in pairs])
        has_load = np.bincount(meters, others) > np.bincount(meters, zeros * (others > 0))
        for pair in suspects.tolist():
            label = pairs[pair][0]
            is_clear = zeros[pair] >= _FEWEST_ZEROS and has_load[meters[pair]] and not FILLED_IN(plain(label))
            if is_clear or self._denies_data(label):
                self._is_hollow[pair] = True
                self.labels.add(label)
        return bool(self.labels)

    def _denies_data(self, label: str) -> bool:
        if _LACKS_DATA(self.flag.words):
            return plain(label) not in _NO and label != ""
        return _HAS_DATA(self.flag.words) and plain(label) in _NO and "status" not in self.flag.words
