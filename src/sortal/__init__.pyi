from . import cluster as cluster
from . import metrics as metrics
from .errors import InputError as InputError
