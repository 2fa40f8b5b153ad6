/* The filter of meet.h for three axes, on Hopper's tensor cores.
 *
 * A candidate's four slots times (at, 1) of a query, added to its start, are the pair's excess. The
 * cores multiply 16 queries by 8 candidates in float64, which rounds less than the band allows.
 * Most other GPUs are slow at that.
 *
 * Of each four lanes, one holds each of the four factors of their queries and their candidate, and
 * gets the excesses of those queries for two of the candidates. */
#pragma once

#include <limits.h>

#include "dbscan/bulk/pairs.h"

enum {
    FACTORS = FEW_AXES + 1,
    QUADS = WARP_SIZE / FACTORS, /* of lanes, and so the candidates of one step */
    QUAD_QUERIES = FAN / QUADS,  /* which are QUADS apart */
};
static_assert(MOST_CANDIDATES <= UINT8_MAX, "a count takes one byte");

typedef struct quad_queries {
    double factors[QUAD_QUERIES], starts[QUAD_QUERIES][2];
    uint32_t counts[QUAD_QUERIES], closest_misses[QUAD_QUERIES];
} quad_queries;

SHOAL_FN quad_queries deal_queries(const query_batch *batch) {
    quad_queries own;
    SHOAL_UNROLL
    for (int k = 0; k < QUAD_QUERIES; k++) {
        const int member = own_lane() / FACTORS + k * QUADS;
        float factor = 1;
        SHOAL_UNROLL
        for (int axis = 0; axis < FEW_AXES; axis++) {
            const float value = value_of_lane(batch->block.at[axis][0], member);
            factor = own_lane() % FACTORS == axis ? value : factor;
        }
        own.factors[k] = factor;
        /* Twice, or the compiler would make the second anew for each step. */
        own.starts[k][0] = value_of_lane(batch->start[0], member);
        own.starts[k][1] = value_of_lane(batch->start[0], member);
        own.counts[k] = 0;
        own.closest_misses[k] = UINT32_MAX;
    }
    return own;
}

/* The upper half of an excess has its sign, and tells whether it may be within the band. */
SHOAL_FN void take_excesses(quad_queries *own, int k, double first, double second) {
    const uint32_t a = __double2hiint(first), b = __double2hiint(second);
    own->counts[k] += a >> 31;
    asm volatile("" : "+r"(own->counts[k])); /* which keeps each to one shift-and-add */
    own->counts[k] += b >> 31;
    asm volatile("" : "+r"(own->counts[k]));
    own->closest_misses[k] = __vimin3_u32(own->closest_misses[k], a, b);
}

SHOAL_FN void multiply_step(quad_queries *own, double slot) {
    SHOAL_UNROLL
    for (int k = 0; k < QUAD_QUERIES; k += 2) {
        double found[4];
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
                     : "=d"(found[0]), "=d"(found[1]), "=d"(found[2]), "=d"(found[3])
                     : "d"(own->factors[k]), "d"(own->factors[k + 1]), "d"(slot),
                       "d"(own->starts[k][0]), "d"(own->starts[k][1]), "d"(own->starts[k + 1][0]),
                       "d"(own->starts[k + 1][1]));
        take_excesses(own, k, found[0], found[1]);
        take_excesses(own, k + 1, found[2], found[3]);
    }
}

SHOAL_FN uint32_t filter_by_products(float band, const query_batch *batch,
                                     const candidate_list *list, int length, int32_t *sum) {
    quad_queries own = deal_queries(batch);
    const float *slots = list->slots + own_lane();
#pragma unroll 2
    for (int step = 0; step < length / QUADS; step++, slots += WARP_SIZE)
        multiply_step(&own, *slots);
    const float slot_of_none = own_lane() % FACTORS == FEW_AXES ? 4 : 0; /* out of reach */
    if (length % QUADS)
        multiply_step(&own, own_lane() / FACTORS < length % QUADS ? *slots : slot_of_none);

    const uint32_t widest_miss = __double2hiint(2 * band);
    uint32_t counts = 0, in_doubt = 0;
    SHOAL_UNROLL
    for (int k = 0; k < QUAD_QUERIES; k++) {
        counts += own.counts[k] << CHAR_BIT * k;
        in_doubt |= (uint32_t)(own.closest_misses[k] <= widest_miss) << k * QUADS;
    }
    counts += __shfl_xor_sync(ALL_LANES, counts, 1);
    counts += __shfl_xor_sync(ALL_LANES, counts, 2);
    counts = value_of_lane(counts, own_lane() % QUADS * FACTORS); /* of this lane's own query */
    *sum = (uint8_t)(counts >> CHAR_BIT * (own_lane() / QUADS));
    return union_of_lanes(in_doubt << own_lane() / FACTORS);
}
