"""The example task, as one environment and as many."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from numpy.testing import assert_array_equal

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
