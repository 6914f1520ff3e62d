"""Encodes a column of text where it lies, through Arrow's C stream interface.

polars and pyarrow both offer that, and it needs neither. The structs and the layouts of the buffers
are fixed by the Apache Arrow specification.
"""

cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    void* children
    void* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data

cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const void** buffers
    void* children
    void* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data

cdef struct ArrowStream:
    int (*get_schema)(ArrowStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowStream*, ArrowArray*) noexcept
    const char* (*get_last_error)(ArrowStream*) noexcept
    void (*release)(ArrowStream*) noexcept
    void* private_data

cdef struct ArrowView:
    int32_t length
    int32_t prefix  # a text of up to LONGEST_INLINE bytes lies in this and the next two fields
    int32_t buffer
    int32_t offset

cdef enum TextLayout:
    OFFSETS_32
    OFFSETS_64
    VIEWS

cdef enum:
    LONGEST_INLINE = 12

ctypedef fused offset_t:
    int32_t
    int64_t


cdef inline offset_t offset_at(const ArrowArray* chunk, int64_t row, offset_t offset) noexcept:
    """`offset` only gives the type. A buffer that came over a network may lie at any address."""
    memcpy(&offset, <const char*>chunk.buffers[1] + row * sizeof(offset_t), sizeof(offset_t))
    return offset


cdef inline void read_offsets(
    const ArrowArray* chunk, offset_t like, int64_t start, Py_ssize_t count, Text* texts
) noexcept:
    cdef const char* data = <const char*>chunk.buffers[2]
    cdef int64_t first, stop = offset_at(chunk, start, like)
    cdef int64_t end = offset_at(chunk, chunk.offset + chunk.length, like)
    cdef Py_ssize_t i
    if data == NULL:  # every text is empty
        data = ""
    for i in range(count):
        first, stop = stop, offset_at(chunk, start + i + 1, like)
        texts[i] = Text(
            start=data + first, length=stop - first, is_padded=end - first >= KEY_BYTES
        )


cdef inline bint is_present(const ArrowArray* chunk, int64_t row) noexcept:
    cdef const uint8_t* bits = <const uint8_t*>chunk.buffers[0]
    return chunk.null_count == 0 or bits == NULL or bits[row >> 3] >> (row & 7) & 1


cdef void read_views(
    const ArrowArray* chunk, int64_t start, Py_ssize_t count, Text* texts
) noexcept:
    cdef const char* at = <const char*>chunk.buffers[1] + start * sizeof(ArrowView)
    cdef Py_ssize_t i, last = chunk.offset + chunk.length - 1 - start
    cdef ArrowView view
    for i in range(count):
        memcpy(&view, at, sizeof(ArrowView))
        texts[i] = Text(start=at + sizeof(view.length), length=view.length, is_padded=i < last)
        if view.length > LONGEST_INLINE and is_present(chunk, start + i):
            texts[i].start = <const char*>chunk.buffers[2 + view.buffer] + view.offset
            texts[i].is_padded = False
        at += sizeof(ArrowView)


cdef int layout_of(ArrowStream* stream) except -1:
    cdef ArrowSchema schema
    if stream.get_schema(stream, &schema):
        raise ValueError("the column did not give its Arrow type")
    try:
        if not strcmp(schema.format, "u"):
            return OFFSETS_32
        if not strcmp(schema.format, "U"):
            return OFFSETS_64
        if not strcmp(schema.format, "vu"):
            return VIEWS
        raise TypeError(f"the Arrow type {schema.format.decode()!r} is not text")
    finally:
        schema.release(&schema)


@cython.final
cdef class ArrowReader:
    """Gives the texts of a column block by block. Each block is valid until the next is read."""

    cdef object capsule  # it releases the stream when it goes
    cdef ArrowStream* stream
    cdef TextLayout layout
    cdef ArrowArray chunk
    cdef int64_t start, stop, rows_left

    def __init__(self, column):
        self.capsule = column.__arrow_c_stream__()
        self.rows_left = len(column)
        self.stream = <ArrowStream*>PyCapsule_GetPointer(self.capsule, "arrow_array_stream")
        self.layout = <TextLayout>layout_of(self.stream)

    def __dealloc__(self):
        self.release()

    cdef void release(self) noexcept:
        if self.chunk.release != NULL:
            self.chunk.release(&self.chunk)

    cdef Py_ssize_t read(self, Text* texts) except -1:
        """How many it has read, up to BLOCK; 0 at the end."""
        cdef const ArrowArray* chunk = &self.chunk
        while self.start == self.stop:
            self.release()
            if self.stream.get_next(self.stream, &self.chunk):
                raise ValueError("the column did not give its Arrow data")
            if chunk.release == NULL:
                return 0
            self.start, self.stop = chunk.offset, chunk.offset + chunk.length
        cdef Py_ssize_t i, start = self.start, count = min(self.stop - start, <int64_t>BLOCK)
        if count > self.rows_left:
            raise ValueError("the column has more rows than its length says")
        if self.layout == VIEWS:
            read_views(chunk, start, count, texts)
        elif self.layout == OFFSETS_32:
            read_offsets(chunk, <int32_t>0, start, count, texts)
        else:
            read_offsets(chunk, <int64_t>0, start, count, texts)
        if chunk.null_count:
            for i in range(count):
                if not is_present(chunk, start + i):
                    texts[i].start = NULL
        self.start += count
        self.rows_left -= count
        return count


def encode_text(column):
    """The code of each row, or -1 for a null, and the table of texts by first appearance."""
    cdef ArrowReader reader = ArrowReader(column)
    cdef TextTable table = TextTable()
    cdef CodeWriter codes = CodeWriter(reader.rows_left)
    cdef Text texts[BLOCK]
    cdef int32_t numbers[BLOCK]
    cdef Py_ssize_t count = reader.read(texts)
    while count:
        table.number_block(texts, count, numbers, FIND_OR_ENTER)
        codes.write(numbers, count, table.size)
        count = reader.read(texts)
    return codes.array[:codes.written], table


cdef bint holds_block(
    TextTable table, Py_ssize_t number, const Text* texts, Py_ssize_t count
) noexcept:
    """Whether these follow from `number` on. Texts that lie end to end are compared at once."""
    cdef const Py_ssize_t* ends = table.ends + number
    cdef Py_ssize_t i, first = table.start_of(number), end = first
    cdef const char* run = texts[0].start
    for i in range(count):
        if texts[i].start == NULL or texts[i].length != ends[i] - end:
            return False
        if texts[i].start != run + (end - first):
            if memcmp(run, table.data + first, end - first):
                return False
            run, first = texts[i].start, end
        end = ends[i]
    return not memcmp(run, table.data + first, end - first)


def lists(column, TextTable table):
    """Whether the column is the table's texts in order. This hashes nothing."""
    cdef ArrowReader reader = ArrowReader(column)
    if reader.rows_left != table.size:
        return False
    cdef Text texts[BLOCK]
    cdef Py_ssize_t number = 0, count = reader.read(texts)
    while count:
        if not holds_block(table, number, texts, count):
            return False
        number += count
        count = reader.read(texts)
    return number == table.size
