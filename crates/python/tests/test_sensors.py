"""Sites, geoms, sensors and rays, on a model from the builder."""

import csv
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Model, ModelBuilder, Shape, Simulation


@pytest.fixture
def builder():
    """A 3 kg box on the floor, which holds a 2 kg ball out on a rigid arm."""
    builder = ModelBuilder("stand")
    builder.add_collider("world", Shape.plane(), name="floor")
    builder.add_body("box", Shape.box((0.5, 0.5, 0.1)), mass=3.0, position=(0, 0, 0.1))
    builder.add_body("ball", Shape.sphere(0.1), mass=2.0, position=(0.3, 0, 1))
    builder.add_joint("arm", "fixed", "box", "ball")
    builder.add_site("sole", "box", shape=Shape.box((0.6, 0.6, 0.2)))
    builder.add_site("root", "ball", position=(-0.3, 0, 0), orientation=(0, 1, 0, 0))
    builder.add_sensor("touch", "touch", "site/sole")
    builder.add_sensor("torque", "torque", "site/root")
    builder.add_sensor("height", "rangefinder", "site/root", cutoff=5)
    builder.add_sensor("center", "subtreecom", "body/box")
    builder.add_sensor("seen", "framepos", "geom/ball", reference="site/sole")
    builder.add_sensor("feet", "contact", "geom/floor", reference="subtree/box")
    return builder


def test_sensors_read_closed_forms_and_survive_pickles_and_files(builder, tmp_path):
    sim = Simulation(builder.build())
    with sim.record(tmp_path / "run.csv"):
        sim.step(20)
    expected = [5 * 9.81, 0, 0.6 * 9.81, 0, 0.8, 0.12, 0, 0.46, 0.3, 0, 0.9, 4]
    assert_allclose(sim.sensordata, expected, atol=1e-4)
    assert_array_equal(sim.sensor("torque"), sim.sensordata[sim.model.sensor_slice("torque")])
    assert_array_equal(pickle.loads(pickle.dumps(sim)).sensordata, sim.sensordata)
    sim.model.save(tmp_path / "model.lwm")
    assert Model.load(tmp_path / "model.lwm").sensors == sim.model.sensors
    with open(tmp_path / "run.csv") as file:
        assert float(list(csv.DictReader(file))[-1]["torque.1"]) == sim.sensor("torque")[1]
    with pytest.raises(ValueError, match="read-only"):
        sim.sensordata[0] = 1


def test_sites_and_geoms_are_frames(builder):
    sim = Simulation(builder.build())
    sim.place_root("box", angular_velocity=(0, 0, 2))
    assert (sim.model.sites, sim.model.geoms) == (["sole", "root"], ["floor", "box", "ball"])
    assert_allclose(sim.site("root").position, (0, 0, 1), atol=1e-12)
    assert_allclose(sim.geom("ball").velocity, (0, 0.6, 0), atol=1e-12)


def test_removing_a_body_takes_its_sites_and_sensors(builder):
    builder.remove_body("ball")
    assert builder.build().sensors == ["touch", "center", "feet"]
    builder.add_site("root", "box")
    builder.add_sensor("torque", "torque", "site/root")


def test_rays_report_distance_normal_and_body(builder):
    sim = Simulation(builder.build())
    hits = sim.raycast([(0.3, 0, 2), (-0.3, 0, 2), (2, 0, 2), (2, 0, -1)], (0, 0, -5))
    assert_allclose(hits.distances, [0.9, 1.8, 2, np.inf])
    assert_allclose(hits.normals, [(0, 0, 1)] * 3 + [(0, 0, 0)], atol=1e-12)
    assert hits.bodies == ["ball", "box", "world", None]
    assert hits.geoms == ["ball", "box", "floor", None]


def test_bad_input_names_its_cause(builder):
    sim = Simulation(builder.build())
    for call, cause in [
        (lambda: sim.site("soul"), 'nearest is "sole"'),
        (lambda: sim.geom("flor"), 'nearest is "floor"'),
        (lambda: sim.body("bal"), 'nearest is "ball"'),
        (lambda: sim.sensor("tuch"), 'nearest is "touch"'),
        (lambda: sim.raycast((0, 0, 1), (0, 0, 0)), "must not be zero"),
        (lambda: sim.raycast((0, 0, np.nan), (0, 0, 1)), "origins must be finite"),
        (lambda: sim.raycast(np.ones((2, 3)), np.ones((3, 3))), "2 origins but 3"),
        (lambda: builder.add_sensor("new", "giro", "site/root"), 'nearest is "gyro"'),
        (lambda: builder.add_sensor("new", "gyro", "root"), "KIND/NAME"),
        (lambda: builder.add_sensor("new", "touch", "body/box"), "must be on a site"),
        (lambda: builder.add_sensor("touch", "clock"), "already has"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
