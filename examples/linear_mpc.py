"""MPC of a linear plant with one input, |u| ≤ 1, solved by OSQP."""

import numpy as np
import osqp
from scipy import linalg, sparse

import nsmfast


class LinearMPC:
    """Minimises Σ |x|² + u² over a horizon, with the Riccati cost at its end."""

    def __init__(self, A: list, B: list, horizon: int = 10, accuracy: float = 1e-9) -> None:
        self.A, self.B = A, B = np.array(A, float), np.array(B, float)
        states = len(A)
        terminal = linalg.solve_discrete_are(A, B[:, None], np.eye(states), np.eye(1))
        self.lqr_gain = B @ terminal @ A / (1 + B @ terminal @ B)
        response = [np.c_[np.eye(states), np.zeros((states, horizon))]]  # to (x₀, u₀, u₁, …)
        for step in range(horizon):
            response.append(A @ response[-1])
            response[-1][:, states + step] += B
        cost = sum(r.T @ r for r in response[:-1]) + response[-1].T @ terminal @ response[-1]
        self.coupling = cost[states:, :states]
        self.solver = osqp.OSQP()
        self.solver.setup(
            sparse.csc_matrix(np.triu(cost[states:, states:] + np.eye(horizon))),
            np.zeros(horizon),
            sparse.identity(horizon, format="csc"),
            -np.ones(horizon),
            np.ones(horizon),
            eps_abs=accuracy,
            eps_rel=accuracy,
            max_iter=100_000,
            verbose=False,
        )

    def __call__(self, state: np.ndarray) -> float:
        """Return the first input of the best plan."""
        self.solver.update(q=self.coupling @ state)
        return float(np.clip(self.solver.solve(raise_error=True).x[0], -1, 1))

    def learned(self, reach: list[float], side: int, safety: float = 1.2) -> nsmfast.NSM:
        """Solve on a grid over ±reach, and model what the saturated LQR law leaves over.

        A grid's steepest slope is below the law's own, so L is that times a safety factor.
        """
        axes = np.meshgrid(*(np.linspace(-end, end, side) for end in reach))
        X = np.stack(axes, axis=-1).reshape(-1, len(reach))
        u = [self(state) for state in X]
        law = nsmfast.Affine(-self.lqr_gain, limits=(-1, 1))
        lipschitz = safety * nsmfast.smallest_lipschitz(X, u, baseline=law)
        return nsmfast.NSM(X, u, lipschitz, baseline=law, limits=(-1, 1))


DOUBLE_INTEGRATOR = [[1, 0.5], [0, 1]], [0.125, 0.5]
