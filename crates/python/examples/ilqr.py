"""iLQR through contact: a hopper jumps to a goal, or a finger pushes a box to a pose.

python ilqr.py hopper|finger
"""

import copy
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import linkwork

Array = NDArray[np.float64]


@dataclass
class Task:
    """Each step costs ½ |u|² `effort`, and ½ |x − goal|² by its row of `weights`."""

    start: linkwork.Simulation
    goal: Array
    weights: Array
    effort: float

    def error(self, sim: linkwork.Simulation) -> Array:
        return np.append(sim.model.qpos_difference(self.goal, sim.qpos), sim.qvel)


@dataclass
class Plan:
    """A run: its errors before each step and after the last, and whether each step had contact."""

    errors: Array
    controls: Array
    touches: list[bool]
    cost: float


def follow(
    task: Task, controls: Array, gains: Array | None = None, plan: Plan | None = None
) -> Plan:
    """Runs these controls, with feedback on how far the run is from a plan."""
    sim, controls = copy.copy(task.start), controls.copy()
    errors, touches = [task.error(sim)], []
    for t, row in enumerate(controls):
        if gains is not None and plan is not None:
            row += gains[t] @ (errors[t] - plan.errors[t])
        sim.step(controls=row.clip(*sim.model.control_ranges.T, out=row))
        touches.append(bool(sim.contacts().forces.any()))
        errors.append(task.error(sim))
    cost = np.sum(task.weights * np.square(errors[1:])) + task.effort * np.sum(controls**2)
    return Plan(np.array(errors), controls, touches, 0.5 * cost)


def riccati(
    task: Task, plan: Plan, steps: list[linkwork.Derivatives], damping: float
) -> tuple[Array, Array]:
    """The change of each control, and its gains, that are best for the linear model."""
    nu, nx = plan.controls.shape[1], plan.errors.shape[1]
    changes, gains = np.zeros_like(plan.controls), np.zeros((len(steps), nu, nx))
    slope, curvature = np.zeros(nx), np.zeros((nx, nx))
    for t in reversed(range(len(steps))):
        a, b = steps[t].A, steps[t].B
        slope = slope + task.weights[t] * plan.errors[t + 1]
        curvature = curvature + np.diag(task.weights[t])
        qu, qux = task.effort * plan.controls[t] + b.T @ slope, b.T @ curvature @ a
        quu = (task.effort + damping) * np.eye(nu) + b.T @ curvature @ b
        changes[t], gains[t] = -np.linalg.solve(quu, qu), -np.linalg.solve(quu, qux)
        slope, curvature = a.T @ slope + qux.T @ changes[t], a.T @ curvature @ a + qux.T @ gains[t]
        curvature = (curvature + curvature.T) / 2
    return changes, gains


def improve(task: Task, plan: Plan, smoothing: float) -> Plan:
    """One iteration. The runs that it tries are exact, whatever the smoothing."""
    sim, steps = copy.copy(task.start), []
    for row in plan.controls:
        sim.controls = row
        steps.append(sim.derivatives(smoothing))
        sim.step()
    best = plan
    for damping in np.geomspace(1e-2, 1e3, 8):
        changes, gains = riccati(task, plan, steps, damping)
        trial = follow(task, plan.controls + changes, gains, plan)
        if trial.cost < best.cost:
            best = trial
        elif best is not plan:
            break
    return best


def ilqr(task: Task) -> Plan:
    """Starts from zero controls. The smoothing falls as progress ends, and does so twice."""
    plan = follow(task, np.zeros((len(task.weights), task.start.model.nu)))
    for smoothing in 2 * [*np.geomspace(0.5, 0.005, 6)]:
        for _ in range(10):
            before, plan = plan.cost, improve(task, plan, smoothing)
            if plan.cost > 0.98 * before:
                break
    return plan


def load(name: str) -> linkwork.Simulation:
    return linkwork.Simulation(linkwork.Model.load(Path(__file__).parent / f"models/{name}.xml"))


def hopper() -> None:
    sim = load("hopper")
    goal, weights = sim.qpos + (1.0, 0, 0, 0, 0), np.zeros((150, 10))
    weights[:, 1:3], weights[-10:] = 0.1, (100, 30, 10, 3, 1, 1, 1, 0.1, 0.1, 0.1)
    plan = ilqr(Task(sim, goal, weights, 0.02))
    touches = np.array(plan.touches)
    print(f"the hopper lands {np.sum(touches[1:] & ~touches[:-1])} times")
    print(f"and ends {np.linalg.norm(plan.errors[-1, :2]):.3f} m from its goal")


def finger() -> None:
    sim, turn = load("finger"), 0.5
    goal, weights = sim.qpos.copy(), np.zeros((100, 16))
    goal[2:] = (0.36, 0.1, 0.03, np.cos(turn / 2), 0, 0, np.sin(turn / 2))
    weights[:, 8:10], weights[-5:, 2:8], weights[-5:, 10:] = 1e-3, (3e3, 3e3, 0, 0, 0, 30), 1
    plan = ilqr(Task(sim, goal, weights, 0.02))
    distance, angle = np.linalg.norm(plan.errors[-1, 2:5]), np.linalg.norm(plan.errors[-1, 5:8])
    print(f"the box ends {1e3 * distance:.1f} mm and {np.degrees(angle):.1f} degrees from its goal")


if __name__ == "__main__":
    {"hopper": hopper, "finger": finger}[sys.argv[1]]()
