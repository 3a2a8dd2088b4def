"""The flash that an export takes: its tables exactly, and its code by the parts that it has."""

from nsmfast.export._description import Description
from nsmfast.export.c._reals import Real
from nsmfast.export.c._tables import Layout

# Bytes of each part, in float32 and in float64, from gcc -O2 for a Cortex-M4F; -Os needs less.
# They are the least whose sum covered every model of a random trial. A change to the runtime
# needs them anew: tests/export/test_flash.py says when.
PART_BYTES = {
    "core": (1304, 1928),
    "step": (20, 44),
    "tree": (324, 356),
    "step to a box": (60, 84),
    "channels": (208, 0),
    "outputs": (92, 344),
    "metrics": (56, 40),
    "margin": (4, 140),
    "shrink": (76, 100),
    "lean": (60, 60),
    "lean scan": (160, 52),
    "budget": (32, 0),
    "general norm": (216, 200),
    "root": (16, 0),
    "maximum": (56, 40),
    "exponent": (84, 24),
    "mixing": (56, 88),
    "domain": (132, 124),
    "baseline": (36, 180),
    "trend": (4, 0),
    "groups": (196, 272),
    "monomials": (420, 356),
    "bumps": (348, 448),
    "hinges": (284, 112),
    "monomials in pairs": (548, 0),
    "bumps in pairs": (864, 0),
    "hinges in pairs": (652, 0),
}
HEADROOM = 1.12  # for mixes of parts that the trial did not have
UNROLLED = 8  # as NSM_UNROLLED in the runtime


def count_parts(model: Description, layout: Layout) -> dict[str, int]:
    """Return how many times the code has each part."""
    constants = layout.constants
    metrics, _, width = model.points.shape
    tree, pairs = bool(constants["DEPTH"]), layout.trend.pairs
    kinds = {kind: bool(constants.get(kind.upper())) for kind in ("monomials", "bumps", "hinges")}
    # gcc writes out a loop of two rounds, and before a longer one the steps that are left over.
    steps = width if width < 3 * UNROLLED else UNROLLED + width % UNROLLED
    return {
        "core": 1,
        "step": steps,
        "tree": tree,
        "step to a box": tree * steps,
        "channels": layout.channels > 1,
        "outputs": model.outputs > 1,
        "metrics": metrics > 1,
        "margin": constants["SLOPES"] != 1,
        "shrink": bool((model.rules.shrink != 1).any()),
        "lean": bool(constants["LEAN"]),
        "lean scan": bool(constants["LEAN"]) and not tree,
        "budget": bool(constants["BUDGET"]),
        "general norm": constants["NORM"] == "NSM_GENERAL",
        "root": constants["NORM"] == "NSM_EUCLIDEAN",
        "maximum": constants["NORM"] == "NSM_MAXIMUM",
        "exponent": model.exponent != 1,
        "mixing": model.mixed,
        "domain": model.domain is not None,
        "baseline": model.baseline is not None,
        "trend": any(kinds.values()),
        "groups": len(layout.trend.groups) > 1,
        **kinds,
        **{f"{kind} in pairs": used and pairs for kind, used in kinds.items()},
    }


def flash_of(model: Description, layout: Layout, real: Real) -> int:
    """Return the bytes of the tables and the code."""
    column = 0 if real.widened else 1
    parts = count_parts(model, layout)
    code = sum(count * PART_BYTES[part][column] for part, count in parts.items())
    return round(HEADROOM * code) + real.bytes * sum(t.size for t in layout.tables.values())
