"""Spells a layout as C, and sets it into the runtime's two files."""

import json
import re
from importlib import resources

from nsmfast._base.arrays import Floats
from nsmfast._base.names import Names
from nsmfast.dynamics import Lags
from nsmfast.export._description import Description
from nsmfast.export.c._reals import Real
from nsmfast.export.c._steps import step_macros, tap_rows
from nsmfast.export.c._tables import Layout

BANNER = (
    "/* A Nonlinear Set Membership model, exported by nsmfast. Export it again to change it. */"
)
STRUCTURES = {  # the tables whose rows are structures; the others are flat
    "rules": "nsm_rule",
    "cones": "nsm_cone",
    "seeds": "nsm_winner",
    "offsets": "nsm_offset",
    "groups": "nsm_group",
    "domain": "nsm_interval",
}


def header_text(
    model: Description, layout: Layout, real: Real, name: str, lags: Lags | None
) -> str:
    """Return ``<name>.h``."""
    named = {"Inputs": model.input_names, "Outputs": model.output_names}
    named["Signals of u"] = lags.inputs.names if lags else None
    comments = [f"/* {title}: {_listed(names)} */" for title, names in named.items() if names]
    declarations = [
        f"typedef {real.name} nsm_real;",
        "",
        f"#define NSM_INPUTS {model.inputs}",
        f"#define NSM_OUTPUTS {model.outputs}",
        f"#define NSM_LARGEST_INPUT {layout.largest_input:.1e}{real.suffix}",
        *(step_macros(lags) if lags else []),
    ]
    parts = {"GENERATED": "\n".join(declarations), "STEPS": _runtime("steps.h") if lags else ""}
    return "\n".join([BANNER, *comments, filled("nsm.h", parts, name)])


def source_text(layout: Layout, real: Real, name: str, lags: Lags | None) -> str:
    """Return ``<name>.c``."""
    lines = [f"#define NSM_BITS {8 * real.bytes}"]
    for macro, value in layout.constants.items():
        lines.append(f"#define NSM_{macro} {_constant(value, real)}")
    for title, table in layout.tables.items():
        lines += ["", *_array(title, table, real)]
    parts = {
        "GENERATED": "\n".join(lines),
        "TREND": _runtime("trend.c") if layout.trend.groups else "",
    }
    steps = [filled("steps.c", {"TAPS": tap_rows(lags)}, name)] if lags else []
    return "\n".join([BANNER, filled("nsm.c", parts, name), *steps])


def _constant(value: bool | int | float | str, real: Real) -> str:
    if isinstance(value, float):
        return _literal(real.nearest(value).item(), real)
    return value if isinstance(value, str) else str(int(value))


def _literal(value: float, real: Real) -> str:
    """Write a number exactly: in hexadecimal, without its trailing zeros."""
    digits, mark, exponent = value.hex().partition("p")
    return f"{digits.rstrip('0').rstrip('.')}{mark}{exponent}{real.suffix}"


def _array(title: str, table: Floats, real: Real) -> list[str]:
    rows = [", ".join([_literal(value, real) for value in row]) for row in table.tolist()]
    if title in STRUCTURES:
        rows = ["{" + row + "}" for row in rows]
    opening = f"static const {STRUCTURES.get(title, 'nsm_real')} nsm_{title}[] = {{"
    return [opening, *(f"    {row}," for row in rows), "};"]


def _listed(names: Names) -> str:
    # JSON leaves printable ASCII. Without * and ?, nothing ends a comment or is a trigraph.
    return json.dumps(list(map(str, names))).replace("*", r"\x2a").replace("?", r"\x3f")


def _runtime(file: str) -> str:
    return (resources.files("nsmfast.export.c") / "runtime" / file).read_text("ascii")


def filled(file: str, parts: dict[str, str], name: str) -> str:
    """Return a file of the runtime, with each part at its mark and under the model's name."""
    text = _runtime(file)
    for mark, part in parts.items():
        text = text.replace(f"/* {mark} */", part)
    prefixes = {"nsm": name, "NSM": name.upper()}
    return re.sub(r"\b(nsm|NSM)(?=[_.])", lambda found: prefixes[found[0]], text)
