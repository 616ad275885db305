"""Sets of benchmarks, as Lua's lope.datasets has them. An environment knows those declared before it was made."""

import builtins
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lope import _lua
from lope._benchmarks import Path


def _call(call: str, *arguments: Any, dataset: str | None = None) -> Any:
    return _lua.ask(_lua.make_llvm({}), "datasets", call=call, arguments=arguments, dataset=dataset)


@dataclass(frozen=True)
class Dataset:
    """To iterate over it gives the URIs of its benchmarks, so an environment can take it as its list."""

    name: str
    kind: str
    description: str = ""
    license: str | None = None
    deprecated: str | None = None  # What to use instead.

    def size(self) -> int:
        """The number of benchmarks, or 0 for a generator."""
        return int(_call("size", dataset=self.name))

    def uris(self) -> builtins.list[str]:
        if self.kind == "generator":
            raise ValueError(f"{self.name} is a generator, which has no end; take a sample of it")
        return builtins.list(_call("uris", dataset=self.name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.uris())

    def sample(self, count: int, seed: int = 0) -> builtins.list[str]:
        """URIs drawn at random."""
        return builtins.list(_call("sample", count, seed, dataset=self.name))

    def split(self, test: float, seed: int = 0) -> tuple[builtins.list[str], builtins.list[str]]:
        """The URIs to train on, and the share `test` of them to test on."""
        training, testing = _call("split", {"test": test, "seed": seed}, dataset=self.name)
        return training, testing

    def benchmark(self, path: str) -> str:
        """The URI of one benchmark."""
        return str(_call("benchmark", path, dataset=self.name))

    def installed(self) -> bool:
        return bool(_call("installed", dataset=self.name))

    def install(self) -> None:
        _call("install", dataset=self.name)

    def remove(self) -> None:
        _call("remove", dataset=self.name)
        # A pack that is gone cannot be trusted. The list only grows, as its length tells interpreters apart.
        for each in _lua.declarations:
            if each == {"call": "trust", "arguments": [self.name]}:
                each.update(call="list", arguments=[])
        _remember("list")


def _remember(call: str, *arguments: Any) -> None:
    """Later questions go to new interpreters, which read the installed packs afresh and then make this call."""
    _lua.declarations.append({"call": call, "arguments": [*arguments]})


def _declare(call: str, declaration: dict[str, Any]) -> Dataset:
    dataset = Dataset(**_call(call, declaration))
    _remember(call, declaration)
    return dataset


def list(deprecated: bool = False) -> builtins.list[Dataset]:
    return [Dataset(**fields) for fields in _call("list", {"deprecated": deprecated})]


def get(name: str) -> Dataset:
    """The dataset of this name, with or without its "benchmark://"."""
    return Dataset(**_call("get", name))


def folder(name: str, path: Path, **fields: Any) -> Dataset:
    """Declares the files under a folder as a dataset."""
    return _declare("folder", {"name": name, "path": os.path.abspath(os.path.expanduser(path)), **fields})


def tar(name: str, **fields: Any) -> Dataset:
    """Declares the files of an archive as a dataset."""
    return _declare("tar", {"name": name, **fields})


def add(source: Path, sha256: str | None = None, trust: bool = False) -> Dataset:
    """Installs a pack for this user, from a folder, an archive or a URL."""
    dataset = Dataset(**_call("add", source, {"sha256": sha256, "trust": trust}))
    _remember("list")
    return dataset


def pack(folder: Path, output: Path | None = None, trust: bool = False) -> tuple[str, str]:
    """Checks a pack's folder and writes it as an archive. Returns its path and its SHA-256."""
    path, digest = _call("pack", folder, {"output": output, "trust": trust})
    return path, digest


def trust(name: str) -> None:
    """Trusts a pack until this process ends."""
    _remember("trust", get(name).name)
