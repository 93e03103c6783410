"""The job as an analyst does it with pandas and scikit-learn: `analyst_peer.py CSV LABELS`.

It is written for speed: the pyarrow parser with the types given, one pass of grouping for the profiles, and a sweep
over K on a sample. It makes the same features as loadmesh, but cleans less and writes no model and no report.
"""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import davies_bouldin_score

# read_csv(engine="pyarrow") would hold every id as text first, which takes longer and twice the memory.
types = {"meter_id": pa.dictionary(pa.int32(), pa.string()), "timestamp": pa.timestamp("s"), "kwh": pa.float32()}
rows = pa.csv.read_csv(sys.argv[1], convert_options=pa.csv.ConvertOptions(column_types=types)).to_pandas()
pa.default_memory_pool().release_unused()
rows = rows.drop_duplicates(["meter_id", "timestamp"])
rows["slot"] = (rows["timestamp"].dt.hour + 24 * (rows["timestamp"].dt.day_of_week > 4)).astype("int8")

meters = rows.groupby("meter_id", observed=True)["kwh"].agg(["count", "mean", "std", "skew"])
week = rows.groupby(["meter_id", "slot"], observed=True)["kwh"].mean().unstack()
usable = (meters["count"] >= 7 * 24) & (meters["mean"] > 0) & week.notna().all(axis=1)
meters, week = meters[usable], week[usable].to_numpy(np.float64)

day = (5 * week[:, :24] + 2 * week[:, 24:]) / 7
level = np.abs(day).mean(axis=1, keepdims=True)
week, day = week / level, day / level
shapes = np.sign(week) * np.sqrt(np.abs(week)) - 1
shapes *= 0.6 / np.maximum(np.sqrt((shapes**2).mean(axis=1, keepdims=True)), 0.6)
components = PCA(5).fit_transform(shapes)
indices = np.column_stack(
    [
        day.mean(axis=1) / day.max(axis=1),
        np.ptp(day, axis=1) / day.max(axis=1),
        day[:, 17:22].mean(axis=1),
        day[:, 8:17].mean(axis=1),
        day[:, [23, 0, 1, 2, 3, 4, 5]].mean(axis=1),
        np.arcsinh(meters["skew"].fillna(0)),
        np.log1p(meters["std"] / meters["mean"]),
    ]
)
scores = (indices - indices.mean(axis=0)) / indices.std(axis=0)
features = np.hstack([components * np.sqrt(0.7 / components.var(axis=0).sum()), scores * np.sqrt(0.3 / 7)])

some = features[np.random.default_rng(0).permutation(len(features))[:20_000]]
fits = [KMeans(k, n_init=10, random_state=0).fit(some) for k in range(3, 9)]
balanced = [fit for fit in fits if np.bincount(fit.labels_).max() < 0.4 * len(some)] or fits
best = min(balanced, key=lambda fit: davies_bouldin_score(some, fit.labels_))
labels = KMeans(best.n_clusters, init=best.cluster_centers_, n_init=1).fit_predict(features)
pd.DataFrame({"meter_id": meters.index, "segment": labels}).to_csv(sys.argv[2], index=False)
