#include "space/space.h"

#include <inttypes.h>

#include "core/device.h"
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "primitives/bitmap_ranks.h"

/* ---- Checking -------------------------------------------------------------------------------- */

static bool check_box(shoal_context *context, point_space *space, const shoal_array *points) {
    const shoal_space *given = &space->given;
    if (!given->box)
        return true;
    if (given->box_axes != dimensions_of(points) && (points->shape[0] > 0 || given->box_axes < 0))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "box has %" PRId64 " lengths, but points has %" PRId64 " columns",
                          given->box_axes, dimensions_of(points));
    for (int64_t axis = 0; axis < given->box_axes; axis++) {
        const double length = given->box[axis];
        if (length != 0 && !(length >= MIN_EPS && length <= MAX_EPS))
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "box has the length %g; it must be from %g to %g, or 0 for an open "
                              "axis",
                              length, MIN_EPS, MAX_EPS);
        space->is_periodic |= length != 0;
    }
    return !space->is_periodic || !uses_unit_vectors(given->metric) ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "box is for the euclidean, manhattan and chebyshev metrics; leave it out");
}

static bool check_columns(shoal_context *context, const shoal_space *given, int64_t count) {
    if ((given->groups && !shoal_check_column(context, "groups", given->groups, count, INTEGERS)) ||
        (given->time && !shoal_check_column(context, "time", given->time, count, REAL_NUMBERS)) ||
        (given->mask && !shoal_check_input(context, "mask", given->mask)))
        return false;
    if (given->mask && given->mask->dtype != SHOAL_BOOL)
        return shoal_fail(context, SHOAL_ERROR_TYPE,
                          "mask has dtype %s; it must be bool, true for the points to use",
                          shoal_dtype_name(given->mask->dtype));
    if (given->mask && (given->mask->rank != 1 || given->mask->shape[0] != count))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "mask has shape (%s); it must have one value for each of %" PRId64
                          " points",
                          shoal_describe_shape(given->mask).text, count);
    if (!given->time && given->time_eps != 0)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "time_eps needs the points' time");
    return (given->time_eps >= 0 && given->time_eps <= MAX_EPS) ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "time_eps is %g; it must be from 0 to %g",
                      given->time_eps, MAX_EPS);
}

bool shoal_read_space(shoal_context *context, point_space *space, const shoal_space *given,
                      const shoal_array *points, time_use times) {
    *space = (point_space){0};
    const shoal_space *own = &space->given;
    if ((given && !shoal_read_sized(context, "space", &space->given, sizeof *own, given,
                                    SIZE_THROUGH(shoal_space, query_groups))) ||
        !shoal_check_points(context, "points", points))
        return false;
    if ((unsigned)own->metric > SHOAL_METRIC_SKY)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "metric is %d; it must be a shoal_metric",
                          (int)own->metric);
    if ((unsigned)own->on_nan > SHOAL_NAN_IS_NOISE)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "on_nan is %d; it must be a shoal_nan_rule",
                          (int)own->on_nan);
    if (is_spherical(own->metric) && points->shape[0] > 0 && dimensions_of(points) != 2)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %" PRId64 " columns; on the sphere it must have two, %s",
                          dimensions_of(points),
                          own->metric == SHOAL_METRIC_SKY ? "right ascension and declination"
                                                          : "latitude and longitude");
    if (own->time && times == WITHOUT_TIMES)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "time is only for DBSCAN and for radius graphs without queries");
    space->rule.metric = own->metric;
    return check_box(context, space, points) && check_columns(context, own, points->shape[0]);
}

bool shoal_check_apart_from_space(shoal_context *context, const point_space *space,
                                  const named_array *arrays, int count, int outputs) {
    const shoal_space *given = &space->given;
    const named_array columns[] = {
        {"groups", given->groups}, {"mask", given->mask}, {"time", given->time}};
    named_array all[MAX_NAMED_ARRAYS];
    memcpy(all, arrays, sizeof *arrays * (size_t)count);
    memcpy(all + count, columns, sizeof columns);
    return shoal_check_all_apart(context, all, count + COUNT_OF(columns), outputs);
}

bool shoal_check_queries(shoal_context *context, const point_space *space,
                         const shoal_array *points, const shoal_array *queries) {
    const shoal_space *given = &space->given;
    if (!shoal_check_points(context, "queries", queries))
        return false;
    if (queries->shape[0] > 0 && points->shape[0] > 0 &&
        dimensions_of(queries) != dimensions_of(points))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "queries has %" PRId64 " columns, but points has %" PRId64,
                          dimensions_of(queries), dimensions_of(points));
    if (!given->groups != !given->query_groups)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "the %s have groups, but the %s have none; give both or neither",
                          given->groups ? "points" : "queries",
                          given->groups ? "queries" : "points");
    return !given->groups || shoal_check_column(context, "the queries' groups", given->query_groups,
                                                queries->shape[0], INTEGERS);
}

/* ---- Preparing points ------------------------------------------------------------------------ */

void shoal_open_space(shoal_context *context, point_space *space) {
    if (!space->is_periodic)
        return;
    const int64_t axes = space->given.box_axes;
    double *periods = shoal_reserve(context, HOST_DEVICE, sizeof *periods * (size_t)axes);
    if (!periods)
        return;
    for (int64_t axis = 0; axis < axes; axis++)
        periods[axis] = space->given.box[axis] == 0 ? INFINITY : space->given.box[axis];
    const shoal_array on_host = shoal_vector(periods, SHOAL_FLOAT64, axes);
    space->rule.periods = shoal_stage_input(context, &on_host).data;
}

space_state shoal_stage_in_space(shoal_context *context, point_space *space,
                                 const shoal_array *array, bool are_queries) {
    space_state state = {.given = shoal_stage_points(context, array),
                         .rule = space->rule,
                         .skips_bad_rows = space->given.on_nan == SHOAL_NAN_IS_NOISE,
                         .zeros = are_queries ? ZEROS_AS_QUERIES : ZEROS_AS_POINTS};
    if (!are_queries) {
        state.mask = shoal_stage_column(context, space->given.mask);
        state.times = shoal_stage_column(context, space->given.time);
    }
    if (!space->given.groups || state.given.count == 0)
        return state;
    if (are_queries) {
        state.given.groups = shoal_look_up_groups(
            context, &space->groups, shoal_stage_column(context, space->given.query_groups),
            state.given.count);
    } else {
        space->groups = (column_state){.values = shoal_stage_column(context, space->given.groups),
                                       .count = state.given.count};
        shoal_number_groups(context, &space->groups);
        state.given.groups = space->groups.numbers;
    }
    state.given.group_count = space->groups.distinct_count;
    return state;
}

typedef struct survey_job {
    space_state *state;
    void *rank_workspace;
} survey_job;

static void plan_survey(scratch_plan *plan, void *opaque) {
    survey_job *job = opaque;
    job->state->counters = PLAN_ARRAY(plan, space_counters, 1);
    job->state->kept = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->state->given.count));
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void refuse_latitude(shoal_context *context, const char *name, shoal_metric metric,
                            uint64_t row) {
    const bool is_sky = metric == SHOAL_METRIC_SKY;
    shoal_fail(context, SHOAL_ERROR_VALUE,
               "%s has a %s beyond %s in row %" PRIu64
               "; the columns may be swapped, for %s must come first%s",
               name, is_sky ? "declination" : "latitude",
               has_degrees(metric) ? "90 degrees" : "pi / 2", row,
               is_sky ? "right ascension" : "latitude",
               has_degrees(metric) ? "" : ". For degrees, use the metric geo");
}

bool shoal_check_rows(shoal_context *context, const char *name, shoal_metric metric,
                      const space_counters *found) {
    if (shoal_check_finite(context, name, found->first_bad_row) &&
        shoal_check_finite(context, "time", found->first_bad_time) &&
        found->first_bad_latitude != NO_BAD_ROW)
        refuse_latitude(context, name, metric, found->first_bad_latitude);
    return !failed(context);
}

bool shoal_survey_points(shoal_context *context, const char *name, space_state *state,
                         space_counters *found) {
    const shoal_backend *backend = context->backend;
    survey_job job = {state, NULL};
    if (!shoal_reserve_planned(context, plan_survey, &job))
        return false;
    const column read[] = {rows_as_column(&state->given), state->mask, state->times, state->labels,
                           state->core};
    const int64_t early = shoal_begin_ahead(context, read, COUNT_OF(read), state->given.count, 1);
    backend->fill(context, state->counters, 0xff, sizeof *state->counters);
    shoal_mark_in_two(context, KERNELS(context, space_kernels)->is_usable, state, early,
                      state->given.count, state->kept);
    shoal_rank_bitmap(context, state->kept, state->given.count, &state->counters->kept,
                      job.rank_workspace);
    *found = (space_counters){.first_bad_row = NO_BAD_ROW, .first_bad_latitude = NO_BAD_ROW};
    backend->fetch(context, found, state->counters, sizeof *found);
    return shoal_check_rows(context, name, state->rule.metric, found);
}

typedef struct store_job {
    const input_points *like;
    bool with_columns;
    point_store store;
} store_job;

static void plan_store(scratch_plan *plan, void *opaque) {
    store_job *job = opaque;
    const input_points *like = job->like;
    job->store.values = plan_bytes(plan, (size_t)(like->row_stride * like->count));
    if (job->with_columns && like->groups)
        job->store.groups = PLAN_ARRAY(plan, int32_t, like->count);
    if (job->with_columns && like->weights.data)
        job->store.weights = PLAN_ARRAY(plan, double, like->count);
}

point_store shoal_reserve_points(shoal_context *context, input_points *like, bool with_columns) {
    like->axis_stride = like->is_float64 ? sizeof(double) : sizeof(float);
    like->row_stride = like->axis_stride * like->dimensions;
    store_job job = {like, with_columns, {.is_float64 = like->is_float64}};
    shoal_reserve_planned(context, plan_store, &job);
    like->data = job.store.values;
    if (job.store.groups)
        like->groups = job.store.groups;
    if (job.store.weights)
        like->weights = (column){(char *)job.store.weights, sizeof(double), SHOAL_FLOAT64};
    return job.store;
}

void shoal_place_points(shoal_context *context, space_state *state, const space_counters *found) {
    const shoal_metric metric = state->rule.metric;
    state->all_rows = state->given.count;
    if (found->kept == state->given.count)
        state->kept = NULL;
    if (!state->kept && found->all_inside && !uses_unit_vectors(metric))
        return;
    input_points placed = state->given;
    placed.count = found->kept;
    placed.dimensions = is_spherical(metric) ? 3 : placed.dimensions;
    placed.is_float64 |= uses_unit_vectors(metric) || !found->all_float32;
    state->placed = shoal_reserve_points(context, &placed, state->kept != NULL);
    const space_kernels *kernels = KERNELS(context, space_kernels);
    if (metric == SHOAL_METRIC_COSINE)
        kernels->normalise_rows(context, state,
                                divide_up(state->given.count, context->backend->lanes));
    else
        kernels->place_point(context, state, state->given.count);
    state->given = placed;
}

bool shoal_prepare_points(shoal_context *context, const char *name, space_state *state) {
    if (!uses_unit_vectors(state->rule.metric) && !state->rule.periods && !state->skips_bad_rows &&
        !state->labels.data && !state->mask.data && !is_float_dtype(state->times.dtype))
        return !failed(context);
    space_counters found;
    shoal_call_phase(context, "place", 0.03);
    if (shoal_survey_points(context, name, state, &found))
        shoal_place_points(context, state, &found);
    return !failed(context);
}

void *shoal_room_for_results(shoal_context *context, space_state *state,
                             const shoal_array *output) {
    void *room = state->kept
                     ? shoal_reserve(context, context->computes_on,
                                     shoal_dtype_bytes(output->dtype) * (size_t)state->given.count)
                     : output->data;
    state->results = room;
    state->spread = output->data;
    return room;
}

void shoal_spread_results(shoal_context *context, const space_state *state,
                          const shoal_array *output) {
    const space_kernels *kernels = KERNELS(context, space_kernels);
    if (state->kept && output->dtype == SHOAL_INT32) /* labels are not final yet */
        kernels->spread_label(context, state, output->shape[0]);
    else if (state->kept)
        shoal_launch_last(context, kernels->spread_distance, state, output->shape[0], output->data,
                          sizeof(double));
}

const int32_t *shoal_name_kept_rows(shoal_context *context, space_state *state) {
    if (!state->kept)
        return NULL;
    state->origins =
        shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)state->given.count);
    KERNELS(context, space_kernels)->name_kept_row(context, state, state->all_rows);
    return state->origins;
}
