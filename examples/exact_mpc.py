"""Exact MPC of linear plants with one input: the solvers that a law replaces."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize


@dataclass(frozen=True)
class SoftLimit:
    """A cost, at each step, of `price` × the square of what one state has beyond ±`limit`."""

    state: int
    limit: float
    price: float


class ExactMPC:
    """Minimises Σ xᵀ·Q·x + R·u² over a horizon, with the Riccati cost at its end and |u| ≤ limit.

    That is the quadratic program: minimise ½·zᵀ·hessian·z + (coupling·x)ᵀ·z with |z| ≤ extent.
    z holds the inputs and then, for a soft limit, the nearest allowed value at each step.
    """

    def __init__(
        self,
        plant: tuple[np.ndarray, np.ndarray],
        Q: list[float],
        R: float,
        horizon: int,
        limit: float,
        domain: list[tuple[float, float]],
        soft: SoftLimit | None = None,
    ) -> None:
        self.A, self.B = A, B = plant
        self.Q, self.R, self.horizon = np.diag(Q), R, horizon
        self.limits, self.domain, self.soft = (-limit, limit), domain, soft
        self.extent = np.repeat([limit, soft.limit] if soft else [limit], horizon)
        states = len(A)

        # Each row picks one number out of (x, z), and each response maps (x, z) to a later state.
        picks = np.eye(states + len(self.extent))
        inputs, allowed = np.split(picks[states:], [horizon])
        responses = [picks[:states]]
        for u in inputs:
            responses.append(A @ responses[-1] + np.outer(B, u))
        terminal = linalg.solve_discrete_are(A, B[:, None], self.Q, [[R]])
        cost = R * inputs.T @ inputs + responses[-1].T @ terminal @ responses[-1]
        cost += sum(response.T @ self.Q @ response for response in responses[:-1])
        if soft:
            excess = np.array(responses)[1:, soft.state] - allowed
            cost += soft.price * excess.T @ excess
        self.hessian, self.coupling = cost[states:, states:], cost[states:, :states]

        # With z = unconstrained·x + whitening·w, the cost is |w|² and a constant.
        self.unconstrained = -np.linalg.solve(self.hessian, self.coupling)
        self.whitening = np.linalg.inv(linalg.cholesky(self.hessian))

    def __call__(self, state: np.ndarray) -> float:
        """Return the first input of the best plan, by Lawson and Hanson's least-distance method."""
        free = self.unconstrained @ state
        violations = np.concatenate([free - self.extent, -free - self.extent])
        worst = violations.max()
        if worst <= 0:
            return float(free[0])
        rows = np.vstack([np.hstack([-self.whitening.T, self.whitening.T]), violations / worst])
        target = np.zeros(len(rows))
        target[-1] = 1
        residual = rows @ optimize.nnls(rows, target, maxiter=10_000)[0] - target
        w = -worst * residual[:-1] / residual[-1]
        return float(np.clip(free[0] + self.whitening[0] @ w, *self.limits))

    def step(self, states: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Return the plant's next states, for (..., d) states and (...) inputs."""
        return states @ self.A.T + np.multiply.outer(u, self.B)

    def closed_loop(self, starts: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the states, (starts, steps, d), and the inputs, with this solver in control."""
        states, inputs = [starts], []
        for _ in range(steps):
            inputs.append(np.array([self(state) for state in states[-1]]))
            states.append(self.step(states[-1], inputs[-1]))
        return np.stack(states[:-1], axis=1), np.stack(inputs, axis=1)

    def cost(self, states: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Return the cost of one step, for (..., d) states and (...) inputs."""
        cost = np.sum(states @ self.Q * states, axis=-1) + self.R * u**2
        if self.soft:
            excess = np.maximum(abs(states[..., self.soft.state]) - self.soft.limit, 0)
            cost += self.soft.price * excess**2
        return cost


def held(A: list, B: list, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Return one step of x' = A·x + B·u, with u held."""
    step = linalg.expm(seconds * np.vstack([np.column_stack([A, B]), np.zeros(len(A) + 1)]))
    return step[:-1, :-1], step[:-1, -1]


# A pole balanced on a cart, linearised: the cart's position and speed, the pole's angle and rate.
cartpole = ExactMPC(
    held([[0, 1, 0, 0], [0, 0, -0.98, 0], [0, 0, 0, 1], [0, 0, 21.56, 0]], [0, 1, 0, -2], 0.05),
    Q=[10, 1, 10, 1],
    R=0.05,
    horizon=20,
    limit=10,
    domain=[(-1, 1), (-1.5, 1.5), (-0.3, 0.3), (-1.5, 1.5)],
    soft=SoftLimit(state=1, limit=1.5, price=200),
)

# A mass that is pushed, and tows another on a spring: the position and speed of each.
two_masses = ExactMPC(
    held([[0, 1, 0, 0], [-1, 0, 1, 0], [0, 0, 0, 1], [1, 0, -1, 0]], [0, 1, 0, 0], 0.5),
    Q=[1, 1, 1, 1],
    R=1,
    horizon=10,
    limit=1,
    domain=[(-2, 2), (-1, 1), (-2, 2), (-1, 1)],
)
