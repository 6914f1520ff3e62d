"""Compiles each src/NAME.pyx into idmfast._kernels.NAME. Metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# Never -ffast-math or -march=native: compensated sums need IEEE order, and wheels must be
# portable. The two -fno flags change no value, and let loops with selections vectorise.
GNU_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-Wno-unused-function"]
MSVC_FLAGS = ["/std:c11"]  # for `restrict`
# For `make sanitize`.
SANITIZE = bool(os.environ.get("IDMFAST_SANITIZE"))
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1"] * SANITIZE


def extension(source: Path) -> Extension:
    package = "idmfast" if source.stem == "capi" else "idmfast._kernels"
    # Cython notices changes to what a module cimports, but not to its own .pxd in another folder.
    header = Path(*package.split("."), f"{source.stem}.pxd")
    generated = Path("build/cython", source.with_suffix(".c"))
    if (
        header.exists()
        and generated.exists()
        and header.stat().st_mtime > generated.stat().st_mtime
    ):
        generated.unlink()
    c_sources = sorted(path.as_posix() for path in source.with_suffix("").glob("*.c"))
    return Extension(
        f"{package}.{source.stem}",
        [source.as_posix(), *c_sources],
        depends=[path.as_posix() for path in Path("src").rglob("*.h")],
        include_dirs=["src", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_22_API_VERSION")],
        extra_compile_args=MSVC_FLAGS if sys.platform == "win32" else GNU_FLAGS + SANITIZERS,
        extra_link_args=SANITIZERS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("src").glob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "cdivision": True,
            "cpow": True,
            "initializedcheck": False,
            "boundscheck": SANITIZE,
            "show_performance_hints": not SANITIZE,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
