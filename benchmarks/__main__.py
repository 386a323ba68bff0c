import importlib
import sys

SUITES = ("kmeans", "methods", "learning", "small", "reading", "command")

print("| Work | sortal | Fastest peer | Ratio | Goal | Results |\n|---|---|---|---|---|---|")
for suite in sys.argv[1:] or SUITES:
    importlib.import_module(f"benchmarks.{suite}").run()
