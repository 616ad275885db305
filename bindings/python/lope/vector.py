"""Many environments that step side by side, on threads that run outside the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array
from numpy.typing import NDArray

from lope.env import Env

Outcome = tuple[Any, float, bool, bool, dict[str, Any]]


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """An environment whose episode has ended is reset by the next step. Other arguments are lope.Env's."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, max_episode_steps: int | None = None, **arguments: Any) -> None:
        self.envs = [Env(**arguments) for _ in range(num_envs)]
        self.num_envs, self._limit = num_envs, max_episode_steps
        self.single_action_space = self.envs[0].action_space
        self.single_observation_space = self.envs[0].observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._steps, self._has_ended = [0] * num_envs, [False] * num_envs
        self._threads = ThreadPoolExecutor(min(num_envs, len(os.sched_getaffinity(0))))

    def _for_each(self, work: Callable[[int], Outcome]) -> list[Outcome]:
        futures = [self._threads.submit(work, i) for i in range(self.num_envs)]
        try:
            return [future.result() for future in futures]
        finally:  # After Ctrl-C or an error, nothing goes on behind the caller's back.
            for future in futures:
                future.cancel()
            while unfinished := [i for i, future in enumerate(futures) if not future.done()]:
                sessions = [session for i in unfinished if (session := self.envs[i]._session)]
                for session in sessions:
                    session.cancel()
                wait([futures[i] for i in unfinished], timeout=0.05)
                for session in sessions:
                    session.gives_up.clear()

    def _gather(self, outcomes: list[Outcome]) -> tuple[Any, dict[str, Any]]:
        space, infos = self.single_observation_space, dict[str, Any]()
        for i, outcome in enumerate(outcomes):
            infos = self._add_info(infos, outcome[4], i)
        observations = [outcome[0] for outcome in outcomes]
        empty: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, observations, empty), infos

    def _reset_one(self, i: int, seed: int | None = None, options: dict[str, Any] | None = None) -> Outcome:
        observation, info = self.envs[i].reset(seed=seed, options=options)
        self._steps[i], self._has_ended[i] = 0, False
        return observation, 0.0, False, False, info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._gather(self._for_each(lambda i: self._reset_one(i, None if seed is None else seed + i, options)))

    def _step_one(self, i: int, action: Any) -> Outcome:
        if self._has_ended[i]:
            return self._reset_one(i)
        observation, reward, terminated, truncated, info = self.envs[i].step(action)
        self._steps[i] += 1
        truncated = truncated or self._steps[i] == self._limit
        self._has_ended[i] = terminated or truncated
        return observation, reward, terminated, truncated, info

    def step(self, actions: Any) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        if len(actions) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} actions, not {len(actions)}")
        outcomes = self._for_each(lambda i: self._step_one(i, actions[i]))
        observations, infos = self._gather(outcomes)
        _, rewards, terminated, truncated, _ = zip(*outcomes, strict=True)
        return observations, np.array(rewards), np.array(terminated), np.array(truncated), infos

    def close_extras(self, **kwargs: Any) -> None:
        self._threads.shutdown()
        for env in self.envs:
            env.close()
