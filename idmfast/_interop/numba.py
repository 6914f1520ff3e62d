# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
"""Teaches Numba the C API. Numba calls `register` through an entry point, before it compiles."""

import sys

import numpy as np

_is_numba_ready = False


def register() -> None:
    """Other programs compile too, so nothing is loaded until one imports `idmfast.capi`."""
    global _is_numba_ready
    _is_numba_ready = True
    if "idmfast.capi" in sys.modules:
        _add_overloads()


def register_late() -> None:
    """For `idmfast.capi`, once it has loaded, in case Numba has compiled already."""
    if _is_numba_ready:
        _add_overloads()


def _add_overloads() -> None:
    import llvmlite.binding
    from numba import types
    from numba.core import cgutils
    from numba.extending import get_cython_function_address, intrinsic, overload, register_jitable

    from idmfast._interop import single_queries as api

    number, size, row = types.float64, types.intp, types.CPointer(types.float64)

    def declare(name, result, *arguments):
        # By symbol and not by address, so that Numba can cache the functions that call it.
        address = get_cython_function_address("idmfast.capi", name)
        llvmlite.binding.add_symbol(f"idmfast_{name}", address)
        return types.ExternalFunction(f"idmfast_{name}", result(*arguments))

    @intrinsic
    def pair_on_stack(_):
        def generate(context, builder, *_):
            return cgutils.alloca_once(builder, context.get_value_type(number), size=2)

        return row(), generate

    @register_jitable
    def as_row(values):
        if values.ndim != 1 or len(values) == 0:
            raise ValueError("a row must have one axis and at least one entry")
        return np.ascontiguousarray(np.asarray(values, np.float64))

    normalizer = declare("log_normalizer", number, row, size)
    sums = declare("node_sums", types.intc, types.CPointer(size), size, row)

    # These two cost less than a call would, so they are given to Numba as capi.pxd has them.
    # Without reference counts or checks for division by zero, they compile into the caller's loop.
    inlined = {"error_model": "numpy", "_nrt": False, "forceinline": True}

    @overload(api.event_bounds, jit_options=inlined)
    def _event(count, total, s):
        def call(count, total, s):
            strength = np.float64(total) + s
            return count / strength, (np.float64(count) + s) / strength

        return call

    @overload(api.expectation_bounds, jit_options=inlined)
    def _expectation(counts, values, s):
        def call(counts, values, s):
            if len(counts) != len(values) or len(counts) == 0:
                raise ValueError("counts and values must be equally long, and not empty")
            strength, weighted = np.float64(s), 0.0
            least = greatest = np.float64(values[0])
            for k in range(len(counts)):
                count, value = np.float64(counts[k]), np.float64(values[k])
                strength += count
                weighted += count * value
                least, greatest = min(least, value), max(greatest, value)
            return (weighted + s * least) / strength, (weighted + s * greatest) / strength

        return call

    @overload(api.log_normalizer)
    def _normalizer(alpha):
        def call(alpha):
            x = as_row(alpha)
            return normalizer(x.ctypes, len(x))

        return call

    @overload(api.node_sums)
    def _sums(parents, counts):
        def call(parents, counts):
            links, result = parents.astype(np.intp), as_row(counts).copy()
            if len(links) != len(result) or links.min() < -1 or links.max() >= len(links):
                raise ValueError("parents must hold -1 or a node, for each entry of counts")
            result[links[links >= 0]] = 0
            if sums(links.ctypes, len(links), result.ctypes):
                raise ValueError("parents has a cycle")
            return result

        return call

    def overload_entropy(name):
        function = declare(name, types.void, row, size, number, row)

        @overload(getattr(api, name))
        def _entropy(counts, s):
            def call(counts, s):
                x, ends = as_row(counts), pair_on_stack()
                function(x.ctypes, len(x), s, ends)
                return ends[0], ends[1]

            return call

    def overload_beta(name):
        function = declare(name, types.void, number, number, number, number, row)

        def call(successes, failures, s, x):
            ends = pair_on_stack()
            function(successes, failures, s, x, ends)
            return ends[0], ends[1]

        overload(getattr(api, name), strict=False)(lambda successes, failures, s, x: call)

    for name in ("entropy_bounds", "expected_entropy_bounds"):
        overload_entropy(name)
    for name in ("beta_cdf_bounds", "beta_sf_bounds", "beta_quantile_bounds"):
        overload_beta(name)
