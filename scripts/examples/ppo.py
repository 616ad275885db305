"""Trains stable-baselines3's PPO to choose passes, and compares it with a random policy on other programs.

pip install ./bindings/python stable-baselines3
python scripts/examples/ppo.py
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import lope  # noqa: F401
import numpy as np
from stable_baselines3 import PPO

TRAIN = [f"starter-v0/{name}" for name in ("codec", "graph", "matrix", "parser")]
TEST = [f"starter-v0/{name}" for name in ("sort", "protocol", "interpreter")]
EPISODE_STEPS, TRAINING_STEPS, EPISODES = 12, 30_000, 60
TOTAL_INSTRUCTIONS = 51  # Of Autophase.


def make(benchmarks: list[str]) -> gymnasium.Env[Any, Any]:
    env = gymnasium.make(
        "lope/llvm-autophase-ic-v0", benchmark=benchmarks, action_space="Passes", max_episode_steps=EPISODE_STEPS
    )
    shares = gymnasium.spaces.Box(0, np.inf, env.observation_space.shape)
    return gymnasium.wrappers.TransformObservation(
        env, lambda counts: (counts / counts[TOTAL_INSTRUCTIONS]).astype(np.float32), shares
    )


def mean_reward(env: gymnasium.Env[Any, Any], policy: Callable[[Any], Any]) -> float:
    total = 0.0
    for seed in range(EPISODES):
        (observation, _), has_ended = env.reset(seed=seed), False
        while not has_ended:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, has_ended = total + float(reward), terminated or truncated
    return total / EPISODES


model = PPO("MlpPolicy", make(TRAIN), n_steps=1024, seed=1, device="cpu").learn(TRAINING_STEPS)
test = make(TEST)
test.action_space.seed(1)
print(f"random policy: {mean_reward(test, lambda _: test.action_space.sample()):.3f}")
print(f"PPO:           {mean_reward(test, lambda observation: model.predict(observation)[0]):.3f}")
