"""The heap, the sort, Newton's method and the scratch space that all kernels share."""

import ctypes
import math

import numpy as np
import pytest

from idmfast import threads


@pytest.mark.parametrize("size", [1, 2, 3, 8, 300])
def test_the_heap_gives_the_least_key_first_and_then_the_least_item(probes, rng, size):
    keys = rng.choice([-np.inf, -1.5, 0, 2, 7, np.inf], 2 * size).tolist()
    drawn = list(zip(keys, rng.permutation(2 * size).tolist(), strict=True))
    entries, replacements = drawn[:size], drawn[size:]
    expected = sorted(entries)
    assert probes.through_heap(entries, []) == expected
    for entry in replacements:
        expected = sorted([entry, *expected[1:]])
    assert probes.through_heap(entries, replacements) == expected


@pytest.mark.parametrize("size", [1, 24, 25, 5000])
@pytest.mark.parametrize("key_bits", [0, 3, 20, 48])
def test_the_sort_keeps_equal_keys_in_their_order(probes, rng, size, key_bits):
    """Keys of every magnitude crowd the first bucket, which takes further rounds."""
    pool = rng.integers(2**key_bits, size=size // 3 + 1) >> rng.integers(key_bits + 1)
    pool[::2] >>= rng.integers(key_bits + 1, size=len(pool[::2]))
    keys = rng.choice(pool, size).astype(np.uint64) << np.uint64(16)
    keys |= rng.integers(2**16, size=size, dtype=np.uint64)
    expected = sorted(keys.tolist(), key=lambda key: key >> 16)
    probes.sort_in_place(keys, 16)
    assert keys.tolist() == expected


def filled_arrays(scratch, rng, byte):
    """Sizes from nothing to several blocks, each array filled with this byte."""
    sizes = (2 ** rng.uniform(-1, 18, 60)).astype(int).tolist()
    arrays = [(scratch.take(size, 3), 3 * size) for size in sizes]
    for address, size in arrays:
        ctypes.memset(address, byte, size)
    return arrays


def test_scratch_arrays_are_aligned_and_apart_across_blocks_and_after_giving_back(probes, rng):
    def check(scratch):
        lasting = filled_arrays(scratch, rng, 1)
        scratch.mark()
        for _ in range(5):
            addresses, sizes = np.transpose(sorted(lasting + filled_arrays(scratch, rng, 2)))
            assert (np.diff(addresses) >= sizes[:-1]).all() and not (addresses % 8).any()
            scratch.give_back()
        kept.extend(ctypes.string_at(*array) == b"\1" * array[1] for array in lasting)

    kept = []
    probes.call_with_scratch(check)
    assert kept == [True] * 60


def test_what_is_given_back_is_taken_again(probes):
    def take_twice(scratch):
        scratch.mark()
        for _ in range(2):
            addresses.append(scratch.take(10, 8))
            scratch.take(10**5, 8)
            scratch.give_back()

    addresses = []
    probes.call_with_scratch(take_twice)
    assert addresses[0] == addresses[1]


@pytest.mark.parametrize("count", [2**60, 2**61 + 1, 2**64 - 1])
@pytest.mark.parametrize("item_ns", [1, 1e7], ids=["short", "threaded"])
def test_an_absurd_size_raises_memory_error_and_harms_no_later_loop(probes, count, item_ns):
    """In bytes, the second size wraps round to 8."""
    with threads(2):
        with pytest.raises(MemoryError):
            probes.take_in_loop(count, 8, item_ns)
        probes.take_in_loop(10**5, 8, item_ns)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: (math.atan(x - 1), 1 / (1 + (x - 1) ** 2)),
        lambda x: (math.expm1(x - 1), math.exp(x - 1)),
        lambda x: (x - 1, 0),
    ],
    ids=["diverges", "crawls", "has no slope"],
)
def test_newtons_method_is_safe_where_the_plain_one_fails(probes, f):
    assert probes.newton_root(f, 400, -500, 500, 100) == pytest.approx(1, abs=1e-13)
    assert probes.newton_root(f, 400, -500, 500, 3) is None
