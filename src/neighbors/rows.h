/* Kernels that finish the rows of a radius graph. */
#pragma once

#include "neighbors/lanes.h"
#include "neighbors/pairs.h"
#include "primitives/csr/sort_row.h"

/* Also the lengths that a scan will turn into offsets. */
SHOAL_FN void write_degree(const row_state *rows, int32_t query) {
    const int32_t count = rows->search.counts[query],
                  degree = SHOAL_MIN(count, rows->max_neighbors);
    if (rows->degrees)
        rows->degrees[query] = degree;
    if (rows->search.offsets)
        ((int64_t *)rows->search.offsets)[query] = count;
    rows->offsets[query] = degree;
}

/* Below 2^63, and above the 0 that puts a point before its copies in its own row. */
SHOAL_FN uint64_t nearness_of(double measure) {
    return ordered_bits(measure) - ordered_bits(0) + 1;
}

SHOAL_FN int64_t count_below(const uint64_t *values, int64_t count, uint64_t bound) {
    int32_t below = 0;
    for (int64_t k = own_lane(); k < count; k += LANES)
        below += values[k] < bound;
    return sum_of_lanes(below);
}

/* Keeps the nearest of a sorted row, in their order. The bound is found bit by bit. */
SHOAL_FN void keep_nearest(const int32_t *from, const uint64_t *nearness, int64_t count,
                           int32_t *to, int64_t wanted) {
    uint64_t bound = 0;
    int64_t below = 0;
    for (uint64_t bit = (uint64_t)1 << 62; bit && below < wanted; bit /= 2) {
        const int64_t tried = count_below(nearness, count, bound | bit);
        if (tried <= wanted) {
            bound |= bit;
            below = tried;
        }
    }
    for (int64_t first = 0, ties = wanted - below; first < count; first += WORD_BITS) {
        uint32_t kept = low_bits((int)SHOAL_MIN(count - first, (int64_t)WORD_BITS)), tied = kept;
        KEEP_LANES(tied, k, nearness[first + k] == bound);
        KEEP_LANES(kept, k,
                   nearness[first + k] < bound ||
                       (tied >> k & 1 && count_bits(tied & low_bits(k)) < ties));
        FOR_LANES (k, kept)
            to[count_bits(kept & low_bits(k))] = from[first + k];
        to += count_bits(kept);
        ties -= count_bits(tied);
    }
    gather_lanes();
}

SHOAL_FN void finish_row(const row_state *rows, int32_t item) {
    const search_state *search = &rows->search;
    const int32_t query = search->batch.begin + item;
    const int64_t found = search->offsets[query + 1] - search->offsets[query];
    const int64_t first = rows->offsets[query], degree = rows->offsets[query + 1] - first;
    int32_t *all = row_of(search, query);
    sort_row(all, found);
    if (rows->nearness) {
        uint64_t *nearness = rows->nearness + (all - search->neighbors);
        for (int64_t k = own_lane(); k < found; k += LANES)
            nearness[k] = found == degree || (search->same_points && all[k] == query)
                              ? 0
                              : nearness_of(measure_of(search, &search->rule, query, all[k]));
        gather_lanes();
        keep_nearest(all, nearness, found, rows->neighbors + first, degree);
    }
    for (int64_t k = first + own_lane(); rows->distances && k < first + degree; k += LANES)
        rows->distances[k] = distance_of(
            search->rule.metric, measure_of(search, &search->rule, query, rows->neighbors[k]));
}

SHOAL_EACH(write_degree, row_state)
SHOAL_WARP(finish_row, row_state)
