/* shoal_k_distances, and shoal_suggest_eps, which finds the knee of a sample of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/device.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "neighbors/search.h"

#define HEAP_ENTRIES ((int64_t)1 << 22) /* of one batch of queries */
#define TRIMMED_SHARE 0.01 /* of the curve's end, where one outlier would move the knee */

static const shoal_k_options default_options = {.k = 5};

void shoal_k_options_init(shoal_k_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct k_call {
    const shoal_array *points, *output;
    const shoal_k_options *given_options;
    shoal_eps_info found;
    shoal_k_options options;
    point_space space;
    space_state prepared;
} k_call;

static bool read_arguments(shoal_context *context, k_call *call, const shoal_k_options *options,
                           const char *k_name) {
    if (!shoal_read_sized(context, "options", &call->options, sizeof call->options, options,
                          SIZE_THROUGH(shoal_k_options, space)) ||
        !shoal_check_at_least_one(context, k_name, call->options.k) ||
        !shoal_read_space(context, &call->space, call->options.space, call->points))
        return false;
    const int64_t count = call->points->shape[0];
    return count == 0 || call->options.k <= count ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "%s is %" PRId64 ", but there are only %" PRId64 " points", k_name,
                      call->options.k, count);
}

static bool prepare(shoal_context *context, k_call *call, const char *name,
                    const shoal_array *output, int64_t queries) {
    const named_array arrays[] = {
        {name, output}, {"points", call->points}, {"groups", call->space.given.groups}};
    if (!shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 1) ||
        !shoal_call_choose_device(context,
                                  shoal_estimate_search_seconds(call->points->shape[0], queries,
                                                                dimensions_of(call->points))) ||
        call->points->shape[0] == 0)
        return false;
    shoal_open_space(context, &call->space);
    call->prepared = shoal_stage_in_space(context, &call->space, call->points, false);
    return shoal_prepare_points(context, "points", &call->prepared);
}

/* Of one prepared point in each `stride`. */
static void measure(shoal_context *context, const k_call *call, int32_t stride, double *distances) {
    const search_kernels *kernels = KERNELS(context, search_kernels);
    const input_points *points = &call->prepared.given;
    const int64_t parts = divide_up(points->count, stride);
    search_state state = {
        .limit = (int32_t)(call->options.k - 1), .stride = stride, .bounds = distances};
    if (parts == 0 || !shoal_open_tree(context, &state, points, call->space.rule))
        return;
    const int64_t entries = (int64_t)state.limit + FAN;
    const int64_t batch = SHOAL_MIN(divide_up(HEAP_ENTRIES, entries), parts);
    const shoal_device device = context->computes_on;
    state.heaps = shoal_reserve(context, device, sizeof(double) * (size_t)(batch * entries));
    shoal_call_phase(context, "nearest", 0.85);
    shoal_expect_all_pairs(context, &state);
    if (stride > 1) {
        state.places = shoal_reserve(context, device, sizeof(int32_t) * (size_t)parts);
        kernels->list_place(context, &state, points->count);
    }
    for (int64_t begin = 0; begin < parts && shoal_call_poll(context, 0); begin += batch) {
        state.batch = (range){(int32_t)begin, (int32_t)SHOAL_MIN(begin + batch, parts)};
        shoal_call_part(context, (double)begin / (double)parts, state.batch.end / (double)parts);
        kernels->find_kth_nearest(context, &state, state.batch.end - begin);
        context->backend->wait(context);
    }
}

static void attempt_distances(shoal_context *context, void *opaque) {
    k_call call = *(k_call *)opaque;
    const shoal_array *points = call.points, *distances = call.output;
    if (!read_arguments(context, &call, call.given_options, "k"))
        return;
    const shoal_array like = shoal_vector(NULL, SHOAL_FLOAT64, points->shape[0]);
    if (shoal_check_output(context, "distances", distances, &like) &&
        prepare(context, &call, "distances", distances, points->shape[0])) {
        const shoal_array staged = shoal_stage_output(context, distances);
        measure(context, &call, 1, shoal_room_for_results(context, &call.prepared, &staged));
        shoal_spread_results(context, &call.prepared, &staged);
        shoal_move(context, &staged, distances);
    }
}

shoal_status shoal_k_distances(shoal_context *context, const shoal_array *points,
                               const shoal_k_options *options, const shoal_array *distances) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    k_call call = {points, distances, options, .options = default_options};
    shoal_call_attempts(context, attempt_distances, &call);
    return shoal_call_end(context);
}

static int compare_distances(const void *a, const void *b) {
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Where an ascending curve lies furthest below the line between its ends; of equals, the last. */
static double knee_of(const double *curve, int64_t count) {
    const int64_t last = count - 1 - (int64_t)(TRIMMED_SHARE * (double)count);
    const double slope = (curve[last] - curve[0]) / (double)SHOAL_MAX(last, 1);
    double deepest = 0, knee = curve[last];
    for (int64_t i = last - 1; i > 0; i--) {
        const double depth = slope * (double)i - (curve[i] - curve[0]);
        if (depth > deepest) {
            deepest = depth;
            knee = curve[i];
        }
    }
    return fmin(knee, MAX_EPS);
}

static void find_knee(shoal_context *context, const k_call *call, const shoal_array *curve,
                      shoal_eps_info *found) {
    const int32_t count = call->prepared.given.count;
    const int32_t stride = (int32_t)SHOAL_MAX(divide_up(count, SHOAL_EPS_SAMPLE), 1);
    int64_t sampled = divide_up(count, stride);
    const size_t bytes = sizeof(double) * (size_t)sampled;
    double *measured = shoal_reserve(context, context->computes_on, bytes);
    double *sorted = shoal_reserve(context, HOST_DEVICE, bytes);
    measure(context, call, stride, measured);
    context->backend->fetch(context, sorted, measured, bytes);
    if (failed(context))
        return;
    qsort(sorted, (size_t)sampled, sizeof *sorted, compare_distances);
    while (sampled > 0 && sorted[sampled - 1] == INFINITY)
        sampled--;
    found->n_sampled = sampled;
    found->eps = sampled > 0 ? knee_of(sorted, sampled) : 0;
    const shoal_array on_host = shoal_vector(sorted, SHOAL_FLOAT64, sampled);
    shoal_deliver_rows(context, &on_host, curve, sampled);
}

static void attempt_eps(shoal_context *context, void *opaque) {
    k_call *call = opaque;
    const shoal_array like = shoal_vector(NULL, SHOAL_FLOAT64, SHOAL_EPS_SAMPLE),
                      *curve = call->output;
    if (!read_arguments(context, call, call->given_options, "min_samples") ||
        (curve && !shoal_check_output(context, "curve", curve, &like)) ||
        !prepare(context, call, "curve", curve,
                 SHOAL_MIN(call->points->shape[0], SHOAL_EPS_SAMPLE)))
        return;
    call->options.k = SHOAL_MAX(call->options.k, 2);
    find_knee(context, call, curve, &call->found);
}

shoal_status shoal_suggest_eps(shoal_context *context, const shoal_array *points,
                               const shoal_k_options *options, const shoal_array *curve,
                               shoal_eps_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    k_call call = {points, curve, options, .options = default_options};
    if (!info)
        shoal_fail(context, SHOAL_ERROR_VALUE, "info is NULL; it must receive eps");
    else if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_eps_info, device)))
        shoal_call_attempts(context, attempt_eps, &call);
    if (call.found.n_sampled == 0)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "no eps gives a point %" PRId64 " neighbours; there are too few points",
                   call.options.k);
    call.found.device = context->computes_on;
    return shoal_end_with_info(context, info, &call.found, sizeof call.found);
}
