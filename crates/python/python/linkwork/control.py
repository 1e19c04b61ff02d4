"""Controllers and inverse kinematics.

Efforts are arrays with one entry for each of `qvel`. Add them up, and pass the sum to
`Simulation.set_efforts`.
"""

from ._linkwork import Balance, Linkage, Pd, Target, Tracker, VelocityMotor, inverse_kinematics
from ._types import IkSolution, TrackingReport

__all__ = [
    "Balance",
    "IkSolution",
    "Linkage",
    "Pd",
    "Target",
    "Tracker",
    "TrackingReport",
    "VelocityMotor",
    "inverse_kinematics",
]
