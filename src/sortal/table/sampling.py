"""Draw a sample that depends on the rows' values, and not on their order or their files."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.arrays import Array, read_only
from sortal.compute.jit import inlined, kernel
from sortal.table.columns import Column, Values, as_floats, as_text, values_of
from sortal.table.names import folded
from sortal.table.source import Table

ODD_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@dataclass(frozen=True)
class Sample:
    """Rows in a random order, so that any first few are a fair sample too."""

    positions: Array
    frame: pl.DataFrame
    values: Values

    def __len__(self) -> int:
        return len(self.positions)

    def head(self, count: int) -> "Sample":
        values = {name: each[:count] for name, each in self.values.items()}
        return Sample(self.positions[:count], self.frame.head(count), values)


def survey(table: Table, size: int) -> pl.DataFrame:
    """Return rows to tell the columns' kinds by, which are not known yet."""
    if len(table) <= size:
        return table.collect()
    return table.take(_lowest(_hashes(table, _cell_hashes), size, seed=0))


def draw(
    table: Table, by: Sequence[Column], held: Sequence[Column], size: int, seed: int
) -> Sample:
    """Draw rows by the values of the columns `by`, and return those of the columns `held`."""
    hashes = _hashes(table, partial(_value_hashes, by))
    positions = _lowest(hashes, size, seed)
    frame = table.take(positions)
    return Sample(positions, frame, values_of([*held, *by], frame))


def draw_among(
    table: Table,
    by: Sequence[Column],
    held: Sequence[Column],
    marked: Array,
    sizes: tuple[int, int],
    seed: int,
) -> Sample:
    """Draw up to so many of the marked rows, and after them up to so many of the others."""
    hashes = _hashes(table, partial(_value_hashes, by))
    sides = np.flatnonzero(marked), np.flatnonzero(~marked)
    positions = np.concatenate(
        [
            rows[_lowest(hashes[rows], size, seed)]
            for rows, size in zip(sides, sizes, strict=True)
            if len(rows)
        ]
    )
    frame = table.take(positions)
    return Sample(positions, frame, values_of(list(held), frame))


def _hashes(table: Table, hashed: Callable[[pl.DataFrame], Array]) -> Array:
    hashes = np.empty(len(table), np.uint64)
    for part, start in zip(table.map(hashed, "Drawing a sample"), table.starts, strict=False):
        hashes[start : start + len(part)] = part
    return hashes


def _lowest(hashes: Array, size: int, seed: int) -> Array:
    """Return the rows with the lowest keys. Each repeat of a row has a key of its own."""
    share = (size + 8 * size**0.5 + 30) / len(hashes)  # all but surely, enough keys lie below this
    found = np.empty((2 * size + 200, 2), np.uint64)  # keys, and the hashes that they are of
    limit, salt = (
        np.uint64(min(int(share * 2**64), 2**64 - 1)),
        np.uint64(zlib.crc32(str(seed).encode())),
    )
    found = found[: _low_keys(np.sort(hashes), salt, limit, found)]
    chosen = found[np.argsort(found[:, 0])[:size], 1]
    rows, table = np.full(len(chosen), -1), np.full(16 << len(chosen).bit_length(), -1, np.int32)
    _find_rows(hashes, chosen, table, np.empty(len(chosen), np.int32), rows)
    return rows


def _value_hashes(columns: Sequence[Column], block: pl.DataFrame) -> Array:
    hashes = np.zeros(block.height, np.uint64)
    for column in columns:
        is_text = column.kind == "text"
        bits = (
            scrambled_text(as_text(block[column.name]))
            if is_text
            else _float_bits(column.values(block))
        )
        _mix_in(hashes, bits, _salt(column.name))
    return hashes


def _cell_hashes(block: pl.DataFrame) -> Array:
    hashes = np.zeros(block.height, np.uint64)
    for cells in block:
        if cells.dtype.is_numeric() or cells.dtype.is_temporal():
            _mix_in(hashes, _float_bits(as_floats(cells, "number")), _salt(cells.name))
        elif not cells.dtype.is_nested():
            _mix_in(hashes, scrambled_text(as_text(cells)), _salt(cells.name))
    return hashes


def _salt(name: str) -> np.uint64:
    return np.uint64(zlib.crc32(folded(name).encode()))


def _float_bits(values: Array) -> Array:
    return np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)  # one NaN, one zero


def scrambled_text(text: pl.Series) -> Array:
    """Return a hash of each cell, the same in every version of every library."""
    text, hashes = text.fill_null(""), np.zeros(len(text), np.uint64)
    joined = np.frombuffer(text.str.join("").cast(pl.Binary).item(), np.uint8)
    _hash_texts(joined, read_only(text.str.len_bytes().to_numpy()), hashes)
    return hashes


@inlined
def _scrambled(bits: np.uint64) -> np.uint64:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _mix_in(hashes: Array, bits: Array, salt: np.uint64) -> None:
    for row in range(len(hashes)):  # a sum, so that the order of the columns does not matter
        hashes[row] += _scrambled(bits[row] + salt * ODD_STEP)


@kernel
def _hash_texts(joined: Array, lengths: Array, result: Array) -> None:
    at = np.uint64(0)
    for row in range(len(lengths)):
        bits = np.uint64(lengths[row])
        for _ in range(lengths[row]):
            bits = (bits ^ np.uint64(joined[at])) * ODD_STEP
            at += np.uint64(1)
        result[row] = _scrambled(bits)


@kernel
def _low_keys(sorted_hashes: Array, seed: np.uint64, limit: np.uint64, found: Array) -> int:
    previous, repeat, count = np.uint64(0), np.uint64(0), 0
    for bits in sorted_hashes:
        repeat = repeat + np.uint64(1) if bits == previous else np.uint64(0)
        previous, key = bits, _scrambled(_scrambled(bits + seed * ODD_STEP) + repeat * ODD_STEP)
        if key <= limit and count < len(found):
            found[count, 0], found[count, 1] = key, bits
            count += 1
    return count


@kernel
def _find_rows(hashes: Array, chosen: Array, table: Array, later: Array, rows: Array) -> None:
    """Give each chosen hash a row of its own. `later` chains the places that wait in one slot."""
    mask = np.uint64(len(table) - 1)
    for place in range(len(chosen)):
        later[place], table[chosen[place] & mask] = table[chosen[place] & mask], place
    for row in range(len(hashes)):
        slot, before = hashes[row] & mask, -1
        place = table[slot]
        while place >= 0 and chosen[place] != hashes[row]:
            before, place = place, later[place]
        if place >= 0:
            rows[place] = row
            if before < 0:
                table[slot] = later[place]
            else:
                later[before] = later[place]
