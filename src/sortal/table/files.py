"""From a path, a folder or a glob to one frame. A file's first bytes tell its format."""

import glob
import gzip
import io
import json
import os
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import polars as pl

from sortal.errors import InputError
from sortal.progress import announce
from sortal.table import limits
from sortal.table.mapped import bytes_of, stream_of
from sortal.table.names import distinct, match
from sortal.table.numbers import whole_if_possible
from sortal.table.reading import Findings, Reading

STANDARD_INPUT = "-"
TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".dat", ".data", ".gz", ".parquet", ".pq"}
TABLE_ENDINGS |= {".xlsx", ".xlsm", ".xls", ".ods", ".jsonl", ".ndjson", ".json"}
# A comment above JSON is looked past, to be refused as JSON and not read as a column's name.
_JSON = re.compile(rb'(?:(?://|#|```).*\n){0,5}\s*(?P<array>\[\s*)?\{\s*"')
_JSON_KEY = re.compile(rb'[{,]\s*"([^"\\]*)"\s*:')
KEYED_BYTES = 2_000_000  # of JSON, whose keys are counted before memory is set aside for each


def expand(where: str) -> list[Path]:
    """Return the files meant, with `part-2` before `part-10`."""
    path = Path(where).expanduser()
    if path.is_dir():
        found = _tables_in(path)
    elif path.exists():
        return [path]
    else:
        found = [Path(each) for each in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        found = [each for each in found if each.is_file()]
    if not found:
        problem = "holds no tables" if path.is_dir() else "does not exist, or matches no file"
        raise InputError(f"{where} {problem}.")
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(20), str(each)))


def _tables_in(folder: Path) -> list[Path]:
    """Pass over hidden files, editors' locks, notes, and folders of sortal's own output."""
    found = []
    for path in folder.iterdir():
        if path.name.startswith((".", "_", "~$")) or path.stem.lower() == "readme":
            continue
        if path.is_dir() and "=" in path.name:  # as Hive and Spark write partitions
            found += _tables_in(path)
        elif path.is_file() and path.suffix.lower() in TABLE_ENDINGS:
            found.append(path)
    return found


def read_files(where: str, reading: Reading, findings: Findings) -> pl.DataFrame:
    if where == STANDARD_INPUT:
        findings.name = "input"
        return read_bytes(sys.stdin.buffer.read(), "The standard input", reading, findings)
    paths = expand(where)
    findings.paths = [str(path.resolve()) for path in paths]
    is_glob = not Path(where).expanduser().exists()
    findings.name = (paths[0].resolve().parent if is_glob else Path(os.path.abspath(where))).name  # noqa: PTH100
    frames = {}
    for done, path in enumerate(paths):
        announce("Reading", done / len(paths))
        try:
            data = bytes_of(path)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        frame = read_bytes(data, path.name, reading, findings)
        frames[str(path)] = frame.with_columns(
            _partition_values(path, frame) if len(paths) > 1 else []
        )
    return _stacked(frames)


def _partition_values(path: Path, frame: pl.DataFrame) -> list[pl.Expr]:
    pairs = (folder.partition("=") for folder in path.parent.parts if "=" in folder)
    return [pl.lit(value).alias(name) for name, _, value in pairs if name not in frame.schema]


def read_bytes(data: bytes, name: str, reading: Reading, findings: Findings) -> pl.DataFrame:
    if data.startswith(b"\x1f\x8b"):
        data = unzipped(data, name)
    if not data or data.isspace():
        raise InputError(f"{name} is empty.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from sortal.table.workbook import read_workbook  # each reader loads only when needed

        return read_workbook(data[:], name, reading, findings)
    if data.startswith(b"PAR1"):
        findings.format = "parquet"
        try:
            return pl.read_parquet(stream_of(data))
        except pl.exceptions.PolarsError as error:
            raise _damaged(name, error) from None
    from sortal.table.delimited import plain_text, read_delimited

    data = plain_text(data, name, reading, findings)
    if start := _JSON.match(data):
        frame = _flattened(_read_json(data[:], name, is_array=bool(start["array"])))
        return pl.DataFrame([whole_if_possible(cells) for cells in frame])
    return read_delimited(data, name, reading, findings)


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is damaged or cut off ({str(error).splitlines()[0]}).")


def _read_json(data: bytes, name: str, is_array: bool) -> pl.DataFrame:
    limits.check_columns(len(set(_JSON_KEY.findall(data[:KEYED_BYTES]))), f"The start of {name}")
    read = pl.read_json if is_array else pl.read_ndjson
    with suppress(pl.exceptions.PolarsError):
        return read(data, infer_schema_length=None)
    # Python's parser is slower, but takes the NaN that Python writes, and can name the line.
    texts = []
    for above, text in enumerate([data] if is_array else data.split(b"\n")):
        try:
            if text.strip():
                texts.append(json.dumps(json.loads(text, parse_constant=str)))
        except json.JSONDecodeError as error:
            raise InputError(
                f"In {name}, line {above + error.lineno:,} is not JSON, or is cut off "
                f"({error.msg})."
            ) from None
    try:
        return read("\n".join(texts).encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise _damaged(name, error) from None


def unzipped(data: bytes, name: str) -> bytes:
    result = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=stream_of(data)) as packed:
            while chunk := packed.read(1 << 24):
                result.write(chunk)
                limits.check_unpacked(result.tell(), len(data), name)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(name, error) from None
    return result.getvalue()


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def _stacked(frames: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Put like files end to end. Where they type a column differently, it is read as text."""
    (first_name, first), *_ = frames.items()
    if len(frames) == 1:
        return first
    aligned = []
    for name, frame in frames.items():
        frame.columns = [
            match(column, first.columns) or column for column in distinct(frame.columns)
        ]
        if odd := sorted(set(frame.columns) ^ set(first.columns)):
            raise InputError(
                f"{name} and {first_name} do not have the same columns: only one has "
                f"{', '.join(odd[:5])}. Use a glob that matches only like files."
            )
        aligned.append(frame.select(first.columns))
    aligned = [frame for frame in aligned if frame.height] or [first]
    unlike = [name for name in first.columns if _clash([frame[name] for frame in aligned])]
    as_text = [pl.col(name).cast(pl.String) for name in unlike]
    return pl.concat([frame.with_columns(as_text) for frame in aligned], how="vertical_relaxed")


def _clash(parts: list[pl.Series]) -> bool:
    """Polars would join dates to numbers by turning them into counts of days."""
    types = [part.dtype for part in parts]
    return any(each.is_temporal() for each in types) and any(each.is_numeric() for each in types)
