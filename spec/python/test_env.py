import dataclasses
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import lope
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import COUNTER, SORT, lua, make

ENDLESS = 'if action == "explode" then print() io.stdout:flush() while true do end end'


@pytest.mark.parametrize("name", ["llvm-v0", "llvm-ic-v0", "llvm-autophase-ic-v0", "llvm-ir-codesize-v0"])
def test_passes_check_env(name):
    check_env(gymnasium.make(f"lope/{name}", benchmark=SORT).unwrapped, skip_render_check=True)


def test_gives_what_lua_gives():
    env, actions = make(), np.random.default_rng(3).integers(124, size=40)
    for action in actions:
        observation, *_ = env.step(action)
    steps = "".join(f"env:step({action + 1}) " for action in actions)
    printed = lua(f"""local env = lope.make("llvm-autophase-ic-v0", {{ benchmark = "{SORT}" }}) {steps}
      print(env.episode_reward, env:observe("IrSha1"), env:observe("size"), table.unpack(env:observe("Autophase")))""")
    reward, digest, size, *counts = printed.split()
    assert (digest, int(size), [int(count) for count in counts]) == (
        env.observe("IrSha1"),
        env.observe("size"),
        observation.tolist(),
    )
    assert env.episode_reward == pytest.approx(float(reward))
    assert observation.dtype == np.int64


def test_forks_undoes_and_evaluates():
    env = make()
    first = env.observe("IrInstructionCount")
    expected = env.evaluate(["-sroa", ["-sroa", "-gvn"], "trigger-crash-module"], "IrInstructionCount")
    env.step("-sroa")
    twin = env.fork()
    twin.step("-gvn")
    assert [env.observe("IrInstructionCount"), twin.observe("IrInstructionCount"), None] == expected
    assert (env.undo(), env.undo(), env.episode_reward, env.observe("IrInstructionCount")) == (True, False, 0, first)
    assert twin.actions == ["-sroa", "-gvn"]


def test_saves_a_state_that_replays_here_and_in_lope_validate(tmp_path):
    env = make()
    env.step(["-mem2reg", "-simplifycfg"])
    state, again = env.state(), gymnasium.make("lope/llvm-autophase-ic-v0").unwrapped
    again.apply(state)
    assert (again.observe("IrSha1"), again.episode_reward) == (env.observe("IrSha1"), state.reward)
    row = ",".join(f'"{field}"' for field in dataclasses.astuple(state))
    (tmp_path / "s.csv").write_text(f"benchmark,reward,walltime,commandline\n{row}\n")
    subprocess.run([os.environ["LOPE"], "validate", tmp_path / "s.csv"], check=True)


def test_takes_sources_with_flags(tmp_path):
    source = tmp_path / "a b.c"
    source.write_text("int NAME(int x) { return x + 1; }")
    env = make(benchmark=lope.Source(source, flags=["-DNAME=next", "--target=thumbv7em-none-eabi"]))
    assert env.observe("Object")[18] == 40  # EM_ARM
    assert list(env.observe("AutophaseByFunction")) == ["next"]
    env.reset(options={"benchmark": source})
    assert "@NAME" in env.observe("Ir")


def test_tells_termination_from_truncation(tmp_path):
    (tmp_path / "counter.lua").write_text(COUNTER)
    env = lope.Env(str(tmp_path / "counter.lua"), observation_space="distance", reward_space="distance")
    env.reset()
    assert env.step(["add", "stop", "add"])[:4] == (8, 2, True, False)
    assert env.actions == ["add", "stop"]
    limited = gymnasium.make("lope/llvm-ic-v0", benchmark=SORT, max_episode_steps=2)
    limited.reset()
    assert [limited.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_a_crash_ends_the_episode_and_leaves_the_state():
    env = make()
    before, gain, *_ = env.step("-sroa")
    observation, reward, terminated, truncated, info = env.step("trigger-crash-module")
    assert (reward, terminated, truncated, info["error_type"]) == (-gain, True, False, "crash")
    assert (observation == before).all()
    assert env.state().reward == gain


def test_takes_an_array_of_actions_and_refuses_what_is_no_action():
    env = make()
    env.step(np.array([1, 2]))
    assert env.actions == env.action_names[1:3]
    with pytest.raises(TypeError):
        env.step(1.5)
    with pytest.raises(TypeError, match="list"):
        env.evaluate("gvn", "IrInstructionCount")
    with pytest.raises(ValueError, match="benchmrk"):
        env.reset(options={"benchmrk": SORT})


def test_names_mistakes():
    env = make()
    for mistake in (lambda: env.step(124), lambda: env.step("nonsense"), lambda: env.observe("Nothing")):
        with pytest.raises(ValueError):
            mistake()
    with pytest.raises(lope.LopeError, match="absent.c"):
        make(benchmark="absent.c")


def test_gives_a_graph_as_arrays():
    env = make()
    graph, linked = env.observe("Programl"), env.observe("ProgramlJson")
    assert graph["edge_index"].shape == (2, len(linked["links"]))
    assert np.array(graph["texts"])[graph["node_text"]].tolist() == [node["text"] for node in linked["nodes"]]
    assert set(graph["edge_flow"]) == {0, 1, 2}
    assert env.observe("LexedIr")["token_id"].tolist() == [token[0] for token in env.observe("LexedIrTuple")]


def test_gives_pythons_own_numbers_but_steps_within_its_space():
    env = make(observation_space="IrInstructionCount")
    observation = env.step("-sroa")[0]
    assert isinstance(observation, np.ndarray) and observation in env.observation_space
    assert type(env.observe("IrInstructionCount")) is int and type(env.evaluate(["-gvn"], "size")[0]) is int
    assert type(env.observe("IsRunnable")) is bool


def test_takes_a_benchmark_from_text():
    env = make(benchmark=lope.Source(text="int twice(int x) { return 2 * x; }", language="c"))
    edited = env.observe("Ir").replace("@twice", "@double")
    env.reset(options={"benchmark": lope.Source(text=edited, language="ir")})
    assert list(env.observe("AutophaseByFunction")) == ["double"]


def test_takes_the_options_of_lope_make():
    env = lope.Env(benchmark=SORT, level="-O3", without=["gvn"], action_space=["gvn", {"name": "up", "text": "sroa"}])
    env.reset()
    assert env.action_names == ["gvn", "up"]
    assert [env.step(action)[4]["action_had_no_effect"] for action in (1, 0)] == [False, True]
    assert "minsize" not in env.observe("Ir")
    limited = make(time_limit=7, memory_limit=2**31, jobs=1)
    assert limited.send_param("llvm.get_time_limit_in_ms") == "7000"
    assert limited.send_param("llvm.get_memory_limit_in_bytes") == str(2**31)
    with pytest.raises(ValueError, match="time_limit"):
        lope.Env(time_limt=1)


def test_a_session_parameter_lasts_over_resets_and_one_is_an_action():
    env = make()
    env.send_param("llvm.set_time_limit_in_ms", 12345)
    env.reset()
    before = env.observe("IrInstructionCount")
    assert env.send_param("llvm.apply_baseline_optimizations", "-Oz") == "1"
    assert env.observe("IrInstructionCount") == env.observe("IrInstructionCountOz")
    assert env.send_param("llvm.get_time_limit_in_ms") == "12345"
    assert env.undo() and env.observe("IrInstructionCount") == before


@pytest.mark.parametrize("name", ["llvm", "gcc"])
def test_reads_a_listed_file_once_and_a_file_that_reset_names_again(name, tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int f(int x) { return x; }")
    env = lope.Env(name, benchmark=[source])
    env.reset()
    size = env.observe("size")
    source.write_text("int f(int x) { return x * x / (x - 77); }")
    env.reset()
    assert env.observe("size") == size
    env.reset(options={"benchmark": source})
    assert env.observe("size") > size


def test_gets_labelled_vectors_from_lua():
    env = make()
    direct = env.observe("Autophase")
    env.configure({})
    assert env.observe("Autophase").shape == direct.shape
    assert env.labels("Autophase")[51] == "TotalInsts" and env.labels("Ir") is None


def test_answers_the_inliner():
    env = gymnasium.make("lope/llvm-inline-v0", benchmark=[SORT]).unwrapped
    check_env(env, skip_render_check=True)
    (features, _), has_ended = env.reset(), False
    assert env.action_names == ["keep", "inline"] and len(env.labels("Features")) == len(features)
    while not has_ended:
        features, _, has_ended, _, info = env.step("inline")
        assert features in env.observation_space and "error_type" not in info
    again = lope.Env("llvm-inline-v0")
    again.apply(env.state())
    assert (again.observe("size"), again.episode_reward) == (env.observe("size"), env.episode_reward)
    assert env.episode_reward != 0


def test_ctrl_c_ends_a_call_in_lua(tmp_path):
    (tmp_path / "endless.lua").write_text(COUNTER.replace('assert(action ~= "explode", "exploded")', ENDLESS))
    script = f"""
import lope, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
env = lope.Env({str(tmp_path / "endless.lua")!r}, observation_space="distance")
env.reset()
try:
    env.step("explode")
except KeyboardInterrupt:
    print(env.step("add")[0])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[0] == "9\n"


def children(pid):
    return [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z" not in stat.read_text()


@pytest.mark.parametrize("call", ["env.step(SLOW)", "vector.step([SLOW, SLOW])", "env.evaluate([SLOW], 'Ir')"])
def test_ctrl_c_ends_a_long_call_and_leaves_nothing_running(call):
    script = f"""
import lope, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
SLOW = ["default<O3>"] * 50000
env, vector = lope.Env(benchmark="{SORT}"), lope.VectorEnv(2, benchmark="{SORT}")
env.reset(), vector.reset()
try:
    print(flush=True)
    {call}
except KeyboardInterrupt:
    print(env.step("sroa")[4])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        time.sleep(1)
        workers = children(child.pid)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[0] == "{'action_had_no_effect': False}\n"
    time.sleep(0.3)
    assert workers and not any(map(is_running, workers))
