"""liblope through ctypes, which releases the interpreter's lock during every call."""

import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

# LOPE_PREFIX names a build folder, for work on Lope itself.
PREFIX = Path(os.environ.get("LOPE_PREFIX") or Path(__file__).with_name("prefix"))
NONE = c_size_t(-1).value

_lope = ctypes.CDLL(str(PREFIX / "lib/liblope.so.0"), ctypes.RTLD_GLOBAL)
_signals = ctypes.CDLL(str(PREFIX / "lib/lope/interrupt.so"))
_interrupt = c_int.in_dll(_signals, "lope_python_interrupt")


def _structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


_Bytes = _structure(data=c_char_p, size=c_size_t)
_Buffer = _structure(data=c_void_p, size=c_size_t, capacity=c_size_t, failed=c_bool)
_Pair = _structure(key=c_char_p, value=c_char_p)
_ActionSpace = _structure(name=c_char_p, actions=POINTER(_Pair), count=c_size_t)
_Observation = _structure(name=c_char_p, type=c_int, length=c_size_t, deterministic=c_bool, platform=c_bool)
_Spaces = _structure(
    actions=POINTER(_ActionSpace), action_count=c_size_t, observations=POINTER(_Observation), count=c_size_t
)
_Details = _structure(kind=c_int, rank=c_size_t, shape=c_int64 * 2, labels=POINTER(c_char_p), needs=c_uint)
_Reward = _structure(name=c_char_p, cost=c_size_t, baseline=c_size_t, normalised=c_bool)
_Rewards = _structure(spaces=POINTER(_Reward), count=c_size_t)
_Action = _structure(text=c_char_p, index=c_size_t)
_Step = _structure(actions=POINTER(_Action), count=c_size_t, observations=POINTER(c_size_t), wanted=c_size_t)
_Result = _structure(values=POINTER(_Buffer), no_effect=c_bool, has_ended=c_bool, actions=POINTER(_ActionSpace))
_Candidate = _structure(actions=POINTER(_Action), count=c_size_t, settings=c_void_p, setting_count=c_size_t)
_Outcome = _structure(status=c_int, value=_Buffer)
_Options = _structure(backend=c_void_p, jobs=c_size_t, interrupt=POINTER(c_int))

_lope.lope_status_name.restype = c_char_p
_lope.lope_runtime_spaces.restype = POINTER(_Spaces)
_lope.lope_runtime_rewards.restype = _Rewards
_lope.lope_observation_describe.restype = _Details
_lope.lope_batch_wait.restype = c_bool
_lope.lope_batch_outcomes.restype = POINTER(_Outcome)

Action = int | str  # An index of the session's action space, or text in the compiler's language.


class LopeError(RuntimeError):
    """A call has failed, and left its session as it was. `status` is such as "crash" or "timeout"."""

    def __init__(self, message: str, status: str = "crash") -> None:
        super().__init__(message)
        self.status = status


def _failure(status: int, message: bytes) -> Exception:
    name, text = _lope.lope_status_name(status).decode(), message.decode(errors="replace")
    is_misuse = name in ("invalid_argument", "out_of_range", "unknown_parameter")
    return ValueError(text) if is_misuse else LopeError(text, name)


def _call(function: Any, *arguments: Any, gives_up: threading.Event | None = None) -> None:
    """Ctrl-C ends the core's wait, and Python's handler then raises. If it does not, the call is made again."""
    error = ctypes.create_string_buffer(1024)
    while status := function(*arguments, error):
        _interrupt.value = 0
        if _lope.lope_status_name(status) != b"interrupted" or (gives_up and gives_up.is_set()):
            raise _failure(status, error.value)


def _read(buffer: Any) -> bytes:
    return ctypes.string_at(buffer.data, buffer.size) if buffer.size else b""


def _actions(actions: Sequence[Action]) -> Any:
    return (_Action * len(actions))(
        *[(each.encode(), 0) if isinstance(each, str) else (None, each) for each in actions]
    )


def _request(actions: tuple[Action, ...], observations: tuple[int, ...]) -> Any:
    count = len(observations)
    return byref(_Step(_actions(actions), len(actions), (c_size_t * count)(*observations), count))


# To fill ctypes' structures takes longer than a step that the core remembers.
_short_request = functools.lru_cache(maxsize=4096)(_request)


def _free(handle: c_void_p, pid: int) -> None:
    if pid == os.getpid():
        _lope.lope_runtime_free(handle)


class Runtime:
    """One compiler, with its workers and caches. It ends when nothing refers to it. With 0 jobs it uses every core."""

    def __init__(self, backend: str, argument: str, jobs: int) -> None:
        _signals.lope_python_watch()
        module, self.handle, self._pid = c_void_p(), c_void_p(), os.getpid()
        _call(_lope.lope_module_find, byref(module), backend.encode())
        options = _Options(None, jobs, ctypes.pointer(_interrupt))
        _call(_lope.lope_runtime_open, byref(self.handle), module, argument.encode() or None, byref(options))
        self._finalizer = weakref.finalize(self, _free, self.handle, self._pid)
        spaces, rewards = _lope.lope_runtime_spaces(self.handle)[0], _lope.lope_runtime_rewards(self.handle)
        self.observations = {spaces.observations[i].name.decode(): i for i in range(spaces.count)}
        self.rewards = {rewards.spaces[i].name.decode(): i for i in range(rewards.count)}
        self.costs: list[int] = [rewards.spaces[i].cost for i in range(rewards.count)]

    @property
    def is_open(self) -> bool:
        return self._finalizer.alive and self._pid == os.getpid()

    def describe(self, observation: int) -> tuple[int, tuple[int, ...]]:
        """Its lope_kind and its shape."""
        details = _lope.lope_observation_describe(self.handle, c_size_t(observation))
        return details.kind, tuple(details.shape[: details.rank])

    def labels(self, observation: int) -> list[str] | None:
        details = _lope.lope_observation_describe(self.handle, c_size_t(observation))
        if not details.labels or not details.rank:
            return None
        return [label.decode() for label in details.labels[: details.shape[details.rank - 1]]]

    def add(self, key: str, program: bytes, settings: dict[str, str]) -> None:
        pairs = (_Pair * len(settings))(*[(name.encode(), value.encode()) for name, value in settings.items()])
        contents = _Bytes(program, len(program))
        _call(_lope.lope_benchmark_add_with, self.handle, key.encode(), contents, pairs, c_size_t(len(pairs)))

    def start(self, key: str) -> "Session":
        _signals.lope_python_watch()
        number = c_uint64()
        _call(_lope.lope_session_start, byref(number), self.handle, key.encode(), c_size_t(0))
        return Session(self, number)


@functools.cache
def _llvm_of(_pid: int, jobs: int) -> Runtime:
    return Runtime("llvm", "", jobs)


def llvm(jobs: int) -> Runtime:
    """The runtime that this process's environments with so many jobs share. A forked child gets its own."""
    return _llvm_of(os.getpid(), jobs)


def forget_interrupt() -> None:
    """For a call that is not to be made again: a Ctrl-C that Python has already handled must not end it."""
    _interrupt.value = 0


class Session:
    def __init__(self, owner: Runtime, number: c_uint64) -> None:
        self.runtime, self._number, self.gives_up = owner, number, threading.Event()

    def step(self, actions: Sequence[Action], observations: Sequence[int]) -> tuple[list[bytes], bool, bool]:
        """The observations, whether no action had an effect, and whether the episode has ended."""
        result, count = _Result(), len(observations)
        step = (_short_request if len(actions) <= 1 else _request)(tuple(actions), tuple(observations))
        handle = self.runtime.handle
        _call(_lope.lope_session_step, byref(result), handle, self._number, step, gives_up=self.gives_up)
        return [_read(result.values[i]) for i in range(count)], result.no_effect, result.has_ended

    def reward(self, index: int) -> float:
        reward, handle = c_double(), self.runtime.handle
        _call(_lope.lope_session_reward, byref(reward), handle, self._number, c_size_t(index), gives_up=self.gives_up)
        return reward.value

    def evaluate(self, candidates: Sequence[Sequence[Action]], observation: int) -> list[bytes | Exception]:
        lists, batch = [_actions(actions) for actions in candidates], c_void_p()
        array = (_Candidate * len(lists))(*[(each, len(each), None, 0) for each in lists])
        sizes = c_size_t(len(lists)), c_size_t(observation)
        _call(_lope.lope_batch_start, byref(batch), self.runtime.handle, self._number, array, *sizes)
        try:
            while not _lope.lope_batch_wait(batch, c_double(0.05)):
                pass
            outcomes = _lope.lope_batch_outcomes(batch)[: len(lists)]
            return [_failure(each.status, _read(each.value)) if each.status else _read(each.value) for each in outcomes]
        finally:
            _lope.lope_batch_free(batch)

    def fork(self) -> "Session":
        number = c_uint64()
        _call(_lope.lope_session_fork, byref(number), self.runtime.handle, self._number)
        return Session(self.runtime, number)

    def undo(self, count: int) -> None:
        _call(_lope.lope_session_undo, self.runtime.handle, self._number, c_size_t(count))

    def control(self, key: str, value: str = "") -> bytes:
        reply, setting = _Buffer(), _Pair(key.encode(), value.encode())
        try:
            handle = self.runtime.handle
            _call(_lope.lope_session_parameter, byref(reply), handle, self._number, setting, gives_up=self.gives_up)
            return _read(reply)
        finally:
            _lope.lope_buffer_free(byref(reply))

    def cancel(self) -> None:
        """Ends the call that another thread is making."""
        self.gives_up.set()
        _lope.lope_session_cancel(self.runtime.handle, self._number)

    def __del__(self) -> None:
        if self.runtime.is_open:
            _lope.lope_session_end(self.runtime.handle, self._number)
