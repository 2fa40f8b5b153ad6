/* Adding a list of candidates to the sums of a batch of queries: the filter of pairs.h, and the
 * contract's test for what that leaves in doubt. */
#pragma once

#include "dbscan/bulk/pairs.h"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "dbscan/bulk/cuda_hopper.cuh"
#endif

SHOAL_FN float excess_of(bulk_shape shape, const query_batch *batch, int k, const float *slots) {
    float sum = uses_squares(shape.metric) ? batch->start[k] + slots[shape.axes] : 0;
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++)
        if (axis < shape.axes)
            sum = uses_squares(shape.metric)
                      ? multiply_add(batch->block.at[axis][k], slots[axis], sum)
                      : add_local(shape, sum, fabsf(batch->block.at[axis][k] - slots[axis]));
    return uses_squares(shape.metric) ? sum : sum + batch->start[k];
}

/* Sums the sure neighbours, and returns the members that have a pair within the band. As unsigned
 * numbers, negative floats come after all others. */
SHOAL_FN uint32_t filter_candidates(bulk_shape shape, float band, const query_batch *batch,
                                    const candidate_list *list, int length, bool has_units,
                                    int32_t sums[OWN]) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if (shape.axes == FEW_AXES && !has_units)
        return filter_by_products(band, batch, list, length, sums);
#endif
    uint32_t closest_misses[OWN], in_doubt = 0;
    for (int k = 0; k < OWN; k++) {
        sums[k] = 0;
        closest_misses[k] = UINT32_MAX;
    }
#ifdef __CUDACC__
#pragma unroll 8
#endif
    for (int at = 0; at < length; at++) {
        const float *slots = list->slots + (ptrdiff_t)at * slots_of(shape);
        for (int k = 0; k < OWN; k++) {
            const float excess = excess_of(shape, batch, k, slots);
            const int32_t is_near = (int32_t)(bits_of_float(excess) >> 31);
            sums[k] += has_units ? list->units[at] & -is_near : is_near;
            closest_misses[k] = SHOAL_MIN(closest_misses[k], bits_of_float(excess));
        }
    }
    for (int k = 0; k < OWN; k++)
        in_doubt |= lanes_where(closest_misses[k] <= bits_of_float(2 * band)) << k;
    return in_doubt;
}

SHOAL_RARE_FN bool are_exactly_neighbors(const search_state *search, int32_t place, int32_t other) {
    const tree_query query = {.test = TEST_EXACTLY, .layout = layout_of_tree(&search->tree)};
    return exact_measure(search, &query, place, other) <= search->bound;
}

/* Gives each lane a batch whose first query is this member's. */
SHOAL_FN void share_query(bulk_shape shape, const query_batch *batch, int member,
                          query_batch *shared) {
    shared->start[0] = value_of_lane(batch->start[member % OWN], member / OWN);
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++)
        if (axis < shape.axes)
            shared->block.at[axis][0] =
                value_of_lane(batch->block.at[axis][member % OWN], member / OWN);
}

/* The lanes share one member's candidates. */
SHOAL_FN int32_t sum_exactly(const bulk_state *state, bulk_shape shape, float band,
                             const query_batch *batch, int member, const candidate_list *list,
                             int length) {
    query_batch shared;
    share_query(shape, batch, member, &shared);
    int32_t sum = 0;
    for (int at = own_lane(); at < length; at += LANES) {
        const uint32_t excess = bits_of_float(
            excess_of(shape, &shared, 0, list->slots + (ptrdiff_t)at * slots_of(shape)));
        const bool is_near = excess <= bits_of_float(2 * band)
                                 ? are_exactly_neighbors(&state->search, batch->leaf * FAN + member,
                                                         list->places[at])
                                 : excess >> 31;
        sum += (state->units ? list->units[at] : 1) & -(int32_t)is_near;
    }
    return sum_of_lanes(sum);
}

SHOAL_FN void meet_candidates(const bulk_state *state, bulk_shape shape, float band,
                              query_batch *batch, const candidate_list *list, int length) {
    int32_t sums[OWN];
    gather_lanes();
    uint32_t in_doubt = state->units
                            ? filter_candidates(shape, band, batch, list, length, true, sums)
                            : filter_candidates(shape, band, batch, list, length, false, sums);
    for (in_doubt &= batch->members; in_doubt; in_doubt &= in_doubt - 1) {
        const int member = lowest_bit(in_doubt);
        const int32_t sum = sum_exactly(state, shape, band, batch, member, list, length);
        if (member / OWN == own_lane())
            sums[member % OWN] = sum;
    }
    for (int k = 0; k < OWN; k++)
        batch->sums[k] += sums[k];
    gather_lanes();
}
