import signal

import numpy as np
import pytest

import linkwork

# A job in the background inherits an ignored Ctrl-C, and the tests that send one would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def build_pendulum():
    """A 2 kg bob on a 1 m arm that starts level along x, with a motor."""
    builder = linkwork.ModelBuilder("pendulum", timestep=1e-3)
    builder.add_body("bob", mass=2.0, inertia=0.1 * np.eye(3), position=(1, 0, 0))
    builder.add_joint("pivot", "hinge", "world", "bob", anchor=(0, 0, 0), axis=(0, 1, 0))
    builder.add_motor("motor", "pivot", gear=2.0)
    return builder.build()


@pytest.fixture
def pendulum():
    return linkwork.Simulation(build_pendulum())


@pytest.fixture
def crate():
    """A model of a 3 kg box at rest on the floor."""
    builder = linkwork.ModelBuilder("crate")
    builder.add_collider("world", linkwork.Shape.plane())
    builder.add_body("box", linkwork.Shape.box((0.1, 0.1, 0.1)), mass=3.0, position=(0, 0, 0.1))
    return builder.build()
