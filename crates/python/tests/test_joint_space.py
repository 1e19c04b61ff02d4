"""Joint space against closed forms and, in the corpus tests, against MuJoCo."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Model, Simulation

ROOT = Path(__file__).parents[3]
LINES = [line.split() for line in (ROOT / "benches/robots.txt").read_text().splitlines()[1:]]
ROBOTS = {name: path for group, name, path in LINES if group in ("fleet", "held-out")}

# What robots seldom have: a damped free joint, balls, slides before a ball, massless links, `ref`.
ODDITIES = """
<mujoco>
  <worldbody>
    <body name="drifter" pos="0 1 2" euler="20 30 40">
      <joint name="loose" type="free" damping="0.1" armature="0.2"/>
      <geom type="box" size=".1 .2 .3" pos=".1 0 .1"/>
      <body name="limb" pos=".3 0 0" euler="0 50 0" gravcomp="1">
        <joint name="socket" type="ball" pos="0 .1 0" armature="0.05"/>
        <geom size=".1" pos=".2 0 0"/>
        <body name="fused" pos=".1 .1 0"><geom size=".05"/><site name="tip" pos="0 0 .2"/></body>
      </body>
    </body>
    <body name="stone" pos="2 0 0"><freejoint/><geom size=".1" pos="0 .1 0"/></body>
    <body name="gimbal" pos="0 -1 0">
      <joint name="yaw" ref="30" range="-90 120"/>
      <joint name="reach" type="slide" axis="1 1 0" ref=".2"/>
      <joint name="pitch" axis="0 1 0" pos=".1 0 0"/>
      <geom size=".1" pos=".3 0 0"/>
      <body name="puck" pos="0 0 .5">
        <joint name="x" type="slide" axis="1 0 0"/><joint name="spin" type="ball"/>
        <geom type="box" size=".1 .2 .1"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="yaw" ctrlrange="-2 3"/><general joint="pitch" dyntype="filter" forcerange="-1 1"/>
  </actuator>
</mujoco>
"""


@pytest.fixture
def odd():
    return Simulation(Model.from_mjcf(ODDITIES))


def test_a_pendulum_has_its_closed_form(pendulum):
    pendulum.qpos, pendulum.qvel = [0.3], [2.0]
    assert_allclose(pendulum.mass_matrix(), [[2.1]])
    assert_allclose(pendulum.bias_forces(), [-2 * 9.81 * np.cos(0.3)])
    assert_allclose(pendulum.inverse_dynamics([3]), 6.3 + pendulum.bias_forces())
    assert_allclose(pendulum.forward_dynamics([0]), [2 * 9.81 * np.cos(0.3) / 2.1])
    column = [-np.sin(0.3), 0, -np.cos(0.3), 0, 1, 0]
    assert_allclose(pendulum.jacobian(body="bob")[:, 0], column, atol=1e-15)
    assert_allclose(pendulum.center_jacobian()[:, 0], column[:3], atol=1e-15)


def test_the_layout_is_mjcfs(odd):
    model = odd.model
    assert (model.nq, model.nv, model.na, model.nu) == (26, 22, 1, 2)
    kinds = [joint.kind for joint in model.joint_addresses]
    assert kinds == ["free", "ball", "free", "hinge", "slide", "hinge", "slide", "ball"]
    yaw = pickle.loads(pickle.dumps(model.joint_address("yaw")))
    assert_allclose(odd.qpos[yaw.qpos], np.radians([30]))
    assert_allclose(model.joint_ranges[3], np.radians([-90, 120]))
    assert_array_equal(model.control_ranges, [[-2, 3], [-np.inf, np.inf]])
    assert_array_equal(model.force_ranges[1], [-1, 1])


def test_bad_input_is_named_and_changes_nothing(odd):
    before = odd.snapshot().to_bytes()
    for array in (odd.qpos, odd.qvel, odd.act):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    for call, message in [
        (lambda: setattr(odd, "qpos", np.zeros(26)), 'quaternion of "loose" is zero'),
        (lambda: setattr(odd, "qvel", np.zeros(3)), r"qvel must have shape \(22,\)"),
        (lambda: setattr(odd, "act", [np.nan]), "act must be finite"),
        (lambda: odd.jacobian(site="tipp"), 'nearest is "tip"'),
        (lambda: odd.jacobian(body="limb", site="tip"), "either body or site"),
        (lambda: odd.model.joint_address("pich"), 'nearest is "pitch"'),
        (lambda: odd.set_efforts(np.ones(22)), 'free body "stone"'),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert odd.snapshot().to_bytes() == before


def compare_with_mujoco(sim, model, mass_tolerance, has_boundmass=False):
    import mujoco

    data, rng, nv = mujoco.MjData(model), np.random.default_rng(0), model.nv
    assert (sim.model.nq, sim.model.nv, sim.model.na) == (model.nq, nv, model.na)
    assert [joint.qpos.start for joint in sim.model.joint_addresses] == list(model.jnt_qposadr)
    assert_allclose(sim.model.qpos_difference(sim.qpos, model.qpos0), 0, atol=1e-9)

    def check(ours, theirs, tolerance=1e-9):
        assert_allclose(ours, theirs, rtol=0, atol=tolerance * max(1e-3, np.abs(theirs).max()))

    for _ in range(3):
        motion, data.qvel, data.qpos = rng.uniform(-1, 1, nv), rng.normal(size=nv), model.qpos0
        mujoco.mj_integratePos(model, data.qpos, motion, 1)
        check(sim.model.advance_qpos(model.qpos0, motion), data.qpos)
        sim.qvel, sim.qpos = data.qvel, data.qpos
        check(sim.model.qpos_difference(sim.qpos, data.qpos) + 1, np.ones(nv))
        check(sim.qvel, data.qvel)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_tendon(model, data)
        mujoco.mj_makeM(model, data)
        mujoco.mj_fwdVelocity(model, data)
        mass, rows = np.zeros((nv, nv)), np.zeros((6, nv))
        mujoco.mj_fullM(model, data, mass)
        check(sim.mass_matrix(), mass, mass_tolerance)
        check(sim.bias_forces(), data.qfrc_bias, mass_tolerance)
        check(sim.inverse_dynamics(motion), mass @ motion + data.qfrc_bias, mass_tolerance)
        for body in [model.body(k) for k in range(1, model.nbody) if model.body(k).name]:
            mujoco.mj_jacBody(model, data, rows[:3], rows[3:], body.id)
            check(sim.jacobian(body=body.name), rows)
            mujoco.mj_jacDot(model, data, rows[:3], rows[3:], data.xpos[body.id], body.id)
            check(sim.jacobian_rate(body=body.name), rows)
            # MuJoCo puts the `boundmass` of an empty body elsewhere, which shows in fixed links.
            if body.subtreemass[0] and (body.jntnum[0] or not has_boundmass):
                mujoco.mj_jacSubtreeCom(model, data, rows[:3], body.id)
                check(sim.center_jacobian(body.name), rows[:3], mass_tolerance)
                mujoco.mj_angmomMat(model, data, rows[3:], body.id)
                rows[:3] *= body.subtreemass
                check(sim.momentum_matrix(body.name), rows, mass_tolerance)
        for site in [model.site(k) for k in range(model.nsite) if model.site(k).name]:
            mujoco.mj_jacSite(model, data, rows[:3], rows[3:], site.id)
            check(sim.jacobian(site=site.name), rows)


@pytest.mark.corpus
def test_rare_joints_have_mujocos_values(odd):
    import mujoco

    compare_with_mujoco(odd, mujoco.MjModel.from_xml_string(ODDITIES), 1e-9)


@pytest.mark.corpus
@pytest.mark.filterwarnings("ignore::linkwork.FileWarning")
@pytest.mark.parametrize("name", ROBOTS)
def test_a_robot_has_mujocos_values(name):
    import mujoco

    file = Path(os.environ["LINKWORK_ROBOTS"]) / ROBOTS[name]
    spec = mujoco.MjSpec.from_file(str(file))
    meshes = [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH]
    # MuJoCo keeps meshes in single precision.
    meshes_weigh = any(not geom.parent.explicitinertial and geom.parent.parent for geom in meshes)
    sim = Simulation(Model.load(file))
    tolerance = 1e-4 if meshes_weigh else 1e-9
    compare_with_mujoco(sim, spec.compile(), tolerance, spec.compiler.boundmass > 0)


def test_a_subtree_starts_at_its_link_even_if_that_is_fused_or_fixed():
    arms = "".join(
        f"""<body name="base{k}" pos="0 {k} 0"><geom size=".1" mass="2"/>
          <body><joint axis="0 1 0"/><geom size=".1" pos=".2 0 0" mass="5"/>
            <body name="tool{k}" pos="1 0 0"><geom size=".1" mass="1"/></body></body></body>"""
        for k in (0, 1)
    )
    sim = Simulation(Model.from_mjcf(f"<mujoco><worldbody>{arms}</worldbody></mujoco>"))
    assert_allclose(sim.center_jacobian("tool0")[2], (-1, 0), atol=1e-15)
    assert_allclose(sim.center_jacobian("base1")[2], (0, -2 / 8), atol=1e-15)
    assert_allclose(sim.center_jacobian()[2], (-2 / 12, -2 / 12), atol=1e-15)
    assert_allclose(sim.momentum_matrix("tool1")[:, 1], (0, 0, -1, 0, 0.004, 0), atol=1e-15)
