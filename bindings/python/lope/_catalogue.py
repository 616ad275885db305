"""What Lope's Lua side knows: the ids, datasets and sources, and the command lines of states."""

import functools
import hashlib
import json
import os
import subprocess
from dataclasses import dataclass
from typing import Any

from lope import _core

_LIST_IDS = """
local environments, ids = require("lope.environments"), {}
for _, id in ipairs(environments.names()) do
  local name, options = environments.expand(id)
  ids[id] = require("lope.util.lists").merge(options or {}, { env = name or id })
end
print(lope.json.encode(ids))
"""


def ids() -> dict[str, dict[str, Any]]:
    """The arguments of lope.Env for each id."""
    listed = subprocess.run([_core.PREFIX / "bin/lope", "-e", _LIST_IDS], check=True, stdout=subprocess.PIPE).stdout
    known = json.loads(listed)
    # Gymnasium does not let "llvm" stand beside "llvm-v0".
    return {name: options for name, options in known.items() if f"{name}-v0" not in known}


@dataclass(frozen=True)
class Program:
    """A benchmark, as a runtime takes it."""

    uri: str
    key: str
    contents: bytes
    settings: dict[str, str]
    withheld: frozenset[str]  # The default actions that are unsafe for it.


def lua_session(env: str, benchmark: str) -> _core.Session:
    """A session as Lua makes it. `benchmark` is a URI, a path, or lope.benchmark's options as JSON."""
    runtime = _core.runtime("lua", env)
    runtime.add("uri " + benchmark, f"uri {benchmark}".encode(), {})
    return runtime.start("uri " + benchmark)


def _load(env: str, benchmark: str) -> Program:
    session = lua_session(env, benchmark)
    about = json.loads(session.control("lope.describe"))
    contents = session.control("lope.program") if env == "llvm" else f"uri {benchmark}".encode()
    key = hashlib.sha256(contents + json.dumps(about["settings"]).encode()).hexdigest()
    return Program(about["uri"], key, contents, about["settings"], frozenset(about["withheld"]))


@functools.lru_cache(maxsize=256)
def _load_member(env: str, benchmark: str) -> Program:
    return _load(env, benchmark)


def load(env: str, benchmark: str) -> Program:
    """A dataset's member is loaded once. A file is loaded afresh, as it may have been edited."""
    is_file = benchmark.startswith(("{", "file:")) or os.path.exists(benchmark)
    return _load(env, benchmark) if is_file else _load_member(env, benchmark)
