"""A batch's joint space, pushes and rollouts, against single simulations."""

import _thread
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Batch, Model, Simulation, SimulationError

HOPPER = """
<mujoco>
  <worldbody>
    <geom type="plane" size="5 5 1"/>
    <body name="trunk" pos="0 0 .31">
      <freejoint/><geom name="shell" size=".1"/><site name="imu"/>
      <body name="leg">
        <joint name="hip" axis="0 1 0"/><geom size=".02" fromto="0 0 0 0 0 -.2" type="capsule"/>
        <body name="foot" pos="0 0 -.28"><geom type="box" size=".2 .2 .03"/></body>
      </body>
    </body>
  </worldbody>
  <actuator><general joint="hip" dyntype="filter" dynprm=".05"/></actuator>
  <sensor><gyro name="gyro" site="imu"/><accelerometer site="imu"/></sensor>
</mujoco>
"""
RNG = np.random.default_rng(0)


@pytest.fixture
def hopper():
    return Simulation(Model.from_mjcf(HOPPER))


def test_a_rollout_has_the_bits_of_single_runs(hopper):
    batch, controls = Batch(hopper, 5, threads=2), RNG.normal(size=(5, 30, 1))
    rollout = batch.rollout(controls)
    assert rollout.unconverged_steps == [0] * 5
    for member, rows in enumerate(controls):
        hopper.reset()
        for step, row in enumerate(rows):
            hopper.step(controls=row)
            for name in ("qpos", "qvel", "sensordata"):
                assert_array_equal(getattr(rollout, name)[member, step], getattr(hopper, name))
    assert_array_equal(batch.qpos, rollout.qpos[:, -1])
    assert batch.rollout(np.zeros((5, 0, 1))).qpos.shape == (5, 0, 8)


def test_state_pushes_and_readouts_gain_a_leading_axis(hopper):
    batch, singles = Batch(hopper, 3), [Simulation(hopper.model) for _ in range(3)]
    qpos, qvel = hopper.qpos + 0.001 * RNG.random((3, 8)), RNG.normal(size=(3, 7))
    forces, efforts = RNG.normal(size=(3, 3)), np.eye(7)[6]
    for sim, k in [(batch, slice(None)), *zip(singles, range(3), strict=True)]:
        sim.qpos, sim.qvel, sim.act = qpos[k], qvel[k], [0.5]
        sim.apply_impulse("leg", forces[k], (0, 0, 0.1))
        sim.apply_force("trunk", forces[k])
        sim.apply_torque("trunk", (0, 0, 2))
        sim.set_efforts(efforts)
        sim.step(5)
    for read in [
        lambda sim: np.concatenate([sim.qpos, sim.qvel, sim.act, sim.sensordata], axis=-1),
        lambda sim: sim.sensor("gyro"),
        lambda sim: sim.body("foot").position,
        lambda sim: sim.site("imu").orientation,
        lambda sim: sim.geom("shell").velocity,
        lambda sim: sim.mass_matrix(),
        lambda sim: sim.bias_forces(),
        lambda sim: sim.inverse_dynamics(efforts),
        lambda sim: sim.forward_dynamics(efforts),
        lambda sim: sim.jacobian(site="imu"),
        lambda sim: sim.jacobian_rate(body="foot"),
        lambda sim: sim.center_jacobian(),
        lambda sim: sim.momentum_matrix("leg"),
        lambda sim: sim.contact_forces(),
        lambda sim: sim.raycast([(0, 0, 1), (1, 0, 1)], (0, 0, -1)).distances,
    ]:
        assert_array_equal(read(batch), [read(sim) for sim in singles])
    hits = batch.raycast([[(0, 0, 1)], [(1, 0, 1)], [(9, 0, 1)]], (0, 0, -1))
    assert hits.bodies == [["trunk"], ["world"], [None]]


def test_a_fused_foot_bears_the_weight(hopper):
    hopper.step(20)
    weight = 9.81 * hopper.model.total_mass
    forces = dict(zip(hopper.model.bodies, hopper.contact_forces(), strict=True))
    assert_allclose([forces["leg"], forces["foot"]], [(0, 0, 0), (0, 0, weight)], atol=1e-2)


def test_a_masked_reset_leaves_the_others_and_bad_rows_leave_all(hopper):
    batch = Batch(hopper, 3)
    batch.step(3, controls=np.ones((3, 1)))
    before, starts = batch.qpos, hopper.qpos + np.outer([1, 2], np.eye(8)[0])
    with pytest.raises(ValueError, match="quaternion"):
        batch.qpos = [starts[0], starts[1], np.zeros(8)]
    with pytest.raises(ValueError, match=r"controls must have shape \(3, n, 1\)"):
        batch.rollout(np.zeros((2, 4, 1)))
    assert_array_equal(batch.qpos, before)
    batch.reset([True, False, True], qpos=starts)
    assert_allclose(batch.qpos, [starts[0], before[1], starts[1]], atol=1e-15)
    batch.restore(None, hopper.snapshot())
    assert_array_equal(batch.qpos, [hopper.qpos] * 3)


def test_a_failing_member_is_named_and_the_others_finish(pendulum):
    batch, controls = Batch(pendulum, 3), np.zeros((3, 4, 1))
    controls[1, 2] = 1e308
    with pytest.raises(SimulationError, match="member 1") as caught:
        batch.rollout(controls)
    assert caught.value.members == [1]
    assert_allclose(batch.times, [0.004, 0.002, 0.004])


def test_ctrl_c_stops_a_rollout():
    batch = Batch(Simulation(Model.scene("chain-100")), 1)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        batch.rollout(np.zeros((1, 20_000, 0)))
    assert batch[0].steps < 20_000
