import importlib
import sys

SUITES = (
    "kmeans",
    "methods",
    "wide",
    "sparse",
    "small",
    "reading",
    "command",
    "maps",
    "outliers",
    "rules",
    "learning",
    "studio",
    "large",
    "widths",
)

if __name__ == "__main__":  # not in the workers of a cluster
    print("| Work | sortal | Fastest peer | Ratio | Results |\n|---|---|---|---|---|")
    for suite in sys.argv[1:] or SUITES:
        importlib.import_module(f"benchmarks.{suite}").run()
