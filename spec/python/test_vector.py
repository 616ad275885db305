import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from helpers import SORT, make

ID = "lope/llvm-autophase-ic-v0"


def test_a_vector_gives_what_single_environments_give():
    vector = gymnasium.make_vec("lope/llvm-autophase-ic-v0", num_envs=3, benchmark=SORT, max_episode_steps=4)
    singles = [make() for _ in range(3)]
    start, _ = vector.reset(seed=0)
    for actions in np.random.default_rng(0).integers(124, size=(4, 3)):
        observations, rewards, _, truncated, _ = vector.step(actions)
        alone = [env.step(action) for env, action in zip(singles, actions, strict=True)]
        assert observations.tolist() == [each[0].tolist() for each in alone]
        assert rewards.tolist() == [each[1] for each in alone]
    assert truncated.all() and (vector.step([0, 0, 0])[0] == start).all()
    vector.close()


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_keeps_the_conventions_of_gymnasiums_own(mode):
    def use(vector):
        seen = [vector.reset(seed=[5, 11]), vector.step(np.array([103, 53]))]
        seen.append(vector.reset(options={"reset_mask": np.array([True, False])}))
        seen += [vector.step(np.array([53, 103])) for _ in range(3)]
        vector.set_attr("episode_reward", [1.0, 2.0])
        return *seen, vector.call("observe", "IrSha1"), vector.get_attr("episode_reward")

    options = {"num_envs": 2, "benchmark": [SORT, "starter-v0/codec"], "max_episode_steps": 2}
    own = gymnasium.make_vec(ID, autoreset_mode=mode, **options)
    sync = gymnasium.make_vec(ID, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert data_equivalence(use(own), use(sync))


@pytest.mark.parametrize(
    ("name", "context"),
    [("Ir", "spawn"), ("Bitcode", "fork"), ("Programl", "fork"), ("size", "fork"), ("IsRunnable", "fork")],
)
def test_async_vectors_carry_each_kind_of_observation(name, context):
    options = {"benchmark": SORT, "observation_space": name, "vector_kwargs": {"context": context}}
    vector = gymnasium.make_vec(ID, num_envs=2, vectorization_mode="async", **options)
    first, _ = vector.reset(seed=1)
    second, *_ = vector.step(np.array([0, 103]))
    vector.close()
    single = make(observation_space=name)
    assert data_equivalence(np.asarray(first[1])[()], np.asarray(single.reset()[0])[()])
    assert data_equivalence(np.asarray(second[1])[()], np.asarray(single.step(103)[0])[()])
