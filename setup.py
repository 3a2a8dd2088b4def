"""Compile the core, and the kernels once for each instruction set."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PLATFORM = sysconfig.get_platform()
WINDOWS = PLATFORM.startswith("win")
X86 = (os.environ.get("ARCHFLAGS") or PLATFORM).endswith(("x86_64", "amd64"))
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Fusing a multiply and an add changes the last bit, so the compiler may never do it unasked.
if WINDOWS:
    FLAGS = ["/O2", "/fp:precise"]
    WIDER_SETS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
    OPENMP_COMPILE, OPENMP_LINK = ["/openmp"], []
else:
    FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
    FLAGS += ["-Wno-unused-function"]  # Cython emits every specialisation of a fused function
    WIDER_SETS = {"avx2": ["-mavx2", "-mfma", "-mbmi", "-mbmi2"]}
    WIDER_SETS["avx512"] = [*WIDER_SETS["avx2"], "-mavx512f", "-mavx512dq"]
    OPENMP_COMPILE, OPENMP_LINK = ["-fopenmp"], ["-fopenmp"]
if PLATFORM.startswith("macosx"):
    OPENMP_COMPILE, OPENMP_LINK = ["-Xpreprocessor", "-fopenmp"], ["-lomp"]


def extension(name: str, flags: list[str], link_flags: list[str]) -> Extension:
    """Describe one compiled module."""
    return Extension(
        name,
        [name.replace(".", "/") + ".pyx"],
        include_dirs=["nsmfast/_engine/kernels"],
        depends=[path.as_posix() for path in Path("nsmfast/_engine/kernels").glob("*.h")],
        extra_compile_args=FLAGS + flags,
        extra_link_args=link_flags,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


extensions = [extension("nsmfast._engine._core", OPENMP_COMPILE, OPENMP_LINK)]
for name, flags in {"baseline": [], **(WIDER_SETS if X86 else {})}.items():
    selector = f"-DNSM_{name.upper()}"
    extensions.append(extension(f"nsmfast._engine.kernels.{name}", [selector, *flags], []))

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,  # plain methods are quicker to call
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
