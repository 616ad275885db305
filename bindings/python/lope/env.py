"""A compiler as a Gymnasium environment.

Lua's environment of the same name does the work. Only llvm's plain steps go straight to the C core. When such an
episode needs Lua, its steps are taken again there.
"""

import copy
import json
import operator
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from lope import _benchmarks, _core, _episodes, _lua
from lope._benchmarks import Benchmark, Source
from lope._episodes import InCore, InLua
from lope._values import reader
from lope.parameters import Configuration, Parameters

__all__ = ["Env", "Source", "State"]

Action = int | np.integer[Any] | str

_MOST_PROGRAMS = 4096
_IS_AN_ACTION = "llvm.apply_baseline_optimizations"  # Alone among the session parameters.

# The attributes that belong to this process, and that a copy makes for itself.
_LOCAL = {"_episode": None, "_hosted": None, "_spaces": None, "_parameters": None}


@dataclass(frozen=True)
class State:
    """A row of a states file, as CompilerGym and `lope validate` have it."""

    benchmark: str
    reward: float | None
    walltime: float
    commandline: str


class _Turn(NamedTuple):
    """What `undo` takes back: a call of a method, the actions that it took, and the episode's reward before it."""

    method: str
    arguments: tuple[Any, ...]
    names: list[str]
    reward_before: float


def _listed(given: Benchmark | Iterable[Benchmark] | None) -> Benchmark | list[Benchmark] | None:
    if given is None or isinstance(given, str | os.PathLike | Source):
        return given
    if not (listed := list(given)):
        raise ValueError("the list of benchmarks is empty")
    return listed


class Env(gymnasium.Env[Any, Any]):
    """`env` is a name from `lope info`, or the path of a Lua file. A list of benchmarks is drawn from at each reset.

    Any other option is one of Lua's lope.make, such as `level`, `jobs`, `keep`, `time_limit`, `build` or `image`.
    """

    def __init__(
        self,
        env: _benchmarks.Path = "llvm",
        benchmark: Benchmark | Iterable[Benchmark] | None = None,
        observation_space: str | None = None,
        reward_space: str | None = None,
        action_space: str | Sequence[str | Mapping[str, str]] | None = None,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        options.update(observation_space=observation_space, reward_space=reward_space, action_space=action_space)
        given = {key: value for key, value in options.items() if value is not None}
        self._options = _lua.IDS.get(os.fspath(env), {"env": os.path.abspath(env)}) | given
        self.name: str = self._options.pop("env")
        if not os.fspath(env).lower().endswith((".lua", ".so")) and env not in _lua.IDS:
            raise ValueError(f"unknown environment '{env}'; choose from {', '.join(_lua.IDS)}, or name a Lua file")
        if self.name == "image":
            self._options["directory"] = os.path.abspath(self._options.get("directory", "."))
        self._given, self._directory, self.render_mode = _listed(benchmark), os.getcwd(), render_mode

        self._episode: InCore | InLua | None = None
        self._hosted: InLua | None = None  # Lasts over resets, for an environment whose steps Lua takes.
        self._spaces: _episodes.CoreSpaces | None = None  # For one whose steps the core takes.
        self._parameters: Parameters | None = None
        self._programs: dict[str, _episodes.Program] = {}
        self._sent: dict[str, str] = {}
        self._adopted: dict[str, Any] | None = None  # The options that a state has brought, such as its level.
        self._turns: list[_Turn] = []
        self._spelt, self._started, self.episode_reward = "null", time.monotonic(), 0.0
        self.benchmark: str | None = None  # The URI of the episode's.

        model = self._make_in_lua()
        about = _lua.ask(model, "describe")
        self._observation_space: str | None = about.get("observation_space")
        self._reward_space: str | None = about.get("reward_space")
        self._first_actions: list[str] = about["actions"]
        self.compiler_version: str = about["version"]
        self.action_space = gymnasium.spaces.Discrete(len(self._first_actions))
        self.observation_space = gymnasium.spaces.Discrete(1)
        if self._observation_space:
            least = 0 if self.name == "llvm" else None
            self.observation_space = reader(model.runtime, self._observation_space).space(least)
        if self.name != "llvm":
            self._hosted = InLua(model, self._observation_space)

    def _make_in_lua(self) -> _core.Session:
        if self.name == "llvm":
            return _lua.make_llvm(self._options)
        first = self._given[0] if isinstance(self._given, list) else self._given
        return _lua.make(self.name, self._options | {"benchmark": _benchmarks.for_lua(first, self._directory)})

    def _host(self) -> InLua:
        self._hosted = self._hosted or InLua(self._make_in_lua(), self._observation_space)
        return self._hosted

    def _core_spaces(self) -> _episodes.CoreSpaces | None:
        """None unless the core can take this environment's steps."""
        if not self._spaces and self.name == "llvm":
            runtime = _core.llvm(int(self._options.get("jobs", 0)))
            if self._observation_space is None or self._observation_space in runtime.observations:
                self._spaces = _episodes.CoreSpaces(runtime, self._observation_space, self._reward_space)
        return self._spaces

    def _begin(self, spelt: str, is_fresh: bool) -> InCore | InLua:
        """Starts an episode. `is_fresh` reads the benchmark's files again."""
        episode: InCore | InLua
        if spaces := self._core_spaces():
            if is_fresh or spelt not in self._programs:
                if len(self._programs) >= _MOST_PROGRAMS:
                    self._programs.popitem()
                self._programs[spelt] = _episodes.load(_lua.encode(self._options), _lua.encode(self._adopted), spelt)
            program = self._programs[spelt]
            episode, uri = InCore(program.start(spaces.runtime), program, spaces), program.uri
        else:
            episode = self._host()
            uri = episode.change("reset", benchmark=json.loads(spelt), adopted=self._adopted, is_fresh=is_fresh)["uri"]
        if is_fresh or spelt != self._spelt:
            self._parameters = None
        self._episode, self._spelt, self.benchmark = episode, spelt, uri
        self._turns, self._started, self.episode_reward = [], time.monotonic(), 0.0
        for key, value in self._sent.items():
            episode.send_param(key, value)
        return episode

    def _draw(self, given: Benchmark | list[Benchmark] | None, directory: str) -> str:
        drawn = given[self.np_random.integers(len(given))] if isinstance(given, list) else given
        return _benchmarks.spell(drawn, directory)

    def _running(self) -> InCore | InLua:
        """The episode, started if need be."""
        return self._episode or self._begin(self._draw(self._given, self._directory), False)

    def _in_lua(self, replays: bool = True, with_rewards: bool = False) -> InLua:
        """The episode if it is in Lua, and otherwise a copy there: of its state, or without `replays` of its start."""
        episode = self._running()
        if isinstance(episode, InLua):
            return episode
        twin = InLua(episode.program.origin.fork(), self._observation_space)
        for key, value in self._sent.items():
            twin.send_param(key, value)
        if replays:
            _lua.ask(twin.session, "replay", turns=[turn.names for turn in self._turns], with_rewards=with_rewards)
        return twin

    def _change_in_lua(self, episode: InLua, method: str, arguments: tuple[Any, ...], **asked: Any) -> dict[str, Any]:
        """Makes a call that only Lua can. The episode then stays there."""
        position = episode.change(method, **asked)
        if "taken" in position:
            self._turns.append(_Turn(method, arguments, position["taken"], self.episode_reward))
        self._episode, self.episode_reward = episode, float(position.get("episode_reward", 0))
        return position

    @property
    def actions(self) -> list[str]:
        """The names of the episode's actions."""
        return [name for turn in self._turns for name in turn.names]

    @property
    def action_names(self) -> list[str]:
        """The name of each index that `step` now takes."""
        if isinstance(self._episode, InLua):
            return self._episode.position.get("offered") or self._first_actions
        return self._first_actions

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options` may name another "benchmark", which stays for later episodes."""
        super().reset(seed=seed)
        for key in options or {}:
            if key != "benchmark":
                raise ValueError(f"unknown option '{key}'; reset takes only 'benchmark'")
        if options:
            given, directory = _listed(options["benchmark"]), os.getcwd()
            spelt = self._draw(given, directory)
            episode = self._begin(spelt, _benchmarks.is_file(spelt))
            self._given, self._directory = given, directory
        else:
            episode = self._begin(self._draw(self._given, self._directory), False)
        return episode.look(), {"benchmark": self.benchmark}

    def _names(self, given: Action | Sequence[Action]) -> list[str]:
        """The names of one action or several."""
        listed: Any = given.tolist() if isinstance(given, np.ndarray) else given
        if isinstance(listed, int | str | np.integer) or not isinstance(listed, Sequence):
            listed = [listed]
        names, offered = [], self.action_names
        for each in listed:
            if isinstance(each, str):
                names.append(each)
            elif 0 <= operator.index(each) < len(offered):
                names.append(offered[each])
            else:
                raise ValueError(f"action {each} is out of range: there are {len(offered)}, from 0")
        return names

    def step(self, action: Action | Sequence[Action]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Takes an index, a name, text in the compiler's language, or a list of those.

        If the compiler fails, none is taken and the step's reward is minus the episode's. A time limit truncates
        the episode, and any other failure terminates it.
        """
        episode = self._episode
        if not episode:
            raise gymnasium.error.ResetNeeded("call reset first")
        try:
            observation, reward, has_ended, info, names = episode.step(self._names(action))
        except _core.LopeError as error:
            if error.status == "interrupted":
                raise
            info = {"error_type": error.status, "error_details": str(error)}
            return episode.look(), 0 - self.episode_reward, error.status != "timeout", error.status == "timeout", info
        self._turns.append(_Turn("step", (names,), names, self.episode_reward))
        self.episode_reward += reward
        return observation, reward, has_ended, False, info

    def observe(self, name: str) -> Any:
        """Any observation of the current state."""
        episode = self._running()
        return (episode if isinstance(episode, InCore) and episode.offers(name) else self._in_lua()).observe(name)

    def labels(self, name: str) -> list[str] | None:
        """The names of a vector's entries, or of a matrix's columns, if the observation has them."""
        session = self._make_in_lua() if self.name == "llvm" else self._host().session
        return copy.copy(reader(session.runtime, name).labels)

    def evaluate(
        self, candidates: Iterable[Action | Sequence[Action] | Configuration], name: str | None = None
    ) -> list[Any]:
        """What each candidate would give, measured on all cores; None where it fails. The state stays.

        Actions go on from the current state, and a dictionary of settings builds the benchmark from its start.
        The observation is by default the cost of the reward space.
        """
        if isinstance(candidates, str | Mapping):
            raise TypeError(f"evaluate takes a list of candidates, such as [{candidates!r}]")
        episode = self._running()
        listed = [each if isinstance(each, Mapping) else self._names(each) for each in candidates]
        sequences = [each for each in listed if isinstance(each, list)]
        if isinstance(episode, InCore) and name and episode.offers(name) and len(sequences) == len(listed):
            return episode.evaluate(sequences, name)
        return self._in_lua(replays=bool(sequences)).evaluate(listed, name)

    def _ask_of_parameters(self, question: str, **asked: Any) -> Any:
        return _lua.ask(self._in_lua(replays=False).session, question, **asked)

    @property
    def parameters(self) -> Parameters | None:
        """What a configuration of the episode's benchmark may set. None if the environment takes only actions."""
        if self._parameters is None and (about := self._ask_of_parameters("parameters")):
            self._parameters = Parameters(about, self._ask_of_parameters)
        return self._parameters

    def configure(self, configuration: Configuration) -> None:
        """Makes the state what these settings build. It can be observed, saved and undone, but it takes no actions."""
        settings = copy.deepcopy(dict(configuration))
        self._change_in_lua(self._in_lua(with_rewards=True), "configure", (settings,), configuration=settings)

    def undo(self) -> bool:
        """Takes back the last call of `step`, `configure` or `apply`, and says whether there was one."""
        if not self._episode or not self._turns:
            return False
        self._episode.undo(len(self._turns[-1].names))
        self.episode_reward = self._turns.pop().reward_before
        return True

    def send_param(self, key: str, value: object = "") -> str:
        """Sends a session parameter, and returns the reply. What is set lasts over resets."""
        episode, value = self._running(), str(value)
        if isinstance(episode, InLua) or key == _IS_AN_ACTION:
            in_lua = self._in_lua(with_rewards=True)
            reply: str = self._change_in_lua(in_lua, "send_param", (key, value), key=key, value=value)["reply"]
        else:
            reply = episode.send_param(key, value)
        if ".set_" in key and not key.startswith("service."):
            self._sent[key] = value
        return reply

    def state(self) -> State:
        """The episode so far, as `apply` and `lope validate` take it."""
        state = _lua.ask(self._in_lua().session, "state")
        reward = self.episode_reward if "reward" in state else None
        return State(state["benchmark"], reward, time.monotonic() - self._started, state["commandline"])

    def apply(self, state: State) -> None:
        """Takes a state's actions on top of the episode, or else its configuration.

        With no episode running, it starts one on the state's benchmark.
        """
        was_running = self._episode is not None
        if was_running:
            episode = self._in_lua(with_rewards=True)
        else:
            episode = InLua(self._make_in_lua(), self._observation_space) if self.name == "llvm" else self._host()
            self._turns, self._started, self.episode_reward = [], time.monotonic(), 0.0
        position = self._change_in_lua(episode, "apply", (state,), state=asdict(state))
        self._sent |= position["sent"]
        if position["adopted"] != self._adopted:
            self._adopted, self._programs, self._parameters = position["adopted"], {}, None
        if not was_running:
            self.benchmark = position["uri"]
            named = None if position["is_own_benchmark"] else self.benchmark
            self._given = Source(**position["source"]) if "source" in position else named
            self._spelt = _benchmarks.spell(self._given, self._directory)

    def _fork_sessions(self, twin: "Env") -> None:
        """Gives a copy sessions of its own. An image's forks share its build, so it never runs again."""
        episode = self._running() if self.name == "image" else self._episode
        twin._episode = episode.fork() if episode else None
        twin._hosted = twin._episode if isinstance(twin._episode, InLua) and episode is self._hosted else None
        twin._spaces, twin._programs, twin._parameters = self._spaces, self._programs, None
        twin.benchmark = self.benchmark

    def fork(self) -> "Env":
        """An independent environment in the same state."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        self._fork_sessions(twin)
        twin._turns, twin._sent = list(self._turns), dict(self._sent)
        twin.action_space, twin._np_random = copy.deepcopy(self.action_space), copy.deepcopy(self._np_random)
        return twin

    def _portable(self) -> dict[str, Any]:
        return self.__dict__ | _LOCAL | {"_programs": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Env":
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(self._portable(), memo))
        self._fork_sessions(twin)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        seconds = time.monotonic() - self._started if self._episode else None
        return {"fields": self._portable(), "seconds": seconds, "datasets": _lua.declarations}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """Takes the episode's turns again."""
        self.__dict__.update(saved["fields"])
        _lua.declarations.extend([each for each in saved["datasets"] if each not in _lua.declarations])
        if saved["seconds"] is None:
            return
        turns = self._turns
        self._begin(self._spelt, False)
        for turn in turns:
            outcome = getattr(Env, turn.method)(self, *turn.arguments)
            if turn.method == "step" and "error_type" in outcome[4]:
                raise _core.LopeError(f"cannot restore the episode: {outcome[4]['error_details']}")
        self._started -= saved["seconds"]

    def close(self) -> None:
        self.__dict__.update(_LOCAL)
        self._programs = {}
