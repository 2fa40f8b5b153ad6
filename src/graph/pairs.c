/* shoal_graph_edges: from compressed rows to an edge list. */
#include "core/overlap.h"
#include "core/staging.h"
#include "graph/state.h"
#include "primitives/csr/csr.h"

static void plan_pairs(scratch_plan *plan, void *opaque) {
    pair_state *pairs = opaque;
    pairs->offsets = PLAN_ARRAY(plan, int64_t, (int64_t)pairs->graph.rows + 1);
    pairs->counts = PLAN_ARRAY(plan, int32_t, pairs->graph.rows);
}

static int64_t count_pairs(shoal_context *context, pair_state *pairs) {
    const shoal_backend *backend = context->backend;
    shoal_reserve_planned(context, plan_pairs, pairs);
    backend->fill(context, pairs->offsets, 0, sizeof(int64_t) * (size_t)pairs->graph.rows);
    backend->fill(context, pairs->counts, 0, sizeof(int32_t) * (size_t)pairs->graph.rows);
    KERNELS(context, graph_kernels)->gather_pairs(context, pairs, pairs->graph.rows);
    return shoal_sum_lengths(context, pairs->offsets, pairs->graph.rows);
}

static int64_t fetch_start(shoal_context *context, column starts, int64_t row) {
    int64_t fetched = 0;
    context->backend->fetch(context, &fetched, starts.data + row * starts.stride,
                            shoal_dtype_bytes(starts.dtype));
    starts.data = (char *)&fetched;
    return column_integer(&starts, 0);
}

static void list_edges(shoal_context *context, const shoal_array *offsets,
                       const shoal_array *neighbors, bool each_pair_once,
                       shoal_buffer **buffers[2]) {
    const graph_kernels *kernels = KERNELS(context, graph_kernels);
    csr_state graph = {.points = each_pair_once ? (int32_t)offsets->shape[0] - 1 : INT32_MAX,
                       .must_ascend = each_pair_once};
    if (!shoal_open_csr(context, &graph, offsets, neighbors))
        return;
    pair_state pairs = {.graph = graph};
    shoal_call_phase(context, "edges", 0.9);
    const int64_t count = each_pair_once ? count_pairs(context, &pairs) : graph.entries;
    shoal_array likes[2] = {shoal_matrix(NULL, SHOAL_INT64, 2, count)};
    likes[0].device = neighbors->device;
    if (!shoal_allocate_edges(context, count, likes, buffers))
        return;
    const shoal_array *edges = shoal_buffer_array(*buffers[0]),
                      staged = shoal_stage_output(context, edges);
    if (failed(context))
        return;
    pairs.sources = staged.data;
    pairs.targets = pairs.sources + count;
    const column starts = each_pair_once
                              ? (column){(char *)pairs.offsets, sizeof(int64_t), SHOAL_INT64}
                              : graph.offsets;
    const int64_t early = shoal_delivers_to_host(context) ? graph.rows / 2 : 0,
                  early_edges = early > 0 ? fetch_start(context, starts, early) : 0;
    if (each_pair_once)
        kernels->gather_pairs(context, &pairs, graph.rows);
    shoal_launch_around_note(context, each_pair_once ? kernels->finish_pairs : kernels->list_row,
                             &pairs, early, graph.rows, pairs.sources,
                             early_edges * (int64_t)sizeof *pairs.sources);
    shoal_move(context, &staged, edges);
}

typedef struct pair_call {
    const shoal_array *offsets, *neighbors;
    bool each_pair_once;
    shoal_buffer **buffers[2];
} pair_call;

static void attempt_edges(shoal_context *context, void *opaque) {
    pair_call *call = opaque;
    shoal_drop_buffers(call->buffers);
    if (shoal_check_csr(context, call->offsets, call->neighbors) &&
        shoal_call_choose_device(context, 0))
        list_edges(context, call->offsets, call->neighbors, call->each_pair_once, call->buffers);
}

shoal_status shoal_graph_edges(shoal_context *context, const shoal_array *offsets,
                               const shoal_array *neighbors, bool each_pair_once,
                               shoal_buffer **edges) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    pair_call call = {offsets, neighbors, each_pair_once, {edges, NULL}};
    if (edges) {
        *edges = NULL;
        shoal_call_attempts(context, attempt_edges, &call);
    } else {
        shoal_fail(context, SHOAL_ERROR_VALUE, "edges is NULL; it must receive the new buffer");
    }
    if (shoal_call_end(context) != SHOAL_OK)
        shoal_drop_buffers(call.buffers);
    return context->status;
}
