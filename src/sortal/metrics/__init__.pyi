from .silhouette import silhouette_samples as silhouette_samples
from .silhouette import silhouette_score as silhouette_score
from .spreads import spread as spread
