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

    def learned(self, reach: list[float], side: int) -> nsmfast.NSM:
        """Solve on a grid over ±reach, and model what the saturated LQR law leaves over.

        The law is steepest in strips that a grid steps over. So L is estimated from its gradients
        at random states as well, plus 5%.
        """

        def residual(state: np.ndarray) -> float:
            return self(state) - np.clip(-self.lqr_gain @ state, -1, 1)

        moves = 1e-3 * np.eye(len(reach))
        states = np.random.default_rng(1).uniform(-1, 1, (5000, len(reach))) * reach
        rises = [[residual(x + move) - residual(x) for move in moves] for x in states]
        steepest = np.linalg.norm(rises, axis=1).max() / 1e-3
        axes = np.meshgrid(*(np.linspace(-end, end, side) for end in reach))
        X = np.stack(axes, axis=-1).reshape(-1, len(reach))
        u, law = [self(x) for x in X], nsmfast.Affine(-self.lqr_gain, limits=(-1, 1))
        steepest = max(steepest, nsmfast.smallest_lipschitz(X, u, baseline=law))
        return nsmfast.NSM(X, u, 1.05 * steepest, baseline=law, limits=(-1, 1))


DOUBLE_INTEGRATOR = [[1, 0.5], [0, 1]], [0.125, 0.5]
