"""The data that only a report's charts need."""

from collections.abc import Iterator, Mapping
from typing import Any


class Pictures(Mapping[str, Any]):
    """Plain data by name. Where a function stands for it, that is called on first use."""

    def __init__(self, parts: Mapping[str, Any]) -> None:
        self._parts = dict(parts)

    def __getitem__(self, name: str) -> Any:
        if callable(part := self._parts[name]):
            part = self._parts[name] = part()
        return part

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)
