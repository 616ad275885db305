"""Runs CompilerGym 0.2.5's own client against `lope serve`, and compares with CompilerGym's own service.

    PYTHON scripts/check-compilergym.py build/lope A.bc ...

PYTHON can import compiler_gym, and the modules are unoptimised bitcode from clang 10.
"""

import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import compiler_gym
from compiler_gym.datasets import Benchmark


def use_everything(env: Any) -> None:
    env.reset()
    _, reward, done, info = env.step(env.action_space["-mem2reg"])
    assert reward > 0 and not done and not info["action_had_no_effect"], info
    with env.fork() as twin:
        twin.multistep([env.action_space[flag] for flag in ("-instcombine", "-simplifycfg")])
        assert twin.episode_reward != env.episode_reward
        state, digest = twin.state, twin.ir_sha1
    for name in env.observation.spaces:
        assert env.observation[name] is not None or name in ("Runtime", "Buildtime"), name
    for name in env.reward.spaces:
        assert isinstance(env.reward[name], float), name
    assert env.send_param("llvm.get_runtimes_per_observation_count", "") == "1"
    env.reset()
    env.apply(state)
    assert env.ir_sha1 == digest
    print(
        f"  {len(env.observation.spaces)} observations and {len(env.reward.spaces)} rewards on {env.compiler_version}"
    )


def kinds(env: Any) -> dict[str, Counter[Any]]:
    """What each observation holds, in terms that do not depend on its order."""
    graph, tokens = env.observation["ProgramlJson"], env.observation["LexedIr"]
    names = [node["text"] if node["type"] == 0 else node["type"] for node in graph["nodes"]]
    statements = env.observation["Inst2vecEmbeddingIndices"]
    return {
        "nodes": Counter(names),
        "edges": Counter(
            (link["flow"], link["position"], names[link["source"]], names[link["target"]]) for link in graph["links"]
        ),
        "tokens": Counter(zip(tokens["token_id"], tokens["token_kind"], tokens["token_category"], strict=True)),
        "InstCount": Counter(env.observation["InstCountDict"]),
        "Autophase": Counter(env.observation["AutophaseDict"]),
        "Inst2vec": Counter("unknown" if each == env.inst2vec.vocab["!UNK"] else "known" for each in statements),
    }


def compare(ours: Any, theirs: Any) -> None:
    ours.reset()
    theirs.reset()
    found, expected = kinds(ours), kinds(theirs)
    for name, counts in found.items():
        more, fewer = counts - expected[name], expected[name] - counts
        print(f"  {name}: {counts.total()} for {expected[name].total()}")
        print(f"    more: {more.most_common(4)}\n    fewer: {fewer.most_common(4)}")


def main() -> None:
    warnings.simplefilter("ignore")
    with subprocess.Popen([sys.argv[1], "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[-1]
            for path in map(Path, sys.argv[2:]):
                print(path.name)
                benchmark = Benchmark.from_file_contents(f"benchmark://check-v0/{path.stem}", path.read_bytes())
                options = {"benchmark": benchmark, "reward_space": "IrInstructionCountOz"}
                with compiler_gym.make("llvm-v0", service=address, **options) as ours:
                    use_everything(ours)
                    with compiler_gym.make("llvm-v0", **options) as theirs:
                        compare(ours, theirs)
        finally:
            server.terminate()


main()
