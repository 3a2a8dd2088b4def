"""The peers of an exported law, as C programs: DAQP, OSQP and a small network."""

import contextlib
import io
import json
import subprocess
import sys
import tarfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import osqp
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from examples.exact_mpc import ExactMPC

DRIVERS = Path(__file__).parent / "c" / "controllers"
DAQP_VERSION = "0.12.1"  # with_daqp.c fills in this version's workspace
# Without these, the peers would spend their time on doubles and on errno.
FLOAT32 = ["-fsingle-precision-constant", "-fno-math-errno"]
# It may stop every fifth iteration, and need not close a duality gap that float32 cannot resolve.
OSQP_SETTINGS = {
    "adaptive_rho": False,
    "scaling": 0,
    "check_termination": 5,
    "check_dualgap": False,
    "verbose": False,
}


@dataclass
class Program:
    """C sources that define nsm_evaluate, and their options for the compiler."""

    sources: list[Path]
    options: list[str] = field(default_factory=list)


def random_states(mpc: ExactMPC, count: int, seed: int) -> np.ndarray:
    """Return states that are uniform over the domain."""
    low, high = np.transpose(mpc.domain)
    return np.random.default_rng(seed).uniform(low, high, (count, len(low)))


def write_data(folder: Path, mpc: ExactMPC, constants: dict, **arrays: np.ndarray) -> list[str]:
    """Write the data.h that a peer reads, and return the options that every peer takes."""
    constants = {"NSM_INPUTS": len(mpc.A), "LIMIT": mpc.limits[1], **constants}
    lines = [f"#define {name} {value}" for name, value in constants.items()]
    for name, array in arrays.items():
        shape = "".join(f"[{length}]" for length in array.shape)
        braces = json.dumps(array.tolist()).replace("[", "{").replace("]", "}")
        lines.append(f"static const float {name}{shape} = {braces};")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data.h").write_text("\n".join(lines) + "\n")
    return [*FLOAT32, f"-I{folder}"]


def network(mpc: ExactMPC, folder: Path, width: int = 24) -> Program:
    """Train two hidden layers by L-BFGS, on scaled states and inputs."""
    X, reach, limit = random_states(mpc, 50_000, seed=1), np.max(mpc.domain, axis=1), mpc.limits[1]
    net = MLPRegressor(
        hidden_layer_sizes=(width, width), solver="lbfgs", max_iter=3000, tol=0, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        net.fit(X / reach, [mpc(x) / limit for x in X])
    weights, biases = [layer.T for layer in net.coefs_], net.intercepts_
    weights[0] /= reach
    weights[-1] *= limit
    biases[-1] *= limit
    arrays = {f"weights_{at}": layer for at, layer in enumerate(weights)}
    arrays |= {f"bias_{at}": layer for at, layer in enumerate(biases)}
    return Program([DRIVERS / "network.c"], write_data(folder, mpc, {"WIDTH": width}, **arrays))


def fetch_daqp(folder: Path) -> Path:
    """Download DAQP's source distribution, and return the folder of its C."""
    download = ["download", "--quiet", "--no-deps", "--no-binary=daqp", f"--dest={folder}"]
    subprocess.run([sys.executable, "-m", "pip", *download, f"daqp=={DAQP_VERSION}"], check=True)
    with tarfile.open(folder / f"daqp-{DAQP_VERSION}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / f"daqp-{DAQP_VERSION}" / "csrc"


def daqp(mpc: ExactMPC, folder: Path, library: Path) -> Program:
    """Pose the problem in the inputs alone, with DAQP's own soft constraints and unit rows."""
    n, price = mpc.horizon, mpc.soft.price if mpc.soft else np.inf
    # The softly limited state is by_input·u + by_state·x. Take its cost back out of the program.
    by_input, by_state = -mpc.hessian[n:, :n] / price, -mpc.coupling[n:] / price
    hessian = mpc.hessian[:n, :n] + mpc.hessian[:n, n:] @ by_input
    gain = -np.linalg.solve(hessian, mpc.coupling[:n] + mpc.hessian[:n, n:] @ by_state)
    whitening = np.linalg.inv(linalg.cholesky(hessian))
    rows = np.vstack([whitening, by_input @ whitening])
    lengths = np.linalg.norm(rows, axis=1)
    rows /= lengths[:, None]
    options = write_data(
        folder,
        mpc,
        {"HORIZON": n, "ROWS": len(rows), "UNIT": lengths[0]},
        triangle=np.concatenate([rows[np.triu_indices(n)], rows[n:].ravel()]),
        shift=np.vstack([gain, by_input @ gain + by_state]) / lengths[:, None],
        extent=mpc.extent / lengths,
        softness=1 / (price * lengths**2),
        no_linear_cost=np.zeros(len(rows)),
    )
    sources = [library / "src" / name for name in ("daqp.c", "auxiliary.c", "factorization.c")]
    options += ["-DDAQP_SINGLE_PRECISION", f"-I{library / 'include'}"]
    return Program([DRIVERS / "with_daqp.c", *sources], options)


def generated_osqp(mpc: ExactMPC, folder: Path) -> Program:
    """Generate OSQP's C, with the step size that takes it the fewest iterations."""
    # In these units the inverse Hessian has a unit diagonal, which suits it far better than its own
    # scaling does. The variables are the plan's distance from the unconstrained one.
    units, size = np.linalg.norm(mpc.whitening, axis=1), len(mpc.extent)
    hessian = sparse.csc_matrix(np.triu(mpc.hessian * np.outer(units, units)))
    shift, extent = mpc.unconstrained / units[:, None], mpc.extent / units
    problem = hessian, np.zeros(size), sparse.identity(size, format="csc"), -extent, extent

    def solver(rho: float) -> osqp.OSQP:
        made = osqp.OSQP()
        made.setup(*problem, rho=rho, **OSQP_SETTINGS)
        return made

    def iterations(rho: float) -> int:
        trial, total = solver(rho), 0
        for free in random_states(mpc, 50, seed=1) @ shift.T:
            trial.update(l=-extent - free, u=extent - free)
            total += trial.solve(raise_error=False).info.iter
        return total

    options = write_data(folder, mpc, {"ROWS": size, "UNIT": units[0]}, shift=shift, extent=extent)
    best = solver(min(np.logspace(-2, 2, 9), key=iterations))
    with contextlib.redirect_stdout(io.StringIO()):
        best.codegen(str(folder / "osqp"), extension_name=None, use_float=True)
    sources = [folder / "osqp/workspace.c", *folder.glob("osqp/src/*.c")]
    options += [f"-I{folder / 'osqp/inc' / part}" for part in ("public", "private")]
    return Program([DRIVERS / "with_osqp.c", *sources], options)
