/* shoal_remove_unused_nodes and shoal_cut_edges: mark what stays in a bitmap, and go to
 * its ranks. */
#include <inttypes.h>

#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "graph/edges.h"
#include "graph/features.h"

#define SLAB_EDGES ((int64_t)1 << 30) /* ranks are 32-bit */

static void plan_compaction(scratch_plan *plan, void *opaque) {
    compaction_state *state = opaque;
    const int64_t rows = state->of_nodes ? state->graph.nodes : state->graph.edges.count;
    shoal_plan_frame(plan, &state->graph.frame);
    state->kept = PLAN_ARRAY(plan, bitmap_word, bitmap_words(SHOAL_MAX(rows, 1)));
}

static bool check_room(shoal_context *context, program_report report, const char *rows,
                       int64_t kept, int64_t room) {
    if (fault_kind(report.fault) == SHOAL_FAULT_ROOM)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "%" PRId64 " %s are kept, but the outputs have room for %" PRId64, kept, rows,
                   room);
    return !failed(context);
}

static bool check_info(shoal_context *context, const shoal_kept_info *info) {
    return shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_kept_info, device));
}

static shoal_status end_with_info(shoal_context *context, int64_t kept, shoal_kept_info *info) {
    const shoal_kept_info found = {.n_kept = kept, .device = context->computes_on};
    return shoal_end_with_info(context, info, &found, sizeof found);
}

/* ---- Removing unused nodes ---- */

typedef struct node_removal {
    const shoal_array *edges, *new_edges, *kept;
    const shoal_features *features;
    int64_t nodes;
} node_removal;

static bool check_removal(shoal_context *context, const node_removal *given, followers *all,
                          int64_t *room) {
    if (!shoal_check_edges(context, given->edges) ||
        !shoal_check_count(context, "n_nodes", given->nodes) ||
        !shoal_check_output(context, "new_edges", given->new_edges, given->edges) ||
        (given->kept && !shoal_check_room(context, "kept", given->kept, given->edges->dtype)))
        return false;
    const bool in_place = shoal_same_view(given->edges, given->new_edges);
    const named_array arrays[] = {{"new_edges", given->new_edges},
                                  {"kept", given->kept},
                                  {"edges", in_place ? NULL : given->edges}};
    *room = given->kept ? given->kept->shape[0] : given->nodes;
    return shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 2) &&
           shoal_read_features(context, all, given->features, arrays, COUNT_OF(arrays), 2, room);
}

static int64_t remove_nodes(shoal_context *context, compaction_state *state,
                            const node_removal *given) {
    followers all = {.rows = given->nodes};
    if (!check_removal(context, given, &all, &state->room) ||
        !shoal_choose_graph_device(context, 0))
        return 0;
    const shoal_array edges = shoal_stage_input(context, given->edges);
    const shoal_array new_edges = shoal_usable_in_place(context, given->new_edges)
                                      ? *given->new_edges
                                      : shoal_stage_room(context, given->new_edges);
    const shoal_array kept =
        given->kept ? shoal_stage_room(context, given->kept) : (shoal_array){0};
    state->graph.edges = shoal_edge_list(&edges);
    state->graph.nodes = (int32_t)given->nodes;
    state->of_nodes = true;
    state->renumbered = shoal_edge_list(&new_edges);
    state->graph.frame.leaves_last_step =
        shoal_delivers_to_host(context) && edges.shape[1] <= INT32_MAX;
    state->kept_nodes = kept.data;
    if (!shoal_place_planned(context, GRAPH_LOOP, plan_compaction, state))
        return 0;

    shoal_call_phase(context, "remove", 0);
    const program_report report =
        shoal_compact(context, KERNELS(context, graph_kernels)->remove_unused, state, &all);
    const int64_t count = (int64_t)report.count;
    if (shoal_check_node_ids(context, report.fault, 0, state->graph.nodes) &&
        check_room(context, report, "nodes", count, state->room)) {
        shoal_deliver_rows(context, &kept, given->kept, count);
        if (state->graph.frame.leaves_last_step)
            shoal_launch_last(context, KERNELS(context, graph_kernels)->renumber_edge, state,
                              edges.shape[1], new_edges.data,
                              (int64_t)shoal_dtype_bytes(edges.dtype));
        shoal_move(context, &new_edges, given->new_edges);
    }
    return count;
}

shoal_status shoal_remove_unused_nodes(shoal_context *context, const shoal_array *edges,
                                       int64_t n_nodes, const shoal_array *new_edges,
                                       const shoal_array *kept, const shoal_features *features,
                                       shoal_kept_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    const node_removal given = {edges, new_edges, kept, features, n_nodes};
    compaction_state state = {0};
    /* One attempt only, since the edges may be renumbered in place. */
    return end_with_info(
        context, check_info(context, info) ? remove_nodes(context, &state, &given) : 0, info);
}

shoal_status shoal_remove_unused_nodes_async(shoal_context *context, const shoal_array *edges,
                                             int64_t max_nodes, const shoal_array *new_edges,
                                             const shoal_array *kept,
                                             const shoal_features *features, const int64_t *n_edges,
                                             const int64_t *n_nodes, shoal_outcome *outcome) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    const node_removal given = {edges, new_edges, kept, features, max_nodes};
    compaction_state state = {0};
    if (shoal_begin_async_graph(context, &state.graph, n_edges, n_nodes, outcome))
        remove_nodes(context, &state, &given);
    return shoal_call_end(context);
}

/* ---- Cutting edges ---- */

typedef struct edge_cut {
    const shoal_array *edges, *scores, *kept_edges, *kept_scores;
    const shoal_features *features;
    double cut;
    int64_t kept;
} edge_cut;

static bool check_kept_edges(shoal_context *context, const edge_cut *given, int64_t *room) {
    if (!shoal_check_description(context, "kept_edges", given->kept_edges))
        return false;
    *room = given->kept_edges->shape[given->kept_edges->rank - 1];
    const shoal_array like = shoal_matrix(NULL, given->edges->dtype, 2, *room);
    return shoal_check_output(context, "kept_edges", given->kept_edges, &like);
}

static bool check_cut(shoal_context *context, const edge_cut *given, followers *all,
                      int64_t *room) {
    if (!shoal_check_edges(context, given->edges))
        return false;
    *room = all->rows = given->edges->shape[1];
    if (!shoal_check_column(context, "scores", given->scores, all->rows, FLOATS) ||
        !shoal_check_threshold(context, "cut", given->cut) ||
        (given->kept_edges && !check_kept_edges(context, given, room)) ||
        (given->kept_scores &&
         !shoal_check_room(context, "kept_scores", given->kept_scores, given->scores->dtype)))
        return false;
    if (given->kept_scores)
        *room = SHOAL_MIN(*room, given->kept_scores->shape[0]);
    const named_array arrays[] = {{"kept_edges", given->kept_edges},
                                  {"kept_scores", given->kept_scores},
                                  {"edges", given->edges},
                                  {"scores", given->scores}};
    return shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 2) &&
           shoal_read_features(context, all, given->features, arrays, COUNT_OF(arrays), 2, room);
}

/* Sources and targets that lie apart travel apart, or the host would have to part them. */
static void follow_edges(const shoal_context *context, followers *all, const shoal_array *edges,
                         const shoal_array *kept) {
    const shoal_array kept_pairs = shoal_transposed(kept);
    const int ends = shoal_usable_in_place(context, kept) || shoal_is_packed(&kept_pairs) ? 2 : 1;
    for (int first = 0; first < 2; first += ends) {
        const shoal_array from = shoal_rows_of(edges, first, ends),
                          to = shoal_rows_of(kept, first, ends);
        all->own[all->own_count++] = (row_pair){shoal_transposed(&from), shoal_transposed(&to)};
    }
}

static void cut_edges(shoal_context *context, void *opaque) {
    edge_cut *given = opaque;
    followers all = {0};
    int64_t room = 0;
    if (!check_cut(context, given, &all, &room) || !shoal_choose_graph_device(context, 0))
        return;
    const shoal_array edges = shoal_stage_input(context, given->edges);
    const shoal_array scores = shoal_stage_input(context, given->scores);
    if (given->kept_edges)
        follow_edges(context, &all, &edges, given->kept_edges);
    if (given->kept_scores)
        all.own[all.own_count++] = (row_pair){scores, *given->kept_scores};
    compaction_state state = {.graph = {.edges = shoal_edge_list(&edges), .nodes = INT32_MAX},
                              .scores = {scores.data, scores.strides[0], scores.dtype},
                              .cut = shoal_threshold_for(&scores, given->cut)};
    state.graph.edges.count = SHOAL_MIN(edges.shape[1], SLAB_EDGES);
    shoal_reserve_planned(context, plan_compaction, &state);

    shoal_call_phase(context, "cut", 1);
    for (; all.first_row < edges.shape[1] && !failed(context); all.first_row += all.rows) {
        state.graph.edges.count = all.rows = SHOAL_MIN(edges.shape[1] - all.first_row, SLAB_EDGES);
        state.graph.edges.sources = (char *)edges.data + all.first_row * edges.strides[1];
        state.scores.data = (char *)scores.data + all.first_row * scores.strides[0];
        state.room = room - all.first_kept;
        const program_report report =
            shoal_compact(context, KERNELS(context, graph_kernels)->cut_by_score, &state, &all);
        all.first_kept += (int64_t)report.count;
        shoal_check_node_ids(context, report.fault, all.first_row, INT32_MAX);
        check_room(context, report, "edges", all.first_kept, room);
    }
    given->kept = all.first_kept;
}

shoal_status shoal_cut_edges(shoal_context *context, const shoal_array *edges,
                             const shoal_array *scores, double cut, const shoal_array *kept_edges,
                             const shoal_array *kept_scores, const shoal_features *features,
                             shoal_kept_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    edge_cut given = {edges, scores, kept_edges, kept_scores, features, .cut = cut};
    if (check_info(context, info))
        shoal_call_attempts(context, cut_edges, &given);
    return end_with_info(context, given.kept, info);
}
