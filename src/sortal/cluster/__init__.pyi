from .estimators.agglomerative import AgglomerativeClustering as AgglomerativeClustering
from .estimators.dbscan import DBSCAN as DBSCAN
from .estimators.divisive import DivisiveClustering as DivisiveClustering
from .estimators.hdbscan import HDBSCAN as HDBSCAN
from .estimators.kmeans import KMeans as KMeans
from .estimators.kmedoids import KMedoids as KMedoids
from .estimators.meanshift import MeanShift as MeanShift
from .estimators.mixture import GaussianMixture as GaussianMixture

AutoCluster: type
