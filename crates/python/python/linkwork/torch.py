"""A rollout that PyTorch can differentiate. Only this module imports `torch`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from torch import Tensor  # type: ignore[import-not-found, unused-ignore]

from ._linkwork import Batch, Model, Simulation

__all__ = ["rollout"]


def rollout(
    sim: Simulation | Batch,
    controls: Tensor,
    *,
    qpos: Tensor | None = None,
    qvel: Tensor | None = None,
    act: Tensor | None = None,
    parameters: Mapping[str, Tensor] | None = None,
    smoothing: float = 0.0,
) -> tuple[Tensor, Tensor]:
    """Takes a step for each row of `controls`, and returns `qpos` and `qvel` after each.

    What is given of the state and the parameters is set first, and stays set. For a batch, every
    tensor has a leading axis of members. The results have the type and the device of `controls`.
    """
    paths, values = list(parameters or {}), (parameters or {}).values()
    positions, rates = _Rollout.apply(sim, smoothing, paths, controls, qpos, qvel, act, *values)  # type: ignore[no-untyped-call, unused-ignore]
    return positions, rates


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().to("cpu", torch.float64).numpy()


def _scales(model: Model, qpos: Any) -> Any:
    """The factor by which setting `qpos` multiplies each entry, as it normalises quaternions."""
    scales = np.ones_like(qpos)
    for address in model.joint_addresses:
        if address.kind in ("free", "ball"):
            own = slice(address.qpos.stop - 4, address.qpos.stop)
            scales[..., own] /= np.linalg.norm(qpos[..., own], axis=-1, keepdims=True)
    return scales


class _Rollout(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(
        context: Any, sim: Simulation | Batch, smoothing: float, paths: list[str], *tensors: Any
    ) -> tuple[Tensor, ...]:
        controls, qpos, qvel, act, *values = map(_array, tensors)
        members = (len(sim),) if isinstance(sim, Batch) else ()
        for path, value in zip(paths, values, strict=True):
            if value.shape != (shape := members + np.shape(sim.model.parameter(path))):
                raise ValueError(
                    f"parameter {path!r} must have the shape {shape}, not {value.shape}"
                )
        # A new position would move a free body of a simulation that has not begun.
        start = sim.qpos if qpos is None and any(p.endswith("/position") for p in paths) else qpos
        if paths and isinstance(sim, Batch):
            for member, own in enumerate(zip(*values, strict=True)):
                sim.set_parameters(member, dict(zip(paths, own, strict=True)))
        elif paths and isinstance(sim, Simulation):
            sim.set_parameters(dict(zip(paths, values, strict=True)))
        for name, value in (("qpos", start), ("qvel", qvel), ("act", act)):
            if value is not None:
                setattr(sim, name, value)
        context.run = sim.trajectory(controls, smoothing, paths)
        context.scales = 1.0 if qpos is None else _scales(sim.model, qpos)
        context.edges = np.cumsum([np.size(sim.model.parameter(path)) for path in paths], dtype=int)
        context.inputs = tensors
        return tuple(tensors[0].new_tensor(own) for own in (context.run.qpos, context.run.qvel))

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator, misc, unused-ignore]
    def backward(context: Any, by_qpos: Tensor, by_qvel: Tensor) -> tuple[Tensor | None, ...]:
        found = context.run.gradient(_array(by_qpos), _array(by_qvel))
        parameters = np.split(found.parameters, context.edges, axis=-1)[:-1]
        slopes = (found.controls, context.scales * found.qpos, found.qvel, found.act, *parameters)
        gradients = (
            own if own is None else own.new_tensor(slope).reshape(own.shape)
            for own, slope in zip(context.inputs, slopes, strict=True)
        )
        return None, None, None, *gradients
