/* Kernels that give the points their places: by a Hilbert curve, which takes one sort, or by
 * splits, which take one for each halving but fit any data. Both keep groups apart, and copies in
 * the order of their rows. */
#pragma once

#include "neighbors/tree/state.h"
#include "primitives/launch.h"

/* In the tree's order, the input's rows come at random. So a CPU asks for them this far ahead. */
enum { PLACES_AHEAD = 16 };

SHOAL_FN void prefetch_ahead(const point_set *set, int32_t place, int32_t axis) {
    if (place < set->input.count - PLACES_AHEAD)
        prefetch(input_address(&set->input, row_at(set, place + PLACES_AHEAD), axis));
}

SHOAL_FN void put_sort_key(const build_state *build, int32_t place, uint64_t key) {
    if (build->has_wide_keys)
        ((uint64_t *)build->keys)[place] = key;
    else
        ((uint32_t *)build->keys)[place] = (uint32_t)key;
}

SHOAL_FN uint64_t sort_key_at(const build_state *build, int64_t place) {
    return build->has_wide_keys ? ((const uint64_t *)build->keys)[place]
                                : ((const uint32_t *)build->keys)[place];
}

SHOAL_FN uint64_t group_of_row(const input_points *input, int32_t row) {
    return input->groups ? (uint64_t)input->groups[row] : 0;
}

/* Finds the first row that is not finite, and for a curve the extent. */
SHOAL_FN void survey_points(const build_state *build, int32_t batch, int lane) {
    const input_points *input = &build->stored.input;
    const int32_t begin = batch * EXTENT_BATCH,
                  count = SHOAL_MIN(input->count - begin, EXTENT_BATCH);
    bool is_finite = input->dimensions <= MAX_CURVE_AXES;
    for (int32_t axis = 0; axis < input->dimensions && input->dimensions <= MAX_CURVE_AXES;
         axis++) {
        double lower = INFINITY, upper = -INFINITY;
        for (int32_t k = lane; k < count; k += TEAM_SIZE) {
            const double value = input_value(input, begin + k, axis);
            lower = SHOAL_MIN(lower, value);
            upper = SHOAL_MAX(upper, value);
            is_finite &= fabs(value) <= DBL_MAX;
        }
        team_min64(&build->extent->lower[axis], ordered_bits(lower));
        team_min64(&build->extent->negated_upper[axis], ordered_bits(-upper));
    }
    for (int32_t k = lane; !is_finite && k < count; k += TEAM_SIZE)
        if (!is_finite_row(input, begin + k))
            atomic_min64(&build->extent->first_bad_row, (uint64_t)begin + k);
}

/* ---- The curve ---- */

enum { CURVE_BATCH = LANES > 1 ? 1 : 16 }; /* a CPU's vectors take several points at once */

/* Splits give tighter leaves, and their sorts cost a CPU less beside its search. */
enum { MOST_CURVE_AXES_HERE = LANES > 1 ? MAX_CURVE_AXES : 4 };

/* Skilling's transform ("Programming the Hilbert curve", 2004). Each bit, from the highest,
 * reflects or exchanges the lower ones; the bits in that order are the Gray code of the
 * position. */
SHOAL_FN void trace_curve(uint32_t cells[MAX_CURVE_AXES][CURVE_BATCH], int axes, int bits,
                          uint64_t positions[CURVE_BATCH]) {
    for (int k = 0; k < CURVE_BATCH; k++)
        positions[k] = 0;
    for (int bit = bits - 1; bit >= 0; bit--) {
        const uint32_t below = (1U << bit) - 1;
        for (int k = 0; k < CURVE_BATCH; k++) {
            uint32_t digit = 0;
            SHOAL_UNROLL
            for (int axis = 0; axis < axes; axis++) {
                const uint32_t is_set = cells[axis][k] >> bit & 1;
                const uint32_t exchanged = (cells[0][k] ^ cells[axis][k]) & below & (is_set - 1);
                cells[0][k] ^= exchanged | (below & -is_set);
                cells[axis][k] ^= exchanged;
                digit = 2 * digit + is_set;
            }
            positions[k] = positions[k] << axes | digit;
        }
    }
    for (int k = 0; k < CURVE_BATCH; k++) {
        SHOAL_UNROLL
        for (int shift = 1; shift < 64; shift *= 2)
            positions[k] ^= positions[k] >> shift;
    }
}

/* Queries may lie outside the curve's cube, and then get the nearest cell. */
SHOAL_FN void key_batch(const build_state *build, int32_t first, int axes,
                        uint64_t keys[CURVE_BATCH]) {
    const input_points *input = &build->stored.input;
    const tree_curve *curve = &build->tree.curve;
    const int count = SHOAL_MIN(input->count - first, CURVE_BATCH);
    const double last_cell = (1 << curve->cell_bits) - 1;
    uint32_t cells[MAX_CURVE_AXES][CURVE_BATCH];
    for (int k = 0; k < CURVE_BATCH; k++) {
        SHOAL_UNROLL
        for (int axis = 0; axis < axes; axis++) {
            const double value = input_value(input, first + SHOAL_MIN(k, count - 1), axis);
            const double cell = (value - curve->origin[axis]) * curve->scale;
            cells[axis][k] = (uint32_t)(int32_t)(cell > 0 ? SHOAL_MIN(cell, last_cell) : 0);
        }
    }
    trace_curve(cells, axes, curve->cell_bits, keys);
    for (int k = 0; k < count; k++)
        keys[k] |= group_of_row(input, first + k) << axes * curve->cell_bits;
}

/* Returns how many rows the batch has. */
SHOAL_FN int keys_on_curve(const build_state *build, int32_t batch, uint64_t keys[CURVE_BATCH]) {
    SHOAL_UNROLL
    for (int axes = 1; axes <= MOST_CURVE_AXES_HERE; axes++)
        if (axes == build->stored.input.dimensions)
            key_batch(build, batch * CURVE_BATCH, axes, keys);
    return SHOAL_MIN(build->stored.input.count - batch * CURVE_BATCH, CURVE_BATCH);
}

SHOAL_FN void key_by_curve(const build_state *build, int32_t batch) {
    uint64_t keys[CURVE_BATCH] = {0};
    for (int k = 0, count = keys_on_curve(build, batch, keys); k < count; k++) {
        const int32_t row = batch * CURVE_BATCH + k;
        put_sort_key(build, row, keys[k]);
        build->tree.points.rows[row] = row;
    }
}

/* A query's home is the last leaf that begins no later on the curve. */
SHOAL_FN void find_on_curve(const build_state *build, int32_t batch) {
    uint64_t keys[CURVE_BATCH] = {0};
    for (int k = 0, count = keys_on_curve(build, batch, keys); k < count; k++) {
        int32_t home = 0;
        for (int32_t left = nodes_at(build->tree.points.input.count, 0); left > 1; left -= left / 2)
            home += build->tree.curve.leaf_keys[home + left / 2] <= keys[k] ? left / 2 : 0;
        build->homes[batch * CURVE_BATCH + k] = home;
    }
}

/* Notes the leaf's key, and how crowded its cell is. The points of one cell come in no order, so
 * each must meet all the others, unless they are copies. */
SHOAL_FN void survey_leaf(const build_state *build, int32_t leaf) {
    const point_set *points = &build->tree.points;
    const int32_t first = leaf * FAN;
    build->tree.curve.leaf_keys[leaf] = sort_key_at(build, first);
    int64_t run = FAN / 2;
    while (2 * run <= points->input.count - first &&
           sort_key_at(build, first + 2 * run - 1) == sort_key_at(build, first))
        run *= 2;
    bool differ = false;
    for (int32_t axis = 0; run >= FAN && axis < points->input.dimensions; axis++)
        differ |= input_value(&points->input, points->rows[first], axis) !=
                  input_value(&points->input, points->rows[first + FAN - 1], axis);
    if (differ)
        atomic_add64(build->crowding, (uint64_t)run);
}

/* ---- Splits ---- */

SHOAL_FN void key_by_group(const build_state *build, int32_t row) {
    put_sort_key(build, row, group_of_row(&build->tree.points.input, row));
    build->tree.points.rows[row] = row;
}

/* The axis along which a sample of the span is widest. Halves cannot overflow. */
SHOAL_FN void choose_split(const build_state *build, int32_t span) {
    enum { SAMPLES = 16 };
    const point_set *points = &build->tree.points;
    const int64_t begin = (int64_t)span << build->span_bits;
    const int64_t count = SHOAL_MIN(points->input.count - begin, (int64_t)1 << build->span_bits);
    int32_t rows[SAMPLES];
    SHOAL_UNROLL
    for (int k = 0; k < SAMPLES; k++)
        rows[k] = points->rows[begin + sample_place(count, k, SAMPLES)];
    uint64_t best = UINT64_MAX; /* the complement of the spread, above its axis */
    for (int32_t axis = own_lane(); axis < points->input.dimensions; axis += LANES) {
        double values[SAMPLES], mean = 0, spread = 0;
        SHOAL_UNROLL
        for (int k = 0; k < SAMPLES; k++)
            mean += values[k] = input_value(&points->input, rows[k], axis) * (0.5 / SAMPLES);
        SHOAL_UNROLL
        for (int k = 0; k < SAMPLES; k++)
            spread += fabs(values[k] - mean * (1.0 / SAMPLES));
        best = SHOAL_MIN(best, (~ordered_bits(spread) >> 32 << 32) | (uint32_t)axis);
    }
    best = least_of_lanes(best);
    const double spread = from_ordered_bits(~best >> 32 << 32);
    const tree_split split = {(int32_t)best,
                              input_value(&points->input, rows[SAMPLES / 2], (int32_t)best),
                              spread > DBL_MIN ? 1 / spread : 1};
    if (own_lane() == 0)
        build->splits[span] = split;
}

/* The top bits of a float are fine near the pivot, however far the outliers are. Spans and groups
 * both ascend with the places, so their sum keeps both apart. */
SHOAL_FN void key_by_split(const build_state *build, int32_t place) {
    const point_set *points = &build->tree.points;
    const int32_t row = points->rows[place];
    const uint64_t span = (uint64_t)place >> build->span_bits;
    const tree_split split = build->splits[span];
    prefetch_ahead(points, place, split.axis);
    const uint32_t bits = bits_of_float(
        (float)((input_value(&points->input, row, split.axis) - split.pivot) * split.scale) + 0.0F);
    const uint32_t ordered = bits ^ ((uint32_t)((int32_t)bits >> 31) | 0x80000000U);
    put_sort_key(build, place,
                 (span + group_of_row(&points->input, row)) << SPLIT_KEY_BITS |
                     ordered >> (32 - SPLIT_KEY_BITS));
}
