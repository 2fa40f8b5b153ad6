/* shoal_reduce_by_key: index the runs, then scan and keep the last result of each. */
#include <inttypes.h>

#include "core/array.h"
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "primitives/bitmap_ranks.h"
#include "scan/checks.h"
#include "scan/reduce_by_key.h"

#define SLAB_KEYS ((int64_t)1 << 30)

static const shoal_reduce_options default_options = {.op = SHOAL_OP_ADD};

void shoal_reduce_options_init(shoal_reduce_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

static bool check_keys(shoal_context *context, const shoal_array *keys, const int64_t *n_runs) {
    if (!n_runs)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "n_runs is NULL; it must receive the count");
    return shoal_check_input(context, "keys", keys) && shoal_check_key_dtype(context, keys) &&
           (keys->rank == 1 ||
            shoal_fail(context, SHOAL_ERROR_VALUE, "keys has shape (%s); it must be one vector",
                       shoal_describe_shape(keys).text));
}

typedef struct run_job {
    run_state state;
    int64_t *boundaries; /* how many: one more than the runs */
} run_job;

static void plan_runs(scratch_plan *plan, void *opaque) {
    run_job *job = opaque;
    const int64_t words = bitmap_words(job->state.length + 1);
    job->state.runs.heads = PLAN_ARRAY(plan, bitmap_word, words);
    job->state.runs.runs_before = PLAN_ARRAY(plan, int64_t, words);
    job->boundaries = PLAN_ARRAY(plan, int64_t, 1);
}

int64_t shoal_index_runs(shoal_context *context, const shoal_array *keys, run_state *state) {
    const shoal_array staged = shoal_stage_input(context, keys);
    run_job job = {.state = {.keys = {staged.data, staged.strides[0], {0}},
                             .wide_keys = shoal_dtype_bytes(keys->dtype) == 8,
                             .length = keys->shape[0]}};
    if (!shoal_reserve_planned(context, plan_runs, &job))
        return 0;
    *state = job.state;
    bitmap_word *heads = (bitmap_word *)state->runs.heads;
    const int64_t positions = state->length + 1;
    const column read = {staged.data, staged.strides[0], staged.dtype};
    for (int64_t begin = 0; begin < positions; begin += SLAB_KEYS) {
        state->slab_begin = begin;
        const int64_t items = SHOAL_MIN(positions - begin, SLAB_KEYS);
        shoal_mark_in_two(context, KERNELS(context, run_kernels)->is_run_boundary, state,
                          shoal_begin_ahead(context, &read, 1, items, 1), items,
                          heads + begin / WORD_BITS);
    }
    shoal_reserve_and_scan(context, shoal_marks_before(heads, positions, SCAN_WORD64,
                                                       (void *)state->runs.runs_before,
                                                       sizeof(int64_t), job.boundaries));
    int64_t boundaries = 1;
    context->backend->fetch(context, &boundaries, job.boundaries, sizeof boundaries);
    return boundaries - 1;
}

typedef struct reduction {
    const shoal_array *keys, *values, *run_keys, *run_values;
    shoal_reduce_options options;
    int64_t *n_runs;
} reduction;

static shoal_array with_extent(shoal_array array, int axis, int64_t extent) {
    if (axis < array.rank)
        array.shape[axis] = extent;
    return array;
}

static bool check_values_and_outputs(shoal_context *context, const reduction *given) {
    const int axis = given->options.axis;
    if (!shoal_check_input(context, "values", given->values) ||
        !shoal_check_input(context, "run_keys", given->run_keys))
        return false;
    if (given->keys->shape[0] != extent_along(given->values, axis))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "keys has shape (%s); it must lie along axis %d of the values' (%s)",
                          shoal_describe_shape(given->keys).text, axis,
                          shoal_describe_shape(given->values).text);
    const int64_t room = given->run_keys->shape[0];
    const shoal_array like_keys = with_extent(*given->keys, 0, room);
    shoal_array like_values = with_extent(*given->values, axis, room);
    like_values.dtype = shoal_scan_dtype(like_values.dtype);
    return shoal_check_output(context, "run_keys", given->run_keys, &like_keys) &&
           shoal_check_output(context, "run_values", given->run_values, &like_values) &&
           shoal_check_apart(context, "run_keys", given->run_keys, "keys", given->keys) &&
           shoal_check_apart(context, "run_keys", given->run_keys, "values", given->values) &&
           shoal_check_apart(context, "run_values", given->run_values, "keys", given->keys) &&
           shoal_check_apart(context, "run_values", given->run_values, "values", given->values) &&
           shoal_check_apart(context, "run_values", given->run_values, "run_keys", given->run_keys);
}

static void keep_keys(shoal_context *context, run_state *state, const shoal_array *staged) {
    state->run_keys = (line_array){staged->data, staged->strides[0], {0}};
    shoal_call_phase(context, "keys", 0.1);
    for (int64_t begin = 0; begin < state->length; begin += SLAB_KEYS) {
        state->slab_begin = begin;
        KERNELS(context, run_kernels)
            ->keep_run_key(context, state, SHOAL_MIN(state->length - begin, SLAB_KEYS));
    }
    shoal_note_final(context, staged->data, (int64_t)shoal_packed_bytes(staged));
}

void shoal_reduce_runs(shoal_context *context, run_index runs, const shoal_array *values,
                       const shoal_array *reduced, shoal_operator op, int axis) {
    if (failed(context))
        return;
    scan_job job = shoal_scan_job(values, NULL, reduced, op, axis, false);
    job.heads = job.length > 1 ? HEADS_BY_RUNS : NO_HEADS;
    job.runs = runs;
    shoal_reserve_and_scan(context, job);
}

static int64_t reduce(shoal_context *context, const reduction *given) {
    run_state state;
    shoal_call_phase(context, "runs", 0.3);
    const int64_t runs = shoal_index_runs(context, given->keys, &state);
    if (runs > given->run_keys->shape[0])
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "keys has %" PRId64 " runs, but the outputs have room for %" PRId64, runs,
                   given->run_keys->shape[0]);
    if (failed(context) || runs == 0)
        return 0;
    const shoal_array run_keys = with_extent(*given->run_keys, 0, runs);
    const shoal_array run_values = with_extent(*given->run_values, given->options.axis, runs);
    const shoal_array values = shoal_stage_input(context, given->values),
                      staged_keys = shoal_stage_strided_output(context, &run_keys),
                      reduced = shoal_stage_strided_output(context, &run_values);
    keep_keys(context, &state, &staged_keys);
    shoal_call_phase(context, "reduce", 0.6);
    if (shoal_element_count(&values) > 0)
        shoal_reduce_runs(context, state.runs, &values, &reduced, given->options.op,
                          given->options.axis);
    shoal_move(context, &staged_keys, &run_keys);
    shoal_move(context, &reduced, &run_values);
    return runs;
}

static void attempt_count(shoal_context *context, void *opaque) {
    const reduction *given = opaque;
    run_state state;
    if (check_keys(context, given->keys, given->n_runs) && shoal_call_choose_device(context, 0)) {
        shoal_call_phase(context, "runs", 1);
        *given->n_runs = shoal_index_runs(context, given->keys, &state);
    }
}

shoal_status shoal_count_runs(shoal_context *context, const shoal_array *keys, int64_t *n_runs) {
    return shoal_call_run(context, attempt_count, &(reduction){.keys = keys, .n_runs = n_runs});
}

static void attempt_reduction(shoal_context *context, void *opaque) {
    const reduction *given = opaque;
    if (check_keys(context, given->keys, given->n_runs) &&
        check_values_and_outputs(context, given) && shoal_call_choose_device(context, 0))
        *given->n_runs = reduce(context, given);
}

shoal_status shoal_reduce_by_key(shoal_context *context, const shoal_array *keys,
                                 const shoal_array *values, const shoal_reduce_options *options,
                                 const shoal_array *run_keys, const shoal_array *run_values,
                                 int64_t *n_runs) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    reduction given = {keys, values, run_keys, run_values, default_options, n_runs};
    if (shoal_read_sized(context, "options", &given.options, sizeof given.options, options,
                         SIZE_THROUGH(shoal_reduce_options, axis)) &&
        shoal_check_operator_and_axis(context, given.options.op, given.options.axis))
        shoal_call_attempts(context, attempt_reduction, &given);
    return shoal_call_end(context);
}
