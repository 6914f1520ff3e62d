"""The classes that are in the set of greatest expected utility, for some probabilities in a box.

A correct set of k classes is worth u(k), and 1 / u is convex with steps below 1 after the first
two. So a class belongs to the best set exactly if adding it to the j more probable ones pays:
p u(j + 1) >= (their total) (u(j) - u(j + 1)). Lowering another class never undoes that, so each
class is tried at its upper end against the lower ends of the others. A tie keeps it.
"""


def keep_useful_classes(
    const double[:, ::1] lower, const double[:, ::1] upper, const double[::1] worth
):
    """`worth` has u(1), u(2), ... The probabilities of a row may have any scale."""
    result = np.zeros((lower.shape[0], lower.shape[1]), np.bool_)
    cdef unsigned char[:, ::1] kept = result.view(np.uint8)
    cdef Py_ssize_t i, c, other, above, width = lower.shape[1]
    cdef double top, total, own
    with nogil:
        for i in range(lower.shape[0]):
            top = 0
            for c in range(width):
                top = max(top, lower[i, c])
            for c in range(width):
                own = upper[i, c] * (1 + 1e-12)
                if own >= top or own * worth[1] < top * (worth[0] - worth[1]):
                    kept[i, c] = own >= top
                    continue
                above, total = 0, 0
                for other in range(width):
                    if lower[i, other] > own:
                        above += 1
                        total += lower[i, other]
                kept[i, c] = own * worth[above] >= total * (worth[above - 1] - worth[above])
    return result
