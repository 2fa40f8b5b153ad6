/* Writing the rows of a result. */
#pragma once

#include "neighbors/nearest/state.h"
#include "primitives/launch.h"
#include "space/reported.h"

/* Where the query's other neighbours begin. */
SHOAL_FN int64_t start_of_row(const nearest_state *nearest, int32_t place) {
    const nearest_output *out = &nearest->out;
    const int32_t row = row_at(&nearest->search.queries, place);
    if (out->stride)
        return row / out->stride;
    const int32_t name = name_of_row(&nearest->search.queries, row);
    return (out->offsets ? out->offsets[name] : name * out->width) + out->leads_itself;
}

SHOAL_FN void write_itself(const nearest_state *nearest, int32_t place, int64_t start) {
    const point_set *queries = &nearest->search.queries;
    if (!nearest->out.leads_itself)
        return;
    nearest->out.indices[start - 1] = name_of_row(queries, row_at(queries, place));
    if (nearest->out.distances)
        nearest->out.distances[start - 1] = 0;
}

enum { NO_ROW = INT32_MAX };

SHOAL_FN void write_neighbor(const nearest_state *nearest, int64_t at, heap_entry found) {
    const search_state *search = &nearest->search;
    const bool is_there = found.row != NO_ROW && found.measure <= search->bound;
    if (nearest->out.indices)
        nearest->out.indices[at] = is_there ? name_of_row(&search->tree.points, found.row) : -1;
    if (!nearest->out.distances)
        return;
    const double distance =
        is_there ? reported_distance(search->tree.rule.metric, found.measure) : INFINITY;
    nearest->out.distances[at] = nearest->out.stride && distance == 0 ? MIN_EPS : distance;
}

/* Its entries are LANES apart, so that a warp's lanes touch theirs together. */
SHOAL_FN int32_t *list_at(int32_t *lists, int32_t length, int32_t place) {
    return lists + (int64_t)(place / LANES) * LANES * length + place % LANES;
}

SHOAL_FN void write_last_measure(const nearest_state *nearest, int32_t place, heap_entry last) {
    const bool is_there = last.row != NO_ROW && last.measure <= nearest->search.bound;
    nearest->out.placed.measures[place] = is_there ? last.measure : INFINITY;
}

SHOAL_FN bool comes_first(heap_entry a, heap_entry b) {
    return (a.measure < b.measure) | ((a.measure == b.measure) & (a.row < b.row));
}

SHOAL_FN void leave_query(const left_queries *left, int32_t place, float ceiling) {
    const int32_t number = atomic_add(left->count, 1);
    left->places[number] = place;
    left->ceilings[number] = ceiling;
}
