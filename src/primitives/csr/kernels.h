/* The kernels of csr.h, in which the lanes share a row. Include a back end's launch
 * header first. */
#pragma once

#include "primitives/csr/state.h"
#include "neighbors/long_item.h"
#include "neighbors/pairs.h"

/* A bitonic network in which every comparison ascends, so that a missing end needs no padding. */
#define DEFINE_ROW_SORT(name, type)                                                                \
    SHOAL_FN void name(type values[], int64_t count) {                                             \
        for (int64_t size = 2; size / 2 < count; size *= 2)                                        \
            for (int64_t step = size / 2; step > 0 && item_goes_on(count); step /= 2) {            \
                for (int64_t k = own_lane(); k < count; k += LANES) {                              \
                    const int64_t low = 2 * k - (k & (step - 1));                                  \
                    const int64_t high = low ^ (2 * step == size ? size - 1 : step);               \
                    if (low >= count)                                                              \
                        break;                                                                     \
                    if (high >= count)                                                             \
                        continue;                                                                  \
                    const type a = values[low], b = values[high];                                  \
                    values[low] = SHOAL_MIN(a, b);                                                 \
                    values[high] = SHOAL_MAX(a, b);                                                \
                }                                                                                  \
                gather_lanes();                                                                    \
            }                                                                                      \
    }

DEFINE_ROW_SORT(sort_by_network, int32_t)
DEFINE_ROW_SORT(sort_wide_row, int64_t)

SHOAL_FN void sort_row(int32_t *values, int64_t count) {
    enum { SHORT_ROW = LANES == 1 ? 48 : 0 }; /* for one lane, insertion is quicker up to here */
    if (count > SHORT_ROW) {
        sort_by_network(values, count);
        return;
    }
    for (int64_t next = 1; next < count; next++) {
        int32_t moving = values[next];
        for (int64_t k = 0; k < next; k++) {
            const int32_t other = values[k];
            values[k] = SHOAL_MIN(other, moving);
            moving = SHOAL_MAX(other, moving);
        }
        values[next] = moving;
    }
}

/* ---- Radius graphs ---- */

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

/* ---- The caller's graphs ---- */

SHOAL_FN int64_t row_begin(const csr_state *graph, int64_t row) {
    return column_integer(&graph->offsets, row);
}

SHOAL_FN int32_t entry_at(const csr_state *graph, int64_t entry) {
    return (int32_t)column_integer(&graph->neighbors, entry);
}

#define FOR_ENTRIES(entry, graph, row)                                                             \
    for (int64_t entry = row_begin(graph, row) + own_lane(), end_ = row_begin(graph, (row) + 1);   \
         (entry) < end_; (entry) += LANES)

SHOAL_FN void check_stored_row(const csr_state *graph, int32_t row) {
    const int64_t begin = row_begin(graph, row), end = row_begin(graph, row + 1);
    if (begin < 0 || end < begin || end > graph->entries || (row == 0 && begin != 0) ||
        (row == graph->rows - 1 && end != graph->entries)) {
        atomic_min64(graph->fault, fault_at(row, SHOAL_FAULT_LENGTH));
        return;
    }
    FOR_ENTRIES (entry, graph, row)
        if ((uint64_t)column_integer(&graph->neighbors, entry) >= (uint64_t)graph->points)
            atomic_min64(graph->fault, fault_at(row, SHOAL_FAULT_NODE));
        else if (graph->must_ascend && entry > begin &&
                 entry_at(graph, entry) <= entry_at(graph, entry - 1))
            atomic_min64(graph->fault, fault_at(row, SHOAL_FAULT_UNSORTED));
}

SHOAL_FN void count_stored_row(const csr_state *graph, int32_t row) {
    enum { MOST_IN_A_LANE = (INT32_MAX - 1) / LANES };
    int32_t others = 0;
    FOR_ENTRIES (entry, graph, row)
        others += entry_at(graph, entry) != row && others < MOST_IN_A_LANE;
    others = sum_of_lanes(others);
    if (own_lane() == 0)
        graph->search.counts[row] = 1 + others;
}

SHOAL_FN void weigh_stored_row(const csr_state *graph, int32_t row) {
    int128 others = 0;
    FOR_ENTRIES (entry, graph, row)
        if (entry_at(graph, entry) != row)
            others += point_weight(&graph->search, entry_at(graph, entry));
    if (others != 0)
        add_to_sum(&graph->search.sums[row], others);
}

SHOAL_FN void use_stored_row(const csr_state *graph, int32_t row) {
    FOR_ENTRIES (entry, graph, row)
        if (pair_matters(&graph->search, row, entry_at(graph, entry)))
            use_pair(&graph->search, row, entry_at(graph, entry));
}

SHOAL_FN void list_row(const csr_state *graph, int32_t row) {
    FOR_ENTRIES (entry, graph, row) {
        graph->sources[entry] = row;
        graph->targets[entry] = entry_at(graph, entry);
    }
}

SHOAL_FN bool row_has(const csr_state *graph, int32_t row, int32_t neighbor) {
    int64_t begin = row_begin(graph, row), end = row_begin(graph, row + 1);
    while (begin < end) {
        const int64_t middle = (begin + end) / 2;
        if (entry_at(graph, middle) == neighbor)
            return true;
        if (entry_at(graph, middle) < neighbor)
            begin = middle + 1;
        else
            end = middle;
    }
    return false;
}

/* Without targets it only counts. A pair that both ends store is left to the lower. */
SHOAL_FN void gather_pairs(const csr_state *graph, int32_t row) {
    FOR_ENTRIES (entry, graph, row) {
        const int32_t other = entry_at(graph, entry), lower = SHOAL_MIN(row, other);
        if (other == row || (other < row && row_has(graph, other, row)))
            continue;
        if (graph->targets)
            graph->targets[graph->pair_offsets[lower] + atomic_add(&graph->pair_counts[lower], 1)] =
                SHOAL_MAX(row, other);
        else
            atomic_add64((uint64_t *)&graph->pair_offsets[lower], 1);
    }
}

SHOAL_FN void finish_pairs(const csr_state *graph, int32_t row) {
    const int64_t first = graph->pair_offsets[row], end = graph->pair_offsets[row + 1];
    sort_wide_row(graph->targets + first, end - first);
    for (int64_t pair = first + own_lane(); pair < end; pair += LANES)
        graph->sources[pair] = row;
}

CSR_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

static const csr_kernels csr_kernel_table = {CSR_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
