/* The rounds on points: see state.h. */
#include "hdbscan/edges/edges.h"

#include "hdbscan/edges/products.h"
#include "hdbscan/rounds/rounds.h"
#include "neighbors/nearest/nearest.h"
#include "neighbors/walk/aim.h"
#include "primitives/bitmap_ranks.h"

enum {
    LONGEST_LIST = 16,      /* longer ones spare few searches, and cost memory */
    SMALL_PART = 200,       /* points, on average */
    LEAST_PACKED = 1 << 22, /* of fewer points, those that search would not fill a GPU */
};

#define ROUND_SHARE 0.2 /* of the rounds' time that is left, for the progress */

static void plan_edges(scratch_plan *plan, void *opaque) {
    edge_state *state = opaque;
    const int64_t count = state->rounds.count, nodes = node_count(&state->search.tree);
    shoal_plan_round(plan, &state->rounds);
    state->lists = PLAN_ARRAY(plan, int32_t, whole_blocks(count) * state->list_length);
    state->ends = PLAN_ARRAY(plan, int32_t, whole_blocks(count));
    state->weights = PLAN_ARRAY(plan, uint64_t, count);
    state->floors = PLAN_ARRAY(plan, uint64_t, count);
    state->node_parts = PLAN_ARRAY(plan, int32_t, nodes);
    state->node_cores = PLAN_ARRAY(plan, uint64_t, nodes);
    state->needs_exact = PLAN_ARRAY(plan, int32_t, 1);
}

static void sum_up(shoal_context *context, edge_state state, shoal_kernel *kernel) {
    for (state.level = 0; state.level < state.search.tree.levels; state.level++)
        kernel(context, &state, nodes_at(state.rounds.count, state.level));
}

static void find_cores(shoal_context *context, const edge_state *state, int64_t others) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    const round_state *rounds = &state->rounds;
    kernels->place_row(context, state, rounds->count);
    if (others == 0) {
        context->backend->fill(context, rounds->cores, 0, sizeof(double) * (size_t)rounds->count);
    } else if (others >= rounds->count) {
        kernels->give_no_core(context, state, rounds->count);
    } else {
        const scratch_mark mark = shoal_mark_scratch(context);
        const nearest_state nearest = {
            state->search, (int32_t)others,
            .out.placed = {rounds->cores, state->lists, state->list_length, rounds->places}};
        shoal_find_nearest(context, nearest, widest_bound(rounds->metric), 0.35);
        shoal_rewind_scratch(context, mark);
    }
}

static void choose_test(shoal_context *context, edge_state *state) {
    shoal_search_nearest(&state->search, widest_bound(state->rounds.metric));
    if (state->search.test == TEST_EXACTLY)
        return;
    int32_t needs_exact = false;
    context->backend->fill(context, state->needs_exact, 0, sizeof needs_exact);
    KERNELS(context, edge_kernels)->check_bound(context, state, length_of(state->rounds.active));
    context->backend->fetch(context, &needs_exact, state->needs_exact, sizeof needs_exact);
    if (needs_exact)
        state->search.test = TEST_EXACTLY;
}

static bool has_small_parts(const round_state *rounds) {
    return rounds->count / length_of(rounds->active) < SMALL_PART;
}

/* More is cheap in the plane, once most points lie deep within their parts. */
static double slack_for(const edge_state *state) {
    return state->search.tree.points.input.dimensions <= 2 && !has_small_parts(&state->rounds)
               ? 3
               : 1.2;
}

/* While the parts are small, those that search are scattered, and a warp would have few. The list
 * borrows what only the round's end needs. */
static void search_tree(shoal_context *context, edge_state state) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    const round_state *rounds = &state.rounds;
    if (context->backend->lanes > 1 && rounds->count >= LEAST_PACKED && has_small_parts(rounds)) {
        kernels->must_search(context, &state, rounds->count, rounds->leads);
        const int32_t searching = shoal_count_marks(context, rounds->leads, rounds->count);
        kernels->list_searcher(context, &state, rounds->count);
        shoal_choose_queries(context, &state.search, rounds->sets, searching);
    }
    shoal_walk(context, kernels->search_lighter, &state.search);
    shoal_call_at_worst(context, 0);
}

static void run_rounds(shoal_context *context, edge_state *state) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    const int32_t count = state->rounds.count;
    wide_state wide = {0};
    double done = 0;
    shoal_call_phase(context, "rounds", 0.4);
    shoal_begin_rounds(context, &state->rounds);
    kernels->open_edges(context, state, whole_blocks(count));
    sum_up(context, *state, kernels->sum_up_cores);
    context->backend->fill(context, state->node_parts, 0xff,
                           sizeof(int32_t) * (size_t)node_count(&state->search.tree));
    do {
        shoal_call_part(context, done, done);
        sum_up(context, *state, kernels->sum_up_parts);
        kernels->offer_known_edge(context, state, count);
        state->slack = slack_for(state);
        choose_test(context, state);
        shoal_call_part(context, done, done + ROUND_SHARE * (1 - done));
        shoal_multiply_if_faster(context, &wide, state);
        search_tree(context, *state);
        done += ROUND_SHARE * (1 - done);
        shoal_call_part(context, done, done);
        kernels->name_targets(context, state, divide_up(count, POINT_BATCH));
    } while (shoal_end_round(context, &state->rounds));
}

void shoal_join_points(shoal_context *context, point_source *source, int64_t min_samples,
                       shoal_hierarchy *hierarchy) {
    edge_state state = {.rounds.all_rows = (int32_t)source->points->shape[0]};
    round_state *rounds = &state.rounds;
    if (shoal_open_source(context, source, &state.search)) {
        const point_set *points = &state.search.tree.points;
        const int64_t others = min_samples - 1;
        rounds->count = points->input.count;
        rounds->rows = points->rows;
        rounds->names = points->names;
        rounds->groups = points->input.groups;
        rounds->group_count = points->input.group_count;
        rounds->metric = source->space.rule.metric;
        state.list_length = others < rounds->count ? (int32_t)SHOAL_MIN(others, LONGEST_LIST) : 0;
        shoal_reserve_parts(context, rounds);
        const scratch_mark mark = shoal_mark_scratch(context);
        if (!shoal_reserve_planned(context, plan_edges, &state))
            return;
        find_cores(context, &state, others);
        run_rounds(context, &state);
        shoal_rewind_scratch(context, mark);
    }
    shoal_build_dendrogram(context, rounds, hierarchy);
}
