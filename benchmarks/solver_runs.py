"""Time one library on a list of jobs: `python solver_runs.py LIBRARY FOLDER`.

Each library gets a process to itself, so that no thread pool spins beside another. The peers' interpreter
runs this file too, so it imports nothing of loadmesh until loadmesh is what it times.
"""

import json
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

ITERATIONS = 30
SECONDS_PER_JOB = 0.25


def lloyd(estimator, points, k, **options):
    return estimator(k, init=points[:k], n_init=1, max_iter=ITERATIONS, tol=0, **options).fit(points).labels_


def best_of_100(estimator, points, k):
    return estimator(k, n_init=100, random_state=0).fit(points).labels_


def loadmesh():
    import loadmesh as lm

    def by(estimator, **options):
        return lambda points, k, **_: estimator(k, random_state=0, **options).fit(points).labels_

    return {
        "kmeans": partial(lloyd, lm.KMeans),
        "pso": by(lm.PSOKMeans),
        "peaks": lambda points, k: by(lm.DensityPeaks)(points, None),
        "peaks unsampled": lambda points, k: by(lm.DensityPeaks, max_samples=len(points))(points, None),
        "deg": lambda points, k, separated, **_: by(lm.DEG)(points, None if separated else k),
        "kkm": by(lm.KernelKMeans),
        "kkm exact": by(lm.KernelKMeans, form="exact"),
    }


def dbscan_then_mixture(dbscan, points, k, radius, **_):
    """It is handed a radius. Where DBSCAN finds one blob it is handed K too, as loadmesh is."""
    from sklearn.mixture import GaussianMixture

    labels = dbscan(eps=radius, min_samples=5, n_jobs=-1).fit(points).labels_
    sizes = np.bincount(labels + 1)[1:]
    groups = [points[labels == cluster] for cluster in np.flatnonzero(sizes >= len(points) // 100)]
    if len(groups) < 2:
        return GaussianMixture(k, random_state=0).fit_predict(points)
    counts = np.array([len(group) for group in groups])
    precisions = np.linalg.inv([np.cov(group.T) + 1e-6 * np.eye(points.shape[1]) for group in groups])
    start = {
        "weights_init": counts / counts.sum(),
        "means_init": [group.mean(axis=0) for group in groups],
        "precisions_init": (precisions + precisions.transpose(0, 2, 1)) / 2,
    }
    return GaussianMixture(len(groups), init_params="random_from_data", **start).fit_predict(points)


def like_sklearn(cluster):
    return {
        "kmeans": partial(lloyd, cluster.KMeans),
        "pso": partial(best_of_100, cluster.KMeans),
        "deg": partial(dbscan_then_mixture, cluster.DBSCAN),
    }


def sklearn():
    from sklearn import cluster

    return like_sklearn(cluster)


def elkan():
    from sklearn.cluster import KMeans

    return {"kmeans": partial(lloyd, KMeans, algorithm="elkan")}


def intelex():
    from sklearnex import cluster

    return like_sklearn(cluster)


def faiss():
    import faiss

    def kmeans(points, k):
        points = points.astype(np.float32, copy=False)
        model = faiss.Kmeans(points.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(points))
        model.train(points, init_centroids=points[:k])
        return model.assign(points)[1]

    return {"kmeans": kmeans}


def pydpc():
    import pydpc

    def peaks(points, k):
        """It is handed K, and spared its halo step."""
        graph = pydpc.Cluster(points.astype(np.float64, copy=False), autoplot=False)
        centres = np.argsort(-graph.density * graph.delta)[:k].astype(np.intc)
        return pydpc.core.get_membership(centres, graph.order, graph.neighbour)

    return {"peaks": peaks}


def tslearn():
    from tslearn.clustering import KernelKMeans

    def kkm(points, k):
        """One start, where loadmesh takes ten."""
        gamma = {"gamma": 1 / (2 * float(points.var(axis=0).sum()))}
        return KernelKMeans(k, kernel="rbf", kernel_params=gamma, random_state=0).fit(points).labels_

    return {"kkm": kkm}


LIBRARIES = {library.__name__: library for library in (loadmesh, sklearn, elkan, intelex, faiss, pydpc, tslearn)}


def main(library, folder):
    warnings.simplefilter("ignore")
    methods = LIBRARIES[library]()
    for number, job in enumerate(json.loads((folder / "jobs.json").read_text())):
        for name, method in methods.items():
            if name.split()[0] != job["work"]:
                continue
            points, seconds = np.load(folder / f"{number}.npy"), []
            # The first call may compile or warm up, so a second is skipped only after a very long one.
            while sum(seconds[1:]) < SECONDS_PER_JOB and (library == "loadmesh" or sum(seconds) < 2):
                start = time.perf_counter()
                labels = method(points, **job["arguments"])
                seconds.append(time.perf_counter() - start)
            variant = name.removeprefix(job["work"])
            if labels is not None:  # tslearn gives up if each of its attempts leaves a cluster empty
                np.savez(folder / f"{number}-{library}{variant}.npz", labels=labels, seconds=min(seconds))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
