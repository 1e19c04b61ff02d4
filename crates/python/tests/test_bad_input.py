import numpy as np
import pytest

from linkwork import Batch, Group, Model, Problem, Shape, Simulation, SimulationError

NAN = float("nan")

# Each argument's name, a good value, and a call that passes it.
ARRAYS = [
    ("controls", [0], lambda s, x: s.step(controls=x)),
    ("controls", [[0], [0]], lambda s, x: Batch(s, 2).step(controls=x)),
    ("q", [0], lambda s, x: setattr(s, "q", x)),
    ("qd", [[0], [0]], lambda s, x: setattr(Batch(s, 2), "qd", x)),
    ("force", [0, 0, 1], lambda s, x: s.apply_force("bob", x)),
    ("point", [0, 0, 1], lambda s, x: s.apply_impulse("bob", (0, 0, 1), x)),
    ("orientation", [1, 0, 0, 0], lambda s, x: s.set_body("bob", orientation=x)),
    ("angular_velocity", [1, 0, 0], lambda s, x: s.set_body("bob", angular_velocity=x)),
    ("inertia", np.eye(3), lambda s, x: s.model.to_builder().add_body("b", mass=1, inertia=x)),
    ("half_extents", [1, 1, 1], lambda s, x: Shape.box(x)),
    ("A", np.eye(2), lambda s, x: Problem.lcp(x, [1, 1])),
    ("start", np.zeros(5), lambda s, x: s.linearize().solve(start=x)),
]


@pytest.mark.parametrize(("name", "good", "call"), ARRAYS)
def test_a_bad_array_is_named_and_changes_nothing(pendulum, name, good, call):
    good, before = np.array(good, dtype=float), pendulum.snapshot().to_bytes()
    wrong = [good[None], good[:-1], good + NAN, good + np.inf, good + 1j, 1.0, "1", [[1], [1, 2]]]
    for bad in wrong:
        with pytest.raises(ValueError, match=f"^{name} must"):
            call(pendulum, bad)
    assert pendulum.snapshot().to_bytes() == before
    for spelling in [good, good.tolist(), good.astype(">f4"), good.repeat(2, -1)[..., ::2]]:
        call(pendulum, spelling)


def joint(sim, kind="hinge", **arguments):
    sim.model.to_builder().add_joint("j", kind, "world", "bob", **arguments)


@pytest.mark.parametrize(
    ("named", "call"),
    [
        ("timestep", lambda s: Simulation(s.model, timestep=NAN)),
        ("timestep", lambda s: setattr(s, "timestep", 0)),
        ("tolerance", lambda s: Simulation(s.model, tolerance=NAN)),
        ("tolerance", lambda s: s.linearize().solve(tolerance=NAN)),
        ("threads", lambda s: Batch(s, 2, threads=0)),
        ("size", lambda s: Batch(s, 10**15)),
        ("steps", lambda s: s.step(-1)),
        ("solver.*newton", lambda s: Simulation(s.model, solver="best")),
        ("effort", lambda s: s.set_effort("pivot", NAN)),
        ("stiffness", lambda s: s.set_drive("pivot", stiffness=NAN)),
        ("ghost", lambda s: s.body("ghost")),
        ("ghost", lambda s: s.reset("ghost")),
        ("ghost", lambda s: Model.scene("ghost")),
        ("orientation", lambda s: s.set_body("bob", orientation=(0, 0, 0, 0))),
        ("mass", lambda s: s.model.to_builder().add_body("b", Shape.sphere(1), mass=-1)),
        ("already", lambda s: s.model.to_builder().add_body("bob", Shape.sphere(1))),
        ("axis", lambda s: joint(s)),
        ("axis", lambda s: joint(s, axis=(0, 0, 0))),
        ("limits", lambda s: joint(s, axis=(0, 0, 1), limits=(NAN, 1))),
        ("no coordinate", lambda s: joint(s, "fixed", damping=1)),
        ("radius", lambda s: Shape.sphere(-1)),
        ("triangles", lambda s: Shape.triangle_mesh(np.eye(3), [[0, 1, -2]])),
        ("1 to 6 rows", lambda s: Problem(np.eye(7), np.ones(7), [Group("equality", 7)])),
        ("cholesky", lambda s: Problem.lcp([[1]], [-1]).solve("cholesky")),
        ("line 1", lambda s: Model.from_mjcf("<mujoco><worldbody>")),
        ("ending", lambda s: s.record("run.mp4")),
    ],
)
def test_a_bad_value_is_named(pendulum, named, call):
    with pytest.raises(ValueError, match=named):
        call(pendulum)


def test_a_missing_file_or_folder_is_reported_at_once(pendulum, tmp_path):
    for call in [Model.load, Problem.load, pendulum.record, pendulum.save, pendulum.restore]:
        with pytest.raises(FileNotFoundError, match="absent"):
            call(tmp_path / "absent" / "file.html")


def test_a_state_that_would_overflow_names_its_body(pendulum):
    with pytest.raises(SimulationError, match="bob"):
        pendulum.step(controls=[1e308])
    assert pendulum.steps == 0 and pendulum.step(controls=[0]).converged
