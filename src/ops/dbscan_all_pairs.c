/* DBSCAN by testing all pairs, in O(n) memory: see common/all_pairs.h. */
#include "ops/dbscan_method.h"

/* A slab fits a CPU's L2 cache, and its launch is short enough to cancel after. */
#define SLAB_BYTES ((int64_t)256 << 10)
#define SLAB_OPERATIONS ((int64_t)1 << 38)

typedef struct all_pairs_job {
    all_pairs_state state;
    int32_t tiles;
    int32_t *clusters;
    void *rank_workspace;
} all_pairs_job;

static void plan_all_pairs(scratch_plan *plan, void *opaque) {
    all_pairs_job *job = opaque;
    all_pairs_state *pairs = &job->state;
    const int32_t count = pairs->input.count;
    pairs->tiles =
        PLAN_ARRAY(plan, double, (int64_t)job->tiles * TILE_POINTS * pairs->input.dimensions);
    pairs->neighbor_counts = PLAN_ARRAY(plan, int32_t, count);
    pairs->parent = PLAN_ARRAY(plan, int32_t, count);
    pairs->core = PLAN_ARRAY(plan, bitmap_word, job->tiles);
    pairs->founders = PLAN_ARRAY(plan, bitmap_word, job->tiles);
    pairs->first_bad_row = PLAN_ARRAY(plan, uint64_t, 1);
    job->clusters = PLAN_ARRAY(plan, int32_t, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void sweep_slabs(shoal_context *context, all_pairs_job *job, shoal_kernel *kernel) {
    all_pairs_state *pairs = &job->state;
    const int64_t tile_values = (int64_t)TILE_POINTS * pairs->input.dimensions;
    const int64_t values =
        SHOAL_MIN(SLAB_BYTES / (int64_t)sizeof(double), SLAB_OPERATIONS / pairs->input.count);
    const int32_t slab_tiles = (int32_t)SHOAL_MAX(values / tile_values, 1);
    for (int32_t tile = 0; tile < job->tiles; tile += slab_tiles) {
        if (!shoal_call_poll(context, (double)tile / job->tiles))
            return;
        pairs->slab = (range){tile, SHOAL_MIN(tile + slab_tiles, job->tiles)};
        kernel(context, pairs, pairs->input.count);
        context->backend->wait(context);
    }
}

int32_t shoal_dbscan_all_pairs(shoal_context *context, const dbscan_problem *problem) {
    const shoal_backend *backend = context->backend;
    const all_pairs_kernels *kernels = backend->all_pairs;
    const int32_t count = problem->input.count;
    all_pairs_job job = {.state = {.input = problem->input,
                                   .eps_squared = reach_of(problem->eps).eps_squared,
                                   .min_samples = problem->min_samples,
                                   .verdicts = problem->verdicts},
                         .tiles = (int32_t)divide_up(count, TILE_POINTS)};
    all_pairs_state *pairs = &job.state;
    if (!shoal_reserve_planned(context, plan_all_pairs, &job))
        return 0;

    shoal_call_phase(context, "tile", 0.01);
    uint64_t first_bad_row = NO_BAD_ROW;
    backend->fill(context, pairs->first_bad_row, 0xff, sizeof first_bad_row);
    kernels->widen_point(context, pairs, (int64_t)job.tiles * TILE_POINTS);
    backend->fetch(context, &first_bad_row, pairs->first_bad_row, sizeof first_bad_row);
    if (!shoal_check_finite(context, first_bad_row))
        return 0;

    shoal_call_phase(context, "count", 0.45);
    sweep_slabs(context, &job, kernels->count_in_slab);
    kernels->has_enough(context, pairs, count, pairs->core);

    shoal_call_phase(context, "link", 0.35);
    sweep_slabs(context, &job, kernels->link_in_slab);

    shoal_call_phase(context, "number", 0.01);
    kernels->is_founder(context, pairs, count, pairs->founders);
    shoal_rank_bitmap(context, pairs->founders, count, job.clusters, job.rank_workspace);
    kernels->label_core(context, pairs, count);

    shoal_call_phase(context, "border", 0.16);
    sweep_slabs(context, &job, kernels->attach_in_slab);

    int32_t clusters = 0;
    backend->fetch(context, &clusters, job.clusters, sizeof clusters);
    return clusters;
}
