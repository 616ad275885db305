"""A compiler as a Gymnasium environment."""

import copy
import json
import operator
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import gymnasium
import numpy as np

from lope import _catalogue, _core
from lope._values import Reader

Action = int | np.integer[Any] | str
Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    """Source files with their flags, and perhaps a command that runs the program, "{}" standing for it."""

    sources: Path | Sequence[Path]
    flags: Sequence[str] = ()
    run: Sequence[str] | None = None
    directory: Path = field(default_factory=os.getcwd)


@dataclass(frozen=True)
class State:
    """A row of a states file, as CompilerGym and `lope validate` have it."""

    benchmark: str
    reward: float | None
    walltime: float
    commandline: str


Benchmark = Path | Source


def _spell(benchmark: Benchmark | None) -> str:
    if not isinstance(benchmark, Source):
        return os.fspath(benchmark or "")
    return json.dumps({key: value for key, value in asdict(benchmark).items() if value}, default=os.fspath)


@dataclass(frozen=True)
class _Turn:
    """A call of `step`, and the episode's reward before it."""

    names: list[str]
    reward_before: float


class Env(gymnasium.Env[Any, Any]):
    """`env` is a name from `lope info`, or the path of a Lua file. A list of benchmarks is drawn from at each reset."""

    def __init__(
        self,
        env: str = "llvm",
        benchmark: Benchmark | list[Benchmark] | None = None,
        observation_space: str | None = None,
        reward_space: str | None = None,
        action_space: str | None = None,
        render_mode: None = None,
    ) -> None:
        self._name, self._given, self.render_mode = os.fspath(env), benchmark, render_mode
        self._runtime = _core.runtime("llvm") if env == "llvm" else _core.runtime("lua", self._name)
        spaces, rewards = self._runtime.action_spaces, self._runtime.rewards
        for kind, name, known in (("action", action_space, spaces), ("reward", reward_space, rewards)):
            if name and name not in known:
                raise ValueError(f"unknown {kind} space '{name}'; choose from {', '.join(known)}")
        self._space_index = list(spaces).index(action_space) if action_space else 0
        self.action_names: list[str] = list(spaces.values())[self._space_index]
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))
        self.compiler_version = self._runtime.version
        self._reward = rewards[reward_space] if reward_space else None
        self._reader = Reader(self._runtime, observation_space) if observation_space else None
        least = 0 if env == "llvm" else None
        self.observation_space = self._reader.space(least) if self._reader else gymnasium.spaces.Discrete(1)
        # Asking for the reward's cost with the step saves the core a second request.
        self._wanted = [self._reader.index] if self._reader else []
        if self._reward is not None and env == "llvm" and reward_space != "runtime":
            self._wanted.append(self._runtime.costs[self._reward])
        self._programs: dict[str, _catalogue.Program] = {}
        self._program: _catalogue.Program | None = None
        self._session: _core.Session | None = None
        self._turns: list[_Turn] = []
        self._started, self.episode_reward = time.monotonic(), 0.0

    @property
    def session(self) -> _core.Session:
        if not self._session:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._session

    @property
    def benchmark(self) -> str | None:
        """The URI of the episode's benchmark."""
        return self._program.uri if self._program else None

    @property
    def actions(self) -> list[str]:
        """The names of the episode's actions."""
        return [name for turn in self._turns for name in turn.names]

    def _start(self, program: _catalogue.Program) -> _core.Session:
        try:
            return self._runtime.start(program.key, self._space_index)
        except _core.LopeError as error:
            if error.status != "unknown_benchmark":
                raise
        self._runtime.add(program.key, program.contents, program.settings)
        return self._runtime.start(program.key, self._space_index)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options` may name another "benchmark", which stays for later episodes."""
        super().reset(seed=seed)
        for key in options or {}:
            if key != "benchmark":
                raise ValueError(f"unknown option '{key}'; reset takes only 'benchmark'")
        given = (options or {}).get("benchmark", self._given)
        spelt = _spell(given[self.np_random.integers(len(given))] if isinstance(given, list) else given)
        if spelt not in self._programs or "benchmark" in (options or {}):
            self._programs = {} if len(self._programs) >= 256 else self._programs
            self._programs[spelt] = _catalogue.load(self._name, spelt)
        self._session = self._start(self._programs[spelt])
        self._given, self._program = given, self._programs[spelt]
        self._turns, self._started, self.episode_reward = [], time.monotonic(), 0.0
        return self._observation(self._session.step([], self._wanted)[0]), {"benchmark": self._program.uri}

    def _observation(self, values: list[bytes]) -> Any:
        return self._reader.read(values[0]) if self._reader else np.int64(0)

    def _resolve(self, given: Action | Sequence[Action]) -> tuple[list[str], list[_core.Action]]:
        """The names of one action or several, and what the core is given."""
        names: list[str] = []
        actions: list[_core.Action] = []
        listed: Any = given.tolist() if isinstance(given, np.ndarray) else given
        for each in listed if isinstance(listed, Sequence) and not isinstance(listed, str) else [listed]:
            if isinstance(each, str) and each not in self.action_names:
                names.append(each)
                actions.append(each)
                continue
            index = self.action_names.index(each) if isinstance(each, str) else operator.index(each)
            if not 0 <= index < len(self.action_names):
                raise ValueError(f"action {index} is out of range: there are {len(self.action_names)}, from 0")
            names.append(self.action_names[index])
            actions.append("no-op-module" if self._program and names[-1] in self._program.withheld else index)
        return names, actions

    def step(self, action: Action | Sequence[Action]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Takes an index, a name, text in the compiler's language, or a list of those.

        If the compiler fails, none is taken and the step's reward is minus the episode's. A time limit truncates
        the episode, and any other failure terminates it.
        """
        session, (names, actions) = self.session, self._resolve(action)
        try:
            values, had_no_effect, has_ended = session.step(actions, self._wanted)
        except _core.LopeError as error:
            if error.status == "interrupted":
                raise
            reward = 0 - self.episode_reward
            info = {"error_type": error.status, "error_details": str(error)}
            observation = self._observation(session.step([], self._wanted[:1])[0])
            return observation, reward, error.status != "timeout", error.status == "timeout", info
        if has_ended:
            names = names[: session.position()[0] - len(self.actions)]
        self._turns.append(_Turn(names, self.episode_reward))
        reward = 0.0 if self._reward is None else session.reward(self._reward)
        self.episode_reward += reward
        return self._observation(values), reward, has_ended, False, {"action_had_no_effect": had_no_effect}

    def observe(self, name: str) -> Any:
        """Any observation of the current state."""
        reader = Reader(self._runtime, name)
        return reader.read(self.session.step([], [reader.index])[0][0])

    def evaluate(self, candidates: Sequence[Action | Sequence[Action]], name: str) -> list[Any]:
        """What each candidate would give, measured on all cores; None where it fails. The state stays."""
        if isinstance(candidates, str):
            raise TypeError(f"evaluate takes a list of candidates, such as [{candidates!r}]")
        reader = Reader(self._runtime, name)
        outcomes = self.session.evaluate([self._resolve(each)[1] for each in candidates], reader.index)
        for outcome in outcomes:
            if isinstance(outcome, ValueError):
                raise outcome
        return [reader.read(outcome) if isinstance(outcome, bytes) else None for outcome in outcomes]

    def undo(self) -> bool:
        """Takes back the last call of `step`, and says whether there was one."""
        if not self._turns:
            return False
        self.session.undo(len(self._turns[-1].names))
        self.episode_reward = self._turns.pop().reward_before
        return True

    def fork(self) -> "Env":
        """An independent environment in the same state."""
        twin = copy.copy(self)
        twin._session, twin._turns = self.session.fork(), list(self._turns)
        twin.action_space, twin._np_random = copy.deepcopy(self.action_space), copy.deepcopy(self._np_random)
        return twin

    def send_param(self, key: str, value: object = "") -> str:
        """Sends a session parameter, which lasts until the next reset."""
        return self.session.control(key, str(value)).decode()

    def _ask_lua(self, key: str, value: str) -> str:
        spelt = next((name for name, program in self._programs.items() if program is self._program), self.benchmark)
        return _catalogue.lua_session(self._name, spelt or "").control(key, value).decode()

    def state(self) -> State:
        """The episode so far, as `apply` and `lope validate` take it."""
        if not self._program:
            raise gymnasium.error.ResetNeeded("call reset first")
        commandline = self._ask_lua("lope.commandline", json.dumps(self.actions))
        reward = None if self._reward is None else self.episode_reward
        return State(self._program.uri, reward, time.monotonic() - self._started, commandline)

    def apply(self, state: State) -> None:
        """Takes a state's actions on top of the episode. With none running, it starts one on the state's benchmark."""
        if not self._session:
            self.reset(options={"benchmark": state.benchmark})
        *_, info = self.step(json.loads(self._ask_lua("lope.parse", state.commandline)))
        if "error_type" in info:
            raise _core.LopeError(f"cannot apply the state: {info['error_details']}", info["error_type"])

    def close(self) -> None:
        self._session = None
