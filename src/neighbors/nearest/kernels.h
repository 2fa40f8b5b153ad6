/* The table of state.h, and its smallest kernels. */
#pragma once

#include "neighbors/nearest/heaps.h"
#include "neighbors/nearest/listed.h"

SHOAL_FN void number_query(const nearest_state *nearest, int32_t number) {
    nearest->places[number] = nearest->first_place + number;
}

SHOAL_FN void clear_row(const nearest_state *nearest, int32_t name) {
    const nearest_output *out = &nearest->out;
    for (int64_t at = name * out->width + own_lane(); at < (name + (int64_t)1) * out->width;
         at += LANES) {
        out->indices[at] = -1;
        if (out->distances)
            out->distances[at] = INFINITY;
    }
}

/* One row of each `stride`, at no fixed offset. */
SHOAL_FN void pick_sample(const nearest_state *nearest, int32_t place) {
    const point_set *points = &nearest->search.tree.points;
    const int32_t stride = nearest->out.stride, row = points->rows[place], part = row / stride;
    const int32_t rows = SHOAL_MIN(points->input.count - part * stride, stride);
    if ((uint64_t)(row - part * stride) == mix_bits((uint64_t)part) % (uint64_t)rows)
        nearest->places[part] = place;
}

SHOAL_FN void cut_patch(const mend_state *mend, int32_t number) {
    const point_set *queries = &mend->search.queries;
    const int32_t row = name_of_row(queries, row_at(queries, chosen_place(&mend->search, number)));
    int32_t *patch = mend->patches + number * (1 + mend->row_words);
    for (int64_t at = own_lane(); at <= mend->row_words; at += LANES)
        patch[at] = at == 0 ? row : mend->staged[row * mend->row_words + at - 1];
}

SHOAL_WALK(list_16, nearest_state, 8)
SHOAL_WALK(list_32, nearest_state, 5)
SHOAL_WALK(list_64, nearest_state, 4)
SHOAL_WARP(empty_heap, nearest_state)
SHOAL_EXACT_WALK(heap_nearest, nearest_state)
SHOAL_EACH(write_heap, nearest_state)
SHOAL_EACH(number_query, nearest_state)
SHOAL_WARP(clear_row, nearest_state)
SHOAL_EACH(pick_sample, nearest_state)
SHOAL_WARP(merge_candidates, merge_state)
SHOAL_WARP(cut_patch, mend_state)

#define NEAREST_KERNEL_TABLE                                                                       \
    {{launch_list_16, launch_list_32, launch_list_64},                                             \
     launch_empty_heap,                                                                            \
     launch_heap_nearest,                                                                          \
     launch_write_heap,                                                                            \
     launch_number_query,                                                                          \
     launch_clear_row,                                                                             \
     launch_pick_sample,                                                                           \
     launch_merge_candidates,                                                                      \
     launch_cut_patch}
