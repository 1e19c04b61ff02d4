"""Times what a Python program does with a robot, against the same calls in MuJoCo.

LINKWORK_ROBOTS=FOLDER python benches/python_loop.py
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

import mujoco  # type: ignore[import-untyped, unused-ignore]
import mujoco.rollout  # type: ignore[import-untyped, unused-ignore]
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


def compare(
    label: str, count: int, ours: Work, theirs: Work, clock: Callable[[], float] = time.process_time
) -> None:
    """Prints a row. The two take turns, and each counts with its least time."""

    def seconds(work: Work) -> float:
        start = clock()
        work()
        return clock() - start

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
                _ = sim.qpos, sim.qvel

    def theirs() -> None:
        for rows in runs:
            mujoco.mj_resetDataKeyframe(model, data, 0)
            for row in rows:
                data.ctrl[:] = row
                mujoco.mj_step(model, data)
                _ = data.qpos.copy(), data.qvel.copy()

    compare(f"{name}: set controls, step, read the state", sum(map(len, runs)), ours, theirs)


def dynamics(name: str, body: str) -> None:
    robot, rng = Robot(name), np.random.default_rng(0)
    sim, model, data = robot.sim, robot.model, robot.data
    sim.reset(robot.keyframe)
    shifts, rates = rng.uniform(-0.3, 0.3, (2, 1000, model.nv))
    states = [(sim.model.advance_qpos(sim.qpos, x), v) for x, v in zip(shifts, rates, strict=True)]
    mass, bias, index = np.zeros((model.nv, model.nv)), np.zeros(model.nv), model.body(body).id
    linear, angular = np.zeros((2, 3, model.nv))

    def ours() -> None:
        for qpos, qvel in states:
            sim.qpos, sim.qvel = qpos, qvel
            _ = sim.mass_matrix(), sim.bias_forces(), sim.jacobian(body=body)

    def theirs() -> None:
        # Only the stages that these three need, and no mj_forward.
        for qpos, qvel in states:
            data.qpos, data.qvel = qpos, qvel
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_makeM(model, data)
            mujoco.mj_fullM(model, data, mass)
            mujoco.mj_comVel(model, data)
            mujoco.mj_rne(model, data, 0, bias)
            mujoco.mj_jacBody(model, data, linear, angular, index)

    compare(f"{name}: a new state, mass matrix, bias and a Jacobian", len(states), ours, theirs)


def rollout(name: str, members: int, threads: int) -> None:
    robot = Robot(name)
    model, data = robot.model, robot.data
    # Both return their sensors' readings.
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    controls = np.array([robot.controls(0.2, seed) for seed in range(members)])
    batch = linkwork.Batch(robot.sim, members, threads=threads)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    everything = mujoco.mjtState.mjSTATE_FULLPHYSICS
    start = np.zeros(mujoco.mj_stateSize(model, everything))
    mujoco.mj_getState(model, data, start, everything)
    scratch = [mujoco.MjData(model) for _ in range(threads)]

    def ours() -> None:
        batch.reset(keyframe=robot.keyframe)
        batch.rollout(controls)

    def theirs() -> None:
        mujoco.rollout.rollout(model, scratch, start, controls)

    label = f"{name}: a step of a rollout of {members} on {threads} threads, in wall time"
    compare(label, members * controls.shape[1], ours, theirs, time.perf_counter)


def parameters(name: str, body: str, geom: str) -> None:
    """Against linkwork's own step. The second row includes what a change adds to a step."""
    robot = Robot(name)
    sim, rows = robot.sim, robot.controls(2.0, 1)
    mass, friction = f"body/{body}/mass", f"geom/{geom}/friction"
    values = [sim.model.parameter(mass), sim.model.parameter(friction)]
    scales = np.random.default_rng(0).uniform(0.99, 1.01, (len(rows), 2))
    changes = [{mass: m, friction: mu} for m, mu in (scales * values).tolist()]

    def steps() -> None:
        sim.reset(robot.keyframe)
        for row in rows:
            sim.step(controls=row)

    def copies() -> None:
        model = sim.model
        for change in changes:
            model.with_parameters(change)

    def changed_steps() -> None:
        sim.reset(robot.keyframe)
        for row, change in zip(rows, changes, strict=True):
            sim.set_parameters(change)
            sim.step(controls=row)

    compare(f"{name}: `with_parameters` of a mass and a friction", len(rows), copies, steps)
    compare(f"{name}: `set_parameters` of the same, and a step", len(rows), changed_steps, steps)


def main() -> None:
    print("| Work | linkwork, µs | MuJoCo, µs | Ratio |\n|---|---|---|---|")
    control_loop("go1")
    control_loop("g1")
    dynamics("g1", "left_ankle_roll_link")
    rollout("go1", 256, 2)
    print("\n| Work | µs | A step of linkwork, µs | Ratio |\n|---|---|---|---|")
    parameters("go1", "trunk", "FR")


if __name__ == "__main__":
    main()
