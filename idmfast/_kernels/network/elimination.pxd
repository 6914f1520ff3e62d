from libc.stdint cimport int32_t

# Sums one node out of a potential, and leaves one over the nodes that still matter.
ctypedef struct Step:
    Py_ssize_t source, start, stop  # where the two potentials lie among all cells
    Py_ssize_t states, stride  # of the node within the source; an observed node has stride 0
    Py_ssize_t first_row, rows
    Py_ssize_t first_entry  # its table's lower probabilities, by row and state

# A value is signed / mass. Both are held times SHRINK^-scale, so that nothing underflows.
ctypedef struct Cell:
    double signed_mass
    double mass

ctypedef struct Network:
    Py_ssize_t step_count, row_count, target_states
    const Step* steps
    const double* lower  # an observed node has two states: the one seen, and the rest
    const double* width  # by row
    const int32_t* sources  # by cell: its first cell in the source
    const int32_t* rows  # by cell: its row in the table
    Cell* cells
    int32_t* scales
    int32_t* picks  # by cell: the state that got s
    double* reach  # by cell: its weight in the total
    double* gains  # by entry: the total's derivative in it
    double* relaxed  # by row: the derivative along the picks
    bint pins  # whether a row may be pinned to one state for all contexts, at a penalty
    double* least_reach  # by cell: bounds on its weight under any prior
    double* most_reach
    double* penalties  # by row
    int32_t* pinned  # by row: the state, or -1

cdef void bound_reach(Network* network) noexcept nogil
cdef Cell eliminate(
    Network* network, const double* payoff, double level, const int32_t* first, const int32_t* last
) noexcept nogil
cdef void differentiate(
    Network* network, const int32_t* first, const int32_t* last, int32_t* choice, bint follow
) noexcept nogil
