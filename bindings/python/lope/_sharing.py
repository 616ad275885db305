"""Shared memory for observations of no fixed size, which AsyncVectorEnv needs of every space.

Each environment has a file in memory, which grows as it must. The processes take turns: a worker writes its
observation there before it answers, and the parent reads it after.
"""

import os
import pickle
import weakref
from collections.abc import Sequence
from typing import Any

from gymnasium.vector import utils

from lope._values import Anything


class _Files(Sequence[Any]):
    """The latest observation of each environment. A deep copy, which AsyncVectorEnv returns, is a tuple."""

    def __init__(self, space: Anything, count: int) -> None:
        self._paths = []
        for index in range(count):
            descriptor = os.memfd_create("lope-observation")
            weakref.finalize(self, os.close, descriptor)
            self._paths.append(f"/proc/{os.getpid()}/fd/{descriptor}")  # A spawned worker inherits no descriptor.
            self.write(index, space.sample())

    def write(self, index: int, value: Any) -> None:
        with open(self._paths[index], "wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        with open(self._paths[index], "rb") as file:
            return pickle.load(file)

    def __deepcopy__(self, memo: dict[int, Any]) -> tuple[Any, ...]:
        return tuple(self)


def _create(space: Anything, n: int = 1, ctx: Any = None) -> Any:
    return _Files(space, n)


def register() -> None:
    utils.create_shared_memory.register(Anything, _create)
    utils.read_from_shared_memory.register(Anything, lambda space, files, n=1: files)
    utils.write_to_shared_memory.register(Anything, lambda space, index, value, files: files.write(index, value))
