/* shoal_connected_components, and the scratch for graphs in event loops. */
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "graph/edges.h"

#define EDGE_SECONDS 3e-9 /* one thread's time, roughly */

static void plan_components(scratch_plan *plan, void *opaque) {
    components_state *state = opaque;
    const int64_t nodes = SHOAL_MAX(state->graph.nodes, 1);
    shoal_plan_frame(plan, &state->graph.frame);
    state->parent = PLAN_ARRAY(plan, int32_t, nodes);
    state->roots = PLAN_ARRAY(plan, bitmap_word, bitmap_words(nodes));
    state->in_giant = PLAN_ARRAY(plan, uint32_t, bitmap_words(nodes));
    state->giant = PLAN_ARRAY(plan, giant_counters, 1);
}

static int64_t find_components(shoal_context *context, components_state *state,
                               const shoal_array *edges, const shoal_array *labels) {
    if (!shoal_check_edges(context, edges) || !shoal_check_node_labels(context, labels) ||
        !shoal_check_apart(context, "labels", labels, "edges", edges) ||
        !shoal_choose_graph_device(context, EDGE_SECONDS * (double)edges->shape[1]))
        return 0;
    graph_input *graph = &state->graph;
    const shoal_array staged_edges = shoal_stage_input(context, edges);
    const shoal_array staged_labels = shoal_stage_output(context, labels);
    graph->edges = shoal_edge_list(&staged_edges);
    graph->nodes = (int32_t)labels->shape[0];
    state->labels = staged_labels.data;
    state->graph.frame.leaves_last_step = shoal_delivers_to_host(context);
    if (!shoal_place_planned(context, GRAPH_LOOP, plan_components, state))
        return 0;

    shoal_call_phase(context, "components", 0);
    shoal_kernel *program = KERNELS(context, graph_kernels)->label_components;
    shoal_pause_after(context, program, graph,
                      shoal_early_edges(context, &graph->edges, (column){0}));
    const program_report report = shoal_run_program(context, program, &graph->frame,
                                                    SHOAL_MAX(graph->edges.count, graph->nodes));
    if (!shoal_check_node_ids(context, report.fault, 0, graph->nodes))
        return 0;
    if (report.left_undone == LABELS_TO_WRITE)
        shoal_launch_last(context, KERNELS(context, graph_kernels)->label_node, state, graph->nodes,
                          state->labels, sizeof *state->labels);
    shoal_move(context, &staged_labels, labels);
    return (int64_t)report.count;
}

typedef struct components_call {
    const shoal_array *edges, *labels;
    shoal_components_info found;
} components_call;

static void attempt_components(shoal_context *context, void *opaque) {
    components_call *call = opaque;
    call->found.n_components =
        find_components(context, &(components_state){0}, call->edges, call->labels);
    call->found.device = context->computes_on;
}

shoal_status shoal_connected_components(shoal_context *context, const shoal_array *edges,
                                        const shoal_array *labels, shoal_components_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    components_call call = {.edges = edges, .labels = labels};
    if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_components_info, device)))
        shoal_call_attempts(context, attempt_components, &call);
    return shoal_end_with_info(context, info, &call.found, sizeof call.found);
}

shoal_status shoal_connected_components_async(shoal_context *context, const shoal_array *edges,
                                              const shoal_array *labels, const int64_t *n_edges,
                                              const int64_t *n_nodes, shoal_outcome *outcome) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    components_state state = {0};
    if (shoal_begin_async_graph(context, &state.graph, n_edges, n_nodes, outcome))
        find_components(context, &state, edges, labels);
    return shoal_call_end(context);
}

shoal_status shoal_reserve_graphs(shoal_context *context, int64_t max_nodes) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (shoal_check_count(context, "max_nodes", max_nodes) && shoal_begin_reserving(context)) {
        /* Node removal needs only the frame and a bitmap, which this plan has too. */
        components_state largest = {.graph.nodes = (int32_t)max_nodes};
        shoal_set_aside(context, GRAPH_LOOP, shoal_measure_plan(plan_components, &largest));
        const graph_kernels *programs = KERNELS(context, graph_kernels);
        programs->label_components(context, NULL, 0);
        programs->remove_unused(context, NULL, 0);
        programs->copy_kept_rows(context, NULL, 0);
    }
    return shoal_call_end(context);
}
