"""Gymnasium environments on a model. They need the extra `linkwork[gymnasium]`.

Subclass `Env` or `VectorEnv`, and add `observe` and `reward`. A batch has the arrays of a
simulation with a leading axis, so a `Task` that indexes them with `[..., k]` serves both.
"""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Space
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from ._linkwork import Batch, Model, Simulation
from ._types import Array

__all__ = ["Env", "Task", "VectorEnv"]

Flags = NDArray[np.bool_]
Info = dict[str, Any]


class Task(ABC):
    """What an agent sees and earns. The attributes may be set on a subclass."""

    frame_skip: int = 1
    """The simulation's steps for each action."""
    keyframe: str | None = None
    """Where an episode starts; by default where the model does."""
    reset_noise: float = 0.0
    """The half-width of the uniform noise on each freedom's position and rate at that start."""
    episode_steps: int | None = None
    """The actions after which an episode is truncated."""

    @abstractmethod
    def observe(self, sim: Simulation | Batch) -> Array:
        """The observation of the present state."""

    @abstractmethod
    def reward(self, sim: Simulation | Batch, action: Array) -> ArrayLike:
        """The reward for the action that has just led to the present state."""

    def terminated(self, sim: Simulation | Batch) -> ArrayLike:
        """Whether the present state ends the episode."""
        return False

    def actions(self, model: Model) -> Space[Any]:
        """The space of one member's actions; by default the actuators' ranges."""
        low, high = model.control_ranges.astype(np.float32).T
        return Box(low, high)

    def controls(self, sim: Simulation | Batch, action: Array) -> ArrayLike:
        """The controls that an action stands for; by default itself."""
        return action

    def start(self, sim: Simulation, rng: np.random.Generator) -> tuple[Array, Array]:
        """An episode's first `qpos` and `qvel`, given a simulation at the keyframe to read."""
        shift, kick = rng.uniform(-self.reset_noise, self.reset_noise, (2, sim.model.nv))
        return sim.model.advance_qpos(sim.qpos, shift), sim.qvel + kick

    def _spaces(self, sim: Simulation | Batch, axes: int) -> tuple[Space[Any], Space[Any]]:
        shape = np.shape(self.observe(sim))[axes:]
        return Box(-np.inf, np.inf, shape, np.float64), self.actions(sim.model)


class Env(Task, gymnasium.Env[Array, ArrayLike]):
    """One simulation, `self.sim`. `settings` are those of `Simulation`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        self.sim = Simulation(model, **settings)
        self.sim.reset(self.keyframe)
        self.observation_space, self.action_space = self._spaces(self.sim, 0)
        self._age = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.sim.reset(self.keyframe)
        self.sim.qpos, self.sim.qvel = self.start(self.sim, self.np_random)
        self._age = 0
        return np.array(self.observe(self.sim), np.float64), {}

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, Info]:
        sim, action = self.sim, np.asarray(action, np.float64)
        report = sim.step(self.frame_skip, controls=self.controls(sim, action))
        self._age += 1
        return (
            np.array(self.observe(sim), np.float64),
            float(np.asarray(self.reward(sim, action))),
            bool(self.terminated(sim)),
            self._age >= (self.episode_steps or np.inf),
            {"converged": report.converged},
        )


class VectorEnv(Task, gymnasium.vector.VectorEnv[Array, ArrayLike, NDArray[Any]]):
    """A batch, `self.sim`, which steps in parallel.

    As Gymnasium's own do, a member whose episode has ended starts again in the next call to `step`,
    which ignores its action. With the seed s, member k runs as an `Env` does with the seed s + k.
    """

    def __init__(
        self, model: Model, num_envs: int, *, threads: int | None = None, **settings: Any
    ) -> None:
        first = Simulation(model, **settings)
        first.reset(self.keyframe)
        self.sim, self.num_envs = Batch(first, num_envs, threads=threads), num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = self._spaces(self.sim, 1)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rngs = [np.random.default_rng() for _ in range(num_envs)]
        self._ages: NDArray[np.int64] = np.zeros(num_envs, np.int64)
        self._ended: Flags = np.zeros(num_envs, np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Starts every member again, or those of the mask `options["reset_mask"]`."""
        super().reset(seed=seed)
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), np.bool_)
        if seed is not None:
            for member in np.flatnonzero(mask):
                self._rngs[member] = np.random.default_rng(seed + int(member))
        self._restart(mask)
        return np.array(self.observe(self.sim), np.float64), {}

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Flags, Flags, Info]:
        sim, actions = self.sim, np.asarray(actions, np.float64)
        reports = sim.step(self.frame_skip, controls=self.controls(sim, actions))
        self._ages += 1
        running = ~self._ended
        rewards = np.where(running, self.reward(sim, actions), 0.0)
        terminated = running & np.asarray(self.terminated(sim), np.bool_)
        truncated = running & (self._ages >= (self.episode_steps or np.inf))
        self._restart(~running)
        self._ended = terminated | truncated
        info = {"converged": np.array([r.converged for r in reports]), "_converged": running}
        return np.array(self.observe(sim), np.float64), rewards, terminated, truncated, info

    def _restart(self, mask: Flags) -> None:
        if mask.any():
            # Each member starts from its own model, whose parameters may differ.
            self.sim.reset(mask, keyframe=self.keyframe)
            starts = [self.start(self.sim[int(k)], self._rngs[k]) for k in np.flatnonzero(mask)]
            qpos, qvel = zip(*starts, strict=True)
            self.sim.reset(mask, keyframe=self.keyframe, qpos=qpos, qvel=qvel)
            self._ages[mask], self._ended[mask] = 0, False
