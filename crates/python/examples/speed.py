"""Measures the cost of a Python call to `step`, and a batch's gain from a second thread.

python speed.py [MODEL]    a model file, by default the built-in ragdoll
"""

import sys
import time
from collections.abc import Callable

import numpy as np

import linkwork

STEPS = 240


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def call_cost(model: linkwork.Model) -> tuple[float, float]:
    """The best time of a step inside one long call, and as a call of its own with controls."""
    sim, controls = linkwork.Simulation(model), np.zeros(len(model.actuators))

    def one_by_one() -> None:
        for _ in range(STEPS):
            sim.step(controls=controls)

    inside, alone = [], []
    for _ in range(200):
        sim.reset()
        inside.append(seconds(lambda: sim.step(STEPS)))
        sim.reset()
        alone.append(seconds(one_by_one))
    return min(inside) / STEPS, min(alone) / STEPS


def batch_time(model: linkwork.Model, threads: int) -> float:
    """The time for 256 members to take 60 steps under random controls."""
    batch = linkwork.Batch(linkwork.Simulation(model), 256, threads=threads)
    controls = np.random.default_rng(0).uniform(-0.4, 0.4, (60, 256, len(model.actuators)))
    batch.step()
    return seconds(lambda: [batch.step(controls=row) for row in controls])


def main() -> None:
    paths = sys.argv[1:]
    model = linkwork.Model.load(paths[0]) if paths else linkwork.Model.scene("ragdoll")
    inside, alone = call_cost(model)
    print(
        f"a step: {1e6 * inside:.2f} µs, and {1e6 * (alone - inside):.2f} µs more as its own call"
    )
    one, two = np.min([[batch_time(model, n) for n in (1, 2)] for _ in range(5)], axis=0)
    print(f"256 members: {one:.3f} s on one thread, {two:.3f} s on two, {one / two:.2f}× as fast")


if __name__ == "__main__":
    main()
