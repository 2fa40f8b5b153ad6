/* The kernels of state.h. */
#pragma once

#include "neighbors/products/candidates.h"
#include "neighbors/radius/state.h"
#include "neighbors/walk/walk.h"
#include "primitives/csr/sort_row.h"
#include "space/reported.h"

/* ---- The tree's visitors ---- */

SHOAL_FN void count_in_tree(const radius_state *graph, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(&graph->search, team, test, ANY_ORDER, &path);
    const bool has_query = walk.query.is_live;
    int32_t count = graph->own;
    while (next_leaf(&walk)) {
        count += count_bits(neighbors_in_leaf(&walk));
        walk.query.is_live &= count < graph->limit;
    }
    if (has_query)
        graph->counts[row_at(&graph->search.queries, walk.query.place)] = count;
}

/* In the tree's order, rows come at random. So a CPU asks for them this far ahead. */
SHOAL_FN void prefetch_rows(const radius_state *graph, int32_t number) {
    enum { AHEAD = 16 };
    const search_state *search = &graph->search;
    if (LANES > 1 || number >= search->count - AHEAD)
        return;
    const int32_t far = row_at(&search->queries, chosen_place(search, number + AHEAD));
    prefetch(&graph->counts[far]);
    prefetch(&graph->offsets[far]);
    prefetch(&graph->neighbors[graph->offsets[row_at(&search->queries,
                                                     chosen_place(search, number + AHEAD / 2))]]);
}

SHOAL_FN void list_from_tree(const radius_state *graph, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(&graph->search, team, test, ANY_ORDER, &path);
    prefetch_rows(graph, walk.number);
    const int32_t row = row_at(&graph->search.queries, walk.query.place),
                  count = graph->counts[row];
    int32_t *next = graph->neighbors + graph->offsets[row];
    const int32_t *end = next + count;
    walk.query.is_live &= count <= graph->cap;
    if (walk.query.is_live && graph->own)
        *next++ = row;
    walk.query.is_live &= next < end;
    while (next_leaf(&walk)) {
        for (uint32_t near = neighbors_in_leaf(&walk); near; near &= near - 1)
            *next++ = graph->search.tree.points.rows[walk.node * FAN + lowest_bit(near)];
        walk.query.is_live &= next < end;
    }
}

/* ---- Pairs that come in no order ---- */

/* Before counting, or with `listed` before listing. */
SHOAL_FN void begin_row(const radius_state *graph, int32_t row) {
    (graph->listed ? graph->listed : graph->counts)[row] = graph->own;
    if (graph->listed && graph->own)
        graph->neighbors[graph->offsets[row]] = row;
}

SHOAL_FN void count_pair(const radius_state *graph, int32_t item) {
    const search_state *search = &graph->search;
    const place_pair pair = graph->batch.pairs[item];
    int32_t *of_query = &graph->counts[row_at(&search->queries, pair.query)];
    int32_t *of_point =
        search->same_points ? &graph->counts[search->tree.points.rows[pair.point]] : of_query;
    if ((racy_load(of_query) >= graph->limit && racy_load(of_point) >= graph->limit) ||
        !is_pair_of_neighbors(search, &graph->batch, pair))
        return;
    atomic_add(of_query, 1);
    if (search->same_points)
        atomic_add(of_point, 1);
}

SHOAL_FN void list_pair(const radius_state *graph, int32_t item) {
    const search_state *search = &graph->search;
    const place_pair pair = graph->batch.pairs[item];
    const int32_t query = row_at(&search->queries, pair.query),
                  point = search->tree.points.rows[pair.point];
    const bool for_query = graph->counts[query] <= graph->cap,
               for_point = search->same_points && graph->counts[point] <= graph->cap;
    if (!(for_query || for_point) || !is_pair_of_neighbors(search, &graph->batch, pair))
        return;
    if (for_query)
        graph->neighbors[graph->offsets[query] + atomic_add(&graph->listed[query], 1)] = point;
    if (for_point)
        graph->neighbors[graph->offsets[point] + atomic_add(&graph->listed[point], 1)] = query;
}

/* ---- For either ---- */

/* A scan will turn these into offsets. */
SHOAL_FN void write_length(const radius_state *graph, int32_t row) {
    graph->offsets[row] = SHOAL_MIN(graph->counts[row], graph->cap);
}

SHOAL_FN void note_if_capped(const radius_state *graph, int32_t number) {
    const int32_t place = chosen_place(&graph->search, number);
    if (graph->counts[row_at(&graph->search.queries, place)] > graph->cap)
        graph->capped[atomic_add(graph->capped_count, 1)] = place;
}

SHOAL_FN void finish_row(const radius_state *graph, int32_t row) {
    const search_state *search = &graph->search;
    const int64_t first = graph->offsets[row], end = graph->offsets[row + 1];
    sort_row(graph->neighbors + first, end - first);
    for (int64_t at = first + own_lane(); graph->distances && at < end; at += LANES)
        graph->distances[at] =
            reported_distance(search->tree.rule.metric,
                              measure_between(&search->tree.rule, &search->queries.input, row,
                                              &search->tree.points.input, graph->neighbors[at]));
}

/* ---- The caller's rows, of which a mask may have left some out ---- */

SHOAL_FN void spread_row(const radius_state *graph, int32_t row) {
    const bool has_all = graph->kept_rows == graph->all_rows;
    int32_t before = has_all ? row : 0;
    for (uint32_t left = has_all ? 0 : (uint32_t)graph->kept_rows; left > 0; left /= 2)
        if (graph->names[before + left / 2] < row)
            before += (int32_t)(left - left / 2);
    const bool is_kept = has_all || (before < graph->kept_rows && graph->names[before] == row);
    const int64_t begin = graph->offsets[before], end = graph->offsets[before + is_kept];
    if (graph->all_degrees) {
        graph->all_degrees[row] = (int32_t)(end - begin);
        return;
    }
    graph->all_offsets[row + 1] = end;
    if (row == 0)
        graph->all_offsets[0] = 0;
}

SHOAL_FN void name_neighbors(const radius_state *graph, int32_t row) {
    for (int64_t at = graph->offsets[row] + own_lane(); at < graph->offsets[row + 1]; at += LANES)
        graph->neighbors[at] = graph->names[graph->neighbors[at]];
}

RADIUS_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
SHOAL_WALK(count_in_tree, radius_state, 8)
SHOAL_WALK(list_from_tree, radius_state, 8)
