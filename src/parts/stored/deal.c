/* From chunks of rows to the parts' copies: sampling, cutting and dealing. */
#include "parts/stored/step.h"

enum {
    EXTENT_WORDS = sizeof(weight_extent) / sizeof(double),
    CUT_WORDS = sizeof(cut) / sizeof(int64_t),
    /* Of a copy: the upper half of its row, and its row and label as a member. */
    STORED_BYTES = 16,
};

typedef struct deal_job {
    const stored_points *given;
    stored_results *results;
    const shoal_array *spots, *cuts;
    int32_t stride, parts;
    int64_t first_row;
    bool only_counts;
} deal_job;

static bool begin_on_host(shoal_context *context, const deal_job *job, whole_problem *whole) {
    return shoal_pose_stored(context, job->given, whole) && shoal_call_on(context, HOST_DEVICE);
}

static void give_extent(shoal_context *context, stored_results *results, weight_extent extent) {
    weight_extent *given = shoal_new_result(context, results, "extents",
                                            shoal_matrix(NULL, SHOAL_FLOAT64, 1, EXTENT_WORDS));
    if (given)
        *given = extent;
}

static void attempt_sample(shoal_context *context, void *opaque) {
    const deal_job *job = opaque;
    const shoal_array *points = job->given->points;
    whole_problem whole;
    if (!begin_on_host(context, job, &whole))
        return;
    const int32_t count = (int32_t)points->shape[0];
    spot *spots = shoal_new_result(
        context, job->results, "spots",
        shoal_matrix(NULL, SHOAL_FLOAT64, divide_up(count, job->stride), MAP_AXES));
    weight_extent extent = shoal_join_extents(NULL);
    if (count > 0 && spots) {
        deal_state deal = shoal_open_deal(context, &whole.call, points);
        shoal_sample_spots(context, &whole, &deal, job->stride, spots);
        if (whole.call.options.weights)
            extent = shoal_survey_weights(context, deal.source.given.weights, count);
    }
    give_extent(context, job->results, extent);
}

shoal_status shoal_private_sample(shoal_context *context, const stored_points *chunk,
                                  int32_t stride, stored_results *results) {
    deal_job job = {chunk, results, .stride = SHOAL_MAX(stride, 1)};
    return shoal_call_run(context, attempt_sample, &job);
}

static void attempt_cut(shoal_context *context, void *opaque) {
    const deal_job *job = opaque;
    whole_problem whole;
    if (!begin_on_host(context, job, &whole) ||
        !shoal_check_stored(context, "spots", job->spots, SHOAL_FLOAT64, ANY_LENGTH, MAP_AXES))
        return;
    give_extent(context, job->results, shoal_join_extents(job->given->extents));
    int64_t *bytes = new_int64s(context, job->results, "bytes", 1);
    cut *cuts = shoal_new_result(context, job->results, "cuts",
                                 shoal_matrix(NULL, SHOAL_INT64, job->parts, CUT_WORDS));
    if (!bytes || !cuts)
        return;
    const copies format = shoal_copy_format(&whole.call, job->given->points);
    *bytes = (int64_t)(shoal_estimate_part_bytes(&whole.call, &format) +
                       shoal_bytes_of_copy(&format) + STORED_BYTES);
    shoal_cut_map(context, &whole.map, job->spots->data, job->spots->shape[0], cuts, job->parts);
}

shoal_status shoal_private_cut(shoal_context *context, const stored_points *like,
                               const shoal_array *spots, int32_t parts, stored_results *results) {
    deal_job job = {like, results, .spots = spots, .parts = SHOAL_MAX(parts, 1)};
    return shoal_call_run(context, attempt_cut, &job);
}

/* The rows within the chunk are scratch, and the other columns results. */
static copies make_copies(shoal_context *context, const deal_job *job, const whole_problem *whole,
                          int64_t count) {
    static const char *const names[COPY_COLUMNS] = {[COPY_ROLES] = "roles",
                                                    [COPY_POINTS] = "points",
                                                    [COPY_WEIGHTS] = "weights",
                                                    [COPY_GROUPS] = "groups",
                                                    [COPY_TIMES] = "time"};
    copies held = shoal_copy_format(&whole->call, job->given->points);
    shoal_reserve_copies(context, &held, COPY_ROWS, COPY_ROLES, count);
    for (copy_column k = COPY_ROLES; k < COPY_COLUMNS; k++) {
        shoal_array *array = &held.columns[k];
        array->shape[0] = count;
        if (array->rank)
            array->data = shoal_new_result(context, job->results, names[k], *array);
    }
    return held;
}

static void give_copies(shoal_context *context, const deal_job *job, const whole_problem *whole,
                        const deal_state *deal, const int32_t *sizes, int32_t parts) {
    int64_t count = 0;
    for (int32_t part = 0; part < parts; part++)
        count += sizes[part];
    if (count > INT32_MAX)
        shoal_fail(context, SHOAL_ERROR_MEMORY,
                   "a chunk's points lie in so many parts that they have over %d copies; use "
                   "smaller chunks, fewer parts or a smaller eps",
                   INT32_MAX);
    const copies held = make_copies(context, job, whole, count);
    int64_t *rows = new_int64s(context, job->results, "rows", count);
    if (!rows || count == 0)
        return;
    shoal_list_copies(context, deal, sizes, (range){0, parts}, &held);
    shoal_gather_copies(context, deal, &held);
    const int32_t *within = held.columns[COPY_ROWS].data;
    for (int64_t k = 0; k < count && !failed(context); k++)
        rows[k] = job->first_row + within[k];
}

static void attempt_deal(shoal_context *context, void *opaque) {
    const deal_job *job = opaque;
    const shoal_array *points = job->given->points;
    whole_problem whole;
    if (!begin_on_host(context, job, &whole) ||
        !shoal_check_stored(context, "cuts", job->cuts, SHOAL_INT64, ANY_LENGTH, CUT_WORDS))
        return;
    const int32_t parts = (int32_t)job->cuts->shape[0];
    int32_t *sizes =
        shoal_new_result(context, job->results, "sizes", shoal_vector(NULL, SHOAL_INT32, parts));
    if (!sizes)
        return;
    memset(sizes, 0, sizeof *sizes * (size_t)parts);
    deal_state deal = {0};
    if (points->shape[0] > 0) {
        deal = shoal_open_deal(context, &whole.call, points);
        const size_t table_bytes = (size_t)points->shape[0]; /* one for each row */
        shoal_count_copies(context, &whole, &deal, job->cuts->data, parts, table_bytes,
                           job->first_row, sizes);
    }
    if (!job->only_counts && !failed(context))
        give_copies(context, job, &whole, &deal, sizes, parts);
}

shoal_status shoal_private_deal(shoal_context *context, const stored_points *chunk,
                                int64_t first_row, const shoal_array *cuts, bool only_counts,
                                stored_results *results) {
    deal_job job = {chunk, results, .cuts = cuts, .first_row = first_row,
                    .only_counts = only_counts};
    return shoal_call_run(context, attempt_deal, &job);
}
