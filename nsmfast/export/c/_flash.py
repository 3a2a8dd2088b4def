"""The flash that an export takes: its tables exactly, and its code by the parts that it has."""

from nsmfast.export._description import Description
from nsmfast.export.c._reals import Real
from nsmfast.export.c._tables import Layout

# Bytes of each part, in float32 and in float64, from gcc -O2 for a Cortex-M4F; -Os needs less.
# They are the least whose sum covered every model of a random trial. A change to the runtime
# needs them anew: tests/export/test_flash.py says when.
PART_BYTES = {
    "core": (1312, 1860),
    "step": (16, 44),
    "tree": (96, 268),
    "step to a box": (76, 96),
    "channels": (104, 0),
    "outputs": (116, 428),
    "metrics": (80, 64),
    "margin": (24, 196),
    "shrink": (164, 244),
    "lean": (136, 12),
    "lean scan": (24, 0),
    "budget": (156, 112),
    "general norm": (176, 92),
    "root": (68, 0),
    "maximum": (36, 24),
    "exponent": (84, 0),
    "mixing": (0, 0),
    "domain": (160, 0),
    "baseline": (124, 336),
    "trend": (244, 0),
    "groups": (100, 340),
    "monomials": (160, 280),
    "bumps": (336, 412),
    "hinges": (300, 20),
    "monomials in pairs": (588, 0),
    "bumps in pairs": (576, 0),
    "hinges in pairs": (416, 0),
}
HEADROOM = 1.1  # for mixes of parts that the trial did not have
UNROLLED = 8  # as NSM_UNROLLED in the runtime


def count_parts(model: Description, layout: Layout) -> dict[str, int]:
    """Return how many times the code has each part."""
    constants = layout.constants
    metrics, _, width = model.points.shape
    tree, pairs = bool(constants["DEPTH"]), layout.trend.pairs
    kinds = {kind: bool(constants.get(kind.upper())) for kind in ("monomials", "bumps", "hinges")}
    # A longer loop is unrolled in part, and what is left over is written out before it.
    steps = width if width <= UNROLLED else UNROLLED + width % UNROLLED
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
