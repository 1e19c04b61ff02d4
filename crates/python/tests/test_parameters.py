"""Parameters by path, on models, simulations and the members of a batch."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Batch, Shape, Simulation


def test_parameters_read_as_floats_and_arrays_and_leave_the_model_alone(pendulum):
    model = pendulum.model
    inertia = model.parameter("body/bob/inertia")
    changed = model.with_parameters({"body/bob/inertia": 2 * inertia, "body/bob/mass": 3})
    assert (model.parameter("body/bob/mass"), changed.parameter("body/bob/mass")) == (2.0, 3.0)
    assert_array_equal(changed.parameter("body/bob/inertia"), 0.2 * np.eye(3))
    assert_array_equal(model.parameter("joint/pivot/range"), [-np.inf, np.inf])
    changed = changed.with_parameters({"joint/pivot/range": (-np.inf, 1)})
    assert pickle.loads(pickle.dumps(changed)).parameter("joint/pivot/range")[1] == 1


def test_each_member_slides_as_far_as_its_own_friction_lets_it(crate):
    sim = Simulation(crate.with_parameters({"geom/box/friction": 0.6}), timestep=1e-3)
    sim.set_body("box", velocity=(1, 0, 0))
    batch, frictions = Batch(sim, 3), np.array([0.6, 0.7, 0.8])
    for member in (1, 2):
        batch.set_parameters(member, {"geom/box/friction": frictions[member]})
    sim.set_parameters({"geom/box/friction": 0.8})
    batch.step(300)
    sim.step(300)
    assert_allclose(batch.positions[:, 0, 0], 1 / (2 * 9.81 * frictions), rtol=0.01)
    assert_array_equal(batch.positions[2], sim.positions)
    batch.reset()
    assert pickle.loads(pickle.dumps(batch[1])).model.parameter("geom/box/friction") == 0.7
    assert sim.model.parameter("geom/box/friction") == 0.8
    with pytest.raises(ValueError, match="another model"):
        batch.restore(0, sim.snapshot())


def test_a_bad_change_is_refused_whole(crate):
    batch = Batch(Simulation(crate), 1)
    for change, cause in [
        ({"body/bx/mass": 1}, 'nearest is "body/box/mass"'),
        ({"box/mass": 1}, 'nearest is "body/box/mass"'),
        ({"box/friction": 1}, 'nearest is "geom/box/friction"'),
        ({"body/box/mass": -1}, "not negative"),
        ({"body/box/mass": "heavy"}, "real numbers"),
        ({"body/box/center": (0, 0)}, "takes 3 numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            batch.set_parameters(0, {"gravity": (0, 0, 0)} | change)
    assert batch[0].model.parameter("gravity")[2] == -9.81


def test_the_distance_between_geoms_is_signed(crate):
    builder = crate.to_builder()
    builder.add_collider("world", Shape.sphere(0.5), position=(1, 0, 0.1), name="ball")
    sim = Simulation(builder.build())
    apart = sim.distance("box", "ball")
    assert apart.distance == pytest.approx(0.4)
    assert_allclose(apart.points, [(0.1, 0, 0.1), (0.5, 0, 0.1)], atol=1e-9)
    assert_allclose(apart.normal, (1, 0, 0), atol=1e-9)
    sim.set_parameters({"geom/ball/size": 0.95})
    assert sim.distance("ball", "box").distance == pytest.approx(-0.05)
    batch = Batch(sim, 2)
    batch.set_parameters(1, {"geom/ball/size": 0.5})
    both = batch.distance("box", "ball")
    assert_allclose(both.distance, (-0.05, 0.4), atol=1e-9)
    assert_allclose([*both.points[1], both.normal[1]], [*apart.points, apart.normal], atol=1e-9)


def test_a_state_goes_to_all_members_or_to_none(crate):
    sim = Simulation(crate)
    batch = Batch(sim, 3)
    batch.set_parameters(1, {"body/box/mass": 7})
    sim.step()
    with pytest.raises(ValueError, match="other parameters"):
        batch.restore(None, sim.snapshot())
    assert not batch.times.any()
