"""When two values are the same label: exactly when they have the same key.

Text and whole numbers are their own keys, whatever their type. That of a time is its clock with
its nanoseconds, that of a tuple has the keys of its parts, and that of anything missing is None.
"""

cdef dict NANOSECONDS = {
    "W": 604_800 * 10**9, "D": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9,
    "ms": 10**6, "us": 1000, "ns": 1,
}


@cython.final
cdef class Clock:
    """Times on different clocks are neither equal nor ordered."""

    cdef str kind

    def __init__(self, kind):
        self.kind = kind


cdef Clock NAIVE = Clock("times"), ZONED = Clock("zoned times"), ELAPSED = Clock("durations")


cpdef object label_key(label):
    """Raises TypeError for a list, an array or the like."""
    if type(label) is str or type(label) is int or label is None:
        return label
    if isinstance(label, tuple):
        return tuple([label_key(part) for part in label])
    if cnp.is_datetime64_object(label) or cnp.is_timedelta64_object(label):
        return key_of_numpy_time(label)
    if isinstance(label, (int, cnp.integer)):
        return int(label)
    if isinstance(label, (float, cnp.floating)):
        return key_of_float(label)
    if isinstance(label, str):
        return str.__str__(label)
    if PyDate_Check(label):
        return key_of_date(label)
    if isinstance(label, cnp.generic):
        item = label.item()
        return item if isinstance(item, cnp.generic) else label_key(item)
    return key_of_object(label)


cdef object key_of_float(double number):
    """0.1 is one label as a double, as a float32, and as that float32 widened again."""
    if number != number:
        return None
    if number == rint(number) and isfinite(number):
        return PyLong_FromDouble(number)
    if fabs(number) < 2**24 and <float>number == number:
        return float(str(np.float32(number)))
    return number


cdef inline int64_t days_since_1970(int64_t year, int64_t month, int64_t day) noexcept:
    """Years are taken to start in March, so that a leap day comes last."""
    if month < 3:
        year, month = year - 1, month + 12
    cdef int64_t leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * (month - 3) + 2) // 5 + day - 719_469


cdef object key_of_date(label):
    """A zoned time counts from UTC, as Python takes the hour that repeats in autumn for one."""
    cdef int64_t seconds, micros = 0
    nanoseconds, offset = 0, None
    if not (PyDate_CheckExact(label) or PyDateTime_CheckExact(label)):
        year = label.year
        if year != year:  # NaT
            return None
        if not 0 < year < 10_000:  # beyond Python's own fields
            return NAIVE if label.tzinfo is None else ZONED, key_of_numpy_time(label.asm8)[1]
        nanoseconds = getattr(label, "nanosecond", 0)
    seconds = 86_400 * days_since_1970(date_year(label), date_month(label), date_day(label))
    if PyDateTime_Check(label):
        seconds += 3600 * datetime_hour(label) + 60 * datetime_minute(label)
        seconds += datetime_second(label)
        micros = datetime_microsecond(label)
        offset = None if datetime_tzinfo(label) is None else label.utcoffset()
    nanoseconds += <object>(seconds * 1_000_000 + micros) * 1000
    if offset is None:
        return NAIVE, nanoseconds
    return ZONED, nanoseconds - nanoseconds_in(offset)


cdef object nanoseconds_in(duration):
    seconds = <int64_t>timedelta_days(duration) * 86_400 + timedelta_seconds(duration)
    return (<object>seconds * 1_000_000 + timedelta_microseconds(duration)) * 1000


cdef object key_of_numpy_time(label):
    cdef bint is_duration = cnp.is_timedelta64_object(label)
    cdef int64_t ticks = cnp.get_datetime64_value(label)
    if ticks == INT64_MIN:
        return None
    unit, step = np.datetime_data(label.dtype)
    if unit in NANOSECONDS:
        return ELAPSED if is_duration else NAIVE, NANOSECONDS[unit] * step * ticks
    if unit in ("Y", "M") and not is_duration:
        return key_of_numpy_time(label.astype("M8[D]"))
    return label


cdef object key_of_object(label):
    if PyDelta_Check(label):
        if hasattr(label, "asm8"):  # pandas' own, which has nanoseconds
            return key_of_numpy_time(label.asm8)
        return ELAPSED, nanoseconds_in(label)
    if type(label).__name__ == "MaskedConstant":
        return None
    if type(label).__name__ == "ZonedInstant":
        return ZONED, key_of_numpy_time(label.asm8)[1]
    if hasattr(label, "as_py"):
        return label_key(label.as_py())
    hash(label)
    differs = label != label
    if differs is True or differs is label:  # pd.NA answers every comparison with itself
        return None
    if isinstance(label, Number) and not label.imag and abs(label.real) < 1e100:
        whole = int(label.real)
        return whole if whole == label else label
    return label


cdef inline bint is_time(key) noexcept:
    return type(key) is tuple and len(<tuple>key) == 2 and type((<tuple>key)[0]) is Clock


cdef str kind_of(label):
    """Within a kind, a value is the same label however it is spelt. Across kinds it need not be."""
    if isinstance(label, str):
        return "text"
    if isinstance(label, tuple):
        return f"tuples of {len(label)}"
    if isinstance(label, (int, float)):
        return "numbers"
    key = label_key(label)
    if is_time(key):
        return (<Clock>key[0]).kind
    if isinstance(label, cnp.generic) and key is not label:
        return kind_of(key)
    if isinstance(label, Number) and not cnp.is_timedelta64_object(label):
        return "numbers"
    return f"{type(label).__name__} {getattr(label, 'freqstr', '')}".strip()


cdef int add_kinds(set kinds, label, tuple place) except -1:
    if label is None:
        return 0
    cdef str kind = kind_of(label)
    kinds.add((place, kind))
    if kind == "numbers" and type(label_key(label)) is not int:
        name = "float" if isinstance(label, (float, cnp.floating)) else type(label).__name__
        kinds.add(((*place, -1), f"numbers of type {name}"))
    if isinstance(label, tuple):
        for i, part in enumerate(label):
            add_kinds(kinds, part, (*place, i))
    return 0


def kinds_of(labels):
    """Each kind that occurs, with its place: () for a whole label, (1,) for a second part.

    Place -1 is the fraction of a number, since only whole numbers are exact in every type.
    """
    cdef set kinds = set()
    for label in labels:
        add_kinds(kinds, label, ())
    return kinds


cdef object folded(label):
    """What twins share: labels that differ only in case or in surrounding spaces."""
    if isinstance(label, str):
        return label.strip().casefold()
    if isinstance(label, tuple):
        return tuple([folded(part) for part in label])
    return label_key(label)
