"""Observations as NumPy has them, and their Gymnasium spaces."""

import json
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium
import numpy as np

from lope import _core

_TEXT, _BYTES, _INTEGER, _FLOAT, _BOOLEAN, _RECORD = range(6)


class Anything(gymnasium.Space[Any]):
    """The space of text, bytes, records and vectors of any length: every value of one type."""

    def __init__(self, empty: Any) -> None:
        super().__init__()
        self._empty = empty

    def contains(self, x: Any) -> bool:
        return isinstance(self._empty, dict) or isinstance(x, type(self._empty))

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return self._empty

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Anything) and type(other._empty) is type(self._empty)


def _with_arrays(record: Any) -> Any:
    """Each list of integers becomes an array, and a graph gains PyTorch Geometric's `edge_index`."""
    if not isinstance(record, dict):
        return record
    for key, value in record.items():
        if isinstance(value, list) and (key.startswith(("node_", "edge_")) or (value and type(value[0]) is int)):
            record[key] = np.array(value, dtype=np.int64)
    if "edge_source" in record:
        record["edge_index"] = np.stack([record["edge_source"], record["edge_target"]])
    return record


class Reader:
    """Reads one observation's bytes."""

    def __init__(self, runtime: _core.Runtime, name: str) -> None:
        if name not in runtime.observations:
            raise ValueError(f"unknown observation space '{name}'; choose from {', '.join(runtime.observations)}")
        self.index = runtime.observations[name]
        self._kind, self._shape = runtime.describe(self.index)
        self.labels = runtime.labels(self.index)
        self._dtype: Any = np.float64 if self._kind == _FLOAT else np.int64

    def read_plain(self, value: bytes) -> Any:
        """As `read`, but a single number is Python's own."""
        read = self.read(value)
        if not isinstance(read, np.ndarray) or self._shape:
            return read
        return bool(read) if self._kind == _BOOLEAN else read.item()

    def read(self, value: bytes) -> Any:
        """The value as a member of `space`."""
        if self._kind == _TEXT:
            return value.decode(errors="replace")
        if self._kind == _BYTES:
            return value
        if self._kind == _RECORD:
            return _with_arrays(json.loads(value))
        return np.frombuffer(value, self._dtype).reshape(self._shape).copy()

    def space(self, least: int | None) -> gymnasium.Space[Any]:
        if self._kind in (_TEXT, _BYTES, _RECORD):
            return Anything({_TEXT: "", _BYTES: b"", _RECORD: {}}[self._kind])
        if -1 in self._shape:
            return Anything(np.zeros(0, self._dtype))
        limits = np.finfo(self._dtype) if self._kind == _FLOAT else np.iinfo(self._dtype)
        high = 1 if self._kind == _BOOLEAN else limits.max // 2
        least = 0 if self._kind == _BOOLEAN else least
        return gymnasium.spaces.Box(-high if least is None else least, high, self._shape, self._dtype)


def reader(runtime: _core.Runtime, name: str) -> Reader:
    """The runtime's one reader of that observation."""
    readers = _readers.setdefault(runtime, {})
    if name not in readers:
        readers[name] = Reader(runtime, name)
    return readers[name]


_readers: WeakKeyDictionary[_core.Runtime, dict[str, Reader]] = WeakKeyDictionary()
