/* The rounds on a graph, and on a stored hierarchy. */
#include "hdbscan/edges/edges.h"

#include <inttypes.h>

#include "core/overlap.h"
#include "core/staging.h"
#include "hdbscan/edges/state.h"
#include "hdbscan/rounds/rounds.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/csr/csr.h"

static void plan_graph(scratch_plan *plan, void *opaque) {
    graph_state *state = opaque;
    shoal_plan_round(plan, &state->rounds);
    state->graph.fault = PLAN_ARRAY(plan, uint64_t, 1);
    if (!state->core_distances.data)
        return;
    state->group_heads = PLAN_ARRAY(plan, bitmap_word, bitmap_words(state->rounds.count));
    state->rounds.groups = state->groups = PLAN_ARRAY(plan, int32_t, state->rounds.count);
}

/* Runs a kernel that checks each row. Returns the first at fault, or -1. */
static int64_t first_fault(shoal_context *context, const graph_state *state, shoal_kernel *kernel) {
    uint64_t fault = NO_FAULT;
    context->backend->fill(context, state->graph.fault, 0xff, sizeof fault);
    kernel(context, state, state->rounds.count);
    context->backend->fetch(context, &fault, state->graph.fault, sizeof fault);
    return fault_index(fault);
}

static void find_cores(shoal_context *context, const graph_state *state) {
    const int64_t row =
        first_fault(context, state, KERNELS(context, edge_kernels)->find_stored_core);
    if (row >= 0)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "row %" PRId64 " has a distance that is negative or NaN", row);
}

static void take_links(shoal_context *context, graph_state *state) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    round_state *rounds = &state->rounds;
    const int64_t early = shoal_begin_ahead(context, &state->graph.neighbors, 1, rounds->count, 1);
    shoal_mark_in_two(context, kernels->heads_group, state, early, rounds->count,
                      state->group_heads);
    rounds->group_count = shoal_count_marks(context, state->group_heads, rounds->count);
    const int64_t row = first_fault(context, state, kernels->take_link);
    if (row >= 0)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "the stored hierarchy is damaged: the link, height and core distance of "
                   "point %" PRId64 " do not fit together",
                   row);
}

static void run_rounds(shoal_context *context, graph_state *state) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    round_state *rounds = &state->rounds;
    shoal_reserve_parts(context, rounds);
    const scratch_mark mark = shoal_mark_scratch(context);
    shoal_reserve_planned(context, plan_graph, state);
    shoal_call_phase(context, "cores", 0.35);
    if (state->core_distances.data)
        take_links(context, state);
    else
        find_cores(context, state);
    shoal_call_phase(context, "rounds", 0.4);
    shoal_begin_rounds(context, rounds);
    do {
        shoal_call_part(context, 1 - 1.0 / rounds->levels, 1 - 1.0 / (rounds->levels + 1));
        kernels->offer_stored_edges(context, state, rounds->count);
        kernels->name_stored_targets(context, state, rounds->count);
    } while (shoal_end_round(context, rounds));
    shoal_rewind_scratch(context, mark);
}

static void join_rows(shoal_context *context, graph_state *state, int64_t count,
                      shoal_hierarchy *hierarchy) {
    /* The metric whose measures are the distances themselves. */
    state->rounds = (round_state){(int32_t)count, (int32_t)count, .metric = SHOAL_METRIC_MANHATTAN};
    if (count > 0)
        run_rounds(context, state);
    shoal_build_dendrogram(context, &state->rounds, hierarchy);
}

void shoal_join_graph(shoal_context *context, weighted_graph given, int64_t min_samples,
                      double alpha, shoal_hierarchy *hierarchy) {
    const int64_t count = given.offsets ? given.offsets->shape[0] - 1 : given.distances->shape[0];
    graph_state state = {.graph.points = (int32_t)count,
                         .width = count,
                         .alpha = alpha,
                         .others = (int32_t)SHOAL_MIN(min_samples - 1, INT32_MAX)};
    if (given.offsets) {
        shoal_open_csr(context, &state.graph, given.offsets, given.neighbors);
        state.distances = shoal_stage_column(context, given.distances);
    } else {
        const shoal_array matrix = shoal_stage_packed_input(context, given.distances);
        state.distances =
            (column){matrix.data, (int64_t)shoal_dtype_bytes(matrix.dtype), matrix.dtype};
    }
    join_rows(context, &state, count, hierarchy);
}

void shoal_join_links(shoal_context *context, const shoal_array *links, const shoal_array *heights,
                      const shoal_array *core_distances, shoal_hierarchy *hierarchy) {
    graph_state state = {.width = 1, .alpha = 1};
    state.distances = shoal_stage_column(context, heights);
    state.core_distances = shoal_stage_column(context, core_distances);
    state.graph.neighbors = shoal_stage_column(context, links); /* last, as it is read first */
    join_rows(context, &state, links->shape[0], hierarchy);
}
