import _thread
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Batch, Simulation, SimulationError


@pytest.mark.parametrize("threads", [1, 2, None])
def test_members_reach_the_bits_that_they_would_alone(pendulum, threads):
    rng = np.random.default_rng(0)
    angles, controls = rng.normal(size=(5, 1)), rng.normal(size=(4, 5, 1))
    batch = Batch(pendulum, 5, threads=threads)
    batch.q = angles
    for row in controls:
        assert all(report.converged for report in batch.step(30, controls=row))
    for k in range(5):
        alone = Simulation(pendulum.model)
        alone.q = angles[k]
        for row in controls:
            alone.step(30, controls=row[k])
        assert batch[k].snapshot().to_bytes() == alone.snapshot().to_bytes()
        for name in ["positions", "orientations", "velocities", "angular_velocities", "q", "qd"]:
            assert_array_equal(getattr(batch, name)[k], getattr(alone, name))


def test_members_are_reset_and_restored_one_by_one(pendulum):
    batch = Batch(pendulum, 3)
    batch.step(2)
    pendulum.step(7)
    batch.reset(np.flatnonzero([True, False, False]))
    batch.restore(-1, pendulum.snapshot())
    with pytest.raises(IndexError):
        batch.reset([1, 3])
    assert_allclose(batch.times, [0, 0.002, 0.007])


def test_a_member_that_fails_is_named_and_the_rest_finish(pendulum):
    batch = Batch(pendulum, 3)
    with pytest.raises(SimulationError, match="member 1: .*bob") as caught:
        batch.step(20, controls=[[0], [1e308], [0]])
    assert caught.value.members == [1]
    assert_allclose(batch.times, [0.02, 0, 0.02])


@pytest.mark.parametrize("runner", [lambda sim: sim, lambda sim: Batch(sim, 2)])
def test_another_thread_runs_during_steps_and_can_interrupt_them(pendulum, runner):
    # The timer's thread needs the GIL, so this would never end if steps held it.
    stepping = runner(pendulum)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        stepping.step(10**12)
    assert np.all(stepping.q != 0)


@pytest.mark.parametrize("kind", [list, tuple, np.array, lambda mask: list(np.array(mask))])
def test_booleans_are_a_mask(pendulum, kind):
    batch = Batch(pendulum, 4)
    batch.step(2)
    batch.reset(kind([False] * 4))
    batch.reset(kind([]))
    with pytest.raises(ValueError, match="must have 4 entries, not 2"):
        batch.reset(kind([True, True]))
    batch.reset(kind([False, False, True, True]))
    assert_allclose(batch.times, [0.002, 0.002, 0, 0])
    batch.reset(kind([0, 0, 0, 0]))
    assert_allclose(batch.times, [0, 0.002, 0, 0])


def test_one_row_of_controls_serves_every_member(pendulum):
    batch = Batch(pendulum, 3)
    batch.controls = [0.25]
    assert_array_equal(batch.controls, [[0.25]] * 3)
    batch.step(5, controls=[0.5])
    pendulum.step(5, controls=[0.5])
    assert_array_equal(batch.qpos, [pendulum.qpos] * 3)
