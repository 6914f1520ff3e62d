"""Compiles each .pyx under src into the module of the same name.

The metadata is in pyproject.toml.
"""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = Path("src")
SIMD = SOURCES / "simd"
# The one module that links the builds of the vector loops. The others reach them through it.
SIMD_MODULE = "idmfast._kernels.runtime.vector"
# Cython generates this one, with the memoryview code that each kernel would otherwise compile anew.
SHARED_SOURCE = SOURCES / "idmfast/_kernels/runtime/cython_support.c"

# Never -ffast-math or -march=native: compensated sums need IEEE order, and wheels must be
# portable. The two -fno flags change no value, and let loops with selections vectorise.
GNU_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-Wno-unused-function"]
MSVC_FLAGS = ["/std:c11"]  # for `restrict`
SANITIZE = bool(os.environ.get("IDMFAST_SANITIZE"))  # set by `make sanitize`
SANITIZER_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1"]


def in_simd(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in SIMD.glob(pattern))


def module_name(source: Path) -> str:
    return ".".join(source.relative_to(SOURCES).with_suffix("").parts)


def extension(source: Path) -> Extension:
    name = module_name(source)
    sanitizers = SANITIZER_FLAGS if SANITIZE else []
    return Extension(
        name,
        [source.as_posix(), *(in_simd("*.c") if name == SIMD_MODULE else [])],
        depends=in_simd("*.h"),
        include_dirs=[SIMD.as_posix(), numpy.get_include()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_22_API_VERSION"),
            ("IDMFAST_SANITIZE", str(int(SANITIZE))),
        ],
        extra_compile_args=MSVC_FLAGS if sys.platform == "win32" else GNU_FLAGS + sanitizers,
        extra_link_args=sanitizers,
    )


if __name__ == "__main__":  # Cython's worker processes may import this file
    sources = [SHARED_SOURCE, *sorted(SOURCES.rglob("*.pyx"))]
    setup(
        ext_modules=cythonize(
            list(map(extension, sources)),
            include_path=[str(SOURCES), "."],  # capi.pxd is installed, so it is in the package
            build_dir="build/cython",
            nthreads=os.cpu_count(),
            shared_utility_qualified_name=module_name(SHARED_SOURCE),
            compiler_directives={
                "language_level": 3,
                "wraparound": False,
                "cdivision": True,
                "cpow": True,
                "initializedcheck": False,
                "boundscheck": SANITIZE,
                "show_performance_hints": not SANITIZE,
                "auto_pickle": False,
                "freethreading_compatible": True,
            },
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
