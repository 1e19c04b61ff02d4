"""Times the Jacobians of a step against MuJoCo's differences, and a gradient against its rollout.

LINKWORK_ROBOTS=FOLDER python benches/derivatives.py [ROBOT ...]
"""

import copy
import sys
import warnings

import mujoco  # type: ignore[import-untyped, unused-ignore]
import numpy as np
from python_loop import Robot, compare

STATES, STEPS = 10, 1000


def reset(robot: Robot) -> None:
    robot.sim.reset(robot.keyframe)
    mujoco.mj_resetDataKeyframe(robot.model, robot.data, 0)


def jacobians(name: str) -> None:
    """Each engine differentiates states of its own run, which are evenly spread over a second."""
    robot = Robot(name)
    sim, model, data = robot.sim, robot.model, robot.data
    reset(robot)
    states, datas, size = [], [], 2 * model.nv + model.na
    for rows in np.array_split(robot.controls(1.0, 1), STATES):
        for row in rows:
            sim.step(controls=row)
            data.ctrl[:] = row
            mujoco.mj_step(model, data)
        states.append(sim.snapshot())
        datas.append(copy.copy(data))
    a, b = np.zeros((size, size)), np.zeros((size, model.nu))

    def ours() -> None:
        for start in states:
            sim.restore(start)
            found = sim.derivatives()
            _ = found.A, found.B

    def theirs() -> None:
        for start in datas:
            mujoco.mjd_transitionFD(model, start, 1e-6, False, a, b, None, None)

    compare(f"{name}: A and B, against `mjd_transitionFD`, one-sided", STATES, ours, theirs)


def gradient(name: str) -> None:
    robot = Robot(name)
    sim, controls = robot.sim, robot.controls(STEPS * robot.sim.timestep + 1, 1)[:STEPS]

    def rollout() -> None:
        reset(robot)
        sim.trajectory(controls)

    reset(robot)
    run = sim.trajectory(controls)
    slopes = np.zeros_like(run.qpos)
    slopes[-1] = 1
    label = f"{name}: a step of the gradient of {STEPS:,} steps, against one of their rollout"
    compare(label, STEPS, lambda: run.gradient(qpos=slopes), rollout)


def main() -> None:
    warnings.simplefilter("ignore")
    print("| Work | Derivatives, µs | Compared with, µs | Ratio |\n|---|---|---|---|")
    for row in (jacobians, gradient):
        for name in sys.argv[1:] or ["go1", "g1"]:
            row(name)


if __name__ == "__main__":
    main()
