"""The results that the native module returns, and the interfaces that users implement.

Results are not tuples, so that they can gain fields. A new field needs a default, which older
pickles then take. Pickles hold this module's name.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from ._linkwork import Problem

Array: TypeAlias = NDArray[np.float64]


class SimulationError(RuntimeError):
    """A step that could not be taken, such as one that would make a state infinite."""

    members: Sequence[int] = ()
    """The members that failed, if a batch raised it."""


class FileWarning(UserWarning):
    """Something in a file that was ignored, approximated or repaired."""


class DerivativeWarning(UserWarning):
    """Derivatives of a step that did not converge, or that are only approximate."""


@dataclass(frozen=True)
class BodyState:
    """The pose and the velocity of a frame, in the world."""

    position: Array
    orientation: Array
    velocity: Array
    angular_velocity: Array


@dataclass(frozen=True)
class RayHits:
    """One row a ray. A miss has an infinite distance, a zero normal, and None for its names.

    From a batch, every field has a leading axis of members.
    """

    distances: Array
    normals: Array
    bodies: list[str | None]
    geoms: list[str | None]


@dataclass(frozen=True)
class Separation:
    """The gap between two geoms, negative in an overlap. The normal leads to the second."""

    distance: Any
    """A float, or from a batch an array. All fields then have a leading axis of members."""
    points: Array
    normal: Array


@dataclass(frozen=True)
class JointForces:
    """A joint's load on its child by cause. Each is a force, then a torque about the joint."""

    total: Array
    constraint: Array
    drive: Array
    limit: Array
    friction: Array
    passive: Array


@dataclass(frozen=True)
class Contacts:
    """One row a contact. Normals point to the second body, and the loads are those on it."""

    bodies: list[tuple[str, str]]
    points: Array
    normals: Array
    gaps: Array
    forces: Array
    torques: Array


@dataclass(frozen=True)
class Reactions:
    """The forces in a mechanism at one instant, by the names of its joints and coordinates."""

    joints: dict[str, Array]
    """The force and the torque of each joint's locked rows on its child, about the joint."""
    multipliers: dict[str, Array]
    """The force along each of those rows."""
    drive: dict[str, float]
    limit: dict[str, float]
    friction: dict[str, float]
    passive: dict[str, float]
    actuators: Array
    """The force of each actuator on its coordinate, gear included."""
    contacts: Contacts


@dataclass(frozen=True)
class Accelerations:
    """The rate of `qvel`, and the accelerations of each body's frame in world axes, n × 3."""

    qacc: Array
    linear: Array
    angular: Array
    reactions: Reactions


@dataclass(frozen=True)
class ActuatorForces:
    """The forces on the driven coordinates, and the motion of all joints. One row a time."""

    forces: Array
    qpos: Array
    qvel: Array
    qacc: Array
    reactions: list[Reactions]


@dataclass(frozen=True)
class Linearized:
    """M ẍ + C ẋ + K x = 0, for small motions `basis @ x` about an equilibrium."""

    mass: Array
    damping: Array
    stiffness: Array
    basis: Array
    independent: list[int]
    """The entries of `qvel` that x stands for."""
    held: list[str]
    """The limits, the contacts and the dry friction that do not give way."""
    switches: list[str]
    """Those that hold against a small motion one way only."""


@dataclass(frozen=True)
class Equilibrium:
    """A pose at which the forces balance."""

    qpos: Array
    stable: bool
    iterations: int
    reactions: Reactions
    linearized: Linearized | None
    """None where a force has a kink, as a spring has at the edge of its slack."""


@dataclass(frozen=True)
class Modes:
    """Natural frequencies in Hz, ascending, and a row of nv entries for the shape of each."""

    frequencies: Array
    shapes: Array
    damping_ratios: Array
    leaders: list[str]
    """The freedom that has most of each motion, in words."""
    equilibrium: Equilibrium


@dataclass(frozen=True)
class JointAddress:
    """Where a joint lies in `qpos` and `qvel`."""

    name: str
    kind: str
    """One of free, ball, hinge and slide."""
    body: str
    qpos: slice
    qvel: slice
    range: tuple[float, float]
    """The limits of a hinge or a slide, infinite where it has none."""


@dataclass(frozen=True)
class Rollout:
    """The state after each step. The arrays are members × steps × entries."""

    qpos: Array
    qvel: Array
    sensordata: Array
    unconverged_steps: list[int]
    """For each member, how many of its steps missed a tolerance."""


@dataclass(frozen=True)
class Gradient:
    """The gradient of a function of a trajectory. A batch's fields have a row for each member."""

    state: Array
    """By the first state (δqpos, qvel, act), of size 2 nv + na."""
    qpos: Array
    """By the entries of the first qpos itself, quaternions included."""
    qvel: Array
    act: Array
    controls: Array
    parameters: Array
    """By each number of each parameter in turn."""
    switch_steps: int | list[int]
    """How many steps lay on a switch."""
    approximate_steps: int | list[int]
    """How many have only approximate derivatives."""


@dataclass(frozen=True)
class IkSolution:
    """The best pose that inverse kinematics found, and its greatest errors in m and rad."""

    qpos: Array
    converged: bool
    position_error: float
    orientation_error: float
    iterations: int


@dataclass(frozen=True)
class TrackingReport:
    """How well a clip was followed, in rad and m, and with how much help, in N and N m."""

    steps: int
    upright: bool
    mean_joint_error: float
    max_joint_error: float
    max_root_error: float
    mean_assist_force: float
    mean_assist_torque: float


@dataclass(frozen=True)
class Energy:
    """Mechanical energy, J. That of gravity is zero at the world's origin."""

    kinetic: float
    potential: float

    @property
    def total(self) -> float:
        """Kinetic plus potential."""
        return self.kinetic + self.potential


@dataclass(frozen=True)
class Ledger:
    """Work put in, losses, and the remainder, which is the method's error, J."""

    actuators: float
    loads: float
    kinematic: float
    edits: float
    friction: float
    damping: float
    impacts: float
    remainder: float
    peak_kinetic: float


@dataclass(frozen=True)
class Totals:
    """Sums over moving bodies. The angular momentum is about their centre of mass."""

    mass: float
    center: Array
    linear_momentum: Array
    angular_momentum: Array


@dataclass(frozen=True)
class Group:
    """Consecutive rows of a problem that share a law: equality, bounded, cone or convex-cone."""

    law: str
    size: int
    """1 to 6 rows. A cone has the normal, two of sliding, then one of spin and two of rolling."""
    lower: float = 0.0
    upper: float = math.inf
    friction: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """A cone's sliding, torsional and rolling coefficients."""


@dataclass(frozen=True)
class Solution:
    """The best answer that a solver found to a problem."""

    impulses: Array
    velocities: Array
    status: str
    residual: float
    iterations: int
    history: Array
    """The residual after each iteration."""

    @property
    def converged(self) -> bool:
        """Whether the residual is within the tolerance."""
        return self.status == "converged"


@dataclass(frozen=True)
class Context:
    """When a constraint is evaluated, and where its bodies then are: one row a body."""

    time: float
    timestep: float
    positions: Array
    """The origins of the bodies' frames."""
    centers: Array
    """Their centres of mass."""
    rotations: Array
    """The 3 × 3 matrices from their frames to the world."""


class Solver(Protocol):
    """A solver written in Python. Any object with this method will do."""

    def solve(self, problem: Problem, start: Array, tolerance: float, /) -> ArrayLike:
        """Returns impulses whose `problem.residual` is within the tolerance, or the best found."""


class Constraint(Protocol):
    """A relation φ(poses, t) = 0 written in Python. Any object with these members will do."""

    @property
    def rows(self) -> Sequence[str]:
        """Each row's unit: length, angle, or velocity for a row that means J v + error = 0."""

    @property
    def body_count(self) -> int:
        """How many bodies it connects. The world counts if it is one of them."""

    def error(self, context: Context, /) -> ArrayLike:
        """Returns φ, one entry a row."""

    def jacobian(self, context: Context, /) -> ArrayLike:
        """Returns J of φ̇ = J v: six columns a body, for (v, ω) of its centre of mass."""
