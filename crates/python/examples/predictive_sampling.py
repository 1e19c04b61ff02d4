"""Swings a pole up on a cart. At each step a batch tries variations of a plan; the best wins."""

import numpy as np

import linkwork

CART_POLE = """
<mujoco>
  <option timestep="0.04"/>
  <worldbody>
    <body name="cart">
      <joint name="travel" type="slide" axis="1 0 0"/>
      <geom type="box" size="0.1 0.05 0.05" mass="1"/>
      <body name="pole">
        <joint name="tilt" axis="0 1 0"/>
        <geom type="capsule" fromto="0 0 0 0 0 1" size="0.02" mass="0.1"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="travel" gear="15" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
SAMPLES, HORIZON, KNOTS = 24, 25, 5


def main() -> None:
    sim = linkwork.Simulation(linkwork.Model.from_mjcf(CART_POLE))
    sim.qpos = (0, np.pi)
    batch, rng, plan = linkwork.Batch(sim, SAMPLES), np.random.default_rng(0), np.zeros(HORIZON)
    # Noise is drawn at a few knots and joined by lines. Its size varies, and the first has none.
    knots = np.linspace(0, HORIZON - 1, KNOTS)
    lines = np.array([np.interp(np.arange(HORIZON), knots, knot) for knot in np.eye(KNOTS)])
    sizes = np.append(0, np.geomspace(0.01, 0.5, SAMPLES - 1))[:, None]
    while sim.time < 4:
        plans = np.clip(plan + sizes * rng.standard_normal((SAMPLES, KNOTS)) @ lines, -1, 1)
        batch.restore(None, sim.snapshot())
        rollout = batch.rollout(plans[:, :, None])
        travel, tilt = rollout.qpos[..., 0], rollout.qpos[..., 1]
        costs = 5 * (1 - np.cos(tilt)) + 0.5 * travel**2 + 0.03 * (rollout.qvel**2).sum(axis=-1)
        best = plans[np.argmin(costs.sum(axis=1))]
        sim.step(controls=best[:1])
        plan = np.append(best[1:], 0)
    print(f"the pole ends {np.degrees(np.arccos(np.cos(sim.qpos[1]))):.1f} degrees from upright")


if __name__ == "__main__":
    main()
