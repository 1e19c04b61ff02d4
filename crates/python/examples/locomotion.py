"""A Gymnasium task: a four-legged robot earns its speed along x, until it tips over."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork import Batch, Model, Simulation, gym

Array = NDArray[np.float64]
MODEL = Path(__file__).parent / "models/crawler.xml"


class Crawl(gym.Task):
    frame_skip = 4
    reset_noise = 0.02
    episode_steps = 250

    def observe(self, sim: Simulation | Batch) -> Array:
        # Where the robot is on the floor makes no difference.
        return np.concatenate([sim.qpos[..., 2:], sim.qvel], axis=-1)

    def reward(self, sim: Simulation | Batch, action: Array) -> Array:
        return np.asarray(sim.qvel[..., 0] - 0.05 * np.square(action).sum(axis=-1))

    def terminated(self, sim: Simulation | Batch) -> ArrayLike:
        # With the quaternion (w, x, y, z), the trunk's own z axis rises by 1 − 2 (x² + y²).
        return np.asarray(1 - 2 * np.square(sim.qpos[..., 4:6]).sum(axis=-1) < 0.5)


class CrawlEnv(Crawl, gym.Env):
    def __init__(self, **settings: Any) -> None:
        super().__init__(Model.load(MODEL), **settings)


class CrawlVectorEnv(Crawl, gym.VectorEnv):
    def __init__(self, num_envs: int, **settings: Any) -> None:
        super().__init__(Model.load(MODEL), num_envs, **settings)


def main() -> None:
    envs = CrawlVectorEnv(16)
    envs.reset(seed=0)
    rewards = [envs.step(envs.action_space.sample())[1] for _ in range(100)]
    print(f"random actions earn {np.mean(rewards):.3f} a step")


if __name__ == "__main__":
    main()
