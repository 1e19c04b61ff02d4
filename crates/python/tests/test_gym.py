"""The example task, as one environment and as many."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import gym

TASK = runpy.run_path(str(Path(__file__).parents[1] / "examples/locomotion.py"))


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_the_task_passes_gymnasiums_check():
    check_env(TASK["CrawlEnv"](), skip_render_check=True)


def test_a_vector_env_runs_as_gymnasiums_own_vector_of_envs():
    class Brief:
        episode_steps = 7

        def terminated(self, sim):
            return sim.qpos[..., 7] > 0.2

    ours = type("Many", (Brief, TASK["CrawlVectorEnv"]), {})(3)
    theirs = SyncVectorEnv(3 * [type("One", (Brief, TASK["CrawlEnv"]), {})])
    assert_array_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
    ours.action_space.seed(0)
    ends = np.zeros(2)
    for _ in range(30):
        actions = ours.action_space.sample()
        outcome = ours.step(actions)
        for found, expected in zip(outcome[:4], theirs.step(actions)[:4], strict=True):
            assert_array_equal(found, expected)
        assert outcome[0] in ours.observation_space
        ends += np.sum(outcome[2:4], axis=1)
    assert ends.all()


def test_each_member_starts_where_its_own_parameters_put_it(crate):
    class Watch(gym.VectorEnv):
        episode_steps = 1

        def observe(self, sim):
            return sim.qpos[..., :3]

        def reward(self, sim, action):
            return 0

    envs = Watch(crate, 2)
    envs.sim.set_parameters(1, {"body/box/position": (0, 3, 1)})
    starts = [crate.parameter("body/box/position"), (0, 3, 1)]
    assert_allclose(envs.reset()[0], starts, atol=1e-15)
    assert envs.step(np.zeros((2, 0)))[3].all()
    assert_allclose(envs.step(np.zeros((2, 0)))[0], starts, atol=1e-15)
