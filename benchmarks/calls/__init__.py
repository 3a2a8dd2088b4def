"""Every public call, beside what a user would write instead."""

from collections.abc import Iterator

from benchmarks.calls import building, dynamics, pictures, queries, tools
from benchmarks.calls.rows import table_of
from benchmarks.measure import Table

# Each has SIZES, a small and a large one, and `rows(case)`. To time a new call, yield one more Row.
GROUPS = (queries, building, dynamics, tools, pictures)


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield from map(table_of, GROUPS)
