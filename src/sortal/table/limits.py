"""The most that sortal takes in. docs/data.md states these."""

from sortal.errors import InputError

MOST_COLUMNS = 5_000
MOST_CELL_BYTES = 1_000_000
MOST_UNPACKED_BYTES = 4_000_000_000
# Tables pack 3 to 30 times; only a runaway file gets near the thousand that deflate allows.
MOST_PACKING = 300
ALWAYS_UNPACK_BYTES = 200_000_000


def check_columns(count: int, name: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{name} has {count:,} columns, and the limit is {MOST_COLUMNS:,}.")


def check_cell(size: int, name: str) -> None:
    if size > MOST_CELL_BYTES:
        raise InputError(
            f"{name} has a cell over the limit of {MOST_CELL_BYTES:,} bytes. "
            "Is a closing quotation mark missing?"
        )


def check_unpacked(size: int, packed: int, name: str, in_memory: bool = True) -> None:
    limit = max(packed * MOST_PACKING, ALWAYS_UNPACK_BYTES)
    limit = min(limit, MOST_UNPACKED_BYTES) if in_memory else limit
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than {limit / 1e6:,.0f} MB, the limit for a packed file of "
            "its size. If it really holds that much, save it as plain CSV or Parquet."
        )
