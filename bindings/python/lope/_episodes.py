"""The two ways to take steps: in one of Lua's environments, or, for llvm's speed, in the C core without Lua."""

import functools
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lope import _benchmarks, _core, _lua
from lope._values import reader

_MOST_TEXTS = 65536

# The observation, the reward, whether the episode has ended, the info, and the actions that were taken.
Stepped = tuple[Any, float, bool, dict[str, Any], list[str]]
Candidate = list[str] | Mapping[str, Any]


class InLua:
    """An environment of Lua's. `position` is where its last change has left it."""

    def __init__(self, session: _core.Session, observation_space: str | None) -> None:
        self.session, self._observation_space = session, observation_space
        self.position: dict[str, Any] = {}

    def change(self, question: str, **asked: Any) -> dict[str, Any]:
        self.position = _lua.ask(self.session, question, **asked)
        return self.position

    def _read(self, values: list[bytes]) -> Any:
        name = self._observation_space
        return reader(self.session.runtime, name).read(values[0]) if name else np.int64(0)

    def look(self) -> Any:
        """What `reset` observes."""
        name = self._observation_space
        return self._read(_lua.ask_for_values(self.session, "observe", name=name)[1] if name else [])

    def step(self, names: list[str]) -> Stepped:
        answer, values = _lua.ask_for_values(self.session, "step", actions=names)
        if failure := answer.get("failure"):
            raise _core.LopeError(failure["error_details"], failure["error_type"])
        self.position, info = answer, answer["info"]
        if not info.get("new_action_space"):
            info.pop("new_action_space", None)
        return self._read(values), float(answer.get("reward", 0)), answer["done"], info, answer["taken"]

    def observe(self, name: str) -> Any:
        value = _lua.ask_for_values(self.session, "observe", name=name)[1][0]
        return reader(self.session.runtime, name).read_plain(value)

    def evaluate(self, candidates: Sequence[Candidate], name: str | None) -> list[Any]:
        answer, values = _lua.ask_for_values(self.session, "evaluate", candidates=candidates, name=name)
        read = reader(self.session.runtime, answer["name"]).read_plain
        return [None if failed else read(value) for value, failed in zip(values, answer["has_failed"], strict=True)]

    def undo(self, _count: int) -> None:
        self.change("undo")

    def send_param(self, key: str, value: str) -> str:
        return str(self.change("send_param", key=key, value=value)["reply"])

    def fork(self) -> "InLua":
        twin = InLua(self.session.fork(), self._observation_space)
        twin.position = self.position
        return twin


class Program:
    """A benchmark as Lua has compiled it for the llvm backend. `origin` is Lua's environment at its start."""

    def __init__(self, options: str, adopted: str, spelt: str) -> None:
        self.origin = _lua.make_llvm(json.loads(options))
        asked = {"benchmark": json.loads(spelt), "adopted": json.loads(adopted), "is_fresh": True}
        self.uri: str = _lua.ask(self.origin, "reset", **asked)["uri"]
        about, (self.bitcode,) = _lua.ask_for_values(self.origin, "program")
        self.settings: dict[str, str] = about["settings"]
        self.key = hashlib.sha256(self.bitcode + json.dumps(self.settings).encode()).hexdigest()
        self._texts: dict[str, str] = about["texts"]

    def text(self, action: str) -> str:
        """What the compiler is given for an action: nothing, where it is withheld."""
        text: str | None = self._texts.get(action)
        if text is None:
            text = str(_lua.ask(self.origin, "text", action=action))
            if len(self._texts) < _MOST_TEXTS:
                self._texts[action] = text
        return text

    def start(self, runtime: _core.Runtime) -> _core.Session:
        try:
            return runtime.start(self.key)
        except _core.LopeError as error:
            if error.status != "unknown_benchmark":
                raise
        runtime.add(self.key, self.bitcode, self.settings)
        return runtime.start(self.key)


@functools.lru_cache(maxsize=256)
def _load_member(_pid: int, _declarations: int, options: str, adopted: str, spelt: str) -> Program:
    return Program(options, adopted, spelt)


def load(options: str, adopted: str, spelt: str) -> Program:
    """A dataset's member is loaded once. A file is loaded afresh, as it may have been edited."""
    if _benchmarks.is_file(spelt):
        return Program(options, adopted, spelt)
    return _load_member(os.getpid(), len(_lua.declarations), options, adopted, spelt)


class CoreSpaces:
    """What each step asks of the llvm backend."""

    def __init__(self, runtime: _core.Runtime, observation_space: str | None, reward_space: str | None) -> None:
        self.runtime = runtime
        self.reader = reader(runtime, observation_space) if observation_space else None
        self.reward = runtime.rewards[reward_space] if reward_space else None
        self.observed = [self.reader.index] if self.reader else []
        self.wanted = list(self.observed)
        # Asking for the reward's cost with the step saves the core a second request.
        if self.reward is not None and reward_space != "runtime":
            self.wanted.append(runtime.costs[self.reward])


@dataclass
class InCore:
    """A session of the llvm backend."""

    session: _core.Session
    program: Program
    spaces: CoreSpaces

    def _read(self, values: list[bytes]) -> Any:
        return self.spaces.reader.read(values[0]) if self.spaces.reader else np.int64(0)

    def look(self) -> Any:
        return self._read(self.session.step([], self.spaces.observed)[0])

    def step(self, names: list[str]) -> Stepped:
        session, spaces, text = self.session, self.spaces, self.program.text
        values, had_no_effect, has_ended = session.step([text(name) for name in names], spaces.wanted)
        try:
            reward = 0.0 if spaces.reward is None else session.reward(spaces.reward)
        except BaseException:
            session.undo(len(names))
            raise
        return self._read(values), reward, has_ended, {"action_had_no_effect": had_no_effect}, names

    def offers(self, name: str | None) -> bool:
        """Whether the backend has this observation. Lua computes some more."""
        return name in self.session.runtime.observations

    def observe(self, name: str) -> Any:
        wanted = reader(self.session.runtime, name)
        return wanted.read_plain(self.session.step([], [wanted.index])[0][0])

    def evaluate(self, candidates: Sequence[list[str]], name: str) -> list[Any]:
        wanted, text = reader(self.session.runtime, name), self.program.text
        outcomes = self.session.evaluate([[text(action) for action in each] for each in candidates], wanted.index)
        for outcome in outcomes:
            if isinstance(outcome, ValueError):
                raise outcome
        return [wanted.read_plain(outcome) if isinstance(outcome, bytes) else None for outcome in outcomes]

    def undo(self, count: int) -> None:
        self.session.undo(count)

    def send_param(self, key: str, value: str) -> str:
        return self.session.control(key, value).decode()

    def fork(self) -> "InCore":
        return InCore(self.session.fork(), self.program, self.spaces)
