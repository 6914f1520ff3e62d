"""Finds labels by their keys (identity.pxi), in whichever table suits their list."""

cdef enum:
    MOST_PARTS = 32  # of a tuple that is held as codes
    SHORT_COLUMN = 200  # labels that are found faster one by one than by coding their column
    VOCABULARY = 1000  # in a longer list, twins are no sign of a mistake

LONGEST_SHORT_COLUMN, WIDEST_TUPLE, LONGEST_CHECKED_FOR_TWINS = SHORT_COLUMN, MOST_PARTS, VOCABULARY


cdef object short_column(values):
    """A short list or array as a list; None for anything else."""
    if type(values) is list:
        return values if len(<list>values) <= SHORT_COLUMN else None
    if type(values) is not cnp.ndarray or (<cnp.ndarray>values).ndim != 1:
        return None
    if len(values) > SHORT_COLUMN:
        return None
    is_times = cnp.PyArray_TYPE(values) in (cnp.NPY_DATETIME, cnp.NPY_TIMEDELTA)
    return list(values) if is_times else values.tolist()


@cython.final
cdef class Index:
    """The number of each label. Texts and objects can be entered, under the caller's lock."""

    def __init__(self, labels, set kinds, KeyTable keys=None, list parts=None, tick=None):
        """`labels` is a range, a TextTable, a list, or None if any int64 is its own number.

        Any other sequence comes with its `keys`: integers, times in steps of `tick` nanoseconds, or
        rows of numbers from the Index of each of its `parts`.
        """
        self.labels, self.kinds, self.keys, self.parts, self.tick = labels, kinds, keys, parts, tick
        if type(labels) is TextTable:
            self.texts = labels
        elif type(labels) is list:
            self.objects = {}
            for number, label in enumerate(labels):
                PyErr_CheckSignals()
                self.objects.setdefault(label_key(label), number)
        elif tick is not None and len(labels):
            self.clock = label_key(labels[0])[0]

    cdef bint find_key(self, key, int64_t* number) except -1:
        cdef int64_t row[MOST_PARTS]
        cdef Py_ssize_t i
        cdef int overflow
        if self.texts is not None:
            number[0] = self.texts.number_of(key, ONLY_FIND)
        elif self.objects is not None:
            number[0] = self.objects.get(key, ABSENT)
        elif self.parts is not None:
            if type(key) is not tuple or len(<tuple>key) != len(self.parts):
                return False
            for i in range(len(self.parts)):
                if not (<Index>self.parts[i]).find_key((<tuple>key)[i], row + i):
                    return False
            number[0] = position_of(&(<KeyTable>self.keys).index, <char*>row)
        else:
            if self.tick is not None:
                if not is_time(key) or key[0] is not self.clock or key[1] % self.tick:
                    return False
                key = key[1] // self.tick
            if type(key) is not int:
                return False
            number[0] = PyLong_AsLongLongAndOverflow(key, &overflow)
            if overflow or self.labels is None:
                return not overflow
            if self.keys is None:
                return 0 <= number[0] < len(self.labels)
            number[0] = position_of(&(<KeyTable>self.keys).index, <char*>number)
        return number[0] >= 0

    cdef bint find(self, label, int64_t* number) except -1:
        """Whether it is there. What is missing, or no label at all, is not."""
        if type(label) is str or type(label) is int:
            return self.find_key(label, number)
        if type(label).__hash__ is None:  # a column, mostly
            return False
        try:
            return self.find_key(label_key(label), number)
        except TypeError:
            return False

    cdef bint is_ordinary(self, label) except -1:
        """Whether an unseen label surely calls for no error or warning, and could be entered."""
        if self.texts is not None:
            if not is_text(label):
                return False
        elif self.objects is None and self.parts is None and self.tick is None:
            return type(label) is int and self.labels is not None and len(self.labels) > 0
        elif not (is_plain(label) and kinds_of((label,)) <= self.kinds):
            return False
        return len(self.kinds) > 0 and self.twins((label,)) is None

    cdef int64_t enter(self, label) except -1:
        """The number of a label, which is the next if it is new."""
        if self.texts is not None:
            return self.texts.number_of(label, FIND_OR_ENTER)
        key = label_key(label)
        if key not in self.objects:
            self.labels.append(label)
            self.objects[key] = len(self.labels) - 1
        return self.objects[key]

    def position(self, label):
        """Or -1."""
        cdef int64_t number
        return number if self.find(label, &number) else ABSENT

    def numbers(self, labels, *, bint enter=False):
        """The number of each label, or -1; and whether it has one."""
        numbers, found = np.empty(len(labels), np.int64), np.ones(len(labels), np.uint8)
        cdef int64_t[::1] number = numbers
        cdef unsigned char[::1] is_found = found
        cdef Py_ssize_t i
        for i in range(len(number)):
            PyErr_CheckSignals()
            if enter:
                number[i] = self.enter(labels[i])
            elif not self.find(labels[i], &number[i]):
                number[i], is_found[i] = ABSENT, False
        return numbers, found.view(bool)

    cpdef tuple twins(self, labels):
        """An unseen one of these, after its twin here or among them; None if there is none."""
        cdef int64_t number
        cdef Py_ssize_t size = 0 if self.labels is None else len(self.labels)
        if size > VOCABULARY:
            return None
        cdef dict unseen = {}, folds = self.folds
        if folds is None or self.folded < size:
            folds = dict(folds or ())  # another thread may be reading it
            for i in range(self.folded if folds else 0, size):
                folds.setdefault(folded(self.labels[i]), self.labels[i])
            self.folds, self.folded = folds, size
        for label in labels:
            if not self.find(label, &number):
                fold = folded(label)
                twin = folds[fold] if fold in folds else unseen.setdefault(fold, label)
                if twin is not label and label_key(twin) != label_key(label):
                    return twin, label
        return None


cdef inline bint is_text(label) noexcept:
    cdef Text text
    return read_text(label, &text)


cdef bint is_plain(label) except -1:
    """Whether it is one value of Python's own, which a list can hold as it is."""
    if type(label) is tuple:
        return all([is_plain(part) for part in <tuple>label])
    if type(label) is float:
        return label == label
    return type(label) in (str, int, bool, bytes) or (
        PyDate_CheckExact(label) or PyDateTime_CheckExact(label) or PyDelta_CheckExact(label)
    )
