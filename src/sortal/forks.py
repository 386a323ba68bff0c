"""Turn a hang into an error. Polars' threads do not survive a fork, and it waits for them."""

import os
import sys
import threading
from functools import cache

from sortal.errors import InputError

PATIENCE = 5.0  # seconds, for a query that takes a hundredth of one
_IMPORTED_IN = os.getpid()


def check_polars_answers() -> None:
    """Polars does not say if its threads had started before the fork, so the way is to try it."""
    processes = sys.modules.get("multiprocessing")
    is_child = os.getpid() != _IMPORTED_IN or (processes and processes.parent_process())
    if is_child and not _answers(os.getpid()):
        raise InputError(
            "This process was forked from one that had used Polars, which cannot work after that. "
            'Start processes with multiprocessing.get_context("spawn"), or use threads.'
        )


@cache
def _answers(process: int) -> bool:
    import polars as pl

    query = pl.scan_csv(b"a\n1\n").group_by("a").len()
    (trial := threading.Thread(target=query.collect, daemon=True)).start()
    trial.join(PATIENCE)
    return not trial.is_alive()
