"""Trains stable-baselines3's PPO to answer LLVM's inliner, and compares it with a random policy on other programs.

pip install ./bindings/python stable-baselines3
python scripts/examples/ppo_inline.py
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import lope  # noqa: F401
import numpy as np
from stable_baselines3 import PPO

TRAIN = [f"starter-v0/{name}" for name in ("codec", "graph", "matrix", "parser")]
TEST = [f"starter-v0/{name}" for name in ("sort", "protocol", "interpreter")]
TRAINING_STEPS, EPISODES = 10_000, 30


def make(benchmarks: list[str]) -> gymnasium.Env[Any, Any]:
    """Features range from 0 to many thousands, so the policy sees their logarithms."""
    env = gymnasium.make("lope/llvm-inline-v0", benchmark=benchmarks)
    space = gymnasium.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
    return gymnasium.wrappers.TransformObservation(env, lambda features: np.arcsinh(features, dtype=np.float32), space)


def mean_reward(env: gymnasium.Env[Any, Any], policy: Callable[[Any], Any]) -> float:
    total = 0.0
    for seed in range(EPISODES):
        (observation, _), has_ended = env.reset(seed=seed), False
        while not has_ended:
            observation, reward, has_ended, _, _ = env.step(policy(observation))
            total += float(reward)
    return total / EPISODES


train = gymnasium.wrappers.TransformReward(make(TRAIN), lambda saved: float(saved) / 100)
model = PPO("MlpPolicy", train, n_steps=512, gamma=1.0, seed=1, device="cpu").learn(TRAINING_STEPS)
test = make(TEST)
test.action_space.seed(1)
print("Bytes saved against -Oz:")
print(f"random policy: {mean_reward(test, lambda _: test.action_space.sample()):.1f}")
print(f"PPO:           {mean_reward(test, lambda features: model.predict(features, deterministic=True)[0]):.1f}")
