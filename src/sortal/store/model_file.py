"""A model file: a zip of `model.json` and plain arrays. Opening one runs no code from it."""

import dataclasses
import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sortal.errors import InputError
from sortal.store.model_format import FORMAT_VERSION, PARTS, TYPE_NAMES
from sortal.table.values import limits

_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_BAD_CONTENT = (LookupError, TypeError, ValueError, AttributeError)
_DAMAGE = _BAD_ARCHIVE + _BAD_CONTENT


def write_model(model: Any, path: Path) -> None:
    arrays: list[np.ndarray] = []
    document = {"format": "sortal", "version": FORMAT_VERSION, "model": _plain(model, arrays)}
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, data: str | bytes) -> None:
            # With no time stamp, the same model always gives the same file.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)

        add("model.json", json.dumps(document, indent=1, allow_nan=False))
        for number, array in enumerate(arrays):
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            add(f"arrays/{number}.npy", buffer.getvalue())


def read_model(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
            limits.check_unpacked(size, path.stat().st_size, path.name)
            document = json.loads(archive.read("model.json"))
            if document["version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer sortal. Upgrade sortal to open it.")
            return _rebuilt(document["model"], archive)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from None
    except _DAMAGE:
        raise InputError(f"{path} is not a sortal model, or is damaged or cut off.") from None


def _plain(part: Any, arrays: list[np.ndarray]) -> Any:
    if dataclasses.is_dataclass(part):
        kind = TYPE_NAMES[f"{type(part).__module__}.{type(part).__name__}"]
        names = PARTS[kind].attributes.items()
        return {"type": kind, **{name: _plain(getattr(part, own), arrays) for name, own in names}}
    if isinstance(part, np.ndarray):
        arrays.append(part)
        return {"type": "array", "file": f"arrays/{len(arrays) - 1}.npy"}
    if isinstance(part, tuple | list):
        return [_plain(item, arrays) for item in part]
    return part.item() if isinstance(part, np.generic) else part


def _rebuilt(plain: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(plain, list):
        return tuple(_rebuilt(item, archive) for item in plain)
    if not isinstance(plain, dict):
        return plain
    if (kind := plain.pop("type")) == "array":
        return _array(archive.read(plain["file"]))
    part = PARTS[kind]
    return part.cls(
        **{part.attributes[name]: _rebuilt(own, archive) for name, own in plain.items()}
    )


def _array(data: bytes) -> np.ndarray:
    np.lib.format.read_magic(buffer := io.BytesIO(data))
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.kind not in "biuf" or not 0 <= math.prod(shape) * dtype.itemsize <= len(data):
        raise ValueError("the array is not what its header says")
    cells = np.frombuffer(data, dtype, math.prod(shape), buffer.tell()).copy()
    return cells.reshape(shape, order="F" if is_fortran else "C")
