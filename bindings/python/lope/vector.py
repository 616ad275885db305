"""Many environments that step side by side, on threads that run outside the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from copy import deepcopy
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array
from numpy.typing import NDArray

from lope.env import Env

Outcome = tuple[float, bool, bool, dict[str, Any]]
Result = TypeVar("Result")


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """It behaves as Gymnasium's SyncVectorEnv does. Other arguments are lope.Env's."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}")
        first = Env(**arguments)
        self.envs = [first, *(deepcopy(first) for _ in range(num_envs - 1))]
        self.num_envs, self._limit = num_envs, max_episode_steps
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**first.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_action_space, self.single_observation_space = first.action_space, first.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._steps, self._has_ended = [0] * num_envs, [False] * num_envs
        self._observations: list[Any] = [None] * num_envs
        self._threads = ThreadPoolExecutor(min(num_envs, len(os.sched_getaffinity(0))))

    def _for_each(self, work: Callable[[int], Result], indices: Iterable[int] | None = None) -> dict[int, Result]:
        futures = {i: self._threads.submit(work, i) for i in (range(self.num_envs) if indices is None else indices)}
        try:
            return {i: future.result() for i, future in futures.items()}
        finally:  # After Ctrl-C or an error, nothing goes on behind the caller's back.
            for future in futures.values():
                future.cancel()
            while unfinished := [i for i, future in futures.items() if not future.done()]:
                sessions = [episode.session for i in unfinished if (episode := self.envs[i]._episode)]
                for session in sessions:
                    session.cancel()
                wait([futures[i] for i in unfinished], timeout=0.05)
                for session in sessions:
                    session.gives_up.clear()

    def _gather(self, each_info: dict[int, dict[str, Any]]) -> tuple[Any, dict[str, Any]]:
        space, infos = self.single_observation_space, dict[str, Any]()
        for i, info in each_info.items():
            infos = self._add_info(infos, info, i)
        empty: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, self._observations, empty), infos

    def _reset_one(self, i: int, seed: int | None = None, options: dict[str, Any] | None = None) -> dict[str, Any]:
        self._observations[i], info = self.envs[i].reset(seed=seed, options=options)
        self._steps[i], self._has_ended[i] = 0, False
        return info

    def _chosen_by(self, mask: Any) -> list[int]:
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError(f"reset_mask must be a NumPy array of booleans, not {mask!r}")
        if mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(f"reset_mask must have {self.num_envs} entries, and one that is true; it is {mask}")
        if not all(mask[i] or env._episode for i, env in enumerate(self.envs)):
            raise gymnasium.error.ResetNeeded("reset every environment before you reset some")
        return [i for i in range(self.num_envs) if mask[i]]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`seed` is that of the first, or a list with one for each. The option "reset_mask" resets only some."""
        seeds: Sequence[int | None] = [None] * self.num_envs
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = range(seed, seed + self.num_envs)
        elif seed is not None:
            seeds = seed
        if len(seeds) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} seeds, not {len(seeds)}")
        rest = dict(options or {})
        chosen = self._chosen_by(rest.pop("reset_mask")) if "reset_mask" in rest else None
        return self._gather(self._for_each(lambda i: self._reset_one(i, seeds[i], rest), chosen))

    def _step_one(self, i: int, action: Any) -> Outcome:
        if self._has_ended[i]:
            return 0.0, False, False, self._reset_one(i)
        self._observations[i], reward, terminated, truncated, info = self.envs[i].step(action)
        self._steps[i] += 1
        truncated = truncated or self._steps[i] == self._limit
        self._has_ended[i] = terminated or truncated
        if self._has_ended[i] and self.autoreset_mode == AutoresetMode.SAME_STEP:
            info = {"final_obs": self._observations[i], "final_info": info} | self._reset_one(i)
        return reward, terminated, truncated, info

    def step(self, actions: Any) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        if len(actions) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} actions, not {len(actions)}")
        if self.autoreset_mode == AutoresetMode.DISABLED and any(self._has_ended):
            raise gymnasium.error.ResetNeeded("an episode has ended; reset it with the option 'reset_mask'")
        outcomes = self._for_each(lambda i: self._step_one(i, actions[i]))
        rewards, terminated, truncated, each_info = zip(*outcomes.values(), strict=True)
        observations, infos = self._gather(dict(enumerate(each_info)))
        return observations, np.array(rewards), np.array(terminated), np.array(truncated), infos

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Calls a method of each environment, side by side, or reads an attribute of each."""

        def call_one(i: int) -> Any:
            found = getattr(self.envs[i], name)
            return found(*args, **kwargs) if callable(found) else found

        return tuple(self._for_each(call_one).values())

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Takes a list or a tuple with a value for each environment, or one value for all."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} values, not {len(values)}")
        for env, value in zip(self.envs, values, strict=True):
            setattr(env, name, value)

    @property
    def np_random_seed(self) -> Any:
        return self.get_attr("np_random_seed")

    def close_extras(self, **kwargs: Any) -> None:
        self._threads.shutdown()
        for env in self.envs:
            env.close()
