"""Read part of a Parquet file, on a disk or at an address.

Polars would reach an address with a client of its own, which finds other credentials than the one
that listed the files. So the bytes that it needs are fetched for it, into a sparse local copy.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import polars as pl

from sortal.errors import missing_extra
from sortal.table.blocks.filesystem import Location, is_remote, reaching
from sortal.table.blocks.scratch import discard, new_folder
from sortal.table.io.formats import PARQUET, damaged

TRAILER_BYTES = 8  # the footer's length, and the format's mark
FETCH_BYTES = 1 << 26


def parquet_shape(location: Location) -> tuple[int, int]:
    if not location.shape:
        with _scanned(location, None) as scan:
            location.shape[:] = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    rows, columns = location.shape
    return rows, columns


def parquet_rows(
    location: Location, rows: slice, narrow: Callable[[list[str]], list[str]] = list
) -> pl.DataFrame:
    with _scanned(location, rows) as scan:
        if (kept := narrow(names := scan.collect_schema().names())) != names:
            scan = scan.select(kept)
        return scan[rows].collect()


@contextmanager
def _scanned(location: Location, rows: slice | None) -> Iterator[pl.LazyFrame]:
    with _on_disk(location, rows) as path:
        try:
            yield pl.scan_parquet(path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise damaged(location.name, error) from None


@contextmanager
def _on_disk(location: Location, rows: slice | None) -> Iterator[Path]:
    if not is_remote(location.address):
        yield Path(location.unpacked or location.address)
        return
    copy = new_folder() / "part.parquet"
    try:
        with reaching(location.address):
            _fetch(location, footer := _footer(location), copy)
            if rows:
                with copy.open("rb") as file:
                    file.seek(footer.start)
                    groups = _row_groups(file.read(), rows, location.address)
                _fetch(location, groups, copy)
        yield copy
    finally:
        discard(copy.parent)


def _footer(location: Location) -> slice:
    trailer = location.read(max(location.size - TRAILER_BYTES, 0), location.size)
    length = int.from_bytes(trailer[:4], "little") if trailer.endswith(PARQUET) else 0
    return slice(max(location.size - TRAILER_BYTES - length, 0), location.size)


def _row_groups(footer: bytes, rows: slice, address: str) -> slice:
    """Return the bytes of the row groups that hold these rows."""
    try:
        from pyarrow.parquet import read_metadata
    except ImportError:
        raise missing_extra(address, "dask") from None
    # Only offsets are wanted, and pyarrow refuses a schema with types that it lacks, like Int128.
    footer = footer.replace(b"ARROW:schema", b"other:schema")
    metadata, first, edges = read_metadata(BytesIO(PARQUET + footer)), 0, []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if max(first, rows.start) < min(first + group.num_rows, rows.stop):
            for column in map(group.column, range(group.num_columns)):
                start = column.dictionary_page_offset or column.data_page_offset
                edges += [start, start + column.total_compressed_size]
        first += group.num_rows
    return slice(min(edges), max(edges))


def _fetch(location: Location, span: slice, copy: Path) -> None:
    copy.touch()
    with copy.open("r+b") as file:
        file.write(PARQUET)
        file.seek(span.start)
        for start in range(span.start, span.stop, FETCH_BYTES):
            file.write(location.read(start, min(start + FETCH_BYTES, span.stop)))
