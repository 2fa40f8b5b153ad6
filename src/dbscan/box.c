/* DBSCAN in a periodic box, on the grid: see space/images.h. A ghost takes its point's core
 * flag, and joins its cluster to that point's. */
#include <float.h>

#include "core/staging.h"
#include "dbscan/method.h"
#include "primitives/bitmap_ranks.h"

typedef struct box_job {
    seam_state state;
    int32_t ghosts, clusters, *total;
    void *rank_workspace;
} box_job;

static void copy_cores(shoal_context *context, void *opaque, uint8_t *core) {
    box_job *job = opaque;
    job->state.core = core;
    KERNELS(context, label_kernels)->copy_core_to_ghost(context, &job->state, job->ghosts);
}

static void plan_joining(scratch_plan *plan, void *opaque) {
    box_job *job = opaque;
    job->state.parent = PLAN_ARRAY(plan, int32_t, job->clusters);
    job->state.numbers = PLAN_ARRAY(plan, int32_t, job->clusters);
    job->state.roots = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->clusters));
    job->total = PLAN_ARRAY(plan, int32_t, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void copy_coded_labels(shoal_context *context, const dbscan_problem *problem,
                              int32_t *unrolled) {
    shoal_array from = shoal_vector(unrolled, SHOAL_INT32, problem->input.count);
    from.device = context->computes_on;
    const shoal_array to = shoal_packed_like(&from, problem->coded_labels, from.device);
    shoal_move(context, &from, &to);
}

/* Ghosts have the last rows, so the lowest of the joined labels has the lowest core point. */
static const int32_t *join_clusters(shoal_context *context, void *opaque, int32_t *labels,
                                    int32_t *clusters) {
    const label_kernels *kernels = KERNELS(context, label_kernels);
    box_job *job = opaque;
    job->clusters = *clusters;
    job->state.labels = labels;
    if (!shoal_reserve_planned(context, plan_joining, job))
        return NULL;
    kernels->start_cluster(context, &job->state, job->clusters);
    kernels->join_ghost(context, &job->state, job->ghosts);
    kernels->is_first_cluster(context, &job->state, job->clusters, job->state.roots);
    shoal_rank_bitmap(context, job->state.roots, job->clusters, job->total, job->rank_workspace);
    kernels->number_cluster(context, &job->state, job->clusters);
    context->backend->fetch(context, clusters, job->total, sizeof *clusters);
    return job->state.numbers;
}

/* It covers the rounding of the test, and of a face less the margin. Zero if the box is too small
 * to unroll. */
static double margin_of(const dbscan_problem *problem) {
    const shoal_space *space = &problem->space->given;
    double shortest = INFINITY, longest = 0;
    for (int64_t axis = 0; axis < space->box_axes; axis++) {
        shortest = space->box[axis] > 0 ? fmin(shortest, space->box[axis]) : shortest;
        longest = fmax(longest, space->box[axis]);
    }
    const double margin =
        radius_of(space->metric, problem->bound) * (1 + 0x1p-16) + longest * 0x1p-48;
    return 4 * margin <= shortest ? margin : 0;
}

typedef struct ghost_census {
    space_state *state;
    void *rank_workspace;
} ghost_census;

static void plan_census(scratch_plan *plan, void *opaque) {
    ghost_census *census = opaque;
    const int64_t words = bitmap_words(census->state->given.count);
    census->state->counters = PLAN_ARRAY(plan, space_counters, 1);
    census->state->ghost_room = PLAN_ARRAY(plan, bitmap_word, words);
    census->state->outer = PLAN_ARRAY(plan, bitmap_word, words);
    census->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

/* Returns whether the points and their ghosts fit 32 bits. */
static bool count_ghosts(shoal_context *context, ghost_census *census, space_counters *found) {
    const shoal_backend *backend = context->backend;
    const space_state *state = census->state;
    const int32_t count = state->given.count, most_each = (1 << state->given.dimensions) - 1;
    const int64_t words = bitmap_words(count);
    backend->fill(context, state->counters, 0xff, sizeof *found);
    KERNELS(context, space_kernels)->is_outer(context, state, count, state->outer);
    KERNELS(context, space_kernels)->count_ghosts(context, state, words);
    if (count > INT32_MAX / (most_each + 1)) {
        shoal_rank_bitmap(context, state->outer, count, &state->counters->outer,
                          census->rank_workspace);
        backend->fetch(context, found, state->counters, sizeof *found);
        if (found->outer > (INT32_MAX - count) / most_each)
            return false;
    }
    shoal_rank_words(context, state->ghost_room, words, WORD_IS_SIZE, &state->counters->ghosts,
                     census->rank_workspace);
    backend->fetch(context, found, state->counters, sizeof *found);
    return true;
}

int32_t shoal_dbscan_box(shoal_context *context, const dbscan_problem *problem) {
    const shoal_device device = context->computes_on;
    const int32_t count = problem->input.count;
    space_state state = {
        .given = problem->input, .rule = problem->space->rule, .margin = margin_of(problem)};
    if (state.margin == 0)
        return TOO_WIDE_FOR_GRID;
    for (int axis = 0; axis < problem->input.dimensions; axis++) {
        const double period = problem->space->given.box[axis];
        state.inner[axis][0] = period > 0 ? 0 : -DBL_MAX;
        state.inner[axis][1] = period > 0 ? period - 2 * state.margin : INFINITY;
    }
    shoal_call_phase(context, "images", 0.03);
    ghost_census census = {.state = &state};
    if (!shoal_reserve_planned(context, plan_census, &census))
        return 0;
    space_counters found = {.first_bad_row = NO_BAD_ROW};
    if (!count_ghosts(context, &census, &found))
        return TOO_WIDE_FOR_GRID;
    if (!shoal_check_finite(context, "points", found.first_bad_row))
        return 0;
    if (found.ghosts == 0 && found.all_inside)
        return shoal_dbscan_grid(context, problem);

    dbscan_problem unrolled = *problem;
    unrolled.input.count += found.ghosts;
    unrolled.input.is_float64 |= !found.all_float32;
    state.placed = shoal_reserve_points(context, &unrolled.input, true);
    state.origins = shoal_reserve(context, device, sizeof(int32_t) * (size_t)found.ghosts);
    unrolled.coded_labels =
        shoal_reserve(context, device, sizeof(int32_t) * (size_t)unrolled.input.count);
    KERNELS(context, space_kernels)->copy_point(context, &state, count);
    KERNELS(context, space_kernels)->make_images(context, &state, bitmap_words(count));

    box_job job = {.state = {.first_ghost = count, .origins = state.origins},
                   .ghosts = found.ghosts};
    const dbscan_seam seam = {copy_cores, join_clusters, &job, count, state.outer};
    unrolled.seam = &seam;
    const int32_t clusters = shoal_dbscan_grid(context, &unrolled);
    if (clusters != TOO_WIDE_FOR_GRID)
        copy_coded_labels(context, problem, unrolled.coded_labels);
    return clusters;
}
