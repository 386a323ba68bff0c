from .purities import f_score as f_score
from .purities import inverse_purity as inverse_purity
from .purities import purity as purity
from .silhouette import silhouette_samples as silhouette_samples
from .silhouette import silhouette_score as silhouette_score
from .spreads import spread as spread
