"""Walks Go1 or G1 for 8 s under a network that was trained in MuJoCo, from linkwork's own sensors.

python gait.py SCENE.xml WEIGHTS.npz

The scenes are those of the set `gaits` in benches/robots.txt; docs/benchmarks.md has the weights.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from scipy.special import expit

import linkwork

Array = NDArray[np.float64]
PERIOD = 0.02
COMMAND = (0.5, 0.0, 0.0)
"""Forward and sideways speed in m/s, and the rate of yaw."""


def policy(weights: dict[str, Array], observation: Array) -> Array:
    x = (observation - weights["mean"]) * weights["scale"]
    for layer in range(3):
        x = x @ weights[f"w{layer}"] + weights[f"b{layer}"]
        x = x * expit(x)
    means, _ = np.split(x @ weights["w3"] + weights["b3"], 2)
    return np.tanh(means)


def observe(sim: linkwork.Simulation, rest: Array, action: Array, is_biped: bool) -> Array:
    suffix, imu = ("_pelvis", "imu_in_pelvis") if is_biped else ("", "imu")
    down = Rotation.from_quat(np.roll(sim.site(imu).orientation, -1)).inv().apply((0, 0, -1))
    trunk = [sim.sensor(f"local_linvel{suffix}"), sim.sensor(f"gyro{suffix}"), down]
    joints = [sim.qpos[7:] - rest, sim.qvel[6:], action]
    if not is_biped:
        return np.concatenate([*trunk, *joints, COMMAND])
    phase = 2 * np.pi * 1.5 * sim.time + np.array([0, np.pi])
    return np.concatenate([*trunk, COMMAND, *joints, np.cos(phase), np.sin(phase)])


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    sim, weights = linkwork.Simulation(linkwork.Model.load(sys.argv[1])), dict(np.load(sys.argv[2]))
    is_biped = "knees_bent" in sim.model.keyframes
    sim.reset("knees_bent" if is_biped else "home")
    start, action = sim.qpos, np.zeros(sim.model.nu)
    for _ in range(round(8 / PERIOD)):
        action = policy(weights, observe(sim, start[7:], action, is_biped))
        sim.step(round(PERIOD / sim.timestep), controls=start[7:] + 0.5 * action)
    print(f"it went {np.linalg.norm(sim.qpos[:2] - start[:2]):.2f} m")


if __name__ == "__main__":
    main()
