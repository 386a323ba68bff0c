from .estimators.kmeans import KMeans as KMeans
