/* DBSCAN by passes over the neighbours: those that a search finds, or those of a ready graph. */
#include "neighbors/search.h"
#include "dbscan/method.h"
#include "primitives/bitmap_ranks.h"

typedef void neighbor_pass(shoal_context *context, void *source, search_pass pass);

typedef struct cluster_job {
    search_state *state;
    int32_t count, *clusters;
    void *rank_workspace;
} cluster_job;

static void plan_clusters(scratch_plan *plan, void *opaque) {
    cluster_job *job = opaque;
    job->state->counts = PLAN_ARRAY(plan, int32_t, job->count);
    job->state->parent = PLAN_ARRAY(plan, int32_t, job->count);
    job->state->core = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->count));
    job->state->first_cores = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->count));
    if (job->state->points.input.weights.data) {
        job->state->sums = PLAN_ARRAY(plan, shared_sum, job->count);
        job->state->coarse_weights = PLAN_ARRAY(plan, int32_t, job->count);
    }
    job->clusters = PLAN_ARRAY(plan, int32_t, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static int32_t cluster(shoal_context *context, const dbscan_problem *problem, search_state *state,
                       neighbor_pass *run, void *source) {
    const search_kernels *kernels = KERNELS(context, search_kernels);
    cluster_job job = {.state = state, .count = problem->input.count};
    state->limit = problem->min_samples;
    state->first_count = 1;
    state->weighing = problem->weighing;
    state->labels = state->query_labels = (uint32_t *)problem->coded_labels;
    shoal_reserve_planned(context, plan_clusters, &job);

    shoal_call_phase(context, "count", 0.5);
    run(context, source, PASS_COUNT);
    kernels->has_enough(context, state, job.count, state->core);
    shoal_settle_cores(context, problem, state->core, NULL);

    shoal_call_phase(context, "link", 0.25);
    run(context, source, PASS_LINK);

    shoal_call_phase(context, "number", 0.01);
    kernels->is_first_core(context, state, job.count, state->first_cores);
    shoal_rank_bitmap(context, state->first_cores, job.count, job.clusters, job.rank_workspace);
    kernels->label_core(context, state, job.count);
    if (problem->seam)
        shoal_settle_labels(context, problem, job.clusters, NULL, 0);

    shoal_call_phase(context, "border", 0.1);
    if (problem->min_samples > 1 || state->sums)
        run(context, source, PASS_ATTACH);
    kernels->flag_border(context, state, job.count);
    int32_t clusters = 0;
    context->backend->fetch(context, &clusters, job.clusters, sizeof clusters);
    return clusters;
}

static void pass_over_search(shoal_context *context, void *search, search_pass pass) {
    shoal_run_pass(context, search, pass);
}

int32_t shoal_dbscan_search(shoal_context *context, const dbscan_problem *problem) {
    neighbor_search search = {0};
    if (!shoal_open_search(context, &search, &problem->input, NULL, problem->space->rule,
                           problem->bound))
        return 0;
    return cluster(context, problem, &search.state, pass_over_search, &search);
}

static void pass_over_rows(shoal_context *context, void *opaque, search_pass pass) {
    const label_kernels *kernels = KERNELS(context, label_kernels);
    stored_state *stored = opaque;
    const int32_t rows = stored->graph.rows;
    stored->search.pass = pass;
    if (pass == PASS_COUNT) {
        KERNELS(context, search_kernels)->start_query(context, &stored->search, rows);
        (stored->search.sums ? kernels->weigh_stored_row : kernels->count_stored_row)(context,
                                                                                      stored, rows);
    } else {
        kernels->use_stored_row(context, stored, rows);
    }
}

int32_t shoal_dbscan_rows(shoal_context *context, const dbscan_problem *problem) {
    stored_state stored = {.graph = *problem->graph, .search.points.input = problem->input};
    return cluster(context, problem, &stored.search, pass_over_rows, &stored);
}
