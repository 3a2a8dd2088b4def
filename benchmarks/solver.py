"""A step of MPC in IPOPT, beside a linear model's."""

from collections.abc import Iterator

from benchmarks.measure import Table, duration
from examples.reactor import TRIAL, compare_with_linear


def tables() -> Iterator[Table]:
    """Yield the table."""
    columns = ["samples", "linear step", "local step", "ratio", "failed solves", "cost ÷ linear's"]
    table = Table("MPC of the reactor", columns)
    for samples in (2000, 50_000):
        linear, local = compare_with_linear(samples)
        table.add(
            f"{samples:,}",
            duration(linear.seconds),
            duration(local.seconds),
            f"{local.seconds / linear.seconds:.1f}×",
            f"{local.failures} of {len(TRIAL)}",
            f"{local.cost / linear.cost:.3f}",
        )
    yield table
