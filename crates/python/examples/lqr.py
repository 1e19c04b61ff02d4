"""Keeps a humanoid with position servos standing after a push, by LQR on the smoothed A and B.

python lqr.py unitree_g1/scene.xml [NEWTONS]
"""

import copy
import sys

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve_discrete_are

import linkwork

Array = NDArray[np.float64]
SMOOTHING = 1e-3
# The world's position and heading cannot be controlled, so the distant future counts for less.
DISCOUNT = 0.9995


def gains(sim: linkwork.Simulation) -> Array:
    """Those that keep the centre of mass where it is, and the joints near their pose."""
    found, center, nv = sim.derivatives(SMOOTHING), sim.center_jacobian()[:2], sim.model.nv
    weights = 1e3 * center.T @ center + np.eye(nv)
    q, r = block_diag(weights, 0.1 * weights), 10 * np.eye(sim.model.nu)
    a, b = DISCOUNT * found.A, DISCOUNT * found.B
    p = solve_discrete_are(a, b, q, r)
    return np.asarray(np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a))


def height_after_push(stance: linkwork.Simulation, feedback: Array, newtons: float) -> float:
    sim, trunk = copy.copy(stance), stance.model.bodies[0]
    qpos, controls = stance.qpos, stance.controls
    while sim.time < stance.time + 4:
        if sim.time < stance.time + 0.1:
            sim.apply_force(trunk, (newtons, 0, 0))
        state = np.append(sim.model.qpos_difference(qpos, sim.qpos), sim.qvel)
        sim.step(controls=controls - feedback @ state)
    return float(sim.qpos[2])


def main(scene: str, newtons: str = "135") -> None:
    sim = linkwork.Simulation(linkwork.Model.load(scene))
    sim.reset(sim.model.keyframes[0])
    sim.step(round(2 / sim.timestep))
    feedback = gains(sim)
    without, held = (height_after_push(sim, k * feedback, float(newtons)) for k in (0, 1))
    print(f"the trunk starts at {sim.qpos[2]:.3f} m, and ends at {without:.3f} m without LQR")
    print(f"with it, the trunk ends at {held:.3f} m")


if __name__ == "__main__":
    main(*sys.argv[1:])
