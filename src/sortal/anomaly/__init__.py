"""Score how unusual each row of an array is."""

from sortal.anomaly.forest import Forest, grow_forest
from sortal.anomaly.nearness import Nearness
from sortal.anomaly.threshold import threshold_for

__all__ = ["Forest", "Nearness", "grow_forest", "threshold_for"]
