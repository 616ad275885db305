import copy
import os
import shlex

import gymnasium
import lope
import numpy as np
import pytest
from helpers import SORT, lua, make

SETTINGS = {"fn:frame-pointer:main": True}


def test_evaluates_configurations_as_lua_does():
    env = make()
    env.step("-sroa")
    printed = lua(f"""local env = lope.make("llvm", {{ benchmark = "{SORT}" }}) env:step("sroa")
      local list = {{ env.parameters:configuration(), {{ ["fn:frame-pointer:main"] = true }}, {{}}, "gvn" }}
      print(table.unpack((env:evaluate(list, "size"))))""")
    assert env.evaluate([{}, {"fn:frame-pointer:main": np.True_}, [], "gvn"], "size") == [*map(int, printed.split())]
    with pytest.raises(ValueError, match="drop:gvn"):
        env.evaluate([{"drop:gvm": True}], "size")


def test_configures_saves_and_undoes():
    env, again = make(), lope.Env()
    before, (size,) = env.observe("size"), env.evaluate([SETTINGS], "size")
    env.configure(SETTINGS)
    again.apply(env.state())
    assert env.observe("size") == again.observe("size") == size
    with pytest.raises(ValueError, match="reset"):
        env.step(0)
    assert env.undo() and env.observe("size") == before


def test_lists_parameters():
    parameters = make().parameters
    assert (parameters["drop:gvn"].values, parameters["drop:gvn"].default) == ([False, True], False)
    assert parameters.find("passes:main").kind == "subset" and "nothing" not in parameters
    assert parameters.configuration({"drop:gvn": True}, SETTINGS, {"drop:gvn": False}) == SETTINGS
    assert all(name in parameters for name in parameters.portfolio[0])


def test_opens_gcc():
    env = gymnasium.make("lope/gcc-v0", benchmark=SORT, reward_space="size", level="-O2").unwrapped
    env.reset()
    settings = {"-fomit-frame-pointer": "off"}
    baseline, size = env.evaluate([{}, settings])
    env.configure(settings)
    assert (env.observe("size"), env.episode_reward) == (size, baseline - size) and size != baseline


def test_runs_an_images_build_once(tmp_path):
    (tmp_path / "main.c").write_text("int main(int n, char **words) { return words[n - 1][0] * n; }")
    build = f"echo >>builds && {shlex.quote(os.environ['LOPE'])} cc gcc -O0 main.c -o main"
    env = lope.Env("image", build=build, image="main", directory=tmp_path)
    env.reset()
    twin = copy.deepcopy(env)
    baseline, size = env.evaluate([{}, {"level": "size"}], "size")
    env.close()
    twin.reset()
    twin.step("level=size")
    assert twin.observe("size") == size < baseline
    assert (tmp_path / "builds").read_text() == "\n"
    with pytest.raises(lope.LopeError):
        lope.Env("image", build="false", image="main", directory=tmp_path)


def test_tunes_a_benchmark_or_an_environment():
    result = lope.tune(SORT, objective="instcount", evals=5, seed=1)
    env = lope.Env(benchmark=SORT)
    assert lope.tune(env=env, objective="instcount", evals=5, seed=1)["best"] == result["best"] <= result["baseline"]
    env.apply(result["state"])
    assert env.observe("IrInstructionCount") == result["best"]
    with pytest.raises(ValueError, match="evals"):
        lope.tune(SORT, evlas=1)


def test_lists_and_declares_datasets(tmp_path):
    starter = lope.datasets.get("starter-v0")
    assert starter in lope.datasets.list() and starter.installed()
    training, testing = starter.split(test=0.25, seed=1)
    assert sorted(training + testing) == sorted(starter) and len(starter.uris()) == starter.size()
    assert starter.sample(2, seed=3) == lua('print(table.unpack(lope.datasets.get("starter-v0"):sample(2, 3)))').split()
    (tmp_path / "one.c").write_text("int one(void) { return 1; }")
    mine = lope.datasets.folder("benchmark://mine-v0", tmp_path, suffix=".c")
    assert lope.Env("gcc", benchmark=mine).reset()[1] == {"benchmark": "benchmark://mine-v0/one"}
    with pytest.raises(lope.LopeError, match="starter-v0"):
        lope.datasets.get("startr-v0")
