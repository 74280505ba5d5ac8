import numba
import numpy as np

from lect.runtime.simd import count_true, flags, load, magnitude, root, store, total, where


@numba.njit
def exercise(cells, out, count):
    run = load(cells, 1, count, 8)
    store(out, 1, count, where(run == run, root(magnitude(2 * run - 1)), -1))
    return total(where(run == run, run + run, 0)), flags(run != 3), count_true(run > 0)


def test_vectors_do_what_numpy_does_and_keep_to_their_cells():
    cells = np.array([9, 3, -4, np.nan, 5, 1, 1, 1, 1, 9.0])
    for count in (0, 4, 8, 1 << 40):
        out, expected, run = np.full(10, 7.0), np.full(10, 7.0), cells[1 : 1 + min(count, 8)]
        expected[1 : 1 + len(run)] = np.nan_to_num(np.sqrt(abs(2 * run - 1)), nan=-1)
        lanes = np.pad(run, (0, 8 - len(run)))
        unequal = ((lanes != 3) & ~np.isnan(lanes)) @ 2 ** np.arange(8)
        assert exercise(cells, out, count) == (2 * np.nansum(run), unequal, (run > 0).sum())
        np.testing.assert_array_equal(out, expected)
