/* Numbering the groups of points. Only their runs are sorted, so frames that come one after another
 * cost next to nothing. */
#include "core/overlap.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/sort/sort.h"
#include "space/space.h"

column_extent shoal_survey_column(shoal_context *context, shoal_kernel *survey, column values,
                                  int32_t count) {
    column_extent extent;
    const column_state state = {.values = values,
                                .count = count,
                                .extent =
                                    shoal_reserve(context, context->computes_on, sizeof extent)};
    memset(&extent, 0xff, sizeof extent);
    const int64_t batches = divide_up(count, SURVEY_BATCH),
                  early = shoal_begin_ahead(context, &values, 1, batches, SURVEY_BATCH);
    context->backend->fill(context, state.extent, 0xff, sizeof extent);
    shoal_launch_in_two(context, survey, &state, early, batches);
    context->backend->fetch(context, &extent, state.extent, sizeof extent);
    return extent;
}

int64_t shoal_greatest_label(shoal_context *context, column labels, int32_t count) {
    const column_extent extent = shoal_survey_column(
        context, KERNELS(context, space_kernels)->survey_integers, labels, count);
    return (int64_t)(~extent.inverted_greatest ^ (uint64_t)1 << 63);
}

typedef struct group_job {
    column_state *state;
    int32_t *total;
    void *rank_workspace;
} group_job;

static void plan_members(scratch_plan *plan, void *opaque) {
    group_job *job = opaque;
    job->state->heads = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->state->count));
    job->state->numbers = PLAN_ARRAY(plan, int32_t, job->state->count);
    job->total = PLAN_ARRAY(plan, int32_t, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void plan_runs(scratch_plan *plan, void *opaque) {
    column_state *state = opaque;
    state->keys = PLAN_ARRAY(plan, uint64_t, state->runs);
    state->order = PLAN_ARRAY(plan, int32_t, state->runs);
    state->distinct = PLAN_ARRAY(plan, bitmap_word, bitmap_words(state->runs));
}

static int32_t count_marks(shoal_context *context, const group_job *job, shoal_mark_kernel *kernel,
                           int32_t items, bitmap_word *marks) {
    int32_t total = 0;
    kernel(context, job->state, items, marks);
    shoal_rank_bitmap(context, marks, items, job->total, job->rank_workspace);
    context->backend->fetch(context, &total, job->total, sizeof total);
    return total;
}

void shoal_number_groups(shoal_context *context, column_state *groups) {
    const space_kernels *kernels = KERNELS(context, space_kernels);
    shoal_call_phase(context, "groups", 0.03);
    const column_extent extent =
        shoal_survey_column(context, kernels->survey_integers, groups->values, groups->count);
    group_job job = {.state = groups};
    if (!shoal_reserve_planned(context, plan_members, &job))
        return;
    groups->least = extent.least;
    groups->runs = count_marks(context, &job, kernels->begins_group, groups->count, groups->heads);
    shoal_reserve_planned(context, plan_runs, groups);
    sort_job sort = {.keys = {groups->keys},
                     .values = {groups->order},
                     .count = groups->runs,
                     .key_bytes = sizeof *groups->keys,
                     .key_bits = bit_width((~extent.inverted_greatest - extent.least) | 1)};
    shoal_reserve_spares(context, &sort);
    kernels->key_run(context, groups, groups->count);
    shoal_sort(context, &sort);
    groups->keys = sort.keys[0];
    groups->order = sort.values[0];
    groups->run_numbers = sort.values[1];
    groups->distinct_count =
        count_marks(context, &job, kernels->is_distinct, groups->runs, groups->distinct);
    kernels->number_run(context, groups, groups->runs);
    kernels->number_member(context, groups, groups->count);
}

const int32_t *shoal_look_up_groups(shoal_context *context, const column_state *groups,
                                    column values, int32_t count) {
    column_state others = *groups;
    others.values = values;
    others.numbers = shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)count);
    shoal_launch_in_two(context, KERNELS(context, space_kernels)->look_up_group, &others,
                        shoal_begin_ahead(context, &values, 1, count, 1), count);
    return others.numbers;
}
