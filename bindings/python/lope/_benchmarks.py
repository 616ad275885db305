"""The ways to name a benchmark."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from lope import _lua

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    """Source files, or `text` in the `language` "c", "c++" or "ir". In `run`, "{}" stands for the built program."""

    sources: Path | Sequence[Path] = ()
    flags: Sequence[str] = ()
    run: Sequence[str] | None = None
    directory: Path = field(default_factory=os.getcwd)
    text: str | None = None
    language: str | None = None


Benchmark = Path | Source


def for_lua(benchmark: Benchmark | None, directory: str) -> str | dict[str, Any] | None:
    """A URI, or the options of Lua's lope.benchmark. A path starts from `directory`."""
    if benchmark is None or benchmark == "":
        return None
    if isinstance(benchmark, Source):
        return {key: value for key, value in asdict(benchmark).items() if value not in (None, (), [])}
    name = os.fspath(benchmark)
    if os.path.isfile(os.path.join(directory, os.path.expanduser(name))):
        return {"sources": name, "directory": directory}
    return name


def spell(benchmark: Benchmark | None, directory: str) -> str:
    """The same as JSON, which can be a key."""
    return _lua.encode(for_lua(benchmark, directory))


def is_file(spelt: str) -> bool:
    """Whether it may be edited, as a dataset's member is not."""
    return spelt.startswith(("{", '"file:'))
