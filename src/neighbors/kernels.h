/* The table of state.h. */
#pragma once

#include "neighbors/rows.h"
#include "neighbors/tree_search.h"

#ifdef __CUDACC__
#include "neighbors/cuda_products.cuh"
#else
#include "neighbors/cpu_products.h"
#endif

/* For whole blocks. Padding has a norm that no product makes up for. */
SHOAL_FN void quantise_row(const search_state *search, const point_set *set, int32_t row) {
    const product_filter *filter = &search->products;
    int32_t norm = 0;
    for (int32_t axis = 0; axis < filter->axes; axis++) {
        const int32_t value = row < set->input.count && axis < set->input.dimensions
                                  ? quantum_of(input_value(&set->input, row, axis),
                                               search->centre[axis], filter->scale)
                                  : 0;
        *quantum_at(set->quantised, filter->axes, row, axis) = (quantum)value;
        norm += value * value;
    }
    set->half_norms[row] = row < set->input.count ? norm / 2 : INT32_MAX / 2;
}

SHOAL_FN void quantise_point(const search_state *search, int32_t row) {
    quantise_row(search, &search->points, row);
}

SHOAL_FN void quantise_query(const search_state *search, int32_t row) {
    quantise_row(search, &search->queries, row);
}

#define SHOAL_LAUNCHER_EACH SHOAL_EACH
#define SHOAL_LAUNCHER_MARK SHOAL_MARK
#define SHOAL_LAUNCHER_WARP SHOAL_WARP
#define SHOAL_LAUNCHER_PROGRAM(name, type) /* the product header has it */
#define SEARCH_LAUNCHER(kind, name) SHOAL_LAUNCHER_##kind(name, search_state)
SEARCH_KERNEL_LIST(SEARCH_LAUNCHER)

#define TREE_LAUNCHERS(name)                                                                       \
    SHOAL_FN void plain_##name(const search_state *search, int32_t place) {                        \
        const distance_rule plain = {SHOAL_METRIC_EUCLIDEAN, NULL};                                \
        name(search, plain, place);                                                                \
    }                                                                                              \
    SHOAL_FN void any_##name(const search_state *search, int32_t place) {                          \
        name(search, search->rule, place);                                                         \
    }                                                                                              \
    SHOAL_WARP(plain_##name, search_state)                                                         \
    SHOAL_WARP(any_##name, search_state)
TREE_KERNEL_LIST(TREE_LAUNCHERS)

#define PLAIN_TREE_ENTRY(name) launch_plain_##name,
#define ANY_TREE_ENTRY(name) launch_any_##name,
#define SEARCH_KERNEL_TABLE                                                                        \
    {SEARCH_KERNEL_LIST(SHOAL_KERNEL_ENTRY){TREE_KERNEL_LIST(PLAIN_TREE_ENTRY)},                   \
     {TREE_KERNEL_LIST(ANY_TREE_ENTRY)},                                                           \
     LEAF_AXES,                                                                                    \
     PRODUCT_AXES,                                                                                 \
     sizeof(quantum),                                                                              \
     PRODUCT_COST,                                                                                 \
     EXACT_COST,                                                                                   \
     launch_write_degree,                                                                          \
     launch_finish_row}
