/* shoal_build_tracks: link the nodes by one of three methods, then number and list the tracks. */
#include <inttypes.h>

#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "graph/edges.h"
#include "primitives/sort/sort.h"
#include "tracks/in_turn.h"

/* The time for a node in turn, where one thread takes 1 for it in a round, and a GPU as long as so
 * many threads. */
#define COST_IN_TURN 16.0
#define GPU_WORKERS 200.0

static const shoal_track_options default_options = {
    .cut = 0.5, .min_size = 3, .walk_min = 0.1, .walk_add = 0.6};

void shoal_track_options_init(shoal_track_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct track_problem {
    const shoal_array *edges, *scores, *labels;
    shoal_track_options options;
    program_report report;
} track_problem;

static bool check_options(shoal_context *context, const shoal_track_options *options) {
    if ((unsigned)options->method > SHOAL_TRACKS_WALK)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "method is %d, which is no shoal_track_method", (int)options->method);
    if (options->method == SHOAL_TRACKS_WALK && !options->order)
        return shoal_fail(
            context, SHOAL_ERROR_VALUE,
            "the walk needs an order, such as each node's radius, to point the edges");
    if (!options->offsets != !options->nodes)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "give both offsets and nodes, or neither");
    return shoal_check_at_least_one(context, "min_size", options->min_size) &&
           shoal_check_threshold(context, "cut", options->cut) &&
           shoal_check_threshold(context, "walk_min", options->walk_min) &&
           shoal_check_threshold(context, "walk_add", options->walk_add);
}

static bool check_arrays(shoal_context *context, const track_problem *given) {
    const shoal_track_options *options = &given->options;
    const named_array arrays[] = {{"labels", given->labels}, {"offsets", options->offsets},
                                  {"nodes", options->nodes}, {"edges", given->edges},
                                  {"scores", given->scores}, {"order", options->order}};
    return shoal_check_edges(context, given->edges) &&
           shoal_check_node_labels(context, given->labels) &&
           (!given->scores ||
            shoal_check_column(context, "scores", given->scores, given->edges->shape[1], FLOATS)) &&
           (!options->order || shoal_check_column(context, "order", options->order,
                                                  given->labels->shape[0], REAL_NUMBERS)) &&
           (!options->offsets ||
            (shoal_check_room(context, "offsets", options->offsets, SHOAL_INT64) &&
             shoal_check_room(context, "nodes", options->nodes, SHOAL_INT32))) &&
           shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 3) &&
           (!options->offsets || options->offsets->shape[0] > 0 ||
            shoal_fail(context, SHOAL_ERROR_VALUE,
                       "offsets is empty; it needs one more place than "
                       "there are tracks"));
}

static void plan_tracks(scratch_plan *plan, void *opaque) {
    tracks_state *state = opaque;
    const int64_t nodes = SHOAL_MAX(state->graph.nodes, 1);
    shoal_plan_frame(plan, &state->graph.frame);
    state->counters = PLAN_ARRAY(plan, track_counters, 1);
    state->sets.parent = PLAN_ARRAY(plan, int32_t, nodes);
    state->sets.sizes = PLAN_ARRAY(plan, int32_t, nodes);
    const size_t lasting = plan->used;

    if (state->method != SHOAL_TRACKS_COMPONENTS)
        state->junctions = PLAN_ARRAY(plan, junction, nodes);
    if (state->method == SHOAL_TRACKS_WALK) {
        state->arcs = PLAN_ARRAY(plan, arc, state->graph.edges.count);
        state->walk = PLAN_ARRAY(plan, walk_node, nodes);
        state->last_queue = PLAN_ARRAY(plan, int32_t, nodes);
        state->queue = PLAN_ARRAY(plan, int32_t, nodes);
        state->level_ends = PLAN_ARRAY(plan, uint64_t, nodes + 1);
    }

    plan->used = lasting;
    state->sets.places = PLAN_ARRAY(plan, int32_t, nodes);
    state->sets.roots = PLAN_ARRAY(plan, bitmap_word, bitmap_words(nodes));
    state->sets.extents = PLAN_ARRAY(plan, bitmap_word, nodes / state->sets.min_size);
    state->members = PLAN_ARRAY(plan, int32_t, nodes);
    state->member_keys = PLAN_ARRAY(plan, uint64_t, nodes);
}

static bool check_report(shoal_context *context, const tracks_state *state, program_report report) {
    if (fault_kind(report.fault) == SHOAL_FAULT_VALUE)
        shoal_fail(context, SHOAL_ERROR_VALUE, "order is NaN for node %" PRId64,
                   fault_index(report.fault));
    if (fault_kind(report.fault) == SHOAL_FAULT_ROOM)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "there are %" PRIu64 " tracks with %" PRIu64 " nodes, but offsets has room for "
                   "%" PRId64 " tracks and nodes for %" PRId64,
                   report.count, report.second_count, state->track_room, state->node_room);
    return shoal_check_node_ids(context, report.fault, 0, state->graph.nodes);
}

/* Rounds go on while, at their last pace, they would end sooner than taking the paths in turn. */
static void walk_branches(shoal_context *context, tracks_state *state, int64_t items) {
    const shoal_backend *backend = context->backend;
    const double workers = backend->lanes > 1 ? GPU_WORKERS : context->threads;
    shoal_call_phase(context, "walk", 0.3);
    for (double were_open = state->graph.nodes;;) {
        const program_report report = shoal_run_program(
            context, KERNELS(context, track_kernels)->walk_rounds, &state->graph.frame, items);
        const double open = (double)report.count;
        if (!check_report(context, state, report) || open == 0 ||
            !shoal_call_poll(context, 1 - open / state->graph.nodes))
            return;
        const double rounds_left = ROUNDS_AT_ONCE * open / (were_open - open);
        if (rounds_left * fmax(open, backend->items_at_once) / workers >
                COST_IN_TURN * open + state->graph.nodes / 2.0 ||
            context->hooks.forced_method) {
            shoal_walk_in_turn(context, state);
            return;
        }
        were_open = open;
    }
}

/* For long tracks: all nodes by their order, and then, stably, by their track. */
static shoal_array sort_members(shoal_context *context, tracks_state *state,
                                program_report report) {
    const int32_t nodes = state->graph.nodes;
    sort_job sort = {.keys = {state->member_keys},
                     .values = {state->members},
                     .count = nodes,
                     .key_bytes = sizeof(uint64_t),
                     .key_bits = 64};
    shoal_call_phase(context, "sort", 0.1);
    if (!shoal_reserve_spares(context, &sort))
        return (shoal_array){0};
    KERNELS(context, track_kernels)->key_by_order(context, state, nodes);
    if (state->order.data)
        shoal_sort(context, &sort);
    state->member_keys = sort.keys[0];
    state->members = sort.values[0];
    KERNELS(context, track_kernels)->key_by_track(context, state, nodes);
    sort.key_bits = bit_width(report.count);
    shoal_sort(context, &sort);
    const shoal_array like = shoal_vector(NULL, SHOAL_INT32, (int64_t)report.second_count);
    return shoal_packed_like(&like, sort.values[0], context->computes_on);
}

static tracks_state stage_inputs(shoal_context *context, const track_problem *given) {
    const shoal_track_options *options = &given->options;
    const column order =
        shoal_stage_column(context, options->order); /* all of it is needed first */
    const shoal_array edges = shoal_stage_input(context, given->edges);
    tracks_state state = {
        .graph = {.edges = shoal_edge_list(&edges), .nodes = (int32_t)given->labels->shape[0]},
        .method = options->method,
        .cut = shoal_threshold_for(given->scores, options->cut),
        .walk_min = shoal_threshold_for(given->scores, options->walk_min),
        .walk_add = shoal_threshold_for(given->scores, options->walk_add),
        .sets.min_size = (int32_t)SHOAL_MIN(options->min_size, INT32_MAX),
    };
    state.scores = shoal_stage_column(context, given->scores);
    state.order = order;
    return state;
}

static program_report build_tracks(shoal_context *context, const track_problem *given) {
    const shoal_track_options *options = &given->options;
    tracks_state state = stage_inputs(context, given);
    const shoal_array labels = shoal_stage_output(context, given->labels);
    shoal_array offsets = {0}, nodes = {0};
    if (options->offsets) {
        offsets = shoal_stage_room(context, options->offsets);
        nodes = shoal_stage_room(context, options->nodes);
    }
    state.sets.labels = labels.data;
    state.offsets = offsets.data;
    state.nodes = nodes.data;
    state.track_room = offsets.shape[0] - 1;
    state.node_room = nodes.shape[0];
    state.graph.frame.leaves_last_step = shoal_delivers_to_host(context);
    shoal_reserve_planned(context, plan_tracks, &state);

    shoal_call_phase(context, "link", 0.4);
    const int64_t early = shoal_early_edges(context, &state.graph.edges, state.scores);
    /* The arcs and nodes may be copied whole, and a sanitizer objects to any byte that was never
     * written. */
    if (state.method == SHOAL_TRACKS_WALK && context->backend->lanes > 1 && !failed(context))
        context->backend->fill(context, state.arcs, 0,
                               (size_t)((char *)state.last_queue - (char *)state.arcs));

    const int64_t items = SHOAL_MAX(state.graph.edges.count, state.graph.nodes);
    shoal_kernel *link = KERNELS(context, track_kernels)->link_tracks;
    shoal_pause_after(context, link, &state.graph, early);
    link(context, &state, items);
    if (state.method == SHOAL_TRACKS_WALK)
        walk_branches(context, &state, items);

    shoal_call_phase(context, "group", 0.2);
    const program_report report =
        shoal_run_program(context, KERNELS(context, track_kernels)->group_tracks,
                          &state.graph.frame, state.graph.nodes);
    if (!check_report(context, &state, report))
        return report;
    if (report.left_undone == NODES_TO_LABEL)
        shoal_launch_last(context, KERNELS(context, track_kernels)->label_by_track, &state,
                          state.graph.nodes, labels.data, sizeof(int32_t));
    else if (report.left_undone != ALL_DONE)
        shoal_note_final(context, labels.data, (int64_t)shoal_packed_bytes(&labels));
    if (report.left_undone == MEMBERS_TO_ORDER)
        KERNELS(context, track_kernels)
            ->order_member(context, &state, (int64_t)report.second_count);
    if (report.left_undone == MEMBERS_TO_SORT)
        nodes = sort_members(context, &state, report);
    if (failed(context))
        return report;
    shoal_move(context, &labels, given->labels);
    shoal_deliver_rows(context, &offsets, options->offsets, (int64_t)report.count + 1);
    shoal_deliver_rows(context, &nodes, options->nodes, (int64_t)report.second_count);
    return report;
}

static void attempt_tracks(shoal_context *context, void *opaque) {
    track_problem *given = opaque;
    if (check_arrays(context, given) && shoal_choose_graph_device(context, 0))
        given->report = build_tracks(context, given);
}

shoal_status shoal_build_tracks(shoal_context *context, const shoal_array *edges,
                                const shoal_array *scores, const shoal_track_options *options,
                                const shoal_array *labels, shoal_track_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    track_problem given = {edges, scores, labels, .options = default_options};
    if (shoal_read_sized(context, "options", &given.options, sizeof given.options, options,
                         SIZE_THROUGH(shoal_track_options, nodes)) &&
        shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_track_info, device)) &&
        check_options(context, &given.options))
        shoal_call_attempts(context, attempt_tracks, &given);
    const program_report report = given.report;
    const shoal_track_info found = {.n_tracks = (int64_t)report.count,
                                    .n_nodes_in_tracks = (int64_t)report.second_count,
                                    .device = context->computes_on};
    return shoal_end_with_info(context, info, &found, sizeof found);
}
