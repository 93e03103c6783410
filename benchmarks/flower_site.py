"""What a Flower client needs to do loadmesh's job from raw readings, in NumPy and Arrow alone.

It makes the same features on a basis that all sites share, and writes labels. It cleans less than loadmesh, adds no
noise, and makes no local segments, model file or report.
"""

import numpy as np
import pyarrow as pa
import pyarrow.parquet

SHAPES = 48


def read_vectors(file):
    """The usable meters' ids, and their 48 shape values and seven indices."""
    table = pa.parquet.ParquetFile(file, read_dictionary=["meter_id"]).read(use_threads=False)
    table = table.unify_dictionaries().combine_chunks()
    meters, stamps, kwh = (table[name].chunk(0) for name in ("meter_id", "timestamp", "kwh"))
    # Through DLPack, as `to_numpy` would import pandas.
    hours = np.from_dlpack(stamps.view(pa.int64())) // (np.timedelta64(1, "h") // np.timedelta64(1, stamps.type.unit))
    first = hours.min() // 24
    days = hours.max() // 24 - first + 1
    # Writing into a grid drops duplicates.
    load = np.full((len(meters.dictionary), days, 24), np.nan, np.float32)
    values = np.frombuffer(kwh.buffers()[1], f"f{kwh.type.byte_width}", len(kwh))
    load.ravel()[np.from_dlpack(meters.indices) * (24 * days) + (hours - 24 * first)] = values
    seen = load == load
    load[~seen] = 0
    kinds = np.eye(2, dtype=np.float32)[((first + np.arange(days) + 3) % 7 > 4).astype(int)].T
    sums, counts = ((kinds @ each).reshape(-1, SHAPES) for each in (load, seen.astype(np.float32)))
    usable = (counts.sum(axis=1) >= 7 * 24) & (counts > 0).all(axis=1) & (sums.sum(axis=1) > 0)
    week, count, load = (sums[usable] / counts[usable]).astype(float), counts[usable].sum(axis=1), load[usable]
    mean, square = sums[usable].sum(axis=1) / count, np.einsum("mdh,mdh->m", load, load) / count
    spread = np.sqrt((square - mean**2).clip(min=1e-12))
    skewness = (np.einsum("mdh,mdh->m", load * load, load) / count - 3 * mean * spread**2 - mean**3) / spread**3
    day = (5 * week[:, :24] + 2 * week[:, 24:]) / 7
    level = np.abs(day).mean(axis=1, keepdims=True)
    week, day = week / level, day / level
    shapes = np.sign(week) * np.sqrt(np.abs(week)) - 1
    shapes *= 0.6 / np.maximum(np.sqrt((shapes**2).mean(axis=1, keepdims=True)), 0.6)
    windows = day[:, 17:22], day[:, 8:17], day[:, [23, 0, 1, 2, 3, 4, 5]]
    indices = [day.mean(axis=1) / day.max(axis=1), np.ptp(day, axis=1) / day.max(axis=1)]
    indices += [*(window.mean(axis=1) for window in windows), np.arcsinh(skewness), np.log1p(spread / mean)]
    return np.array(meters.dictionary.to_pylist())[usable], np.column_stack([shapes, *indices])


def moments(vectors):
    extended = np.column_stack([vectors, np.ones(len(vectors))])
    return extended.T @ extended


def basis(moments):
    """A matrix whose last row is the mean, which takes vectors to the twelve features."""
    mean = moments[-1, :-1] / moments[-1, -1]
    covariance = moments[:-1, :-1] / moments[-1, -1] - np.outer(mean, mean)
    variances, axes = np.linalg.eigh(covariance[:SHAPES, :SHAPES])
    weights = np.zeros((len(mean), 12))
    weights[:SHAPES, :5] = axes[:, -5:] * np.sqrt(0.7 / variances[-5:].sum())
    weights[SHAPES:, 5:] = np.diag(np.sqrt(0.3 / 7 / covariance.diagonal()[SHAPES:]))
    return np.vstack([weights, mean @ weights])


def starts(points, k, tally):
    """The best of four greedy k-means++ starts, each run for ten rounds on this site's points."""
    rng, ends = np.random.default_rng(0), []
    for _ in range(4):
        centres, closest = [], np.full(len(points), 1e9)
        for _ in range(k):
            drawn = points[rng.choice(len(points), 3, p=closest / closest.sum())]
            after = np.minimum(np.square(points - drawn[:, None]).sum(axis=2), closest)
            centres.append(drawn[best := after.sum(axis=1).argmin()])
            closest = after[best]
        for _ in range(10):
            total = tally(points, np.array(centres))
            centres = total[:, 1:] / total[:, :1].clip(min=1)
        ends.append(((total[:, 1:] * centres).sum(), centres))
    return max(ends, key=lambda end: end[0])[1]
