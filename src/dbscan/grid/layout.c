#include "dbscan/grid/layout.h"

/* Cells are this much wider than eps. It covers the rounding of a coordinate's place, which stays
 * under 2^-21 of a sub-cell as far as MAX_SUB_CELLS. */
#define CELL_MARGIN (1 + 0x1p-16)
#define MAX_SUB_CELLS 0x1p30
#define MAX_BOXED_CELLS 0x1p59

/* For each point, beside wide keys. A table with an entry for every cell needs no search, so it
 * gets all that is left of 56 bytes. */
#define ENTRIES_IN_TWO_AXES 3.0
#define ENTRIES_IN_THREE_AXES 1.7

enum {
    SEARCHED_ENTRIES_PER_POINT = 2,
    /* Entries past the last cell: a row's end, and the end of the last entry. */
    SPARE_ENTRIES = SLICES + 3,
    /* Fewer points get a table as for this many. Keys take up to 63 bits, so the spare entries must
     * be fewer than the others, or the last ones' keys would wrap round. */
    LEAST_POINTS_OF_TABLE = 2 * (SPARE_ENTRIES + ENTRY_GROUP),
    /* If an entry spans more rows of the box than this, a few outliers may have put all other
     * points under a handful of entries. Scattering costs a longer sort, so it is for larger
     * inputs. */
    MAX_ROWS_PER_ENTRY = 16,
    MIN_POINTS_TO_SCATTER = 4096,
    /* A scattered sub-cell is at least 2^(this - 1) units wide, and eps under 2^(this + 1). */
    SUB_CELL_UNIT_BITS = 8,
};

/* Narrow keys leave the table the other halves of both their arrays. */
static int64_t most_entries(const input_points *input, bool has_narrow_keys) {
    const int64_t count = SHOAL_MAX(input->count, LEAST_POINTS_OF_TABLE);
    const double each = input->dimensions >= 3 ? ENTRIES_IN_THREE_AXES : ENTRIES_IN_TWO_AXES;
    return (int64_t)(each * (double)count) + (has_narrow_keys ? 2 * (int64_t)input->count : 0);
}

size_t shoal_grid_key_bytes(int32_t count, bool is_wide) {
    const int64_t padded = divide_up((int64_t)count + CLOUD_PADDING, ENTRY_GROUP) * ENTRY_GROUP;
    return (size_t)padded * (is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

size_t shoal_grid_table_bytes(const input_points *input) {
    return sizeof(int32_t) * (size_t)(most_entries(input, false) + SPARE_ENTRIES + ENTRY_GROUP);
}

static bool is_sliced(const grid_state *grid) {
    return !uses_squares(grid->reach.metric);
}

/* From a cell to the last in its row. */
static uint64_t cells_ahead(const grid_state *grid) {
    return is_sliced(grid) ? SLICES : 1;
}

/* Fills in what follows from the strides and the number of cells. */
static void finish_layout(grid_state *grid, int axes, const int order[GRID_MAX_AXES],
                          uint64_t cells) {
    static const int steps[GRID_MAX_ROWS / 2][2] = {{1, 0}, {0, 1}, {1, 1}, {-1, 1}}; /* y, z */
    grid_layout *layout = &grid->layout;
    const int pairs_of_rows = axes == 2 ? 1 : GRID_MAX_ROWS / 2;
    layout->row_offset[0] = -cells_ahead(grid);
    for (int k = 0; k < pairs_of_rows; k++) {
        const uint64_t step = (uint64_t)steps[k][0] * layout->stride[order[1]] +
                              (uint64_t)steps[k][1] * layout->stride[order[2]];
        layout->row_offset[1 + k] = layout->row_offset[0] - step;
        layout->row_offset[1 + pairs_of_rows + k] = layout->row_offset[0] + step;
    }
    const int corner_bits = axes - is_sliced(grid);
    layout->key_bits = bit_width(cells - 1) + corner_bits;

    const uint64_t count = (uint64_t)SHOAL_MAX(grid->input.count, LEAST_POINTS_OF_TABLE);
    const uint64_t room = (uint64_t)most_entries(&grid->input, has_narrow_keys(layout));
    int coarsening = 0;
    while (cells > room &&
           cells >> coarsening > SHOAL_MIN(room, SEARCHED_ENTRIES_PER_POINT * count))
        coarsening++;
    grid->table.shift = corner_bits + coarsening;
    grid->table.entries =
        divide_up((int64_t)(cells >> coarsening) + SPARE_ENTRIES, ENTRY_GROUP) * ENTRY_GROUP;
}

/* Rows run along the longest side, so that an entry of the table spans as few of them as it can.
 * Only a far longer one is worth leaving the first axis for. */
static int longest_axis(const double sides[GRID_MAX_AXES], int axes) {
    int longest = 0;
    for (int axis = 1; axis < axes; axis++)
        if (sides[axis] > 2 * sides[longest])
            longest = axis;
    return longest;
}

/* Empty cells end each row, an empty row each plane and an empty plane each group, and there is an
 * empty margin before the first and after the last cell. So no neighbouring row needs a bounds
 * check. */
bool shoal_grid_lay_boxed(grid_state *grid, int axes, double eps, const grid_extent *extent) {
    grid_layout *layout = &grid->layout;
    *layout = (grid_layout){.cell_mask = UINT64_MAX,
                            .plane = layout->plane,
                            .scale = 2 / (eps * CELL_MARGIN),
                            .turned = axes == 3 && grid->reach.metric == SHOAL_METRIC_MANHATTAN};
    double sides[GRID_MAX_AXES] = {0};
    for (int axis = 0; axis < axes; axis++) {
        layout->origin[axis] = from_ordered_bits(extent->lower[axis]);
        sides[axis] = -from_ordered_bits(extent->negated_upper[axis]) - layout->origin[axis];
    }
    if (grid->reach.time_eps > 0) {
        layout->per_time = eps / grid->reach.time_eps;
        sides[2] *= layout->per_time;
    }
    sides[0] *= (double)cells_ahead(grid);
    layout->depth = sides[2];
    if (layout->turned)
        sides[1] = sides[2] = sides[1] + sides[2];

    const uint64_t groups = (uint64_t)SHOAL_MAX(grid->input.group_count, 1);
    uint64_t cells = 1;
    const int row_axis = is_sliced(grid) ? 0 : longest_axis(sides, axes);
    int order[GRID_MAX_AXES] = {row_axis, (row_axis + 1) % axes, (row_axis + 2) % axes};
    if (axes == 3 &&
        sides[order[1]] >
            2 * sides[order[2]]) { /* two whole planes are empty, so small ones are best */
        order[1] = order[2];
        order[2] = (row_axis + 1) % axes;
    }
    for (int k = 0; k < axes; k++) {
        const int axis = order[k];
        const double last_sub_cell = sides[axis] * layout->scale;
        if (last_sub_cell > MAX_SUB_CELLS)
            return false;
        const uint64_t empty = k == 0 ? cells_ahead(grid) : 1;
        const uint64_t along = (uint64_t)last_sub_cell / 2 + 1 + empty;
        if ((double)cells * (double)along * (double)groups > MAX_BOXED_CELLS)
            return false;
        layout->stride[axis] = cells;
        layout->first_cell += cells * empty;
        cells *= along;
    }
    layout->group_stride = cells;
    finish_layout(grid, axes, order, cells * groups + layout->first_cell);
    if (is_sliced(grid) || grid->input.count < MIN_POINTS_TO_SCATTER)
        return true;
    const uint64_t row_cells = layout->stride[order[1]];
    return ((uint64_t)1 << (grid->table.shift - axes)) / row_cells <= MAX_ROWS_PER_ENTRY;
}

/* Points of two groups can be in reach of each other. So no multiple of the group stride may be the
 * way from a cell near one point to a cell near the other. */
static bool keeps_groups_apart(const grid_layout *layout, int32_t groups) {
    enum { STEPS = 5, NEWTON_ROUNDS = 5 }; /* from -2 to 2 cells; 3 * 2^5 bits are right */
    uint64_t inverse = layout->group_stride;
    for (int round = 0; round < NEWTON_ROUNDS; round++)
        inverse *= 2 - inverse * layout->group_stride;
    for (int ways = 0; ways < STEPS * STEPS * STEPS; ways++) {
        uint64_t way = 0;
        for (int axis = 0, left = ways; axis < GRID_MAX_AXES; axis++, left /= STEPS)
            way += (uint64_t)(left % STEPS - STEPS / 2) * layout->stride[axis];
        const uint64_t multiple = way * inverse & layout->cell_mask;
        if (multiple > 0 && multiple < (uint64_t)groups)
            return false;
    }
    return true;
}

void shoal_grid_lay_scattered(grid_state *grid, int axes, double eps, int attempt) {
    const uint64_t cells = (uint64_t)1 << SCATTERED_CELL_BITS;
    uint64_t random[GRID_MAX_AXES];
    for (int k = 0; k < GRID_MAX_AXES; k++)
        random[k] = mix_bits((uint64_t)attempt * GRID_MAX_AXES + (uint64_t)k + 1);
    int exponent = 0;
    const double half_eps_in_units = ldexp(frexp(eps / 2, &exponent), SUB_CELL_UNIT_BITS);
    const int random_shift = 64 - SCATTERED_CELL_BITS + 8;
    grid->layout = (grid_layout){
        .scattered = true,
        .scale = ldexp(1, SUB_CELL_UNIT_BITS - exponent),
        /* Odd and varying, so that no lattice of points clashes at every attempt. It stays between
         * eps / 2 and eps / sqrt(3). */
        .sub_cell_units = (((int64_t)half_eps_in_units + 2) | 1) + (int64_t)(attempt % 8) * 2,
        /* Near a ninth and a third of the range, so that a cell's nine rows never overlap. */
        .stride = {1, (cells / 9 + (random[1] >> random_shift)) | 1,
                   (cells / 3 + (random[2] >> random_shift)) | 1},
        .first_cell = random[0],
        .cell_mask = cells - 1,
    };
    do
        grid->layout.group_stride = mix_bits(grid->layout.group_stride + random[0]) | 1;
    while (!keeps_groups_apart(&grid->layout, grid->input.group_count));
    finish_layout(grid, axes, (const int[]){0, 1, 2 % axes}, cells);
}
