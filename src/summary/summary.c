/* shoal_summarize: see summary/state.h. */
#include "core/buffer.h"
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/sort/sort.h"
#include "scan/reduce_by_key.h"
#include "space/space.h"
#include "summary/state.h"

/* In the order of shoal_summary. */
enum {
    CLUSTER,
    SIZE,
    WEIGHT,
    CENTROID,
    LOWER,
    UPPER,
    RADIUS,
    REPRESENTATIVE,
    VALUE_SUMS,
    VALUE_MEANS,
    VALUE_STDS,
    AXES,
    BOX_CENTRE,
    EXTENTS,
    OFFSETS,
    MEMBERS,
    COLUMNS
};

enum { MOST_ORIENTED_AXES = 3 };

static const shoal_summary_options default_options = {0};

void shoal_summary_options_init(shoal_summary_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct summary_job {
    const shoal_array *points, *labels;
    const shoal_summary_options *given_options;
    bool has_all_fields; /* the caller's shoal_summary */
    shoal_summary_options options;
    point_space space;
    summary_state state;
    int32_t *totals; /* of clusters and pieces */
    void *rank_workspace;
    run_state runs;
    shoal_buffer *buffers[COLUMNS];
    shoal_array staged[COLUMNS];
} summary_job;

static void plan_members(scratch_plan *plan, void *opaque) {
    summary_job *job = opaque;
    summary_state *state = &job->state;
    const int64_t count = state->members.count;
    state->keys = plan_bytes(plan, (size_t)count * (state->wide_keys ? 8 : 4));
    state->rows = PLAN_ARRAY(plan, int32_t, count);
    state->cluster_heads = PLAN_ARRAY(plan, bitmap_word, bitmap_words(count));
    state->piece_heads = PLAN_ARRAY(plan, bitmap_word, bitmap_words(count));
    job->totals = PLAN_ARRAY(plan, int32_t, 2);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void sort_members(shoal_context *context, summary_job *job) {
    const summary_kernels *kernels = KERNELS(context, summary_kernels);
    summary_state *state = &job->state;
    shoal_call_phase(context, "sort", 0.3);
    const int key_bits =
        bit_width((uint64_t)shoal_greatest_label(context, state->labels, state->given.count) | 1);
    state->wide_keys = key_bits > 32;
    shoal_reserve_planned(context, plan_members, job);
    sort_job sort = {.keys = {state->keys},
                     .values = {state->rows},
                     .count = state->members.count,
                     .key_bytes = state->wide_keys ? 8 : 4,
                     .key_bits = key_bits};
    shoal_reserve_spares(context, &sort);
    kernels->key_member(context, state, state->given.count);
    shoal_sort(context, &sort);
    state->keys = sort.keys[0];
    state->rows = sort.values[0];

    shoal_call_phase(context, "gather", 0.2);
    shoal_reserve_points(context, &state->members, true);
    kernels->gather_sorted_member(context, state, state->members.count);
}

/* Returns whether there are members. */
static bool collect_members(shoal_context *context, summary_job *job) {
    summary_state *state = &job->state;
    shoal_call_phase(context, "check", 0.1);
    shoal_open_space(context, &job->space);
    space_state chosen = {.given = shoal_stage_points(context, job->points),
                          .rule = job->space.rule,
                          .labels = shoal_stage_column(context, job->labels)};
    chosen.given.weights = shoal_stage_column(context, job->options.weights);
    if (chosen.given.weights.data)
        shoal_survey_weights(context, chosen.given.weights, chosen.given.count);
    space_counters found;
    if (!shoal_survey_points(context, "points", &chosen, &found) || found.kept == 0)
        return false;
    *state = (summary_state){.given = chosen.given,
                             .labels = chosen.labels,
                             .in_cluster = chosen.kept,
                             .rule = chosen.rule,
                             .members = chosen.given};
    state->members.count = found.kept;
    sort_members(context, job);

    space_state sorted = {.given = state->members, .rule = state->rule, .zeros = ZEROS_STAY};
    shoal_place_points(context, &sorted, &found);
    state->placed = sorted.given;
    if (!uses_unit_vectors(state->rule.metric))
        state->members = state->placed;
    return !failed(context);
}

static folded_columns plan_columns(scratch_plan *plan, const summary_state *state, int64_t count) {
    return (folded_columns){PLAN_ARRAY(plan, int64_t, count * state->pieces),
                            PLAN_ARRAY(plan, int64_t, count * state->clusters)};
}

static int64_t bound_columns(const summary_state *state) {
    return 2 * (int64_t)state->members.dimensions + 1;
}

static int64_t sum_columns(const summary_state *state) {
    return SUM_LIMBS * ((int64_t)state->placed.dimensions + 1);
}

static void plan_pieces(scratch_plan *plan, void *opaque) {
    summary_state *state = opaque;
    const int64_t pieces = state->pieces, clusters = state->clusters;
    const int64_t axes = state->placed.dimensions;
    state->piece_starts = PLAN_ARRAY(plan, int32_t, pieces + 1);
    state->cluster_starts = PLAN_ARRAY(plan, int32_t, clusters + 1);
    state->piece_clusters = PLAN_ARRAY(plan, int32_t, pieces);
    state->frames = PLAN_ARRAY(plan, axis_frame, clusters * (axes + 1));
    if (is_spherical(state->rule.metric))
        state->centres.data = (char *)PLAN_ARRAY(plan, double, clusters *axes);
    const size_t for_one_phase = plan->used;
    state->bins = PLAN_ARRAY(plan, uint32_t, state->rule.periods ? clusters * axes : 0);
    state->bounds = plan_columns(plan, state, bound_columns(state));
    plan->used = for_one_phase;
    state->sums = plan_columns(plan, state, sum_columns(state));
    plan->used = for_one_phase;
    state->nearest_rows = PLAN_ARRAY(plan, int32_t, pieces);
    state->squares = plan_columns(plan, state, 1);
    state->nearest = plan_columns(plan, state, 1);
}

static void cut_into_pieces(shoal_context *context, summary_job *job) {
    const summary_kernels *kernels = KERNELS(context, summary_kernels);
    summary_state *state = &job->state;
    const int32_t count = state->members.count;
    int32_t totals[2] = {0};
    shoal_call_phase(context, "pieces", 0.05);
    kernels->begins_cluster(context, state, count, state->cluster_heads);
    kernels->begins_piece(context, state, count, state->piece_heads);
    shoal_rank_bitmap(context, state->cluster_heads, count, &job->totals[0], job->rank_workspace);
    shoal_rank_bitmap(context, state->piece_heads, count, &job->totals[1], job->rank_workspace);
    context->backend->fetch(context, totals, job->totals, sizeof totals);
    state->clusters = totals[0];
    state->pieces = totals[1];
    if (!shoal_reserve_planned(context, plan_pieces, state))
        return;
    kernels->list_piece(context, state, bitmap_words(count));
    shoal_array keys = shoal_vector(state->piece_clusters, SHOAL_INT32, state->pieces);
    keys.device = context->computes_on;
    shoal_index_runs(context, &keys, &job->runs);
}

/* The rank is 0 for one that was not asked for. */
static shoal_array shape_of_output(const summary_job *job, int k) {
    const shoal_summary_options *options = &job->options;
    const int64_t clusters = job->state.clusters, axes = dimensions_of(job->points);
    const shoal_array none = {0};
    if (k >= OFFSETS)
        return !options->members ? none
               : k == OFFSETS    ? shoal_vector(NULL, SHOAL_INT64, clusters + 1)
                                 : shoal_vector(NULL, SHOAL_INT32, job->state.members.count);
    if (k >= AXES && !options->oriented)
        return none;
    if (k == AXES)
        return (shoal_array){.dtype = SHOAL_FLOAT64, .rank = 3, .shape = {clusters, axes, axes}};
    if (k > AXES || (k >= CENTROID && k <= UPPER))
        return shoal_matrix(NULL, SHOAL_FLOAT64, clusters, axes);
    if (k >= VALUE_SUMS)
        return options->n_values > 0
                   ? shoal_matrix(NULL, SHOAL_FLOAT64, options->n_values, clusters)
                   : none;
    return shoal_vector(NULL,
                        k <= SIZE             ? SHOAL_INT64
                        : k == REPRESENTATIVE ? SHOAL_INT32
                                              : SHOAL_FLOAT64,
                        clusters);
}

static void create_outputs(shoal_context *context, summary_job *job) {
    summary_state *state = &job->state;
    for (int k = 0; k < COLUMNS && !failed(context); k++) {
        shoal_array like = shape_of_output(job, k);
        if (like.rank == 0)
            continue;
        like.device = job->points->device;
        job->buffers[k] = shoal_new_buffer(context, &context->allocator, &like);
        if (k == MEMBERS)
            job->staged[k] = shoal_packed_like(&like, state->rows, context->computes_on);
        else if (job->buffers[k])
            job->staged[k] = shoal_stage_output(context, shoal_buffer_array(job->buffers[k]));
    }
    state->out_cluster = job->staged[CLUSTER].data;
    state->out_size = job->staged[SIZE].data;
    state->out_weight = job->staged[WEIGHT].data;
    state->out_centroid = job->staged[CENTROID].data;
    state->out_lower = job->staged[LOWER].data;
    state->out_upper = job->staged[UPPER].data;
    state->out_radius = job->staged[RADIUS].data;
    state->out_representative = job->staged[REPRESENTATIVE].data;
    state->out_axes = job->staged[AXES].data;
    state->out_box_centre = job->staged[BOX_CENTRE].data;
    state->out_extents = job->staged[EXTENTS].data;
    state->out_offsets = job->staged[OFFSETS].data;
    const int32_t axes = state->placed.dimensions;
    state->centres = (input_points){.data = state->centres.data ? state->centres.data
                                                                : (char *)state->out_centroid,
                                    .row_stride = (int64_t)sizeof(double) * axes,
                                    .axis_stride = sizeof(double),
                                    .dimensions = axes,
                                    .is_float64 = true};
}

static void reduce(shoal_context *context, const summary_job *job, folded_columns columns,
                   int64_t count, shoal_dtype dtype, shoal_operator op) {
    shoal_array values = shoal_matrix(columns.of_pieces, dtype, count, job->state.pieces);
    shoal_array reduced = shoal_matrix(columns.of_clusters, dtype, count, job->state.clusters);
    values.device = reduced.device = context->computes_on;
    shoal_reduce_runs(context, job->runs.runs, &values, &reduced, op, 1);
}

static void fit_boxes(shoal_context *context, const summary_job *job) {
    const summary_kernels *kernels = KERNELS(context, summary_kernels);
    const summary_state *state = &job->state;
    shoal_call_phase(context, "boxes", 0.02);
    kernels->orient_cluster(context, state, state->clusters);
    kernels->bound_along_axes(context, state, state->pieces);
    reduce(context, job, state->bounds, 2 * (int64_t)state->members.dimensions, SHOAL_FLOAT64,
           SHOAL_OP_MIN);
    kernels->finish_box(context, state, state->clusters);
}

static void fold_values(shoal_context *context, summary_job *job) {
    const summary_kernels *kernels = KERNELS(context, summary_kernels);
    summary_state *state = &job->state;
    shoal_call_phase(context, "values", 0.02);
    state->member_values =
        shoal_reserve(context, context->computes_on, sizeof(double) * (size_t)state->members.count);
    for (int64_t k = 0; k < job->options.n_values && !failed(context); k++) {
        const scratch_mark mark = shoal_mark_scratch(context);
        state->values = shoal_stage_column(context, &job->options.values[k]);
        state->out_sums = (double *)job->staged[VALUE_SUMS].data + k * state->clusters;
        state->out_means = (double *)job->staged[VALUE_MEANS].data + k * state->clusters;
        state->out_stds = (double *)job->staged[VALUE_STDS].data + k * state->clusters;
        kernels->gather_value(context, state, state->members.count);
        kernels->add_up_values(context, state, state->pieces);
        reduce(context, job, state->squares, 1, SHOAL_FLOAT64, SHOAL_OP_ADD);
        kernels->average_values(context, state, state->clusters);
        kernels->add_up_deviations(context, state, state->pieces);
        reduce(context, job, state->squares, 1, SHOAL_FLOAT64, SHOAL_OP_ADD);
        kernels->finish_values(context, state, state->clusters);
        shoal_rewind_scratch(context, mark);
    }
}

static void fold_clusters(shoal_context *context, summary_job *job) {
    const shoal_backend *backend = context->backend;
    const summary_kernels *kernels = KERNELS(context, summary_kernels);
    const summary_state *state = &job->state;
    const size_t clusters = (size_t)state->clusters;
    shoal_call_phase(context, "bounds", 0.1);
    if (state->rule.periods)
        backend->fill(context, state->bins, 0,
                      sizeof *state->bins * clusters * (size_t)state->members.dimensions);
    kernels->bound_piece(context, state, state->pieces);
    reduce(context, job, state->bounds, bound_columns(state), SHOAL_FLOAT64, SHOAL_OP_MIN);
    kernels->frame_cluster(context, state, state->clusters);
    if (!job->options.members) /* this column is then the first to leave */
        shoal_note_final(context, state->out_cluster, (int64_t)(sizeof(int64_t) * clusters));

    if (job->options.oriented)
        fit_boxes(context, job);

    shoal_call_phase(context, "centroids", 0.1);
    kernels->add_up_piece(context, state, state->pieces);
    reduce(context, job, state->sums, sum_columns(state), SHOAL_INT64, SHOAL_OP_ADD);
    kernels->centre_cluster(context, state, state->clusters);

    shoal_call_phase(context, "radii", 0.1);
    kernels->measure_piece(context, state, state->pieces);
    reduce(context, job, state->squares, 1, SHOAL_FLOAT64, SHOAL_OP_ADD);
    reduce(context, job, state->nearest, 1, SHOAL_FLOAT64, SHOAL_OP_MIN);
    backend->fill(context, state->out_representative, 0xff, sizeof(int32_t) * clusters);
    kernels->finish_piece(context, state, state->pieces);
}

static void summarize(shoal_context *context, summary_job *job) {
    if (job->points->shape[0] > 0 && collect_members(context, job))
        cut_into_pieces(context, job);
    create_outputs(context, job);
    if (failed(context))
        return;
    if (job->state.clusters > 0) {
        const shoal_array *members = shoal_buffer_array(job->buffers[MEMBERS]);
        if (members) { /* they leave while the clusters are folded */
            shoal_expect_delivery(context, members);
            shoal_note_final(context, job->state.rows, (int64_t)shoal_packed_bytes(members));
        }
        fold_clusters(context, job);
        if (members)
            shoal_move(context, &job->staged[MEMBERS], members);
        if (job->options.n_values > 0)
            fold_values(context, job);
        if (members)
            KERNELS(context, summary_kernels)
                ->write_offset(context, &job->state, (int64_t)job->state.clusters + 1);
    } else if (job->options.members) {
        context->backend->fill(context, job->state.out_offsets, 0, sizeof(int64_t));
    }
    for (int k = 0; k < MEMBERS; k++)
        if (job->buffers[k])
            shoal_move(context, &job->staged[k], shoal_buffer_array(job->buffers[k]));
}

static bool check_wishes(shoal_context *context, const summary_job *job) {
    const shoal_summary_options *options = &job->options;
    if (!job->has_all_fields && (options->n_values != 0 || options->oriented || options->members))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "summary is too old to receive values, boxes or members");
    if (!shoal_check_count(context, "n_values", options->n_values))
        return false;
    for (int64_t k = 0; k < options->n_values; k++)
        if (!shoal_check_column(context, "a column of values",
                                options->values ? &options->values[k] : NULL, job->points->shape[0],
                                REAL_NUMBERS))
            return false;
    return !options->oriented ||
           (!uses_unit_vectors(job->space.rule.metric) &&
            dimensions_of(job->points) <= MOST_ORIENTED_AXES) ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "oriented boxes are for up to %d dimensions, and the euclidean, manhattan "
                      "and chebyshev metrics",
                      MOST_ORIENTED_AXES);
}

static bool read_arguments(shoal_context *context, summary_job *job,
                           const shoal_summary_options *options) {
    if (!shoal_read_sized(context, "options", &job->options, sizeof job->options, options,
                          SIZE_THROUGH(shoal_summary_options, weights)) ||
        !shoal_read_space(context, &job->space, job->options.space, job->points, WITH_TIMES))
        return false;
    const int64_t count = job->points->shape[0];
    return shoal_check_column(context, "labels", job->labels, count, INTEGERS) &&
           (!job->options.weights ||
            shoal_check_column(context, "weights", job->options.weights, count, REAL_NUMBERS)) &&
           check_wishes(context, job);
}

static void attempt_summary(shoal_context *context, void *opaque) {
    summary_job *job = opaque;
    for (int k = 0; k < COLUMNS; k++)
        shoal_buffer_destroy(job->buffers[k]);
    *job = (summary_job){job->points, job->labels, job->given_options, job->has_all_fields,
                         .options = default_options};
    if (read_arguments(context, job, job->given_options) && shoal_call_choose_device(context, 0))
        summarize(context, job);
}

static shoal_buffer **buffer_in(shoal_summary *summary, int k) {
    return (shoal_buffer **)((char *)summary + offsetof(shoal_summary, cluster)) + k;
}

shoal_status shoal_summarize(shoal_context *context, const shoal_array *points,
                             const shoal_array *labels, const shoal_summary_options *options,
                             shoal_summary *summary) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    summary_job job = {.points = points, .labels = labels, .given_options = options};
    if (!summary)
        shoal_fail(context, SHOAL_ERROR_VALUE, "summary is NULL; it must receive the columns");
    if (!summary || !shoal_check_sized(context, "summary", summary,
                                       SIZE_THROUGH(shoal_summary, representative)))
        return shoal_call_end(context);
    job.has_all_fields = summary->size >= SIZE_THROUGH(shoal_summary, members);
    shoal_call_attempts(context, attempt_summary, &job);
    shoal_call_end(context);
    shoal_summary found = {
        .size = sizeof found, .n_clusters = job.state.clusters, .device = context->computes_on};
    for (int k = 0; k < COLUMNS; k++)
        *buffer_in(&found, k) = job.buffers[k];
    if (failed(context))
        shoal_summary_release(&found);
    shoal_write_sized(summary, summary->size, &found, sizeof found);
    return context->status;
}

void shoal_summary_release(shoal_summary *summary) {
    if (!summary)
        return;
    const int columns =
        summary->size >= SIZE_THROUGH(shoal_summary, members) ? COLUMNS : VALUE_SUMS;
    for (int k = 0; k < columns; k++) {
        shoal_buffer_destroy(*buffer_in(summary, k));
        *buffer_in(summary, k) = NULL;
    }
    summary->n_clusters = 0;
}
