/* The walk's tests on a CPU: one query against a whole block, in vectors, axis by axis. */
#pragma once

#include "cpu/vector.h"
#include "neighbors/walk/query.h"

enum { BLOCK_VECTORS = FAN / LANES_32 };

/* For each child its gap's rank, with its number in the lowest bits. */
typedef struct child_ranks {
    vector_i32 keys[BLOCK_VECTORS];
} child_ranks;

/* The filter's measures of the last leaf, or the exact ones rounded. */
typedef struct leaf_measures {
    vector_f32 sums[BLOCK_VECTORS];
} leaf_measures;

typedef struct held_query {
    const float *at;
} held_query;

SHOAL_FN block_layout layout_for_test(const point_tree *tree, int test) {
    (void)test;
    return layout_of_tree(tree);
}

SHOAL_FN held_query hold_query(const search_state *search, const tree_query *query) {
    return (held_query){
        (const float *)search->queries.leaves +
        (query->test == TEST_EXACTLY ? 0 : point_offset(query->layout, query->place))};
}

SHOAL_FN vector_f32 greater_of(vector_f32 a, vector_f32 b) {
#ifdef __AVX2__
    return _mm256_max_ps(a, b);
#elif defined(__aarch64__)
    return (vector_f32)vmaxnmq_f32((float32x4_t)a, (float32x4_t)b);
#else
    return (vector_f32)either(a > b, (vector_i32)a, (vector_i32)b);
#endif
}

SHOAL_FN void filter_by(shoal_metric metric, const tree_query *query, held_query held,
                        tree_block block, vector_f32 sums[BLOCK_VECTORS]) {
    const float *lows = (const float *)block.values + block.first;
    const int64_t length = block_length(query->layout);
    SHOAL_UNROLL
    for (int k = 0; k < BLOCK_VECTORS; k++)
        sums[k] = (vector_f32){0};
    for (int64_t at = 0; at < length; at += FAN) {
        SHOAL_UNROLL
        for (int k = 0; k < BLOCK_VECTORS; k++) {
            vector_f32 gap = ((const vector_f32 *)(lows + at))[k] - held.at[at];
            if (block.has_boxes)
                gap = greater_of(greater_of(gap, (vector_f32){0}),
                                 held.at[at] - ((const vector_f32 *)(lows + length + at))[k]);
            const vector_f32 size =
                block.has_boxes ? gap : (vector_f32)((vector_i32)gap & INT32_MAX);
            if (uses_squares(metric))
                sums[k] = add_squares(sums[k], gap);
            else if (metric == SHOAL_METRIC_MANHATTAN)
                sums[k] += size;
            else
                sums[k] = greater_of(sums[k], size);
        }
    }
}

SHOAL_FN void filter_block(const tree_query *query, held_query held, tree_block block,
                           vector_f32 sums[BLOCK_VECTORS]) {
    if (uses_squares(query->metric))
        filter_by(SHOAL_METRIC_EUCLIDEAN, query, held, block, sums);
    else if (query->metric == SHOAL_METRIC_MANHATTAN)
        filter_by(SHOAL_METRIC_MANHATTAN, query, held, block, sums);
    else
        filter_by(SHOAL_METRIC_CHEBYSHEV, query, held, block, sums);
}

SHOAL_FN uint32_t at_most(const vector_f32 sums[BLOCK_VECTORS], float bound) {
    uint32_t mask = 0;
    SHOAL_UNROLL
    for (int k = 0; k < BLOCK_VECTORS; k++)
        mask |= signs_32(sums[k] <= bound) << k * LANES_32;
    return mask;
}

/* Of a block's entries, those that have this value. */
SHOAL_FN uint32_t members_equal(const int32_t *entries, int32_t value, bool is_asking) {
    (void)is_asking;
    uint32_t mask = 0;
    SHOAL_UNROLL
    for (int k = 0; k < BLOCK_VECTORS; k++)
        mask |= signs_32(((const vector_i32 *)entries)[k] == value) << k * LANES_32;
    return mask;
}

SHOAL_FN vector_f64 greater_64(vector_f64 a, vector_f64 b) {
#ifdef __AVX2__
    return _mm256_max_pd(a, b);
#elif defined(__aarch64__)
    return (vector_f64)vmaxnmq_f64((float64x2_t)a, (float64x2_t)b);
#else
    return (vector_f64)either((vector_i32)(a > b), (vector_i32)a, (vector_i32)b);
#endif
}

SHOAL_FN vector_f64 stored_vector(const void *values, bool is_wide, int64_t offset) {
    if (is_wide)
        return *(const vector_f64 *)((const double *)values + offset);
    const float *narrow = (const float *)values + offset;
#ifdef __AVX2__
    return _mm256_cvtps_pd(_mm_loadu_ps(narrow));
#elif defined(__aarch64__)
    return (vector_f64)vcvt_f64_f32(vld1_f32(narrow));
#else
    return (vector_f64){narrow[0], narrow[1]};
#endif
}

/* exact_gap for all members: gap_along and add_difference, lane by lane. */
SHOAL_FN void measure_block(const search_state *search, int32_t place, tree_block block,
                            shoal_metric metric, bool has_periods, bool is_wide, double gaps[FAN]) {
    const block_layout layout = layout_of_tree(&search->tree);
    const int64_t own = point_offset(layout, place), length = block_length(layout);
    vector_f64 sums[FAN / LANES_64] = {{0}};
    for (int64_t at = 0; at < length; at += FAN) {
        const double value =
            stored_value(search->queries.leaves, search->queries.input.is_float64, own + at);
        const double period = has_periods ? search->tree.rule.periods[at / FAN] : INFINITY;
        const int64_t lows = block.first + at, highs = lows + (block.has_boxes ? length : 0);
        SHOAL_UNROLL
        for (int k = 0; k < FAN / LANES_64; k++) {
            const vector_f64 low = stored_vector(block.values, is_wide, lows + k * LANES_64),
                             high = stored_vector(block.values, is_wide, highs + k * LANES_64);
            vector_f64 gap = greater_64(greater_64(low - value, value - high), (vector_f64){0});
            if (has_periods)
                gap =
                    -greater_64(-gap, greater_64((high - period) - value, (value - period) - low));
            if (metric == SHOAL_METRIC_CHEBYSHEV)
                sums[k] = greater_64(sums[k], gap);
            else if (metric == SHOAL_METRIC_MANHATTAN)
                sums[k] += gap;
            else
                sums[k] += gap * gap;
        }
    }
    memcpy(gaps, sums, sizeof sums);
}

SHOAL_FN void measure_by_metric(const search_state *search, int32_t place, tree_block block,
                                bool has_periods, bool is_wide, double gaps[FAN]) {
    const shoal_metric metric = search->tree.rule.metric;
    if (uses_squares(metric))
        measure_block(search, place, block, SHOAL_METRIC_EUCLIDEAN, has_periods, is_wide, gaps);
    else if (metric == SHOAL_METRIC_MANHATTAN)
        measure_block(search, place, block, SHOAL_METRIC_MANHATTAN, has_periods, is_wide, gaps);
    else
        measure_block(search, place, block, SHOAL_METRIC_CHEBYSHEV, has_periods, is_wide, gaps);
}

/* Returns the members within the bound. */
SHOAL_RARE_FN uint32_t test_exactly(const search_state *search, int32_t place, double bound,
                                    tree_block block, double gaps[FAN]) {
    const bool is_wide = search->tree.points.input.is_float64,
               has_periods = search->tree.rule.periods;
    if (has_periods && is_wide)
        measure_by_metric(search, place, block, true, true, gaps);
    else if (has_periods)
        measure_by_metric(search, place, block, true, false, gaps);
    else if (is_wide)
        measure_by_metric(search, place, block, false, true, gaps);
    else
        measure_by_metric(search, place, block, false, false, gaps);
    uint32_t mask = 0;
    SHOAL_UNROLL
    for (int k = 0; k < FAN; k += LANES_64)
        mask |= signs_64((vector_i64)(*(vector_f64 *)(gaps + k) <= bound)) << k;
    return mask;
}

/* Of the wanted members, exactly those within the search's bound. */
SHOAL_FN uint32_t members_within(const search_state *search, const tree_query *query,
                                 held_query held, tree_block block, uint32_t wanted) {
    double gaps[FAN];
    if (query->test == TEST_EXACTLY)
        return wanted & test_exactly(search, query->place, query->bound, block, gaps);
    vector_f32 sums[BLOCK_VECTORS];
    filter_block(query, held, block, sums);
    const uint32_t near = wanted & at_most(sums, query->reach),
                   sure = near & at_most(sums, query->sure);
    return near == sure ? near : sure | settle_doubt(search, query->place, block, near ^ sure);
}

/* Of the wanted points, at least those within the query's reach. */
SHOAL_FN uint32_t points_in_reach(const search_state *search, const tree_query *query,
                                  held_query held, tree_block block, uint32_t wanted,
                                  leaf_measures *measures) {
    if (query->test != TEST_EXACTLY) {
        filter_block(query, held, block, measures->sums);
        return wanted & at_most(measures->sums, query->reach);
    }
    double gaps[FAN];
    wanted &= test_exactly(search, query->place, query->bound, block, gaps);
    for (int k = 0; k < FAN; k++)
        ((float *)measures->sums)[k] = (float)gaps[k];
    return wanted;
}

SHOAL_FN float rough_measure(const search_state *search, const tree_query *query, held_query held,
                             tree_block block, const leaf_measures *measures, int k) {
    (void)search, (void)query, (void)held, (void)block;
    return ((const float *)measures->sums)[k];
}

SHOAL_FN vector_i32 members_from(int first) {
    vector_i32 numbers;
    for (int lane = 0; lane < LANES_32; lane++)
        numbers[lane] = first + lane;
    return numbers;
}

/* Of the wanted children, at least those within the query's reach. With an order, it ranks them. */
SHOAL_FN uint32_t open_family(const search_state *search, const tree_query *query, held_query held,
                              tree_block block, uint32_t wanted, child_order order,
                              child_ranks *ranks) {
    if (order == ANY_ORDER)
        return members_within(search, query, held, block, wanted);
    vector_f32 sums[BLOCK_VECTORS];
    if (query->test == TEST_EXACTLY) {
        double gaps[FAN];
        wanted &= test_exactly(search, query->place, query->bound, block, gaps);
        for (int k = 0; k < FAN; k++)
            ((int32_t *)ranks->keys)[k] = (int32_t)(rank_of_exact_gap(gaps[k]) & -FAN) | k;
        return wanted;
    }
    filter_block(query, held, block, sums);
    SHOAL_UNROLL
    for (int k = 0; k < BLOCK_VECTORS; k++)
        ranks->keys[k] = ((vector_i32)sums[k] & -FAN) | members_from(k * LANES_32);
    return wanted & at_most(sums, query->reach);
}

/* Of some children, the one to take next, or NO_CHILD if all are out of reach by now. */
SHOAL_FN int nearest_child(const tree_query *query, const child_ranks *ranks,
                           const int32_t *least_rows, uint32_t children, child_order order) {
    const int32_t *keys = (const int32_t *)ranks->keys;
    uint32_t least = UINT32_MAX;
    if (order == NEAREST_THEN_LOWEST) {
        uint64_t best = UINT64_MAX;
        for (; children; children &= children - 1) {
            const int k = lowest_bit(children);
            const uint64_t key = (uint64_t)(keys[k] & -FAN) << 32 | (uint32_t)least_rows[k];
            least = key < best ? (uint32_t)keys[k] : least;
            best = SHOAL_MIN(best, key);
        }
    } else {
        vector_i32 lowest = (vector_i32){0} - 1;
        SHOAL_UNROLL
        for (int k = 0; k < BLOCK_VECTORS; k++) {
            const vector_i32 bits =
                (vector_i32)(((vector_u32){0} + 1) << (vector_u32)members_from(k * LANES_32));
            lowest = least_unsigned(lowest, ranks->keys[k] | ((bits & (int32_t)children) == 0));
        }
        least = least_of_vector(lowest);
    }
    return (least & -FAN) <= rank_of_reach(query) ? (int)(least % FAN) : NO_CHILD;
}

/* nearest_child has looked. */
SHOAL_FN bool is_still_in_reach(const search_state *search, const tree_query *query,
                                held_query held, tree_block block, int k) {
    (void)search, (void)query, (void)held, (void)block, (void)k;
    return true;
}

/* Defines launch_<name> for `void name(const type *, int32_t team, int test)`. The last argument is
 * the blocks on a GPU's multiprocessor. */
#define SHOAL_WALK(name, type, blocks)                                                             \
    SHOAL_LOOP(filtered_##name, type, WARP_GRAIN, name(&state, (int32_t)item, FILTER_ANY_AXES))    \
    SHOAL_LOOP(exact_##name, type, WARP_GRAIN, name(&state, (int32_t)item, TEST_EXACTLY))          \
    static void launch_##name(shoal_context *context, const void *state, int64_t teams) {          \
        const bool is_exact = ((const search_state *)state)->test == TEST_EXACTLY;                 \
        (is_exact ? launch_exact_##name : launch_filtered_##name)(context, state, teams);          \
    }

/* The same for a kernel that only tests exactly, and takes no such argument. */
#define SHOAL_EXACT_WALK(name, type) SHOAL_WARP(name, type)
