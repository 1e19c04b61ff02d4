"""Operational-space control: an arm's hand follows a circle, and its spare freedoms stay calm."""

from pathlib import Path

import numpy as np

import linkwork

STIFFNESS, DAMPING = 400.0, 40.0
RADIUS, SPEED = 0.1, 3.0


def main() -> None:
    sim = linkwork.Simulation(linkwork.Model.load(Path(__file__).parent / "models/arm.xml"))
    sim.reset("ready")
    # The arm's joints come before the cube's, and each has one entry in qpos and in qvel.
    arm = slice(sim.model.joint_address("cube").qvel.start)
    rest, center = sim.qpos[arm], sim.site("grip").position + (0, 0, 0.05)
    efforts, misses = np.zeros(sim.model.nv), []
    while sim.time < 3:
        cos, sin, hand = np.cos(SPEED * sim.time), np.sin(SPEED * sim.time), sim.site("grip")
        outward, along = RADIUS * np.array([0, cos, sin]), RADIUS * np.array([0, -sin, cos])
        error, lag = center + outward - hand.position, SPEED * along - hand.velocity
        wanted = STIFFNESS * error + DAMPING * lag - SPEED**2 * outward
        posture = 25 * (rest - sim.qpos[arm]) - 10 * sim.qvel[arm]

        # τ = M q̈₀ + b + Jᵀ Λ (ẍ − J̇ q̇ − J q̈₀), with the hand's inertia Λ = (J M⁻¹ Jᵀ)⁻¹.
        mass, jacobian = sim.mass_matrix()[arm, arm], sim.jacobian(site="grip")[:3, arm]
        drift = sim.jacobian_rate(site="grip")[:3] @ sim.qvel + jacobian @ posture
        force = np.linalg.solve(jacobian @ np.linalg.solve(mass, jacobian.T), wanted - drift)
        efforts[arm] = mass @ posture + sim.bias_forces()[arm] + jacobian.T @ force
        sim.set_efforts(efforts)
        sim.step()
        if sim.time > 1:
            misses.append(np.linalg.norm(error))
    print(f"the hand stays within {1e3 * max(misses):.2f} mm of the circle")


if __name__ == "__main__":
    main()
