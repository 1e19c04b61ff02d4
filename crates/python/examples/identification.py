"""Finds a crate's mass and friction from noisy positions, while a known force pushes it along."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

import linkwork

CRATE = """
<mujoco>
  <option timestep="0.005"/>
  <worldbody>
    <geom type="plane" size="9 9 1" friction="0"/>
    <body name="crate" pos="0 0 0.1">
      <joint name="along" type="slide" axis="1 0 0"/>
      <joint name="up" type="slide" axis="0 0 1"/>
      <geom name="crate" type="box" size="0.2 0.2 0.1" mass="3" friction="0.45"/>
    </body>
  </worldbody>
  <actuator><motor joint="along"/></actuator>
</mujoco>
"""
PATHS = ["body/crate/mass", "geom/crate/friction"]
# It is pushed for half a second, and then slides to rest.
FORCES = np.repeat([30.0, 0.0], [100, 150])[:, None]


def main() -> None:
    model = linkwork.Model.from_mjcf(CRATE)
    measured = linkwork.Simulation(model).trajectory(FORCES).qpos[:, 0]
    measured = measured + np.random.default_rng(0).normal(0, 0.005, len(measured))

    def misfit(logarithms: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        values = np.exp(logarithms)
        guess = model.with_parameters(dict(zip(PATHS, values, strict=True)))
        run = linkwork.Simulation(guess).trajectory(FORCES, parameters=PATHS)
        errors = np.zeros_like(run.qpos)
        errors[:, 0] = run.qpos[:, 0] - measured
        return 0.5 * np.sum(errors**2), run.gradient(qpos=errors).parameters * values

    bounds = Bounds(np.log([0.5, 0.05]), np.log([4.0, 0.7]))
    fit = minimize(misfit, np.log([1.5, 0.2]), jac=True, bounds=bounds, options={"ftol": 1e-6})
    mass, friction = np.exp(fit.x)
    print(f"after {fit.nfev} gradients, the mass is {mass:.4f} kg and the friction {friction:.4f}")


if __name__ == "__main__":
    main()
