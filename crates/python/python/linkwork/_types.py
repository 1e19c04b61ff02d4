"""The results that the native module returns, and the interfaces that users implement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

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


class StepReport(NamedTuple):
    """The worst of the steps that one call took."""

    status: str
    """One of converged, iteration_limit, stalled and non_finite."""
    residual: float
    """The largest error that a solver left, m/s or rad/s."""
    joint_gap: float
    """The largest distance by which a joint was open, m."""
    angular_gap: float
    """The largest angle by which a joint was open, rad."""
    penetration: float
    """The deepest overlap of two shapes, m."""
    iterations: int
    """The solver's iterations, in all."""
    unconverged_steps: int
    """The steps that missed a tolerance."""
    worst_row: str | None
    """What had the largest residual, if a step did not converge."""

    @property
    def converged(self) -> bool:
        """Whether every step met its tolerances."""
        return self.unconverged_steps == 0


class BodyState(NamedTuple):
    """The pose and the velocity of a frame, in the world."""

    position: Array
    orientation: Array
    velocity: Array
    angular_velocity: Array


class JointForces(NamedTuple):
    """A joint's load on its child by cause. Each is a force, then a torque about the joint."""

    total: Array
    constraint: Array
    drive: Array
    limit: Array
    friction: Array
    passive: Array


class Contacts(NamedTuple):
    """One row a contact. Normals point to the second body, and the loads are those on it."""

    bodies: list[tuple[str, str]]
    points: Array
    normals: Array
    gaps: Array
    forces: Array
    torques: Array


class Energy(NamedTuple):
    """Mechanical energy, J. That of gravity is zero at the world's origin."""

    kinetic: float
    potential: float

    @property
    def total(self) -> float:
        """Kinetic plus potential."""
        return self.kinetic + self.potential


class Totals(NamedTuple):
    """Sums over moving bodies. The angular momentum is about their centre of mass."""

    mass: float
    center: Array
    linear_momentum: Array
    angular_momentum: Array


class Group(NamedTuple):
    """Consecutive rows of a problem that share a law: equality, bounded or cone."""

    law: str
    size: int
    """1 to 6 rows. A cone has the normal, two of sliding, then one of spin and two of rolling."""
    lower: float = 0.0
    upper: float = math.inf
    friction: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """A cone's sliding, torsional and rolling coefficients."""


class Solution(NamedTuple):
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


class Context(NamedTuple):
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
