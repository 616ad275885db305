"""Lope's own searches."""

import os
from typing import Any

import gymnasium

from lope import _benchmarks, _core, _lua
from lope.env import Env, State


def tune(
    benchmark: _benchmarks.Benchmark | None = None,
    env: gymnasium.Env[Any, Any] | _benchmarks.Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Searches for a better build, with the options of Lua's lope.tune. Returns result.json's fields, and "state".

    `env` is a name, a Lua file or an environment, which stays where it is.
    """
    options["benchmark"] = _benchmarks.for_lua(benchmark, os.getcwd())
    if isinstance(env, Env):
        session = env._in_lua(replays=False).session.fork()
    elif isinstance(env, gymnasium.Env):
        raise ValueError("lope.tune: a search evaluates past wrappers; give it env.unwrapped")
    else:
        session, options["env"] = _lua.make_llvm({}), env
    _core.forget_interrupt()
    session.gives_up.set()  # A search that was interrupted is not to start again.
    try:
        result: dict[str, Any] = _lua.ask(session, "tune", options=options, is_on_this=isinstance(env, Env))
    except _core.LopeError as error:
        if error.status == "interrupted":  # A search catches Ctrl-C by itself, to deliver its best so far.
            raise KeyboardInterrupt from None
        raise
    state = result["state"]
    return result | {"state": State(state["benchmark"], state.get("reward"), state["walltime"], state["commandline"])}
