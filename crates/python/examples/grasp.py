"""Picks up a cube: inverse kinematics finds each pose, and PD drives move the arm there."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

import linkwork
from linkwork.control import Pd, Target, inverse_kinematics

JOINTS = ["waist", "shoulder", "elbow", "roll", "pitch", "twist"]
ARM, FINGER = Pd(3000, 100, max_force=80), Pd(1000, 30, max_force=10)
DOWNWARD = (0, 0, 1, 0)


def move(sim: linkwork.Simulation, position: ArrayLike, steps: int = 300) -> None:
    target = Target(site="grip", position=position, orientation=DOWNWARD)
    solution = inverse_kinematics(sim, [target], joints=JOINTS)
    if not solution.converged:
        raise SystemExit(f"the target is out of reach by {solution.position_error:.3f} m")
    start = sim.qpos
    for share in (1 - np.cos(np.linspace(0, np.pi, steps))) / 2:
        qpos = start + share * (solution.qpos - start)
        for joint in JOINTS:
            ARM.drive(sim, joint, qpos[sim.model.joint_address(joint).qpos.start])
        sim.step()
    sim.step(100)


def main() -> None:
    sim = linkwork.Simulation(linkwork.Model.load(Path(__file__).parent / "models/arm.xml"))
    sim.reset("ready")
    ARM.hold(sim)
    cube = sim.body("cube").position
    move(sim, cube + (0, 0, 0.1))
    move(sim, cube + (0, 0, 0.005))
    for finger in ("left", "right"):
        FINGER.drive(sim, finger, 0.0)
    sim.step(150)
    move(sim, cube + (0, 0, 0.205))
    print(f"the cube rose {sim.body('cube').position[2] - cube[2]:.3f} m")


if __name__ == "__main__":
    main()
