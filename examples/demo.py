"""The example of Maddalena and Jones (2020): cos x₁ + sin x₂ from 30 samples."""

import timeit
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import nsmfast


def f(X: np.ndarray) -> np.ndarray:
    """Return the function to learn. Its Lipschitz constant is √2."""
    return np.cos(X[:, 0]) + np.sin(X[:, 1])


def in_numpy(model: nsmfast.NSM, Q: np.ndarray) -> np.ndarray:
    """Return the same prediction, from the formula."""
    squares = sum((Q[:, j, None] - model.X[:, j]) ** 2 for j in range(2))
    rise = model.lipschitz * np.sqrt(squares)
    return ((model.y + rise).min(axis=1) + (model.y - rise).max(axis=1)) / 2


random = np.random.RandomState(2)
X = np.c_[10 * random.rand(30), 10 * random.rand(30)]
model = nsmfast.NSM(X, f(X), lipschitz=2)
print(f"{model}\nthe data need L >= {nsmfast.smallest_lipschitz(X, f(X)):.4f}\n")

Q = np.array([[1.0, 1.0], [2.5, 7.0], [5.0, 5.0], [8.0, 3.0], X[0]])
result = model.evaluate(Q)
print("     x1      x2   floor  predicted  ceiling    true")
for row in np.c_[Q, result.floor, result.prediction, result.ceiling, f(Q)]:
    print("{:7.3f} {:7.3f} {:7.3f} {:10.3f} {:8.3f} {:7.3f}".format(*row))

print()
nsmfast.show_config()
for samples, queries in [(X, 100_000), (10 * random.rand(10_000, 2), 1000)]:
    timed, Q = nsmfast.NSM(samples, f(samples), lipschitz=2), 10 * random.rand(queries, 2)
    np.testing.assert_allclose(timed(Q), in_numpy(timed, Q), atol=1e-12)
    ours = min(timeit.repeat("timed(Q)", globals=globals(), number=1))
    theirs = min(timeit.repeat("in_numpy(timed, Q)", globals=globals(), number=1))
    print(
        f"{len(samples):6,} samples, {queries:7,} queries: {1e3 * ours:5.2f} ms; "
        f"numpy {1e3 * theirs:.0f} ms, {theirs / ours:.0f} times as long"
    )

output, box = Path("output"), [(0, 10), (0, 10)]
output.mkdir(exist_ok=True)
figure = Figure(figsize=(10, 6), layout="constrained")
top, bottom = figure.subplots(2, 3, sharex=True, sharey=True)
for column, lipschitz in enumerate((2, 4, 16)):
    looser = model.replace(lipschitz=lipschitz)
    nsmfast.plot.surface(looser, box, colorbar=column == 2, ax=top[column])
    nsmfast.plot.discrepancy(looser, box, colorbar=column == 2, ax=bottom[column])
    top[column].set_title(f"$L = {lipschitz}$")
for row in (top, bottom):
    for ax in row:
        ax.images[0].set_clim(row[0].images[0].get_clim())
        ax.label_outer()
figure.savefig(output / "figure-1.png", dpi=110)

figure = Figure(figsize=(5.5, 3.6), layout="constrained")
curve = nsmfast.analysis.discrepancy(model, box, range(2, 31))
nsmfast.plot.convergence(curve, normalize=True, ax=figure.subplots())
figure.savefig(output / "figure-2.png", dpi=110)
print(f"\nwrote the paper's Figures 1 and 2 to {output}/figure-1.png and {output}/figure-2.png")
