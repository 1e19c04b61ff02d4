"""Times what a Python program does with a robot, against the same calls in MuJoCo.

LINKWORK_ROBOTS=FOLDER python benches/python_loop.py
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

import mujoco  # type: ignore[import-untyped, unused-ignore]
import numpy as np
from numpy.typing import NDArray

import linkwork

PASSES = 7
Work = Callable[[], object]


class Robot:
    """One robot of robots.txt in both engines, at its first keyframe."""

    def __init__(self, name: str) -> None:
        lines = Path(__file__).with_name("robots.txt").read_text().splitlines()[1:]
        paths = {name: path for _, name, path in map(str.split, lines)}
        file = Path(os.environ["LINKWORK_ROBOTS"]) / paths[name]
        self.sim = linkwork.Simulation(linkwork.Model.load(file))
        self.model = mujoco.MjModel.from_xml_path(str(file))
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        self.data = mujoco.MjData(self.model)
        self.keyframe = self.sim.model.keyframes[0]

    def controls(self, seconds: float, seed: int) -> NDArray[np.float64]:
        """A row for each step, which wanders as in the fleet's table."""
        rng, hold = np.random.default_rng(seed), round(0.02 / self.model.opt.timestep)
        low, high = self.model.actuator_ctrlrange.T
        rows, x = [], np.zeros(self.model.nu)
        for _ in range(round(seconds / 0.02)):
            x = 0.9 * x + 0.436 * rng.standard_normal(self.model.nu)
            rows += hold * [np.clip(self.model.key_ctrl[0] + 0.15 * (high - low) * x, low, high)]
        return np.array(rows)


def compare(label: str, count: int, ours: Work, theirs: Work) -> None:
    """Prints a row. The two take turns, and each counts with its least processor time."""

    def seconds(work: Work) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    a, b = 1e6 / count * np.min([(seconds(ours), seconds(theirs)) for _ in range(PASSES)], axis=0)
    print(f"| {label} | {a:.2f} | {b:.2f} | {a / b:.2f} |", flush=True)


def control_loop(name: str) -> None:
    robot = Robot(name)
    sim, model, data = robot.sim, robot.model, robot.data
    runs = [list(robot.controls(2.0, seed)) for seed in (1, 2, 3)]

    def ours() -> None:
        for rows in runs:
            sim.reset(robot.keyframe)
            for row in rows:
                sim.step(controls=row)
                _ = sim.q, sim.qd

    def theirs() -> None:
        for rows in runs:
            mujoco.mj_resetDataKeyframe(model, data, 0)
            for row in rows:
                data.ctrl[:] = row
                mujoco.mj_step(model, data)
                _ = data.qpos.copy(), data.qvel.copy()

    compare(f"{name}: set controls, step, read the state", sum(map(len, runs)), ours, theirs)


def main() -> None:
    print("| Work | linkwork, µs | MuJoCo, µs | Ratio |\n|---|---|---|---|")
    control_loop("go1")
    control_loop("g1")


if __name__ == "__main__":
    main()
