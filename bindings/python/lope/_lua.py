"""Questions to Lope's Lua, which runs in this process. lope/hosted/python.lua answers them."""

import json
import os
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from lope import _core

_LIST_IDS = """
local environments, ids = require("lope.environments"), {}
for _, id in ipairs(environments.names()) do
  local name, options = environments.expand(id)
  ids[id] = require("lope.util.lists").merge(options or {}, { env = name or id })
end
print(lope.json.encode(ids))
"""

# The arguments of lope.Env for each id.
IDS: dict[str, dict[str, Any]] = json.loads(subprocess.check_output([_core.PREFIX / "bin/lope", "-e", _LIST_IDS]))

# The calls of lope.datasets that each new interpreter makes again, to know the same datasets.
declarations: list[dict[str, Any]] = []

_threads = threading.local()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"Lope takes numbers, text, lists and dictionaries, and not {value!r}")


encode = json.JSONEncoder(default=_plain, allow_nan=False).encode


def _open(env: str, options: dict[str, Any]) -> _core.Runtime:
    """One interpreter. Lua runs an environment's jobs by itself."""
    return _core.Runtime("lua", encode({"env": env, "options": options, "datasets": declarations}), 1)


def _start(runtime: _core.Runtime, program: str) -> _core.Session:
    runtime.add(program, program.encode(), {})
    return runtime.start(program)


def make(env: str, options: dict[str, Any]) -> _core.Session:
    """Lua's lope.make, in an interpreter of its own, so that environments can step side by side."""
    _core.forget_interrupt()  # Or an image's build would start twice.
    return _start(_open(env, options), "model")


def make_llvm(options: dict[str, Any]) -> _core.Session:
    """An llvm environment in this thread's interpreter, whose workers all such environments share."""
    version = os.getpid(), len(declarations)
    if getattr(_threads, "version", None) != version:
        _threads.runtime, _threads.version = _open("llvm", {}), version
    return _start(_threads.runtime, encode(options))


def ask_for_values(session: _core.Session, question: str, /, **asked: Any) -> tuple[Any, list[bytes]]:
    """The answer, and the observations that come with it."""
    reply, parts, start = session.control(question, encode(asked)), [], 0
    while start < len(reply):
        end = start + 8 + int.from_bytes(reply[start : start + 8], "little")
        parts.append(reply[start + 8 : end])
        start = end
    return json.loads(parts[0]), parts[1:]


def ask(session: _core.Session, question: str, /, **asked: Any) -> Any:
    return ask_for_values(session, question, **asked)[0]
