/* The driver of state.h. */
#include "dbscan/search/search.h"

#include "dbscan/bulk/bulk.h"
#include "neighbors/methods.h"
#include "neighbors/products/pairs.h"
#include "neighbors/tree/build.h"
#include "neighbors/walk/aim.h"
#include "neighbors/walk/state.h"
#include "primitives/bitmap_ranks.h"

/* A list holds a little more than makes a point core. Longer ones spare more walks, but cost
 * memory. */
enum { SPARE_ENTRIES = 3, LEAST_LIST_ROOM = 8, MOST_LIST_ROOM = 12 };

/* A point that needs more neighbours than this is quicker counted in bulk. */
enum { MOST_COUNTED = 256 };

/* Where the products would pass this share of all pairs, there are huge clusters. The tree passes
 * over what it has linked, so it is tried, at up to a part of the products' cost. */
#define CROWDED_SHARE 0.002
#define TRIED_PART 0.25

typedef enum neighbor_source { FROM_TREE, FROM_PRODUCTS, FROM_GRAPH } neighbor_source;

typedef struct cluster_job {
    cluster_state state;
    const cluster_kernels *kernels;
    neighbor_source source;
    pair_source pairs;
    bool tries_tree; /* the pairs are open, in case it takes too long */
    int32_t count, *total;
    void *rank_workspace;
} cluster_job;

static void plan_clusters(scratch_plan *plan, void *opaque) {
    cluster_job *job = opaque;
    cluster_state *state = &job->state;
    const int64_t count = job->count, words = bitmap_words(count);
    state->counts = PLAN_ARRAY(plan, int32_t, count);
    state->core = PLAN_ARRAY(plan, bitmap_word, words);
    state->first_cores = PLAN_ARRAY(plan, bitmap_word, words);
    state->parent = PLAN_ARRAY(plan, int32_t, count);
    state->attached = (uint32_t *)state->parent;
    state->labels = PLAN_ARRAY(plan, uint32_t, count);
    state->lowest = (uint32_t *)state->output; /* which is written afterwards */
    if (state->search.tree.points.input.weights.data)
        state->sums = PLAN_ARRAY(plan, shared_sum, count);
    if (job->source == FROM_TREE) {
        state->lists = PLAN_ARRAY(plan, int32_t, whole_blocks(count) * state->list_room);
        state->busy_core = PLAN_ARRAY(plan, bitmap_word, words);
        state->node_sets = PLAN_ARRAY(plan, int32_t, node_count(&state->search.tree));
    }
    if (job->tries_tree)
        state->steps_taken = PLAN_ARRAY(plan, uint64_t, 1);
    job->total = PLAN_ARRAY(plan, int32_t, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void visit_pairs(shoal_context *context, cluster_job *job, shoal_kernel *of_pair,
                        shoal_kernel *of_stored_row) {
    if (job->source == FROM_GRAPH)
        of_stored_row(context, &job->state, job->count);
    else
        shoal_visit_pairs(context, &job->pairs, of_pair, &job->state, &job->state.batch);
}

static void sum_up(shoal_context *context, cluster_state state, shoal_kernel *kernel, int levels) {
    for (state.level = 0; state.level < levels; state.level++)
        kernel(context, &state, nodes_at(state.search.tree.points.input.count, state.level));
}

static int32_t most_to_count(const shoal_context *context, const cluster_job *job) {
    const cluster_state *state = &job->state;
    if (job->source != FROM_TREE || !shoal_can_count_in_bulk(&state->search))
        return INT32_MAX;
    if (context->hooks.forced_method == SEARCH_IN_BULK ||
        (!state->sums && state->min_samples > MOST_COUNTED))
        return state->list_room + 1;
    return state->sums ? MOST_COUNTED : INT32_MAX;
}

static void find_core_points(shoal_context *context, const dbscan_problem *problem,
                             cluster_job *job) {
    cluster_state *state = &job->state;
    const cluster_kernels *kernels = job->kernels;
    state->most_counted = most_to_count(context, job);
    shoal_call_phase(context, "count", job->source == FROM_PRODUCTS ? 0.7 : 0.4);
    if (job->source == FROM_TREE) {
        shoal_walk(context, kernels->count_in_tree, &job->state.search);
    } else {
        kernels->begin_count(context, &job->state, job->count);
        visit_pairs(context, job, kernels->count_pair, kernels->count_stored_row);
    }
    kernels->is_core(context, &job->state, job->count, job->state.core);
    if (state->most_counted == INT32_MAX)
        return;
    bitmap_word *open = state->busy_core; /* not yet in use */
    kernels->is_left_open(context, state, job->count, open);
    if (shoal_count_marks(context, open, job->count) > 0)
        shoal_count_in_bulk(context, problem, &state->search, open, state->core);
}

/* Leaves the rest to the products if the tree was tried in vain. */
static void link_in_tree(shoal_context *context, cluster_job *job) {
    const cluster_kernels *kernels = job->kernels;
    cluster_state *state = &job->state;
    const int levels = state->search.tree.levels;
    kernels->is_busy_core(context, state, job->count, state->busy_core);
    kernels->link_list(context, state, job->count);
    kernels->unsettle_node(context, state, node_count(&state->search.tree));
    uint64_t steps = 0;
    if (job->tries_tree)
        context->backend->fill(context, state->steps_taken, 0, sizeof steps);
    for (state->level = 0; state->level <= levels && steps <= state->most_steps; state->level++) {
        shoal_call_part(context, state->level / (levels + 1.0),
                        (state->level + 1) / (levels + 1.0));
        sum_up(context, *state, kernels->sum_up_sets, SHOAL_MAX(state->level, 1));
        shoal_walk(context, kernels->link_in_tree, &state->search);
        if (job->tries_tree)
            context->backend->fetch(context, &steps, state->steps_taken, sizeof steps);
    }
    if (steps > state->most_steps)
        job->source = FROM_PRODUCTS;
}

static void number_clusters(shoal_context *context, cluster_job *job) {
    const cluster_kernels *kernels = job->kernels;
    const cluster_state *state = &job->state;
    shoal_call_phase(context, "number", 0.02);
    context->backend->fill(context, state->lowest, 0xff,
                           sizeof *state->lowest * (size_t)job->count);
    context->backend->fill(context, state->first_cores, 0,
                           sizeof *state->first_cores * (size_t)bitmap_words(job->count));
    kernels->lower_root(context, state, job->count);
    kernels->mark_first_core(context, state, job->count);
    shoal_rank_bitmap(context, state->first_cores, job->count, job->total, job->rank_workspace);
    kernels->label_core(context, state, job->count);
}

void shoal_attach_in_tree(shoal_context *context, cluster_state *state) {
    const cluster_kernels *kernels = KERNELS(context, cluster_kernels);
    sum_up(context, *state, kernels->sum_up_labels, state->search.tree.levels);
    shoal_walk(context, kernels->attach_in_tree, &state->search);
}

static void attach_borders(shoal_context *context, cluster_job *job) {
    cluster_state *state = &job->state;
    shoal_call_phase(context, "border", 0.03);
    if (job->source != FROM_TREE) {
        if (state->min_samples > 1 || state->sums)
            visit_pairs(context, job, job->kernels->attach_pair, job->kernels->attach_stored_row);
        return;
    }
    job->kernels->attach_by_list(context, state, job->count);
    /* Otherwise all busy points are core. */
    if (state->min_samples - 2 > state->list_room || state->sums)
        shoal_attach_in_tree(context, state);
}

static int32_t cluster(shoal_context *context, const dbscan_problem *problem, cluster_job *job) {
    cluster_state *state = &job->state;
    const cluster_kernels *kernels = job->kernels = KERNELS(context, cluster_kernels);
    job->count = problem->input.count;
    state->min_samples = problem->min_samples;
    state->list_room = SHOAL_MIN(SHOAL_MAX(problem->min_samples, LEAST_LIST_ROOM - SPARE_ENTRIES),
                                 MOST_LIST_ROOM - SPARE_ENTRIES) +
                       SPARE_ENTRIES;
    state->weighing = problem->weighing;
    state->output = problem->coded_labels;
    if (!shoal_reserve_planned(context, plan_clusters, job))
        return 0;

    find_core_points(context, problem, job);
    shoal_settle_cores(context, problem, state->core,
                       (row_list){state->search.tree.points.rows, 1});
    shoal_call_phase(context, "link", job->source == FROM_PRODUCTS ? 0.05 : 0.35);
    if (job->source == FROM_TREE)
        link_in_tree(context, job);
    if (job->source != FROM_TREE)
        visit_pairs(context, job, kernels->link_pair, kernels->link_stored_row);
    number_clusters(context, job);
    attach_borders(context, job);
    if (problem->rivals)
        shoal_list_rivals(context, problem, kernels->list_rivals_in_tree, state,
                          divide_up(job->count, state->search.team_size), &state->rivals);
    kernels->write_coded_label(context, state, job->count);
    int32_t clusters = 0;
    context->backend->fetch(context, &clusters, job->total, sizeof clusters);
    return clusters;
}

static void choose_source(shoal_context *context, const dbscan_problem *problem, cluster_job *job) {
    const search_state *search = &job->state.search;
    const bool is_forced = context->hooks.forced_method == SEARCH_BY_BOTH;
    job->source = shoal_open_pairs(context, &job->pairs, search) ? FROM_PRODUCTS : FROM_TREE;
    if (job->source == FROM_TREE || (job->pairs.passing < CROWDED_SHARE && !is_forced))
        return;
    const double cost = TRIED_PART * job->pairs.cost;
    const bool can_stop = !problem->input.weights.data || problem->weighing.lowest == 0;
    search_state trial = *search;
    trial.enough = SHOAL_MAX(problem->min_samples, MOST_LIST_ROOM + 1);
    const bool counts_in_bulk =
        problem->min_samples > MOST_COUNTED && shoal_can_count_in_bulk(search);
    job->tries_tree =
        is_forced ||
        (cost > 0 &&
         (counts_in_bulk ||
          (can_stop && !shoal_walk_costs_more(context, KERNELS(context, walk_kernels)->try_radius,
                                              &trial, cost))));
    if (job->tries_tree) {
        job->source = FROM_TREE;
        job->state.most_steps = (uint64_t)(shoal_steps_for(search, cost) * search->count);
    }
}

int32_t shoal_dbscan_search(shoal_context *context, const dbscan_problem *problem) {
    cluster_job job = {
        .state.search.tree = {.points.input = problem->input, .rule = problem->space->rule}};
    search_state *search = &job.state.search;
    if (!shoal_build_timed_tree(context, &search->tree, problem->times) ||
        !shoal_aim_search(context, search, NULL))
        return 0;
    shoal_search_within(search, problem->bound);
    choose_source(context, problem, &job);
    return cluster(context, problem, &job);
}

int32_t shoal_dbscan_rows(shoal_context *context, const dbscan_problem *problem) {
    cluster_job job = {
        .state = {.search.tree.points.input = problem->input, .graph = *problem->graph},
        .source = FROM_GRAPH};
    return cluster(context, problem, &job);
}
