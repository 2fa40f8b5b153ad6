/* Finding core points on the CPU, a batch of consecutive points at a time.
 *
 * Each lane of a vector holds one point, and all of them meet each candidate of the batch's rows.
 * That is more tests than each point needs, but one search of the table serves the whole batch,
 * and no branch depends on a single point. What a sweep cannot decide goes to has_enough. */
#pragma once

#include "dbscan/grid/core.h"

enum {
    SWEPT_POINTS = VECTOR_BYTES / sizeof(real),
    WHOLE_BATCH = (1 << SWEPT_POINTS) - 1,
    ALL_ROWS = (1 << GRID_ROWS) - 1,
    SWEEP_STRETCH = 24, /* the candidates between two looks at the counts */
    /* So few points are quicker on their own, if so many candidates are left in the row. */
    STRAGGLERS = SWEPT_POINTS / 4,
    LONG_ROW = 128,
};

typedef struct sweep {
    vector_real at[GRID_AXES];
    vector_whole wanted;
    vector_whole closest_miss; /* the bits of the least excess that is not negative */
    uint32_t handed_on;        /* the lanes that the sweep has given up */
} sweep;

#if GRID_BITS == 32

/* The filter, moved so that it accepts only sure neighbours. As unsigned numbers, negative floats
 * come after all others. */
SHOAL_FN vector_whole meet_candidate(sweep *batch, const pair_test *within, point candidate) {
    vector_f32 excess = (within->start + within->doubt) - (vector_f32){0};
    EACH_AXIS (axis)
        excess = add_squares(excess, batch->at[axis] - candidate.at[axis]);
    batch->closest_miss = least_unsigned(batch->closest_miss, (vector_i32)excess);
    return (vector_i32)excess >> 31;
}

SHOAL_FN uint32_t lanes_in_doubt(const sweep *batch, const pair_test *within) {
    return signs_32((vector_f32)batch->closest_miss <= 2 * within->doubt);
}

#else

SHOAL_FN vector_whole meet_candidate(sweep *batch, const pair_test *within, point candidate) {
    vector_f64 sum = {0};
    EACH_AXIS (axis)
        sum = add_differences(within, axis, sum, batch->at[axis] - candidate.at[axis]);
    return (vector_i64)(sum <= within->bound);
}

SHOAL_FN uint32_t lanes_in_doubt(const sweep *batch, const pair_test *within) {
    (void)batch, (void)within;
    return 0;
}

#endif

/* Returns whether some lane still wants more. */
SHOAL_FN bool sweep_range(const grid_state *grid, sweep *batch, const int32_t *weights,
                          range candidates) {
    for (int64_t next = candidates.begin;;) {
        for (const int64_t end = SHOAL_MIN(next + SWEEP_STRETCH, candidates.end); next < end;
             next++) {
            const vector_whole near =
                meet_candidate(batch, &grid->reach, load_point(&grid->sorted.points, next));
            batch->wanted += near & (weights ? -weights[next] : -1);
        }
        const vector_whole unsatisfied = batch->wanted > 0;
        batch->wanted &= unsatisfied; /* or weights could take it round */
        const uint32_t wanting = signs_of_lanes(unsatisfied);
        if (!wanting || next >= candidates.end)
            return wanting != 0;
        if (candidates.end - next > LONG_ROW && count_bits(wanting) <= STRAGGLERS) {
            batch->handed_on = wanting;
            return false;
        }
    }
}

/* Whether the batch lies in one sub-cell that alone has enough. */
SHOAL_FN bool is_full_batch(const grid_state *grid, int32_t first, const int32_t *weights) {
    if (weights)
        return (grid->full[first / WORD_BITS].bits >> first % WORD_BITS & WHOLE_BATCH) ==
               WHOLE_BATCH;
    const key_list keys = grid->sorted.keys;
    const int32_t others = SHOAL_MAX(grid->min_samples, SWEPT_POINTS) - 1;
    const int32_t last = first + SWEPT_POINTS - 1;
    return (others < grid->input.count - first &&
            key_at(keys, first) == key_at(keys, first + others)) ||
           (others <= last && key_at(keys, last) == key_at(keys, last - others));
}

/* A sweep takes all that lies between two keys, which must be of one group and in their order. */
SHOAL_FN bool can_sweep(const grid_state *grid, int32_t first) {
    const int32_t *groups = grid->input.groups, *rows = row_slot(&grid->sorted.points, 0);
    return first <= grid->input.count - SWEPT_POINTS && !grid->layout.scattered &&
           !grid->weighing.has_light && (GRID_BITS == 64 || grid->reach.doubt < INFINITY) &&
           (!groups || groups[rows[first]] == groups[rows[first + SWEPT_POINTS - 1]]);
}

/* Returns the lanes that are surely core, and leaves in `undecided` those that may be. */
SHOAL_FN uint32_t sweep_batch(const grid_state *grid, int32_t first, const int32_t *weights,
                              uint32_t *undecided) {
    static const int outwards[GRID_MAX_ROWS / 2] = {1, 4, 2, 3}; /* the rows behind, by distance */
    const uint64_t *offsets = grid->layout.row_offset;
    const uint64_t cell = key_at(grid->sorted.keys, first) >> CORNER_BITS;
    const uint64_t cells =
        (key_at(grid->sorted.keys, first + SWEPT_POINTS - 1) >> CORNER_BITS) - cell + ROW_CELLS;
    const int32_t enough = weights ? grid->weighing.coarse_ample : grid->min_samples;
    sweep batch = {.wanted = (vector_whole){0} + enough,
                   .closest_miss = (vector_whole){0} + INT32_MAX};
    EACH_AXIS (axis)
        batch.at[axis] = coordinates_from(&grid->sorted.points, axis, first);

    /* The own row begins with the batch, where most candidates are in reach. */
    range done = cell_range(&grid->table, cell + offsets[0], cells);
    int32_t terms = length_of(done);
    const int32_t start =
        terms > SWEEP_STRETCH ? SHOAL_MAX(first - grid->min_samples / 2, done.begin) : done.begin;
    bool wanting = sweep_range(grid, &batch, weights, (range){start, done.end}) &&
                   sweep_range(grid, &batch, weights, (range){done.begin, start});

    /* The rows of a long batch overlap, and then a neighbour may be in any of them. */
    const int32_t any_row = cells > offsets[0] - offsets[1] ? ALL_ROWS : 0;
    vector_whole alone = (vector_whole){0} + (enough - 1);
    for (int lane = 0; weights && lane < SWEPT_POINTS; lane++)
        alone[lane] = enough - weights[first + lane];
    vector_whole near_rows = (batch.wanted < alone) & (1 | any_row);
    for (int k = 0; wanting && k < GRID_ROWS - 1; k++) {
        const int row = outwards[k / 2] + k % 2 * (GRID_ROWS / 2);
        range candidates = cell_range(&grid->table, cell + offsets[row], cells);
        if (k % 2) {
            candidates.begin = SHOAL_MAX(candidates.begin, done.end);
            done.end = candidates.end;
        } else {
            candidates.end = SHOAL_MIN(candidates.end, done.begin);
            done.begin = candidates.begin;
        }
        terms += length_of(candidates);
        const vector_whole before = batch.wanted;
        wanting = sweep_range(grid, &batch, weights, candidates);
        near_rows |= (batch.wanted < before) & (1 << row | any_row);
    }

    const uint32_t lacking = signs_of_lanes(batch.wanted > 0);
    uint32_t unsure = batch.handed_on | lanes_in_doubt(&batch, &grid->reach);
    for (int lane = 0; lane < SWEPT_POINTS; lane++) {
        grid->near_rows[first + lane] = (int32_t)(near_rows[lane] & (int64_t)ALL_ROWS);
        if (weights)
            unsure |= (uint32_t)may_be_enough(&grid->weighing, enough - batch.wanted[lane], terms)
                      << lane;
    }
    *undecided = lacking & unsure;
    return lacking ^ WHOLE_BATCH;
}

SHOAL_FN uint32_t sweep_word(const grid_state *grid, int32_t first, int count,
                             const int32_t *weights) {
    uint32_t cores = 0, undecided = 0;
    for (int k = 0; k < count; k += SWEPT_POINTS) {
        uint32_t left = WHOLE_BATCH;
        if (k + SWEPT_POINTS <= count && is_full_batch(grid, first + k, weights))
            cores |= (uint32_t)WHOLE_BATCH << k, left = 0;
        else if (can_sweep(grid, first + k))
            cores |= sweep_batch(grid, first + k, weights, &left) << k;
        undecided |= left << k;
    }
    for (undecided &= low_bits(count); undecided; undecided &= undecided - 1) {
        const int k = lowest_bit(undecided);
        cores |= (uint32_t)has_enough(grid, first + k, weights) << k;
    }
    return cores;
}

SHOAL_FN uint32_t sweep_counting(const grid_state *grid, int32_t first, int count) {
    return sweep_word(grid, first, count, NULL);
}

SHOAL_FN uint32_t sweep_weighing(const grid_state *grid, int32_t first, int count) {
    return sweep_word(grid, first, count, grid->coarse_weights);
}
