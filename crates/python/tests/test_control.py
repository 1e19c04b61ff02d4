"""The controllers of `linkwork.control`."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linkwork import Model, Simulation
from linkwork.control import (
    Balance,
    Linkage,
    Pd,
    Target,
    Tracker,
    VelocityMotor,
    inverse_kinematics,
)

MODELS = Path(__file__).parents[1] / "examples/models"


def test_drives_reach_their_targets(pendulum):
    Pd(1000, 100).drive(pendulum, "pivot", np.pi / 2)
    pendulum.step(2000)
    assert_allclose(pendulum.qpos, [np.pi / 2], atol=1e-5)
    assert_allclose(Pd(10, 0, max_force=3).explicit(pendulum, "pivot", 0), [-3])
    VelocityMotor(2.0).drive(pendulum, "pivot")
    pendulum.step(10)
    assert_allclose(pendulum.qvel, [2], atol=1e-5)


def test_a_ball_joint_takes_a_quaternion():
    body = '<body><joint name="hip" type="ball"/><geom size="0.1"/></body>'
    sim = Simulation(Model.from_mjcf(f"<mujoco><worldbody>{body}</worldbody></mujoco>"))
    Pd(100, 5).drive(sim, "hip", (0.8, 0, 0.6, 0))
    sim.step(1000)
    assert_allclose(sim.qpos, (0.8, 0, 0.6, 0), atol=1e-6)


def test_a_linkage_agrees_with_joint_space_and_holds_an_arm():
    sim = Simulation(Model.load(MODELS / "arm.xml"))
    sim.reset("ready")
    linkage, start, force = Linkage(sim.model), sim.qpos, np.array([1.0, 2.0, 3.0])
    efforts = linkage.virtual_force(sim, "hand", force, sim.site("grip").position)
    assert_allclose(efforts, force @ sim.jacobian(site="grip")[:3], atol=1e-12)
    sim.set_efforts(linkage.gravity_compensation(sim))
    sim.step(100)
    assert_allclose(sim.qpos, start, atol=1e-6)


def test_balance_pushes_the_centre_towards_its_target():
    sim = Simulation(Model.load(MODELS / "crawler.xml"))
    Pd(20, 1).hold(sim)
    sim.step(100)
    feet = [name for name in sim.model.bodies if name.startswith("shin")]
    balance, start = Balance(sim.model, "trunk", feet), sim.totals().center
    efforts = balance.efforts(sim, start + (0.01, 0, 0))
    assert efforts[6:].any()
    assert_allclose(balance.efforts(sim, start - (0.01, 0, 0)), -efforts, atol=1e-3)


def test_inverse_kinematics_says_how_far_it_misses(pendulum):
    solution = inverse_kinematics(pendulum, [Target(body="bob", position=(0.6, 0, -0.8))])
    assert solution.converged and pendulum.qpos == [0]
    assert_allclose(solution.qpos, [np.arccos(0.6)], atol=1e-6)
    solution = inverse_kinematics(pendulum, [Target(body="bob", position=(0, 0, -3))])
    assert not solution.converged and solution.position_error == pytest.approx(2)
    with pytest.raises(ValueError, match='nearest is "pivot"'):
        inverse_kinematics(pendulum, [], joints=["pivit"])


@pytest.mark.corpus
@pytest.mark.filterwarnings("ignore::linkwork.FileWarning")
def test_a_character_follows_a_walk():
    tracker = Tracker(Path(os.environ["LINKWORK_SHARED"]) / "motions/walk_forward.bvh")
    sim = Simulation(tracker.model)
    tracker.start(sim)
    while sim.time < 1:
        tracker.apply(sim)
        sim.step()
    assert tracker.report.upright and 0 < tracker.report.mean_joint_error < np.radians(2)
