"""Compile the core, and the kernels once for each instruction set."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, PlatformError

PLATFORM = sysconfig.get_platform()  # the target's, in a cross build
MAC = PLATFORM.startswith("macosx")
MSVC = os.name == "nt"
MINGW = PLATFORM.startswith("win") and not MSVC
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
CORE = "nsmfast._engine._core"


def architectures() -> list[str]:
    """Return the processors to build for."""
    if MAC and (asked := os.environ.get("ARCHFLAGS", "").split()[1::2]):
        return asked
    own = PLATFORM.rpartition("-")[2]
    # Homebrew's libomp holds one architecture, so the other half could never load.
    return [platform.machine() if own == "universal2" else own]


ARCHITECTURES = architectures()
X86 = bool({"x86_64", "amd64"} & set(ARCHITECTURES))
LINK_FLAGS = [flag for name in ARCHITECTURES for flag in ("-arch", name)] if MAC else []

# Fusing a multiply and an add changes the last bit, so the compiler may never do it unasked.
if MSVC:
    FLAGS = ["/O2", "/fp:precise"]  # simd.h forbids the fusing, for which there is no flag
    WIDER_SETS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    FLAGS = [*LINK_FLAGS, "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
    FLAGS += ["-Wno-unused-function"]  # Cython emits every specialisation of a fused function
    WIDER_SETS = {"avx2": ["-mavx2", "-mfma", "-mbmi", "-mbmi2"]}
    WIDER_SETS["avx512"] = [*WIDER_SETS["avx2"], "-mavx512f", "-mavx512dq"]
if MINGW:
    FLAGS += ["-DMS_WIN64", "-mxsave"]  # for Python's headers, and for cpu.h
    FLAGS += ["-Wa,-muse-unaligned-vector-move"]  # gcc cannot align Windows' stack for AVX


def kernel_flags(name: str) -> list[str]:
    """Return the flags for one instruction set, which only the Intel half of a Mac build gets."""
    flags = [f"-DNSM_{name.upper()}", *WIDER_SETS.get(name, [])]
    if len(ARCHITECTURES) > 1:
        return [word for flag in flags for word in ("-Xarch_x86_64", flag)]
    return flags


def libomp_folders() -> Iterator[Path]:
    """Yield where a Mac may keep libomp. conda's is first, since its other packages share it."""
    yield Path(sys.base_prefix)
    if brew := shutil.which("brew"):
        answer = subprocess.run([brew, "--prefix", "libomp"], capture_output=True, text=True)
        yield Path(answer.stdout.strip())
    yield from (Path("/opt/homebrew/opt/libomp"), Path("/usr/local/opt/libomp"))


def openmp_choices() -> Iterator[tuple[list[str], list[str]]]:
    """Yield the flags, to compile and to link, that may give OpenMP."""
    if not MAC:
        yield ["-fopenmp"], ["-fopenmp"]
        return
    # Apple's clang understands the pragmas, but comes without the library.
    pragmas = ["-Xpreprocessor", "-fopenmp"]
    yield pragmas, ["-lomp"]
    for folder in libomp_folders():
        if (folder / "include/omp.h").exists():
            library = folder / "lib"
            yield (
                [*pragmas, f"-I{folder / 'include'}"],
                [f"-L{library}", f"-Wl,-rpath,{library}", "-lomp"],
            )


class BuildWithOpenMP(build_ext):
    """Finds OpenMP before anything is compiled."""

    def build_extensions(self) -> None:
        """Give the core its OpenMP flags, and build."""
        compile_flags, link_flags = (["/openmp"], []) if MSVC else self.find_openmp()
        core = next(module for module in self.extensions if module.name == CORE)
        core.extra_compile_args = core.extra_compile_args + compile_flags
        core.extra_link_args = core.extra_link_args + link_flags
        super().build_extensions()

    def find_openmp(self) -> tuple[list[str], list[str]]:
        """Return the first flags with which a program that calls OpenMP links."""
        given = shlex.split(os.environ.get("LDFLAGS", ""))
        for compile_flags, link_flags in openmp_choices():
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder, "openmp.c")
                source.write_text(
                    "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n"
                )
                try:
                    objects = self.compiler.compile(
                        [str(source)], folder, extra_postargs=FLAGS + compile_flags
                    )
                    self.compiler.link_executable(
                        objects, "openmp", folder, extra_postargs=given + LINK_FLAGS + link_flags
                    )
                except (CompileError, LinkError):
                    continue
            return compile_flags, link_flags
        command = "brew install libomp" if MAC else "sudo apt install gcc  # for clang: libomp-dev"
        raise PlatformError(
            f"nsmfast needs a C compiler with OpenMP for {' and '.join(ARCHITECTURES)}, and found "
            f"none. Install it, and then try again:\n\n    {command}\n"
        )

    def get_ext_filename(self, fullname: str) -> str:
        """Name a module as its target does."""
        if MINGW:
            return os.path.join(*fullname.split(".")) + ".pyd"
        return super().get_ext_filename(fullname)


def extension(name: str, flags: list[str]) -> Extension:
    """Describe one compiled module."""
    return Extension(
        name,
        [name.replace(".", "/") + ".pyx"],
        include_dirs=["nsmfast/_engine/kernels"],
        depends=[path.as_posix() for path in Path("nsmfast/_engine/kernels").glob("*.h")],
        extra_compile_args=FLAGS + flags,
        extra_link_args=LINK_FLAGS,
        libraries=["python3"] if MINGW else [],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


extensions = [extension(CORE, [])] + [
    extension(f"nsmfast._engine.kernels.{name}", kernel_flags(name))
    for name in ["baseline", *(WIDER_SETS if X86 else [])]
]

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
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildWithOpenMP},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
