"""The Python sides of the benchmark. Reads requests as JSON lines, and prints the seconds of each.

compilergym_side.py MODULE           CompilerGym's client, and its own service
compilergym_side.py MODULE ADDRESS   its client, and `lope serve`
compilergym_side.py MODULE python    Lope's Python package
"""

import json
import sys
import time
from pathlib import Path
from typing import Any


def make(module: Path, service: str | None, spaces: dict[str, str]) -> Any:
    if service == "python":
        import lope

        return lope.Env(benchmark=module, action_space="PassesAll", **spaces)  # type: ignore[arg-type]
    import compiler_gym
    from compiler_gym.datasets import Benchmark

    benchmark = Benchmark.from_file_contents("benchmark://bench-v0/program", module.read_bytes())
    return compiler_gym.make("llvm-v0", benchmark=benchmark, **spaces, **({"service": service} if service else {}))


def indices(env: Any, flags: list[str]) -> list[int]:
    names = env.action_names if hasattr(env, "action_names") else env.action_space.names
    return [names.index(flag) for flag in flags]


def play(env: Any, episodes: list[list[str]]) -> None:
    for episode in episodes:
        env.reset()
        for action in indices(env, episode):
            env.step(action)


def greedy(env: Any, flags: list[str], depth: int) -> None:
    def count_after(action: int) -> Any:
        with env.fork() as fork:
            return fork.step(action)[0]

    env.reset()
    for _ in range(depth):
        env.step(min(indices(env, flags), key=count_after))


def main() -> None:
    environments: dict[str, Any] = {}
    for line in sys.stdin:
        request = json.loads(line)
        key = json.dumps(request["spaces"], sort_keys=True)
        if key not in environments:
            service = sys.argv[2] if len(sys.argv) > 2 else None
            environments[key] = make(Path(sys.argv[1]), service, request["spaces"])
            environments[key].reset()
        started = time.perf_counter()
        if "episodes" in request:
            play(environments[key], request["episodes"])
        else:
            greedy(environments[key], request["actions"], request["depth"])
        print(time.perf_counter() - started, flush=True)
    for env in environments.values():
        env.close()


main()
