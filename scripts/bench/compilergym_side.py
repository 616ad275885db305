"""CompilerGym's side of the benchmark. Reads requests as JSON lines, and prints the seconds of each."""
import json
import sys
import time

import compiler_gym
from compiler_gym.datasets import Benchmark


def play(env, episodes):
    index = env.action_space.flags.index
    for episode in episodes:
        env.reset()
        for flag in episode:
            env.step(index(flag))


def greedy(env, flags, depth):
    actions = [env.action_space.flags.index(flag) for flag in flags]

    def count_after(action):
        with env.fork() as fork:
            return fork.step(action)[0]

    env.reset()
    for _ in range(depth):
        env.step(min(actions, key=count_after))


benchmark = Benchmark.from_file("benchmark://bench-v0/program", sys.argv[1])
with compiler_gym.make("llvm-v0", benchmark=benchmark, observation_space="IrInstructionCount") as env:
    for line in sys.stdin:
        request, started = json.loads(line), time.perf_counter()
        if "episodes" in request:
            play(env, request["episodes"])
        else:
            greedy(env, request["actions"], request["depth"])
        print(time.perf_counter() - started, flush=True)
