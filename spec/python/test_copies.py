import copy
import pickle
import subprocess
import sys

import lope
import pytest
from helpers import COUNTER, make

COPIERS = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_keeps_the_episode_and_goes_its_own_way(copier):
    env = make()
    env.send_param("llvm.set_time_limit_in_ms", 12345)
    env.step("-sroa")
    env.step(["-gvn", "-instcombine"])
    twin, digest = copier(env), env.observe("IrSha1")
    assert (twin.observe("IrSha1"), twin.actions, twin.episode_reward) == (digest, env.actions, env.episode_reward)
    assert twin.send_param("llvm.get_time_limit_in_ms") == "12345"
    assert twin.np_random.random() == env.np_random.random()
    assert twin.undo() and twin.actions == ["-sroa"] and env.observe("IrSha1") == digest


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_keeps_a_configuration(copier):
    env = make()
    env.configure({"fn:frame-pointer:main": True})
    assert copier(env).observe("Object") == env.observe("Object") != make().observe("Object")


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_an_environment_in_lua_before_and_during_an_episode(copier, tmp_path):
    (tmp_path / "counter.lua").write_text(COUNTER)
    env = copier(lope.Env(tmp_path / "counter.lua", observation_space="distance"))
    env.reset()
    env.step("add")
    twin = copier(env)
    assert (twin.step("add")[0], twin.reset()[0], env.observe("distance")) == (8, 10, 9)


def test_a_state_brings_its_level_and_its_text_to_copies_and_later_episodes():
    source = lope.Source(text="int half(int x) { return x / 2; }", language="c")
    env, again = make(benchmark=source, level="-O3"), lope.Env()
    start = env.observe("IrSha1")
    env.step("-sroa")
    again.apply(env.state())
    script = """import pickle, sys
env = pickle.load(sys.stdin.buffer)
print(env.observe("IrSha1"))
env.reset()
print(env.observe("IrSha1"))"""
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(again))
    assert printed.decode().split() == [env.observe("IrSha1"), start]


def test_another_process_finds_a_relative_path_and_a_declared_dataset(tmp_path, monkeypatch):
    (tmp_path / "one.c").write_text("int one(void) { return 1; }")
    monkeypatch.chdir(tmp_path)
    envs = [make(benchmark="one.c"), make(benchmark=lope.datasets.folder("benchmark://pickled-v0", ".", suffix=".c"))]
    script = "import pickle, sys; print([[*env.observe('SizeByFunction')] for env in pickle.load(sys.stdin.buffer)])"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(envs), cwd="/") == (
        b"[['one'], ['one']]\n"
    )
