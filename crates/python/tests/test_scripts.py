"""Solvers and constraints written in Python."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linkwork
from linkwork import Batch, ModelBuilder, Simulation


class Dense:
    """Solves equalities, and raises on one call of its choosing."""

    def __init__(self, fail_at=None):
        self.calls, self.fail_at = 0, fail_at

    def solve(self, problem, start, tolerance):
        self.calls += 1
        if self.calls == self.fail_at:
            raise ZeroDivisionError("mine")
        return np.linalg.solve(problem.W.toarray(), -problem.q)


class Rod:
    """Keeps two bodies' origins a length apart."""

    rows = ("length",)
    body_count = 2

    def __init__(self, length):
        self.length, self.failure = length, None

    def error(self, context):
        if self.failure:
            raise self.failure
        return [np.linalg.norm(context.positions[1] - context.positions[0]) - self.length]

    def jacobian(self, context):
        line = context.positions[1] - context.positions[0]
        n = line / np.linalg.norm(line)
        turns = np.cross(context.positions - context.centers, n)
        return [np.concatenate([-n, -turns[0], n, turns[1]])]


class Level:
    """Keeps a body's x axis in the world's x-y plane, and its y axis too."""

    rows = ("angle", "angle")
    body_count = 1

    def error(self, context):
        return context.rotations[0, 2, :2]

    def jacobian(self, context):
        return np.hstack([np.zeros((2, 3)), np.cross(context.rotations[0].T[:2], [0, 0, 1])])


def hanging(*rods):
    builder = ModelBuilder()
    for k, rod in enumerate(rods):
        builder.add_body(f"b{k}", mass=1.0, inertia=np.eye(3), position=(rod.length, 0, 0))
        builder.add_constraint(f"rod{k}", rod, ["world", f"b{k}"])
    return builder.build()


def test_a_python_solver_gives_the_built_in_motion(pendulum):
    mine = Simulation(pendulum.model, solver=Dense())
    assert mine.step(50).converged and pendulum.step(50).converged
    assert_allclose(mine.q, pendulum.q, atol=1e-7)
    assert mine.last_problem().solve(Dense()).converged


@pytest.mark.parametrize("fail_at", range(1, 8))
def test_a_solvers_exception_reaches_the_caller_and_the_run_goes_on(pendulum, fail_at, capfd):
    failing, steady = (Simulation(pendulum.model, solver=Dense(n)) for n in (fail_at, None))
    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        failing.step(20)
    assert caught.traceback[-1].name == "solve" and capfd.readouterr().err == ""
    failing.step(20 - failing.steps)
    steady.step(20)
    assert failing.snapshot().to_bytes() == steady.snapshot().to_bytes()


def test_the_exception_also_comes_through_batches_and_problems(pendulum):
    for call in [
        lambda: Batch(Simulation(pendulum.model, solver=Dense(1)), 4, threads=2).step(),
        lambda: pendulum.linearize().solve(Dense(1)),
    ]:
        with pytest.raises(ZeroDivisionError, match="mine"):
            call()


@pytest.mark.parametrize("result", [None, [0.0], [np.nan] * 5, "words"])
def test_a_bad_result_is_named(pendulum, result):
    solver = type("Bad", (), {"solve": lambda *_: result})()
    with pytest.raises(ValueError, match="result of Bad.solve"):
        Simulation(pendulum.model, solver=solver).step()


def test_a_solver_that_touches_its_own_simulation_gets_an_error(pendulum):
    sim = Simulation(pendulum.model, solver=type("Nosy", (), {"solve": lambda *_: sim.step()})())
    with pytest.raises(RuntimeError, match="inside its own call"):
        sim.step()


def test_a_python_constraint_moves_as_the_built_in_one():
    builder = ModelBuilder()
    builder.add_body("b", mass=1.0, inertia=np.eye(3), position=(1, 0, 0))
    builder.add_joint("rod", "distance", "world", "b", anchor=(0, 0, 0))
    mine, built_in = Simulation(hanging(Rod(1.0))), Simulation(builder.build())
    assert mine.step(120).joint_gap < 1e-8 and built_in.step(120).converged
    assert mine.positions[0, 2] < -0.5
    assert_allclose(mine.positions, built_in.positions, atol=1e-6)


def test_python_constraints_pickle_in_their_places():
    sim = Simulation(hanging(Rod(1.0), Rod(2.0), Rod(3.0)))
    sim.edit(lambda builder: builder.remove_body("b0"))
    copy = pickle.loads(pickle.dumps(sim))
    copy.step(50)
    assert_allclose(np.linalg.norm(copy.positions, axis=1), [2, 3])


def test_a_constraints_exception_leaves_the_state_as_it_was():
    rod = Rod(1.0)
    sim = Simulation(hanging(rod))
    sim.step(5)
    before, rod.failure = sim.snapshot().to_bytes(), KeyboardInterrupt()
    for call in [sim.step, sim.assemble, sim.linearize]:
        with pytest.raises(KeyboardInterrupt):
            call()
        assert sim.snapshot().to_bytes() == before


def test_the_checker_finds_a_wrong_jacobian():
    class Armless(Rod):
        def jacobian(self, context):
            return super().jacobian(dataclasses.replace(context, centers=context.positions))

    rng = np.random.default_rng(0)
    positions, orientations = rng.normal(size=(2, 3)), rng.normal(size=(2, 4))
    linkwork.check_jacobian(Rod(1.0), positions, orientations)
    linkwork.check_jacobian(Level(), positions[:1], orientations[:1])
    with pytest.raises(ValueError, match="finite differences"):
        linkwork.check_jacobian(Armless(1.0), positions, orientations)
