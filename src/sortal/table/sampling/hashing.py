"""Hashes of rows and of text that are the same in every version of every library."""

import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array, read_only
from sortal.compute.runtime.jit import inlined, kernel
from sortal.table.values.columns import Column, as_floats, as_text
from sortal.table.values.few_values import few_values
from sortal.table.values.names import folded

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def value_hashes(columns: Sequence[Column], block: pl.DataFrame) -> Array:
    hashes = np.zeros(block.height, np.uint64)
    for column in columns:
        if column.kind == "text":
            _mix_in(hashes, _written_hashes(block[column.name]), _salt(column.name))
        else:
            _mix_in(hashes, _float_bits(column.values(block)), _salt(column.name))
    return hashes


def cell_hashes(block: pl.DataFrame) -> Array:
    hashes = np.zeros(block.height, np.uint64)
    for cells in block:
        if cells.dtype.is_numeric() or cells.dtype.is_temporal():
            _mix_in(hashes, _float_bits(as_floats(cells, "number")), _salt(cells.name))
        elif not cells.dtype.is_nested():
            _mix_in(hashes, _written_hashes(cells), _salt(cells.name))
    return hashes


def _salt(name: str) -> np.uint64:
    return np.uint64(zlib.crc32(folded(name).encode()))


def _float_bits(values: Array) -> Array:
    plain = values + 0.0  # one zero
    return np.fmin(plain, np.inf, out=plain).view(np.uint64)  # and infinity for every NaN


def _written_hashes(cells: pl.Series) -> Array:
    if not (few := few_values(cells)):
        return text_hashes(as_text(cells))
    texts = [text.encode() for text in (*few.texts, "")]
    return few.per_cell(_hashes_of(b"".join(texts), np.array(list(map(len, texts)), np.uint32)))


def text_hashes(text: pl.Series) -> Array:
    """Return a hash of each cell."""
    text = text.fill_null("")
    return _hashes_of(text.str.join("").cast(pl.Binary).item(), text.str.len_bytes().to_numpy())


def _hashes_of(joined: bytes, lengths: Array) -> Array:
    hashes = np.zeros(len(lengths), np.uint64)
    _hash_texts(np.frombuffer(joined, np.uint8), read_only(lengths), hashes)
    return hashes


@inlined
def splitmix64(bits: np.uint64) -> np.uint64:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _mix_in(hashes: Array, bits: Array, salt: np.uint64) -> None:
    for row in range(len(hashes)):  # a sum, so that the order of the columns does not matter
        hashes[row] += splitmix64(bits[row] + salt * GOLDEN_GAMMA)


@kernel
def _hash_texts(joined: Array, lengths: Array, result: Array) -> None:
    at = np.uint64(0)
    for row in range(len(lengths)):
        bits = np.uint64(lengths[row])
        for _ in range(lengths[row]):
            bits = (bits ^ np.uint64(joined[at])) * GOLDEN_GAMMA
            at += np.uint64(1)
        result[row] = splitmix64(bits)
