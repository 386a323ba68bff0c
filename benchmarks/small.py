"""On 500 rows, where all that counts is the cost of getting started."""

import warnings

import sklearn.cluster
import sklearn.mixture

from benchmarks.methods import agreement, labels
from benchmarks.timing import blobs, race
from sortal import cluster

CASES = [
    ("KMeans", {"n_clusters": 4, "random_state": 0}),
    ("DBSCAN", {"eps": 1.5}),
    ("HDBSCAN", {"min_cluster_size": 15}),
    ("MeanShift", {}),
    ("GaussianMixture", {"n_components": 4, "random_state": 0}),
    *(
        ("AgglomerativeClustering", {"n_clusters": 4, "linkage": each})
        for each in ("ward", "single", "average")
    ),
]


def run():
    warnings.simplefilter("ignore")
    points, _ = blobs(500, 4, 4, 12)
    for name, options in CASES:
        peer = labels(
            getattr(sklearn.cluster, name, sklearn.mixture.GaussianMixture), points, **options
        )
        ours = labels(getattr(cluster, name), points, **options)
        race(
            f"`{name}` {options.get('linkage', '')}".strip() + ", 500 × 4",
            ours,
            {"scikit-learn": peer},
            agreement,
        )
