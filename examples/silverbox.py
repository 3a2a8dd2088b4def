"""One-step prediction of the Silverbox oscillator with the plain model.

Usage: python examples/silverbox.py SNLS80mV.mat

The measurements are by T. Wigren and J. Schoukens (2013), from nonlinearbenchmark.org.
"""

import sys

import numpy as np
from scipy.io import loadmat

import nsmfast

if len(sys.argv) != 2:
    sys.exit(__doc__)
file = loadmat(sys.argv[1])
u, y = 1000 * file["V1"].ravel(), 1000 * file["V2"].ravel()  # mV


def rows(start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Return what is known at each time, and the output that follows."""
    t = np.arange(start, end)
    return np.c_[y[t - 1], y[t - 2], u[t], u[t - 1], u[t - 2]], y[t]


X, labels = rows(40_652, 105_712)
Q, truth = rows(105_762, 127_400)
nsmfast.show_config()
print(f"the data need L >= {nsmfast.smallest_lipschitz(X, labels)}")
model = nsmfast.NSM(X, labels, lipschitz=3)
for lipschitz in (3, 5, 10):
    result = model.replace(lipschitz=lipschitz).evaluate(Q)
    error = np.sqrt(np.mean((result.prediction - truth) ** 2))
    width = np.mean(result.ceiling - result.floor)
    inside = np.mean((result.floor <= truth) & (truth <= result.ceiling))
    print(
        f"L = {lipschitz:2}: error {error:.6f} mV, mean width {width:.6f} mV, {inside:.1%} inside"
    )
