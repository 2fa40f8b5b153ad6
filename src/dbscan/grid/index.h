/* Kernels that put the points in the order of their cells. */
#pragma once

#include "dbscan/grid/cloud.h"

SHOAL_FN void clear_words(void *memory, size_t bytes, int lane) {
    for (size_t k = (size_t)lane; k < bytes / sizeof(int32_t); k += TEAM_SIZE)
        ((int32_t *)memory)[k] = 0;
}

/* As the first kernel, it also clears what the later ones count in. */
SHOAL_FN void widen_extent(const grid_state *grid, int32_t batch, int lane) {
    const int32_t begin = batch * grid->extent_batch;
    const int32_t count = SHOAL_MIN(grid->input.count - begin, grid->extent_batch);
    if (batch == 0) {
        clear_words(grid->counters, sizeof *grid->counters, lane);
        clear_words(grid->tallies, grid->tallies ? sizeof *grid->tallies : 0, lane);
    }
    box seen = box_of_point(on_grid(&grid->layout, input_point(&grid->input, begin)));
    real poison = 0; /* stays zero unless a coordinate is NaN or infinite */
    for (int32_t k = lane; k < count; k += TEAM_SIZE) {
        const point p = input_point(&grid->input, begin + k);
        seen = join_boxes(seen, box_of_point(on_grid(&grid->layout, p)));
        real zero = 0;
        EACH_AXIS (axis)
            zero += p.at[axis] * 0;
        poison += zero;
    }
    for (int32_t k = lane; poison != 0 && k < count; k += TEAM_SIZE) {
        const point p = input_point(&grid->input, begin + k);
        EACH_AXIS (axis)
            if (!isfinite(p.at[axis]))
                atomic_min64(&grid->extent->first_bad_row, (uint64_t)begin + k);
    }
    EACH_KEY_AXIS (axis) {
        team_min64(&grid->extent->lower[axis], ordered_bits(seen.lower.at[axis]));
        team_min64(&grid->extent->negated_upper[axis], ordered_bits(-seen.upper.at[axis]));
    }
}

/* From 2^62 units on, consecutive doubles are more than eps apart. */
SHOAL_FN bool is_far_out(const grid_layout *layout, double coordinate) {
    return fabs(coordinate * layout->scale) >= 0x1p62;
}

/* Exact for any coordinate. Far out only equal ones need to meet, so their bits will do. */
SHOAL_FN uint64_t scattered_sub_cell(const grid_layout *layout, double coordinate) {
    if (is_far_out(layout, coordinate))
        return mix_bits(ordered_bits(coordinate) ^ layout->first_cell);
    const int64_t units = (int64_t)floor(coordinate * layout->scale);
    return (uint64_t)(units / layout->sub_cell_units - (units % layout->sub_cell_units < 0));
}

/* Of a number from 0 to 2^31. A GPU adds several times as fast as it converts. */
SHOAL_FN uint32_t whole_part(double number) {
#ifdef __CUDACC__
    return (uint32_t)__double2loint(__dadd_rd(number, 0x1p52));
#else
    return (uint32_t)(int32_t)number;
#endif
}

SHOAL_FN uint32_t boxed_sub_cell(const grid_layout *layout, int axis, point p) {
    double offset = p.at[axis] - layout->origin[axis];
    if (GRID_TIMED && axis == KEY_AXES - 1) {
        offset *= layout->per_time;
    } else if (GRID_SLICED && axis == 0) {
        offset *= SLICES;
    } else if (GRID_SLICED && layout->turned) {
        const double depth = p.at[GRID_AXES - 1] - layout->origin[GRID_AXES - 1];
        offset = p.at[1] - layout->origin[1] + (axis == 1 ? depth : layout->depth - depth);
    }
    return whole_part(offset * layout->scale);
}

SHOAL_FN uint64_t key_of(const grid_layout *layout, bool is_scattered, uint64_t cell, point p) {
    uint64_t corner = 0;
    p = on_grid(layout, p);
    EACH_KEY_AXIS (axis) {
        const uint64_t sub_cell =
            is_scattered ? scattered_sub_cell(layout, p.at[axis]) : boxed_sub_cell(layout, axis, p);
        cell += (sub_cell >> 1) * layout->stride[axis];
        corner |= (sub_cell & 1) << axis;
    }
    return (is_scattered ? cell & layout->cell_mask : cell) << CORNER_BITS | corner >> GRID_SLICED;
}

SHOAL_FN void make_key(const grid_state *grid, int32_t row) {
    const grid_layout *layout = &grid->layout;
    uint64_t cell = layout->first_cell;
    if (grid->input.groups)
        cell += (uint64_t)grid->input.groups[row] * layout->group_stride;
    set_key(
        grid->sort_keys, row,
        key_of(layout, !GRID_SLICED && layout->scattered, cell, input_point(&grid->input, row)));
    grid->sort_rows[row] = row;
}

SHOAL_FN void gather_point(const grid_state *grid, int32_t i) {
    enum { LOOK_AHEAD = 24 };
    if (i < grid->input.count - LOOK_AHEAD)
        prefetch(input_address(&grid->input, grid->sort_rows[i + LOOK_AHEAD], 0));
    const int32_t row = grid->sort_rows[i];
    const point p = input_point(&grid->input, row);
    if (grid->sort_keys.data != grid->sorted.keys.data)
        set_key(grid->sorted.keys, i, key_at(grid->sort_keys, i));
    store_point(&grid->sorted.points, i, p, row);
    if (i == 0)
        pad_cloud(&grid->sorted.points, grid->input.count, p);
}

/* Far cells that a scattered layout puts side by side only add candidates. Two things would be
 * wrong: a key whose points are not all neighbours, and a row that wraps round past cell zero. */
SHOAL_FN void check_key(const grid_state *grid, int32_t i) {
    const uint64_t key = key_at(grid->sorted.keys, i);
    bool clash = key >> CORNER_BITS < 2;
    if (i > 0 && key_at(grid->sorted.keys, i - 1) == key) {
        const point p = load_point(&grid->sorted.points, i);
        const point before = load_point(&grid->sorted.points, i - 1);
        EACH_AXIS (axis) {
            const bool far_out =
                is_far_out(&grid->layout, p.at[axis]) || is_far_out(&grid->layout, before.at[axis]);
            clash |= p.at[axis] != before.at[axis] &&
                     (far_out || scattered_sub_cell(&grid->layout, p.at[axis]) !=
                                     scattered_sub_cell(&grid->layout, before.at[axis]));
        }
    }
    if (clash)
        racy_store(&grid->counters->keys_clash, 1);
}
