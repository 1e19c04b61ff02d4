"""Measures the cost of a Python call to `step`, and a batch's gain from a second thread.

python speed.py [MODEL]    a model file, by default the built-in ragdoll
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import linkwork

TURN = 40


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def call_cost(model: linkwork.Model, controls: NDArray[np.float64] | None) -> float:
    """What a step costs as a call of its own, beyond its cost inside a longer call.

    Two equal runs take short turns, so that a change in the machine's speed affects both.
    """
    inside, alone = linkwork.Simulation(model), linkwork.Simulation(model)

    def one_by_one() -> None:
        for _ in range(TURN):
            alone.step(controls=controls)

    extra = []
    for _ in range(60):
        inside.reset()
        alone.reset()
        extra += [seconds(one_by_one) - seconds(lambda: inside.step(TURN)) for _ in range(6)]
    return float(np.median(extra)) / TURN


def batch_time(model: linkwork.Model, threads: int) -> float:
    """The time for 256 members to take 60 steps under random controls."""
    batch = linkwork.Batch(linkwork.Simulation(model), 256, threads=threads)
    controls = np.random.default_rng(0).uniform(-0.4, 0.4, (60, 256, len(model.actuators)))
    batch.step()
    return seconds(lambda: [batch.step(controls=row) for row in controls])


def main() -> None:
    paths = sys.argv[1:]
    model = linkwork.Model.load(paths[0]) if paths else linkwork.Model.scene("ragdoll")
    plain, controlled = (call_cost(model, c) for c in (None, np.zeros(len(model.actuators))))
    print(f"a call adds {1e6 * plain:.2f} µs to a step, or {1e6 * controlled:.2f} µs with controls")
    one, two = np.min([[batch_time(model, n) for n in (1, 2)] for _ in range(5)], axis=0)
    print(f"256 members: {one:.3f} s on one thread, {two:.3f} s on two, {one / two:.2f}× as fast")


if __name__ == "__main__":
    main()
