#include "ops/grid_layout.h"

/* Cells are this much wider than eps. It covers the rounding of a coordinate's place, which stays
 * under 2^-21 of a sub-cell as far as MAX_SUB_CELLS. */
#define CELL_MARGIN (1 + 0x1p-16)
#define MAX_SUB_CELLS 0x1p30
#define MAX_BOXED_CELLS 0x1p59

enum {
    /* A table with an entry for every cell needs no search, which is worth a larger table. */
    DIRECT_ENTRIES_PER_POINT = 4,
    SEARCHED_ENTRIES_PER_POINT = 2,
    /* Entries past the last cell: a row's end, and the end of the last entry. */
    SPARE_ENTRIES = 4,
    /* If an entry spans more rows of the box than this, a few outliers may have put all other
     * points under a handful of entries. Scattering costs a longer sort, so it is for larger
     * inputs. */
    MAX_ROWS_PER_ENTRY = 16,
    MIN_POINTS_TO_SCATTER = 4096,
    /* A scattered sub-cell is at least 2^(this - 1) units wide, and eps under 2^(this + 1). */
    SUB_CELL_UNIT_BITS = 8,
};

int64_t shoal_grid_table_capacity(int32_t count) {
    return (int64_t)DIRECT_ENTRIES_PER_POINT * count + SPARE_ENTRIES + ENTRY_GROUP;
}

/* Fills in what follows from the strides and the number of cells. */
static void finish_layout(grid_state *grid, int axes, uint64_t cells) {
    static const int steps[GRID_MAX_ROWS / 2][2] = {{1, 0}, {0, 1}, {1, 1}, {-1, 1}}; /* y, z */
    grid_layout *layout = &grid->layout;
    const int pairs_of_rows = axes == 2 ? 1 : GRID_MAX_ROWS / 2;
    layout->row_offset[0] = UINT64_MAX; /* one cell back */
    for (int k = 0; k < pairs_of_rows; k++) {
        const uint64_t step =
            (uint64_t)steps[k][0] * layout->stride[1] + (uint64_t)steps[k][1] * layout->stride[2];
        layout->row_offset[1 + k] = layout->row_offset[0] - step;
        layout->row_offset[1 + pairs_of_rows + k] = layout->row_offset[0] + step;
    }
    layout->key_bits = bit_width(cells - 1) + axes;

    const uint64_t count = (uint64_t)grid->input.count;
    int coarsening = 0;
    if (cells > DIRECT_ENTRIES_PER_POINT * count)
        while (cells >> coarsening > SEARCHED_ENTRIES_PER_POINT * count)
            coarsening++;
    grid->table.shift = axes + coarsening;
    grid->table.entries =
        divide_up((int64_t)(cells >> coarsening) + SPARE_ENTRIES, ENTRY_GROUP) * ENTRY_GROUP;
}

/* An empty cell ends each row and an empty row each plane, and there is an empty margin before the
 * first and after the last cell. So no neighbouring row needs a bounds check. */
bool shoal_grid_lay_boxed(grid_state *grid, int axes, double eps, const grid_extent *extent) {
    grid_layout *layout = &grid->layout;
    *layout = (grid_layout){.cell_mask = UINT64_MAX, .scale = 2 / (eps * CELL_MARGIN)};
    uint64_t cells = 1;
    for (int axis = 0; axis < axes; axis++) {
        layout->origin[axis] = from_ordered_bits(extent->lower[axis]);
        const double upper = -from_ordered_bits(extent->negated_upper[axis]);
        const double last_sub_cell = (upper - layout->origin[axis]) * layout->scale;
        if (last_sub_cell > MAX_SUB_CELLS)
            return false;
        const uint64_t along = (uint64_t)last_sub_cell / 2 + 2;
        if ((double)cells * (double)along > MAX_BOXED_CELLS)
            return false;
        layout->stride[axis] = cells;
        layout->first_cell += cells;
        cells *= along;
    }
    finish_layout(grid, axes, cells + layout->first_cell);
    const uint64_t rows_per_entry = ((uint64_t)1 << (grid->table.shift - axes)) / layout->stride[1];
    return rows_per_entry <= MAX_ROWS_PER_ENTRY || grid->input.count < MIN_POINTS_TO_SCATTER;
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
    finish_layout(grid, axes, cells);
}
