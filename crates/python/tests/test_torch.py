"""PyTorch's own check of the rollout's gradient. `.ci/python` runs it where PyTorch is."""

import pytest
from mechanisms import mechanism

from linkwork import Batch, Simulation

torch = pytest.importorskip("torch")
rollout = pytest.importorskip("linkwork.torch").rollout


@pytest.mark.parametrize("members", [(), (2,)])
def test_the_gradient_passes_gradcheck(members):
    start = Simulation(mechanism(1, loops=False), tolerance=1e-12)
    start.step(10)
    torch.manual_seed(0)

    def run(controls, qpos, qvel, act, mass, gravity):
        sim = Batch(start, *members) if members else Simulation(start.model, tolerance=1e-12)
        parameters = {"body/b1/mass": mass, "gravity": gravity}
        return rollout(sim, controls, qpos=qpos, qvel=qvel, act=act, parameters=parameters)

    values = ([[0.1] * 3] * 4, start.qpos, start.qvel, start.act, 0.7, (0.0, 1.0, -9.0))
    tensors = [torch.tensor(value, dtype=torch.float64) for value in values]
    inputs = [own + 1e-3 * torch.randn(members + own.shape, dtype=own.dtype) for own in tensors]
    assert torch.autograd.gradcheck(
        run, [own.requires_grad_() for own in inputs], rtol=1e-4, fast_mode=True
    )


def test_an_optimiser_in_single_precision_lifts_a_pendulum(pendulum):
    controls = torch.zeros(200, 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([controls], line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        pendulum.reset()
        value = (rollout(pendulum, controls)[0][-1, 0] + 0.3) ** 2 * 1e4
        value.backward()
        return value

    optimiser.step(loss)
    loss()
    assert pendulum.qpos[0] == pytest.approx(-0.3, abs=1e-3)


def test_a_parameter_of_the_wrong_shape_is_refused(pendulum):
    with pytest.raises(ValueError, match=r"'gravity' must have the shape \(2, 3\)"):
        rollout(Batch(pendulum, 2), torch.zeros(2, 5, 1), parameters={"gravity": torch.zeros(3)})
