"""Textbook TCA, by skada: `skada_peer.py IN.npz OUT.npz` embeds `source` and `target`, and times that."""

import sys
import time

import numpy as np
from skada import TransferComponentAnalysisAdapter

given = np.load(sys.argv[1])
rows = np.vstack([given["source"], given["target"]])
domain = np.where(np.arange(len(rows)) < len(given["source"]), 1, -2)
began = time.perf_counter()
embedded = TransferComponentAnalysisAdapter(kernel="rbf", n_components=12).fit_transform(rows, sample_domain=domain)
np.savez(sys.argv[2], seconds=time.perf_counter() - began, embedded=embedded)
