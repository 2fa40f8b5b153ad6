/* shoal_k_distances, and shoal_suggest_eps, which finds the knee of a sample of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/device.h"
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "neighbors/nearest/nearest.h"
#include "neighbors/tree/build.h"
#include "neighbors/walk/aim.h"
#include "space/space.h"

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
        !shoal_read_space(context, &call->space, call->options.space, call->points, WITHOUT_TIMES))
        return false;
    const int64_t count = call->points->shape[0];
    return count == 0 || call->options.k <= count ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "%s is %" PRId64 ", but there are only %" PRId64 " points", k_name,
                      call->options.k, count);
}

static bool prepare(shoal_context *context, k_call *call, const char *name,
                    const shoal_array *output, int64_t queries) {
    const named_array arrays[] = {{name, output}, {"points", call->points}};
    if (!shoal_check_apart_from_space(context, &call->space, arrays, COUNT_OF(arrays), 1) ||
        !shoal_call_choose_device(context,
                                  shoal_estimate_search_seconds(call->points->shape[0], queries,
                                                                dimensions_of(call->points))) ||
        call->points->shape[0] == 0)
        return false;
    shoal_open_space(context, &call->space);
    call->prepared = shoal_stage_in_space(context, &call->space, call->points, false);
    return shoal_prepare_points(context, "points", &call->prepared);
}

/* Of one prepared point in each `out.stride`. */
static void measure(shoal_context *context, const k_call *call, nearest_output out) {
    const input_points *points = &call->prepared.given;
    nearest_state nearest = {.search.tree = {.points.input = *points, .rule = call->space.rule},
                             .k = (int32_t)(call->options.k - 1),
                             .out = out};
    if (points->count == 0 || !shoal_build_tree(context, &nearest.search.tree) ||
        !shoal_aim_search(context, &nearest.search, NULL))
        return;
    if (out.stride > 1) {
        const int32_t parts = (int32_t)divide_up(points->count, out.stride);
        nearest.places =
            shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)parts);
        KERNELS(context, nearest_kernels)->pick_sample(context, &nearest, points->count);
        shoal_choose_queries(context, &nearest.search, nearest.places, parts);
        nearest.search.team_size = 1; /* they are in the order of their rows */
    }
    shoal_find_nearest(context, nearest, widest_bound(call->space.rule.metric),
                       USUAL_NEAREST_SHARE);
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
        nearest_output out = {.distances = shoal_room_for_results(context, &call.prepared, &staged),
                              .stride = 1};
        out.is_offered = !call.prepared.kept && shoal_offer_delivery(context, &staged, distances);
        measure(context, &call, out);
        shoal_spread_results(context, &call.prepared, &staged);
        shoal_deliver_rest(context, &staged, distances);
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
    measure(context, call, (nearest_output){.distances = measured, .stride = stride});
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
