"""The formulas in plain numpy, and data to try them on. No answer here comes from the package."""

import dataclasses
import subprocess
import sys

import numpy as np

import nsmfast
from nsmfast._model import Bumps, Hinges, Monomials

EPS = np.finfo(float).eps
NORMS = [1, 2, np.inf, 1.5, 3, 7]


def distances(Q, X, p=2, exponent=1):
    gaps = np.abs(np.asarray(Q, float)[:, None] - np.asarray(X, float))
    if p == 2:
        return np.sqrt(sum(gaps[..., j] ** 2 for j in range(gaps.shape[-1]))) ** exponent
    if p == 1:
        return sum(gaps[..., j] for j in range(gaps.shape[-1])) ** exponent
    return np.linalg.norm(gaps, p, axis=-1) ** exponent


def envelopes(X, y, Q, lipschitz, p=2, exponent=1, noise=0):
    rise = lipschitz * distances(Q, X, p, exponent)
    return (y - rise).max(axis=1) - noise, (y + rise).min(axis=1) + noise


def features(group, points):
    z = (points - group.centre) @ group.matrix.T
    if isinstance(group, Monomials):
        s = np.c_[z / (1 + z**8) ** (1 / 8), np.ones(len(z))]
        return s[:, group.factors].prod(axis=2)
    if isinstance(group, Hinges):
        return np.exp(np.arcsinh(z + group.offsets)) / 2
    rho = distances(z, group.points)
    return np.maximum(0, 1 - rho / 32) ** 32 * (1 + rho + group.smooth * 1023 / 3072 * rho**2)


def baseline_values(baseline, points, outputs):
    """An Affine's or a Trend's, (N, k)."""
    if baseline is None:
        return np.zeros((len(points), outputs))
    affine = getattr(baseline, "affine", baseline)
    values = points @ np.broadcast_to(affine.gain, (outputs, points.shape[1])).T + affine.offset
    for k, groups in enumerate(getattr(baseline, "terms", ())):
        values[:, k] += sum(features(group, points) @ group.coefficients for group in groups)
    return np.clip(values, *(affine.limits or (-np.inf, np.inf)))


def random_terms(random, kind, d, count):
    rank = count if kind is Hinges else random.integers(1, d + 2)
    own = {
        Monomials: [random.integers(-1, rank, (count, 3))],
        Bumps: [random.normal(size=(count, rank)), random.random() < 0.5],
        Hinges: [random.normal(size=count)],
    }
    frame = random.normal(size=d) / 2, random.normal(size=(rank, d)) * pick(random, [0.4, 1.5])
    return kind(*frame, *own[kind], random.normal(size=count) / (2 * count**0.5))


def cancelling_bumps(random, d, smooth, count=150):
    """Wide bumps that interpolate sines, with coefficients far larger than their sum."""
    X = random.uniform(-2, 2, (count, d))
    group = Bumps(np.zeros(d), np.eye(d) / 10, X / 10, smooth, np.zeros(count))
    coefficients = np.linalg.solve(features(group, X) + 1e-9 * np.eye(count), np.sin(X).sum(axis=1))
    return dataclasses.replace(group, coefficients=coefficients)


def cancelling_trend(random, kind, size):
    """Of two inputs. Each term has a near twin, and their coefficients are about ±size."""
    group = random_terms(random, kind, 2, 20)
    twice = {
        name: np.concatenate([value] * 2)
        for name, value in group.state().items()
        if np.shape(value)[:1] == (20,)
    }
    twice["coefficients"] = np.r_[size * group.coefficients, (1 - size) * group.coefficients]
    for name in twice.keys() & {"points", "offsets"}:
        twice[name] += random.normal(size=twice[name].shape) / size
    return nsmfast.Trend(nsmfast.Affine([0.1, -0.2]), [[dataclasses.replace(group, **twice)]])


def random_trend(random, d, k):
    """Each output has up to three groups, of any kinds."""
    kinds = [
        [pick(random, [Monomials, Bumps, Hinges]) for _ in range(random.integers(output == 0, 4))]
        for output in range(k)
    ]
    terms = [
        [random_terms(random, kind, d, pick(random, [1, 8, 19])) for kind in own] for own in kinds
    ]
    limits = pick(random, [None, None, (-0.5, 0.7)])
    affine = nsmfast.Affine(random.normal(size=(k, d)) / 3, random.normal(size=k) / 4, limits)
    return nsmfast.Trend(affine, terms)


def formulas(model, Q):
    """The prediction, floor and ceiling that a model's arguments call for."""
    X, y = model.X, model.y.reshape(len(model.X), -1)
    columns = []
    for k, labels in enumerate(y.T):

        def own(value, k=k):
            return np.broadcast_to(value, y.shape[1])[k]

        def baseline(points, k=k):
            return baseline_values(model.baseline, points, y.shape[1])[:, k]

        W = np.ones(X.shape[1]) if model.weights is None else model.weights
        W = np.diag(W) if W.ndim == 1 else W[k] if W.ndim == 3 else W
        data = X @ W.T, labels - baseline(X), Q @ W.T
        L, margin, norm = own(model.lipschitz), own(model.margin), (model.p, model.exponent)
        middle = own(model.shrink) * sum(envelopes(*data, L, *norm)) / 2
        band = envelopes(*data, margin * L, *norm, margin * own(model.noise))
        limits = map(own, model.limits or (-np.inf, np.inf))
        if own(model.shrink) != 1:
            middle = np.clip(middle, *band)
        columns.append(np.clip(np.array([middle, *band]) + baseline(Q), *limits))
    return np.stack(columns, axis=-1).reshape(3, len(Q), *model.y.shape[1:])


def first_rows(D, labels, lipschitz):
    """For each query, the row that comes first by (key, distance, label, row)."""
    with np.errstate(invalid="ignore"):
        keys = labels + np.where(D == 0, 0, lipschitz * D)
    return np.lexsort((np.broadcast_to(labels, D.shape), D, keys), axis=1)[:, 0]


def slopes(X, y, p=2, exponent=1, noise=0):
    D = distances(X, X, p, exponent)
    rise = np.abs(y[:, None] - y) - 2 * noise
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(rise > 0, rise / D, 0)


def rms(errors, axis=None):
    return np.sqrt(np.mean(np.square(errors), axis=axis))


def sines(random, samples, inputs, queries=50):
    X, Q = random.uniform(0, 10, (samples, inputs)), random.uniform(-1, 11, (queries, inputs))
    return X, np.sin(X).sum(axis=1), Q


def paper_example():
    random = np.random.RandomState(2)
    X = np.c_[10 * random.rand(30), 10 * random.rand(30)]
    return X, np.cos(X[:, 0]) + np.sin(X[:, 1])


POINTS = {
    "uniform": lambda r, n, d: r.uniform(0, 10, (n, d)),
    "lattice": lambda r, n, d: r.integers(0, 6, (n, d)) / 2,
    "identical": lambda r, n, d: np.ones((n, d)),
    "sorted": lambda r, n, d: np.sort(r.normal(size=(n, d)), axis=0),
    "geometric": lambda r, n, d: 2.0 ** r.uniform(-60, 60, (n, 1)) * np.ones(d),
    "heavy tails": lambda r, n, d: r.standard_cauchy((n, d)) ** 3,
    "clusters": lambda r, n, d: r.integers(0, 3, (n, d)) + 1e-9 * r.normal(size=(n, d)),
    "constant column": lambda r, n, d: np.c_[np.full(n, 7.0), r.normal(size=(n, d - 1))],
    "time stamps": lambda r, n, d: 1.7e9 + r.uniform(0, 1, (n, d)),
    "tiny": lambda r, n, d: 1e-200 * r.normal(size=(n, d)),
    "huge": lambda r, n, d: 1e200 * r.normal(size=(n, d)),
}
LABELS = [
    lambda r, X: np.sin(X).sum(axis=1),
    lambda r, X: X[:, 0].copy(),
    lambda r, X: X @ r.normal(size=X.shape[1]),
    lambda r, X: r.normal(size=len(X)),
    lambda r, X: r.integers(0, 3, len(X)).astype(float),
    lambda r, X: np.full(len(X), 0.1),
    lambda r, X: 1e9 + r.normal(size=len(X)) * 1e-6,
]


def pick(random, options):
    return options[random.integers(len(options))]


def awkward_case(seed, queries=60, most=3000):
    """Samples, queries and settings, drawn from all that is hard."""
    random = np.random.default_rng(seed)
    n, d = int(most ** random.random()), pick(random, [1, 2, 2, 3, 4, 5, 9, 14])
    points = POINTS[pick(random, list(POINTS))](random, n + queries, d)
    X, Q = points[:n], points[n:]
    Q[::5] = X[random.integers(n, size=len(Q[::5]))]
    Q[1::7] *= pick(random, [1, -1, 1e3, 1e-3])
    y = np.column_stack([pick(random, LABELS)(random, X) for _ in range(pick(random, [1, 1, 3]))])
    constants = [0, 1e-3, 0.5, 1, 1, 2, 3, 10, 1e8, 1e17, 1e200, 1e-200, 1e305, np.inf]
    settings = {
        "lipschitz": [pick(random, constants) for _ in y.T],
        "p": pick(random, [*NORMS, 2, 2, 400]),
        "exponent": pick(random, [1, 1, 1, 0.5, 0.05]),
        "noise": pick(random, [0, 0.1]),
        "margin": pick(random, [1, 1, 1.5]),
        "check": False,
    }
    return X, y, Q, settings


def dressed_case(seed, samples=70, queries=40, **fixed):
    """An unfalsified model with a random mix of all settings, and queries for it."""
    random = np.random.default_rng(seed)
    d, k = pick(random, [1, 2, 3]), pick(random, [1, 1, 2])
    X, Q = random.uniform(-2, 2, (samples, d)), random.uniform(-2.5, 2.5, (queries, d))
    y = np.sin(X @ random.normal(size=(d, k)))
    y = y[:, 0] if k == 1 else y
    weights = [
        None,
        random.uniform(0.5, 2, d),
        *(random.normal(size=(*n, d + 1, d)) for n in ([], [k])),
    ]
    saturated = nsmfast.Affine(
        random.normal(size=(k, d)) / 2, random.normal(size=k) / 4, (-0.5, 0.7)
    )
    measure = {
        "p": pick(random, [*NORMS, 2, 2]),
        "exponent": pick(random, [1, 1, 0.7]),
        "noise": pick(random, [0, 0.05]),
        "weights": pick(random, weights),
        "baseline": pick(random, [None, "affine", saturated]),
    }
    if seed % 3 == 2:  # from a stream of its own, which leaves the other settings as they are
        measure["baseline"] = random_trend(np.random.default_rng([seed, 1]), d, k)
    measure |= {name: fixed.pop(name) for name in measure.keys() & fixed.keys()}
    rules = {
        "lipschitz": nsmfast.smallest_lipschitz(X, y, **measure) * pick(random, [1.05, 2, 9]),
        "margin": pick(random, [1, 1.5, random.uniform(1, 2, k)]),
        "shrink": pick(random, [1, 1, 0.6, 0, random.random(k)]),
        "limits": pick(random, [None, (-0.8, 0.6), (None, random.random(k))]),
    }
    return nsmfast.NSM(X, y, **measure, **rules | fixed), Q


def assert_same_bits(first, second):
    for field in dataclasses.fields(first):
        a, b = (np.asarray(getattr(result, field.name)) for result in (first, second))
        np.testing.assert_array_equal(a, b, err_msg=field.name)
        assert (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes()), field.name


# Code for `run_python`: a model whose every query scans many samples.
SLOW_MODEL = """
import numpy as np, nsmfast
X = np.random.default_rng(0).random((20_000, 24))
model = nsmfast.NSM(X, X[:, 0], 2, check=False)
"""


def run_python(code, timeout=120, **options):
    done = subprocess.run(
        [sys.executable, "-P", "-c", code],
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def seconds_to_stop(setup, call, after="", delay=0.5):
    """How long a call goes on after Ctrl-C, which comes when it has run for the delay."""
    printed = run_python(
        f"{setup}\nimport signal, threading, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"due = time.monotonic() + {delay}\n"
        f"threading.Timer({delay}, signal.raise_signal, [signal.SIGINT]).start()\n"
        f"try: {call}\n"
        f"except KeyboardInterrupt: print(time.monotonic() - due)\n{after}"
    )
    return float(printed)
