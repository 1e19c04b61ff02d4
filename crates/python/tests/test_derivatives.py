"""Jacobians and gradients against central differences and closed forms."""

import copy
import os
from collections import Counter
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
from differences import after, error, errors, place, shake, state_of
from mechanisms import PARAMETERS, mechanism
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Batch, DerivativeWarning, Model, ModelBuilder, Shape, Simulation

G = 9.81
LINES = (Path(__file__).parents[3] / "benches/robots.txt").read_text().splitlines()
FLEET = {name: path for kind, name, path in map(str.split, LINES[1:]) if kind == "fleet"}
pytestmark = [
    pytest.mark.filterwarnings("ignore::linkwork.FileWarning"),
    pytest.mark.filterwarnings("ignore::linkwork.DerivativeWarning"),
]


def judged_blocks(sim, parameters=(), sensors=False):
    """Checks the blocks and names them, unless they are approximate or a switch is near."""
    place(sim, state_of(sim))
    found = {} if sim.derivatives().approximation else errors(sim, parameters, sensors=sensors)
    if not {"state by qpos", "state by qvel"} <= found.keys():
        return []
    if max(found.values()) > 1e-4:
        # The round-off of two differences can agree by chance, so a third must confirm them.
        confirmed = errors(sim, parameters, sensors=sensors, ratio=2)
        found = {name: value for name, value in found.items() if name in confirmed}
    assert {name: value for name, value in found.items() if value > 1e-4} == {}
    return list(found)


def modes(sim):
    """What acts in the next step of a random mechanism."""
    sim = copy.copy(sim)
    sim.step()
    contacts, seen = sim.contacts(), set()
    for bodies, force, normal in zip(
        contacts.bodies, contacts.forces, contacts.normals, strict=True
    ):
        if (load := force @ normal) > 0:
            used = (
                np.linalg.norm(np.cross(force, normal)) / load / (0.6 if "world" in bodies else 0.3)
            )
            seen.add("sliding" if used > 0.999 else "sticking")
    if any(min(abs(sim.coordinate(f"j{k}")[0] - np.array([-0.1, 0.15]))) < 5e-5 for k in (1, 2, 3)):
        seen.add("limit")
    if abs(sim.sensordata[2]) > 1.4999:
        seen.add("saturated")
    return seen


@pytest.mark.parametrize(("softness", "seeds"), [("hard", 10), ("file", 4)])
@pytest.mark.parametrize("loops", [True, False])
def test_random_mechanisms_match_central_differences(loops, softness, seeds):
    blocks, seen = Counter(), set()
    for seed in range(seeds):
        sim = Simulation(mechanism(seed, loops), tolerance=1e-10, softness=softness)
        rng = np.random.default_rng(seed)
        for _ in range(2):
            sim.step(80, controls=0.3 * rng.normal(size=3))
            shake(sim, rng)
            if judged := judged_blocks(sim, PARAMETERS, sensors=True):
                blocks.update(judged)
                seen |= modes(sim)
    assert blocks["state by qpos"] >= 0.7 * seeds
    assert len(blocks) == 2 * (3 + len(PARAMETERS))
    assert seen >= {"sticking", "sliding", "saturated"} | (
        {"limit"} if softness == "hard" else set()
    )


@pytest.mark.corpus
@pytest.mark.parametrize("name", FLEET)
def test_the_fleet_matches_central_differences(name):
    model = Model.load(Path(os.environ["LINKWORK_ROBOTS"]) / FLEET[name])
    if name == "robotiq":
        # Its cube hangs from a cord on the full rows, where derivatives are approximate.
        builder = model.to_builder()
        builder.remove_body("object")
        model = builder.build()
    sim, rng = Simulation(model, tolerance=1e-10), np.random.default_rng(1)
    sim.reset(*model.keyframes[:1])
    hinge = next(own for own in model.joint_addresses[::-1] if own.kind == "hinge")
    paths = ["gravity", f"joint/{hinge.name}/damping", f"body/{hinge.body}/mass"]
    low, high = np.where(np.isfinite(model.control_ranges), model.control_ranges, [-1, 1]).T
    middle = np.clip(sim.controls, low + 0.2 * (high - low), high - 0.2 * (high - low))
    sim.step(100, controls=middle)
    for _ in range(20):
        first, second = middle + 0.15 * (high - low) * rng.uniform(-1, 1, (2, model.nu))
        sim.step(50, controls=first)
        shake(sim, rng)
        sim.controls = second
        if judged_blocks(sim, paths):
            return
    pytest.fail("no state was away from a switch")


def slab(timestep=2e-3, shape=None, **body):
    builder = ModelBuilder(timestep=timestep)
    builder.add_collider("world", Shape.plane(), name="floor", friction=0.0)
    body = {"mass": 2.0, "position": (0, 0, 0.05), "friction": 0.4} | body
    builder.add_body("load", shape or Shape.box((0.1, 0.08, 0.05)), **body)
    return builder


class Rail:
    """Holds a centre of mass on the surface z = x² + ½."""

    rows, body_count = ["length"], 1

    def error(self, context):
        x, _, z = context.centers[0]
        return [z - x * x - 0.5]

    def jacobian(self, context):
        return [[-2 * context.centers[0][0], 0, 1, 0, 0, 0]]


def with_bob(builder):
    builder.add_body("bob", Shape.capsule(0.03, 0.1), position=(0, 0, 0.5), velocity=(0.5, 0, 0))
    builder.add_body("arm", Shape.capsule(0.03, 0.1), position=(0.2, 0, 0.5))
    builder.add_joint("pin", "hinge", "bob", "arm", axis=(0, 1, 0))
    return builder


ELEMENTS = {
    "compliance": lambda b: b.set_surface("floor", compliance=(2e4, 100)),
    "belt": lambda b: b.set_surface("floor", velocity=(0.3, 0, 0), angular_velocity=(0, 0, 2)),
    "tread": lambda b: b.set_surface("load", velocity=(0.3, 0.5, 0)),
    "skate": lambda b: b.set_surface("load", friction_axis=(1, 1, 0), axis_friction=0.1),
    "static friction": lambda b: b.set_surface("load", static_friction=0.9),
    "adhesion": lambda b: b.set_surface("load", adhesion=5.0, reach=1e-3),
    "bushing": lambda b: b.add_bushing(
        "mount", "world", "load", stiffness=[50, 60, 70, 1, 2, 3], damping=0.1 * np.eye(6)
    ),
    "soft loop": lambda b: (
        with_bob(b).add_joint("tie", "ball", "world", "arm", closes_loop=True),
        b.set_compliance("tie", linear=(500, 5)),
    ),
    "loop that is off": lambda b: with_bob(b).add_joint(
        "tie", "ball", "world", "arm", closes_loop=True, active=False
    ),
    "soft limit": lambda b: (
        b.add_body("bob", Shape.sphere(0.1), position=(0, 0, 0.5)),
        b.add_joint("rail", "slider", "world", "bob", axis=(0, 0, 1), limits=(0, 1)),
        b.set_compliance("rail", limits=(3e3, 10)),
    ),
    "own joint": lambda b: with_bob(b).add_constraint("rail", Rail(), ["bob"]),
    "paddle": lambda b: b.add_body(
        "paddle",
        Shape.sphere(0.05),
        position=(0.15, 0, 0.06),
        velocity=(-1, 0, 0),
        motion="kinematic",
    ),
}


@pytest.mark.parametrize("element", ELEMENTS)
def test_each_element_matches_central_differences(element):
    motion = {"velocity": (0.8, 0.3, 0), "angular_velocity": (0, 0, 3)}
    builder = slab(shape=Shape.capsule(0.05, 0.05), orientation=(1, 0, 1, 0), **motion)
    ELEMENTS[element](builder)
    sim, rng = Simulation(builder.build(), tolerance=1e-11), np.random.default_rng(0)
    judged = 0
    for _ in range(5):
        sim.step(8)
        shake(sim, rng)
        judged += bool(judged_blocks(sim, ["body/load/center", "geom/load/friction"]))
    assert judged >= 2


def solid(kind, size, rng):
    return {
        "ball": Shape.sphere(size),
        "capsule": Shape.capsule(0.7 * size, size),
        "cylinder": Shape.cylinder(size, 0.7 * size),
        "box": Shape.box((size, 0.8 * size, 0.6 * size)),
        "ellipsoid": Shape.ellipsoid((size, 0.8 * size, 0.6 * size)),
        "hull": Shape.convex_hull(0.6 * size * rng.normal(size=(40, 3))),
    }[kind]


@pytest.mark.parametrize(("size", "x"), [(0.1, 0), (0.1, 100), (0.005, 0)])
def test_each_pair_of_shapes_matches_central_differences(size, x):
    """The small ones tumble slowly enough for an easing's energy to count."""
    kinds, judged = ["ball", "capsule", "cylinder", "box", "ellipsoid", "hull"], 0
    for seed, (lower, upper) in enumerate(combinations_with_replacement(kinds, 2), 21):
        builder, rng = ModelBuilder(timestep=1e-3), np.random.default_rng(seed)
        for name, kind, scale, position, motion in [
            ("rock", lower, 2, (x, 0, 0), "fixed"),
            ("stone", upper, 1, (x + 0.2 * size, 0.1 * size, 5 * size), "moving"),
        ]:
            shape, turn = solid(kind, scale * size, rng), rng.normal(size=4)
            builder.add_body(
                name, shape, position=position, orientation=turn, motion=motion, friction=0.3
            )
        sim, touches = Simulation(builder.build(), tolerance=1e-11), 0
        while touches < 10 and sim.steps < 700:
            sim.step()
            if np.any(sim.contacts().forces):
                touches += 1
                judged += touches in (2, 10) and bool(judged_blocks(sim))
    assert judged >= 21


def test_drives_efforts_applied_forces_and_a_moving_target_count():
    model = Model.from_mjcf("""<mujoco><worldbody>
      <body name="target" mocap="true" pos=".4 0 0"/>
      <body name="arm"><joint name="a" axis="0 1 0"/>
        <geom size=".03" fromto="0 0 0 .2 0 0" type="capsule"/>
        <body name="hand" pos=".2 0 0"><joint name="b" axis="0 1 1"/>
          <geom size=".05" pos=".1 0 0"/></body>
      </body></worldbody>
      <equality><weld name="lead" body1="target" body2="hand"/></equality></mujoco>""")
    sim = Simulation(model, tolerance=1e-11)
    assert judged_blocks(sim)
    sim.set_drive("a", target=0.3, stiffness=20, damping=1)
    sim.set_effort("b", 0.2)
    for is_led in (True, False):
        sim.set_active("lead", is_led)
        sim.move_to("target", position=(0.39, 0, 0.02))
        sim.step(5)
        sim.move_to("target", position=(0.39, 0.001, 0.021))
        sim.apply_force("hand", (1, 2, 3))
        assert judged_blocks(sim, ["body/hand/mass"])


def final_gradient(sim, steps, entry, parameters=()):
    """That of one entry of the last qpos."""
    run = sim.trajectory(np.zeros((steps, 0)), parameters=parameters)
    slopes = np.zeros_like(run.qpos)
    slopes[-1, entry] = 1
    return run.gradient(qpos=slopes)


@pytest.mark.parametrize("h", [4e-3, 1e-3, 2.5e-4])
def test_a_sliding_block_stops_at_a_distance_whose_slopes_are_known(h):
    v, mu = 2.0, 0.4
    sim = Simulation(slab(h, velocity=(v, 0, 0)).build())
    found = final_gradient(sim, round(0.6 / h), 0, ["geom/load/friction", "body/load/mass"])
    assert found.parameters[0] == pytest.approx(-(v**2) / (2 * mu**2 * G), rel=3 * h)
    assert found.parameters[1] == pytest.approx(0, abs=1e-6)
    assert found.qvel[0] == pytest.approx(v / (mu * G), rel=3 * h)


@pytest.mark.parametrize("h", [4e-3, 1e-3, 2.5e-4])
def test_a_bounce_reaches_a_height_whose_slopes_are_known(h):
    drop, e = 1.0, 0.7
    builder = slab(h, Shape.sphere(0.05), position=(0, 0, drop + 0.05), restitution=e)
    steps = round((1 + e) * np.sqrt(2 * drop / G) / h)
    found = final_gradient(Simulation(builder.build()), steps, 2, ["geom/load/restitution"])
    assert found.qpos[2] == pytest.approx(e**2, rel=10 * h)
    assert found.parameters[0] == pytest.approx(2 * e * drop, rel=10 * h)


def chained(sim, controls, slopes, **settings):
    """The gradient of Σ slopes · qvel from the product of the steps' Jacobians."""
    steps, nv = [], sim.model.nv
    for row in controls:
        sim.controls = row
        steps.append(sim.derivatives(**settings))
        sim.step()
    adjoint, by_controls, by_parameters = np.zeros(len(steps[0].A)), [], 0
    for step, slope in zip(steps[::-1], slopes[::-1], strict=True):
        adjoint[nv : 2 * nv] += slope
        by_controls.insert(0, adjoint @ step.B)
        adjoint, by_parameters = adjoint @ step.A, by_parameters + adjoint @ step.P
    return adjoint, np.array(by_controls), by_parameters


@pytest.mark.parametrize(
    ("seed", "loops", "steps", "smoothing"),
    [(1, False, 1000, 0), (3, False, 120, 0), (2, False, 120, 1e-2), (1, True, 90, 0)],
)
def test_a_gradient_equals_the_chained_jacobians(seed, loops, steps, smoothing):
    sim, rng = Simulation(mechanism(seed, loops)), np.random.default_rng(0)
    controls, slopes = 0.2 * rng.normal(size=(steps, 3)), rng.normal(size=(steps, sim.model.nv))
    settings = {"smoothing": smoothing, "parameters": ["body/b1/mass"]}
    found = copy.copy(sim).trajectory(controls, **settings).gradient(qvel=slopes)
    expected = chained(sim, controls, slopes, **settings)
    assert max(map(error, (found.state, found.controls, found.parameters), expected)) < 1e-5


@pytest.mark.parametrize(("seed", "loops"), [(1, True), (3, False)])
def test_a_gradient_matches_differences_of_a_run_through_impacts(seed, loops):
    start, rng = Simulation(mechanism(seed, loops), tolerance=1e-11), np.random.default_rng(0)
    start.step(5)
    controls = 0.2 * rng.normal(size=(90, 3))
    slopes, way = rng.normal(size=(90, start.model.nq)), rng.normal(size=controls.shape)
    found = copy.copy(start).trajectory(controls).gradient(qpos=slopes)
    more, less = (copy.copy(start).trajectory(controls + s * way).qpos for s in (1e-6, -1e-6))
    assert np.sum(found.controls * way) == pytest.approx(
        np.sum(slopes * (more - less)) / 2e-6, 1e-3
    )


def test_a_batch_has_the_derivatives_of_its_members():
    batch, rng = (
        Batch(Simulation(mechanism(1, loops=False)), 3, threads=2),
        np.random.default_rng(0),
    )
    batch.set_parameters(1, {"body/b1/mass": 2.0})
    members, controls = [copy.copy(batch[k]) for k in range(3)], rng.normal(size=(3, 70, 3))
    run = batch.trajectory(controls, parameters=["gravity"])
    slopes = rng.normal(size=run.qpos.shape)
    found, last = run.gradient(qpos=slopes), batch.derivatives()
    for k, sim in enumerate(members):
        own = sim.trajectory(controls[k], parameters=["gravity"]).gradient(qpos=slopes[k])
        assert_array_equal(found.controls[k], own.controls)
        assert_array_equal(found.parameters[k], own.parameters)
        assert_array_equal(last.A[k], sim.derivatives().A)
        assert_array_equal(last.C[k], sim.derivatives().C)


def test_derivatives_leave_the_run_as_it_is():
    plain, watched = (Simulation(mechanism(0)) for _ in range(2))
    for _ in range(10):
        watched.derivatives(smoothing=0.1, parameters=["gravity"])
        watched.trajectory(np.zeros((15, 3)), smoothing=0.1)
        plain.step(15)
    assert_array_equal(watched.qvel, plain.qvel)


def test_smoothing_sees_through_sticking_and_sees_a_contact_about_to_close():
    def slope(height, entry, smoothing):
        sim = Simulation(slab(position=(0, 0, height)).build())
        return sim.derivatives(smoothing=smoothing).A[6 + entry[0], entry[1]]

    sliding, landing, widths = (0, 6), (2, 2), [0, 1e-4, 1e-3, 1e-2, 1e-1]
    stuck = np.array([slope(0.05, sliding, s) for s in widths])
    assert_allclose(stuck[:2], 0, atol=1e-2)
    assert np.all(np.diff(stuck) > 0) and 0.5 < stuck[-1] < 1
    near = np.array([slope(0.0502, landing, s) for s in widths])
    assert near[0] == 0 and np.all(np.diff(near[2:]) < 0) and near[-1] < -10


@pytest.mark.parametrize(("share", "is_on_switch"), [(0.9, False), (1.0, True), (1.1, False)])
def test_a_state_on_a_switch_says_so(share, is_on_switch):
    builder = ModelBuilder()
    builder.add_body("load", Shape.sphere(0.1), mass=2.0)
    builder.add_joint("rail", "slider", "world", "load", axis=(1, 0, 0), friction=3.0)
    builder.add_motor("push", "rail")
    sim = Simulation(builder.build())
    sim.controls = [3.0 * share]
    found = sim.derivatives()
    assert found.on_switch == is_on_switch
    assert found.switches == ['the dry friction of "rail"'] * is_on_switch
    if not is_on_switch:
        assert found.B[1, 0] == pytest.approx((share > 1) * sim.timestep / 2, abs=1e-10)


def test_a_step_that_did_not_converge_says_so():
    sim = Simulation(mechanism(2, loops=False))
    sim.step(150)
    stalled = Simulation(sim.model, solver="pgs", iterations=1)
    place(stalled, state_of(sim))
    with pytest.warns(DerivativeWarning, match="did not converge"):
        assert not stalled.derivatives().converged
    with pytest.warns(DerivativeWarning, match="did not converge"):
        stalled.trajectory(np.zeros((3, 3))).gradient()


def test_joints_on_the_full_rows_are_approximate_and_say_so():
    sim = Simulation(mechanism(1), solver="newton", tolerance=1e-10)
    sim.step(30)
    with pytest.warns(DerivativeWarning, match="full rows"):
        found = sim.derivatives()
    change = np.append(np.zeros(len(found.A)), [0, 1e-5, 0])
    more, less = (after(sim, state_of(sim), s * change).qvel for s in (1, -1))
    assert error(found.B[len(more) : 2 * len(more), 1], (more - less) / 2e-5) < 1e-2


def test_what_has_no_derivatives_is_refused_by_name():
    def sim(change=lambda builder: None, **options):
        builder = with_bob(slab())
        change(builder)
        return Simulation(builder.build(), **options)

    for refused, name in [
        (sim(integrator="conserving"), 'integrator "conserving"'),
        (sim(sleeping=True), '"sleeping"'),
        (sim(lambda b: b.add_adhesion("suction", "load")), 'actuator "suction"'),
        (sim(lambda b: b.set_compliance("pin", linear=(1e3, 1))), 'joint "pin"'),
    ]:
        with pytest.raises(ValueError, match=f"{name}.*no derivatives"):
            refused.derivatives()
        with pytest.raises(ValueError, match=f"{name}.*no derivatives"):
            refused.trajectory(np.zeros((1, refused.model.nu)))

    builder = ModelBuilder()
    builder.add_body("bob", Shape.sphere(0.1))
    builder.add_joint(
        "rail", "slider", "world", "bob", axis=(0, 0, 1), limits=(-0.1, 1), restitution=0.5
    )
    with pytest.raises(ValueError, match='limit of "rail".*no derivatives'):
        Simulation(builder.build()).trajectory(np.zeros((100, 0))).gradient()


def test_bad_arguments_are_refused_and_change_nothing(pendulum):
    run = copy.copy(pendulum).trajectory(np.zeros((5, 1)))
    for call, cause in [
        (lambda: pendulum.derivatives(smoothing=-1), "smoothing"),
        (lambda: pendulum.derivatives(smoothing=np.nan), "smoothing"),
        (lambda: pendulum.derivatives(parameters=["body/bobb/mass"]), "bob"),
        (lambda: pendulum.trajectory(np.zeros((5, 1)), parameters=["gravty"]), "gravity"),
        (lambda: pendulum.trajectory(np.zeros((5, 2))), "controls"),
        (lambda: pendulum.trajectory([[0], [np.inf]]), "controls"),
        (lambda: run.gradient(qpos=np.zeros((4, 1))), "qpos"),
        (lambda: run.gradient(qvel=np.full((5, 1), np.nan)), "qvel"),
    ]:
        with pytest.raises((ValueError, KeyError), match=cause):
            call()
    assert pendulum.steps == 0
    assert pendulum.trajectory(np.zeros((0, 1))).gradient().controls.shape == (0, 1)
    assert Simulation(ModelBuilder().build()).derivatives().A.shape == (0, 0)


def test_a_soft_contact_that_just_touches_has_the_slopes_of_one_side():
    model = Model.from_mjcf("""<mujoco><worldbody><geom type="plane" size="1 1 1"/>
      <body pos="0 0 .125"><freejoint/><geom size=".125"/></body></worldbody></mujoco>""")
    sim = Simulation(model, softness="file")
    found = sim.derivatives()
    sim.qpos = sim.qpos - 1e-7 * np.eye(7)[2]
    assert found.on_switch and error(found.A, sim.derivatives().A) < 1e-3


def test_a_trajectory_spreads_a_move_as_a_step_does():
    builder = slab()
    builder.add_body("lift", Shape.sphere(0.05), position=(-0.16, 0, 0.05), motion="kinematic")
    stepped, traced = (Simulation(builder.build()) for _ in range(2))
    for sim in (stepped, traced):
        sim.move_to("lift", position=(-0.1, 0, 0.05))
    stepped.step(50)
    assert_array_equal(traced.trajectory(np.zeros((50, 0))).qpos[-1], stepped.qpos)
