"""Settings of the command's own process, which must be made before NumPy or Polars is imported."""

import os

from sortal.compute.runtime.cgroups import cores_allowed


def set_threads(threads: int | None) -> None:
    if threads and threads > 0:
        os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    elif "OMP_NUM_THREADS" not in os.environ and (cores := cores_allowed()):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(cores))  # it would count the host's
    # Or else its idle threads spin for a tenth of a second, on cores that sortal's own need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
