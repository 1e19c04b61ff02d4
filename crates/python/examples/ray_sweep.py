"""Sweeps the friction of a sliding box on Ray, and compares its travel with v² / (2 μ g).

python ray_sweep.py                   starts Ray on this machine, on loopback
python ray_sweep.py --address auto    joins a cluster whose machines all have linkwork
"""

import argparse
import os
import site
import tempfile
from pathlib import Path

import linkwork

SPEED = 2.0
GRAVITY = 9.81


def sliding_box(friction: float) -> linkwork.Model:
    builder = linkwork.ModelBuilder(gravity=(0, 0, -GRAVITY), timestep=1e-3)
    builder.add_collider("world", linkwork.Shape.plane(), friction=friction)
    box = linkwork.Shape.box((0.2, 0.2, 0.05))
    builder.add_body("box", box, position=(0, 0, 0.05), velocity=(SPEED, 0, 0), friction=friction)
    return builder.build()


def run(model: linkwork.Model) -> linkwork.Simulation:
    """Runs on a worker. Models and simulations pickle, so they travel like any other value."""
    sim = linkwork.Simulation(model)
    sim.step(2000)
    return sim


def stay_on_loopback(home: str) -> None:
    """Keeps a local Ray off the network. Call it before Ray is imported."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # Even with usage reports off, Ray asks cloud metadata services where it runs, unless the home
    # folder has this file.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=home, USERPROFILE=home)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", help="a running Ray cluster to join")
    address = parser.parse_args().address

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    home = tempfile.TemporaryDirectory()
    if address is None:
        stay_on_loopback(home.name)
    import ray

    if address is None:
        ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    else:
        ray.init(address)
    try:
        frictions = [0.2, 0.4, 0.6, 0.8]
        task = ray.remote(run)
        results = ray.get([task.remote(sliding_box(friction)) for friction in frictions])
    finally:
        ray.shutdown()
        home.cleanup()

    print("friction,travel,closed_form")
    for friction, sim in zip(frictions, results, strict=True):
        travel = sim.body("box").position[0]
        print(f"{friction},{travel:.4f},{SPEED**2 / (2 * friction * GRAVITY):.4f}")


if __name__ == "__main__":
    main()
