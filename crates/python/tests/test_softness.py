"""Softness, surfaces and targets from Python and, in the corpus tests, on public robots."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation, Slerp

from linkwork import Batch, Model, ModelBuilder, Shape, Simulation

G = 9.81
ROOT = Path(__file__).parents[3]
LINES = [line.split() for line in (ROOT / "benches/robots.txt").read_text().splitlines()[1:]]
ROBOTS = {name: path for _, name, path in LINES}
pytestmark = pytest.mark.filterwarnings("ignore::linkwork.FileWarning")


def robot(name):
    return Path(os.environ["LINKWORK_ROBOTS"]) / ROBOTS.get(name, name)


def on_floor(shape, height):
    builder = ModelBuilder(timestep=2e-3)
    builder.add_collider("world", Shape.plane(), name="floor")
    builder.add_body("load", shape, mass=2.0, position=(0, 0, height))
    return builder


def test_contacts_joints_limits_and_bushings_sink_by_weight_over_stiffness():
    builder = on_floor(Shape.sphere(0.1), 0.1)
    builder.set_surface("floor", compliance=(1e3, 100))
    for x, name in enumerate(["pinned", "stopped", "mounted"], 1):
        builder.add_body(name, Shape.sphere(0.1), mass=2.0, position=(x, 0, 1))
    builder.add_joint("pin", "hinge", "world", "pinned", axis=(1, 0, 0))
    builder.set_compliance("pin", linear=(2e3, 100))
    builder.add_joint("rail", "slider", "world", "stopped", axis=(0, 0, 1), limits=(0, 1))
    builder.set_compliance("rail", limits=(3e3, 100))
    builder.add_bushing("mount", "world", "mounted", stiffness=[4e3] * 6, damping=100 * np.eye(6))
    sim = Simulation(builder.build())
    start = sim.positions
    sim.step(500)
    assert_allclose((start - sim.positions)[:, 2], 2 * G / np.array([1e3, 2e3, 3e3, 4e3]), 1e-5)
    assert np.linalg.norm(sim.deflections("pin")) == pytest.approx(2 * G / 2e3, rel=1e-5)


def test_a_decomposed_funnel_holds_a_ball():
    rim = [(0.1, 0, 0.1), (0, 0.1, 0.1), (-0.1, 0, 0.1), (0, -0.1, 0.1)]
    sides = [(4, k, (k + 1) % 4) for k in range(4)]
    builder = ModelBuilder(timestep=2e-3)
    builder.add_body("funnel", Shape.convex_decomposition([*rim, (0, 0, 0)], sides), mass=1.0)
    builder.add_joint("rail", "slider", "world", "funnel", axis=(0, 0, 1), limits=(0, 1))
    builder.add_body("ball", Shape.sphere(0.03), position=(0, 0, 0.15))
    sim = Simulation(builder.build())
    sim.step(300)
    assert_allclose(sim.body("ball").position, (0, 0, 0.03 * np.sqrt(3)), atol=5e-3)
    with pytest.raises(ValueError, match="cannot be decomposed"):
        Shape.convex_decomposition(rim, [(0, 1, 2)])


def test_a_belt_grips_across_its_grooves_and_not_along_them():
    builder = on_floor(Shape.box((0.1, 0.1, 0.02)), 0.02)
    builder.set_surface(
        "floor", velocity=(0.3, 0.2, 0), friction_axis=(0, 1, 0), axis_friction=0.0, priority=1
    )
    sim = Simulation(builder.build())
    sim.step(200)
    assert_allclose(sim.velocities[0], (0.3, 0, 0), atol=1e-6)


def test_static_friction_and_adhesion_hold_a_box_on_a_wall():
    builder = on_floor(Shape.box((0.1, 0.1, 0.02)), 0.02)
    builder.set_gravity((G, 0, 0))
    builder.set_surface("load", static_friction=1.0, reach=1e-3)
    builder.add_adhesion("suction", "load", gain=30)
    sim = Simulation(builder.build())
    sim.step(100, controls=[1.0])
    assert_allclose(sim.positions[0], (0, 0, 0.02), atol=1e-8)
    sim.step(100, controls=[0.5])
    assert sim.velocities[0, 0] == pytest.approx(0.2 * (G - 0.5 * 15 / 2), rel=0.01)


def carrier():
    builder = ModelBuilder(timestep=2e-3)
    builder.add_body("tray", Shape.box((1, 1, 0.01)), motion="kinematic")
    builder.add_body("cup", Shape.box((0.05, 0.05, 0.02)), position=(0, 0, 0.03))
    builder.add_joint("clamp", "fixed", "world", "cup", active=False)
    return Simulation(builder.build())


def test_a_move_takes_the_next_call_to_step_and_survives_a_pickle():
    sim = carrier()
    sim.move_to("tray", position=(0.1, 0, 0))
    copy = pickle.loads(pickle.dumps(sim))
    for each in (sim, copy):
        each.step(500)
        assert_array_equal(each.body("tray").position, (0.1, 0, 0))
        each.step(100)
    assert_allclose(sim.positions[:, 0], 0.1, atol=5e-4)
    assert_array_equal(copy.positions, sim.positions)


def test_members_of_a_batch_move_and_switch_on_their_own():
    batch = Batch(carrier(), 3)
    batch.set_active("clamp", True, members=[2])
    batch.move_to("tray", position=[(0.1, 0, 0), (0, 0.05, 0), (0.1, 0, 0)])
    batch.step(500)
    batch.step(100)
    assert_allclose(batch.body("cup").position[:, :2], [(0.1, 0), (0, 0.05), (0, 0)], atol=5e-4)
    assert [pickle.loads(pickle.dumps(batch[k])).is_active("clamp") for k in (1, 2)] == [0, 1]


def test_a_pickle_keeps_the_files_softness():
    model = Model.from_mjcf(
        """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
        <body pos="0 0 .1"><freejoint/><geom size=".1"/></body></worldbody></mujoco>"""
    )
    sim = pickle.loads(pickle.dumps(Simulation(model, softness="file")))
    sim.step(500)
    assert 0.1 - sim.qpos[2] == pytest.approx(0.367e-3, rel=1e-3)


def test_bad_values_name_their_item_and_change_nothing():
    builder = on_floor(Shape.sphere(0.1), 0.1)
    for bad in [{"compliance": (-1, 0)}, {"static_friction": 0.1}, {"adhesion": np.inf}]:
        with pytest.raises(ValueError, match='"floor"'):
            builder.set_surface("floor", **bad)
    with pytest.raises(ValueError, match='"mount".*negative'):
        builder.add_bushing("mount", "world", "load", stiffness=-np.eye(6))
    with pytest.raises(ValueError, match="hard or file"):
        Simulation(builder.build(), softness="rubber")
    with pytest.raises(ValueError, match='"load".*kinematic'):
        Simulation(builder.build()).move_to("load", position=(0, 0, 1))


@pytest.mark.corpus
@pytest.mark.parametrize(("name", "key"), [("go1", "home"), ("g1", "stand")])
def test_a_robot_stands_as_deep_as_in_mujoco(name, key):
    import mujoco

    model = mujoco.MjModel.from_xml_path(str(robot(name)))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key(key).id)
    mujoco.mj_step(model, data, 1500)
    sim = Simulation(Model.load(robot(name)), softness="file")
    sim.reset(key)
    assert sim.step(1500).unconverged_steps == 0
    assert sim.contacts().gaps.mean() == pytest.approx(data.contact.dist.mean(), rel=0.1)
    assert sim.step().penetration == pytest.approx(-data.contact.dist.min(), rel=0.1)


@pytest.mark.corpus
def test_the_robotiq_holds_a_cylinder_that_it_shakes(tmp_path):
    gripper = robot("robotiq-shut")
    text = gripper.read_text().replace('meshdir="assets"', f'meshdir="{gripper.parent}/assets"')
    text = text.replace('<body name="base" ', '<body name="base" mocap="true" ')
    can = """<body name="can" pos="0 0 .137"><freejoint/>
        <geom type="cylinder" size=".02 .016" mass=".2"/></body></worldbody>"""
    (tmp_path / "shaken.xml").write_text(text.replace("</worldbody>", can))
    sim = Simulation(Model.load(tmp_path / "shaken.xml"), softness="file")
    for _ in range(400):
        sim.apply_force("can", (0, 0, 0.2 * G))
        sim.step(controls=[255])
    held, unconverged = sim.body("can").position, 0
    for step in range(1, 1501):
        shift = 0.01 * np.sin(np.pi * np.array([2, 3, 4]) * step * sim.timestep) ** 2
        sim.move_to("base", position=shift)
        unconverged += sim.step().unconverged_steps
        assert np.linalg.norm(sim.body("can").position - shift - held) < 2e-3
    assert unconverged == 0


class Sawyer:
    """Meta-World's arm. Its weld keeps the hand where the file has it on the mocap body."""

    DOWN = Rotation.from_quat([1, 0, 1, 0], scalar_first=True)

    def __init__(self, softness):
        scene = robot("metaworld/assets/sawyer_xyz/sawyer_pick_place_v3.xml")
        self.sim = Simulation(Model.load(scene), softness=softness)
        hand = self.sim.body("hand")
        self.offset = self.goal = hand.position
        self.mount = self.turn = Rotation.from_quat(hand.orientation, scalar_first=True)
        self.gap = self.speed = self.unconverged = 0

    def lead(self, goal, grip, seconds):
        turns = Slerp([0, 1], Rotation.concatenate([self.turn, self.DOWN]))
        for share in np.linspace(0, 1, round(seconds / self.sim.timestep / 5) + 1)[1:]:
            turn = turns(share) * self.mount.inv()
            place = self.goal + share * (np.array(goal) - self.goal) - turn.apply(self.offset)
            self.sim.move_to("mocap", position=place, orientation=turn.as_quat(scalar_first=True))
            report = self.sim.step(5, controls=[grip, -grip])
            self.gap = max(self.gap, report.joint_gap, report.angular_gap)
            self.speed = max(self.speed, np.abs(self.sim.qvel).max())
            self.unconverged += report.unconverged_steps
        self.goal, self.turn = np.array(goal), self.DOWN


@pytest.mark.corpus
@pytest.mark.parametrize("softness", ["hard", "file"])
def test_meta_worlds_arm_lifts_the_puck_and_survives_a_target_under_the_table(softness):
    arm = Sawyer(softness)
    arm.lead((0, 0.6, 0.2), -1, 2.0)
    arm.lead((0, 0.6, 0.2), -1, 0.5)
    arm.lead((0, 0.6, 0.055), -1, 1.0)
    arm.lead((0, 0.6, 0.055), 1, 1.0)
    arm.lead((0.1, 0.7, 0.25), 1, 1.5)
    assert arm.sim.body("obj").position[2] > 0.19
    arm.lead((0.1, 0.7, 0.25), -1, 0.6)
    arm.lead((-0.1, 0.6, 0.2), -1, 0.6)
    arm.lead((-0.1, 0.6, -0.2), -1, 1.0)
    arm.lead((-0.1, 0.6, -0.2), -1, 0.5)
    assert arm.sim.body("hand").position[2] > -0.02
    arm.lead((-0.1, 0.6, 0.2), -1, 1.0)
    arm.lead((-0.1, 0.6, 0.2), -1, 0.5)
    assert_allclose(arm.sim.body("hand").position, arm.goal, atol=5e-3)
    assert (arm.gap < 1e-8, arm.speed < 100, arm.unconverged) == (True, True, 0)


def test_a_bad_softness_or_surface_names_its_item(crate):
    builder = crate.to_builder()
    builder.add_joint("rail", "slider", "world", "box", axis=(0, 0, 1))
    for change, cause in [
        (
            lambda: builder.set_compliance("rail", linear=(np.nan, 0)),
            '"rail": linear must be finite',
        ),
        (lambda: builder.set_compliance("rail", limits=(1, 1)), '"rail": it has no limits'),
        (lambda: builder.set_surface("box", compliance=(np.inf, 0)), '"box": compliance must'),
        (lambda: builder.set_surface("box", velocity=(np.nan, 0, 0)), '"box": velocity must'),
        (lambda: builder.set_surface("box", adhesion=1, reach=1e300), '"box".*reach'),
        (
            lambda: builder.add_bushing("pad", "world", "box", damping=[np.nan] * 6),
            '"pad": damping',
        ),
    ]:
        with pytest.raises(ValueError, match=cause):
            change()
    builder.set_surface("box", adhesion=1, reach=1e9)
    sim = Simulation(builder.build())
    sim.step(50)
    assert sim.body("box").position[2] == pytest.approx(0.1)
