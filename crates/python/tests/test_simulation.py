import dataclasses
import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linkwork
from linkwork import Model, ModelBuilder, Shape, Simulation

G = 9.81

ARM = """<mujoco><worldbody>
  <body name="upper" pos="0 0 1"><joint name="shoulder" axis="0 1 0"/><geom size="0.1" mass="1"/>
    <body name="hand" pos="1 0 0"><geom size="0.1" mass="1"/></body>
  </body></worldbody><keyframe><key name="down" qpos="1.5707963267948966"/></keyframe></mujoco>"""


def test_a_pendulum_starts_with_the_closed_form_acceleration(pendulum):
    report = pendulum.step(10)
    assert report.converged and report.status == "converged" and report.joint_gap < 1e-8
    assert (pendulum.steps, pendulum.time) == (10, pytest.approx(0.01))
    assert_allclose(pendulum.qd, [2 * G / 2.1 * 0.01], rtol=1e-4)
    angle, rate = pendulum.coordinate("pivot")
    assert_allclose(pendulum.positions, [[np.cos(angle), 0, -np.sin(angle)]], atol=1e-8)
    assert_allclose(
        pendulum.orientations, [[np.cos(angle / 2), 0, np.sin(angle / 2), 0]], atol=1e-9
    )
    assert_allclose(pendulum.angular_velocities, [[0, rate, 0]], atol=1e-12)
    assert_allclose(pendulum.energy().kinetic, 2.1 * rate**2 / 2)


@pytest.mark.parametrize(
    "hold",
    [
        lambda sim: setattr(sim, "controls", [-G]),
        lambda sim: sim.set_effort("pivot", -2 * G),
        lambda sim: sim.set_drive("pivot", stiffness=1e4, feedforward=-2 * G),
    ],
)
def test_a_torque_holds_the_arm_level_and_reads_back(pendulum, hold):
    hold(pendulum)
    pendulum.step(100)
    forces = pendulum.joint_forces("pivot")
    assert_allclose(pendulum.q, [0], atol=1e-9)
    assert_allclose(forces.drive, [0, 0, 0, 0, -2 * G, 0], atol=1e-6)
    assert_allclose(forces.constraint, [0, 0, 2 * G, 0, 0, 0], atol=1e-6)
    assert_allclose(pendulum.multipliers("pivot"), [0, 0, -2 * G, 0, 0], atol=1e-6)


def test_loads_and_impulses_change_the_momentum():
    builder = ModelBuilder(gravity=(0, 0, 0), timestep=0.5)
    builder.add_body("ball", mass=2.0, inertia=np.eye(3))
    sim = Simulation(builder.build())
    sim.apply_impulse("ball", (0, 0, 2), point=(0, 0, 1))
    sim.apply_force("ball", (4, 0, 0))
    sim.apply_torque("ball", (0, 1, 0))
    sim.step(2)
    assert_allclose(sim.body("ball").velocity, [1, 0, 1])
    assert_allclose(sim.totals(["ball"]).linear_momentum, [2, 0, 2])
    assert_allclose(sim.body("ball").angular_velocity, [0, 0.5, 0], atol=1e-12)


@pytest.mark.parametrize("solver", ["auto", "newton", "pgs", "admm"])
def test_contacts_bear_the_weight(crate, solver):
    sim = Simulation(crate, solver=solver)
    assert sim.step(20).converged
    contacts = sim.contacts()
    assert contacts.bodies == [("world", "box")] * 4 and contacts.points.shape == (4, 3)
    assert_allclose(contacts.forces.sum(axis=0), [0, 0, 3 * G], atol=5e-3)


def test_a_step_that_misses_its_tolerance_says_so():
    report = Simulation(Model.scene("heavy-stack"), solver="pgs", iterations=2).step(5)
    assert not report.converged and report.unconverged_steps == 5 and "contact" in report.worst_row


@pytest.mark.parametrize(
    ("kind", "freedoms"),
    [("hinge", 1), ("slider", 1), ("ball", 3), ("universal", 2), ("fixed", 0), ("distance", 5)],
)
def test_every_joint_starts_closed_and_leaves_its_freedoms(kind, freedoms):
    builder = ModelBuilder()
    builder.add_body("b", Shape.capsule(0.1, 0.2), position=(1, 2, 3), orientation=(1, 2, 3, 4))
    builder.add_joint(
        "j", kind, "world", "b", anchor=(0, 2, 3), axis=(0, 1, 0), second_axis=(1, 0, 0)
    )
    sim = Simulation(builder.build())
    sim.assemble()
    assert_allclose(sim.positions, [[1, 2, 3]])
    assert sim.mobility() == (freedoms, 0) and sim.step(50).joint_gap < 1e-8


def test_every_shape_rests_on_every_ground():
    corners = [(x, y, z) for x in (-0.1, 0.1) for y in (-0.1, 0.1) for z in (-0.1, 0.1)]
    mesh = Shape.triangle_mesh([(-2, -1, 0), (2, -1, 0), (0, 2, 0)], [(0, 1, 2)])
    solids = [
        Shape.cylinder(0.1, 0.1),
        Shape.ellipsoid((0.3, 0.2, 0.1)),
        Shape.convex_hull(corners),
    ]
    for ground in [Shape.plane(), mesh, Shape.height_field(np.zeros((2, 3)), (2, 1))]:
        for solid in solids:
            builder = ModelBuilder()
            builder.add_collider("world", ground)
            builder.add_body("solid", solid, position=(0.1, 0.2, 0.11))
            sim = Simulation(builder.build())
            sim.step(60)
            assert_allclose(sim.positions[0, 2], 0.1, atol=1e-4)


def test_fused_bodies_and_keyframes_are_named_as_in_the_file(tmp_path):
    (tmp_path / "arm é.xml").write_text(ARM)
    model = Model.load(tmp_path / "arm é.xml")
    assert (model.bodies, model.coordinates, model.total_mass) == (
        ["upper", "hand"],
        ["shoulder"],
        2,
    )
    sim = Simulation(model)
    sim.reset("down")
    assert_allclose(sim.body("hand").position, [0, 0, 0], atol=1e-12)
    sim.q, sim.qd = [0], [2]
    assert_allclose(sim.positions, [[0, 0, 1], [1, 0, 1]], atol=1e-12)
    assert_allclose(sim.velocities, [[0, 0, 0], [0, 0, -2]], atol=1e-12)


def test_a_repair_is_a_warning():
    inertia = '<inertia ixx="1" iyy="1" izz="9" ixy="0" ixz="0" iyz="0"/>'
    link = f'<link name="odd"><inertial><mass value="1"/>{inertia}</inertial></link>'
    text = f'<robot name="r">{link}</robot>'
    with pytest.warns(linkwork.FileWarning, match="odd"):
        assert Model.from_urdf(text, free_base=True).warnings


def test_bodies_and_roots_can_be_moved(crate):
    sim = Simulation(crate)
    sim.set_body("box", position=(1, 2, 3), velocity=(0, 1, 0))
    sim.set_body("box", angular_velocity=(0, 0, 2))
    state = dataclasses.astuple(sim.body("box"))
    assert_allclose(np.concatenate(state), [1, 2, 3, 1, 0, 0, 0, 0, 1, 0, 0, 0, 2])
    doll = Simulation(Model.scene("ragdoll"))
    before = doll.positions
    doll.place_root(doll.model.bodies[0], position=before[0] + 1)
    assert_allclose(doll.positions, before + 1)


def test_matrices_agree_with_dense_algebra(pendulum):
    problem = pendulum.linearize()
    mass, jacobian = problem.M.toarray(), problem.J.toarray()
    assert_allclose(mass, np.diag([2, 2, 2, 0.1, 0.1, 0.1]))
    assert_allclose(jacobian @ [0, 0, -1, 0, 1, 0], 0, atol=1e-12)
    delassus = jacobian @ np.linalg.solve(mass, jacobian.T)
    assert_allclose(problem.delassus(0.5).toarray(), delassus + 0.5 * np.eye(5))
    assert problem.bodies == ["bob"] and problem.roles == ['joint "pivot"'] * 5
    assert_allclose(pendulum.inverse_mass_at("bob"), np.diag([0, 0, 1 / 2.1]), atol=1e-12)
    assert_allclose(pendulum.point_jacobian("bob", (2, 0, 0)) @ [0, 0, -1, 0, 1, 0], [0, 0, -2])


def test_a_removed_joint_lets_go_and_a_failed_edit_changes_nothing(pendulum):
    def fail(builder):
        builder.remove_joint("pivot")
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        pendulum.edit(fail)
    assert pendulum.model.joints == ["pivot"]
    pendulum.edit(lambda builder: builder.remove_joint("pivot"))
    pendulum.step(100)
    assert pendulum.model.actuators == []
    assert_allclose(pendulum.velocities, [[0, 0, -G * 0.1]])


def test_recordings_are_whole_even_after_an_exception(pendulum, tmp_path):
    csv, page, glb = (tmp_path / f"run.{ending}" for ending in ("csv", "html", "glb"))
    with pytest.raises(KeyError), pendulum.record(csv), pendulum.record(page), pendulum.record(glb):
        pendulum.step(50)
        raise KeyError
    angle = pendulum.q
    pendulum.step()
    rows = np.genfromtxt(csv, delimiter=",", names=True, deletechars="")
    assert len(rows) == 51 and page.read_text().rstrip().endswith("</html>")
    assert_array_equal(rows["pivot.q"][-1:], angle)
    data = glb.read_bytes()
    total, length = struct.unpack_from("<II", data, 8)
    assert total == len(data) and json.loads(data[20 : 20 + length])["animations"]


def test_a_ledger_accounts_for_a_damper():
    text = ARM.replace('axis="0 1 0"', 'axis="0 1 0" damping="3"')
    sim = Simulation(Model.from_mjcf(text))
    assert sim.ledger() is None
    sim.start_ledger()
    sim.step(5000)
    # The hand has come to hang 1 m lower.
    ledger = sim.ledger()
    assert ledger.damping == pytest.approx(G, rel=0.01) and abs(ledger.remainder) < 0.01 * G
    sim.stop_ledger()
    assert sim.ledger() is None
