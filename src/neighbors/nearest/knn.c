/* shoal_knn and shoal_index_knn. */
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "neighbors/nearest/nearest.h"

static const shoal_knn_options default_options = {0};

void shoal_knn_options_init(shoal_knn_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct knn_call {
    point_source source;
    const shoal_knn_options *given_options;
    const shoal_array *indices, *distances;
} knn_call;

static bool check_arguments(shoal_context *context, knn_call *call, shoal_knn_options *options) {
    point_source *source = &call->source;
    if (!shoal_read_sized(context, "options", options, sizeof *options, call->given_options,
                          SIZE_THROUGH(shoal_knn_options, include_self)) ||
        !shoal_check_at_least_one(context, "k", options->k) ||
        !shoal_check_count(context, "k", options->k) ||
        !shoal_read_source(context, source, options->space, options->queries))
        return false;
    const shoal_array like_indices =
        shoal_matrix(NULL, SHOAL_INT32, rows_of_source(source), options->k);
    const shoal_array like_distances =
        shoal_matrix(NULL, SHOAL_FLOAT64, rows_of_source(source), options->k);
    const named_array outputs[] = {{"indices", call->indices}, {"distances", call->distances}};
    return shoal_check_output(context, "indices", call->indices, &like_indices) &&
           (!call->distances ||
            shoal_check_output(context, "distances", call->distances, &like_distances)) &&
           shoal_check_apart_from_source(context, source, outputs, COUNT_OF(outputs));
}

void shoal_find_rows(shoal_context *context, point_source *source, nearest_output out) {
    nearest_state nearest = {.out = out};
    const search_state *search = &nearest.search;
    const bool has_pairs = shoal_open_source(context, source, &nearest.search);
    const int64_t others = out.width - out.leads_itself;
    nearest.k = (int32_t)SHOAL_MIN(others, search->tree.points.input.count);
    if (!has_pairs || nearest.k < others || search->queries.names)
        KERNELS(context, nearest_kernels)->clear_row(context, &nearest, rows_of_source(source));
    if (has_pairs)
        shoal_find_nearest(context, nearest, widest_bound(search->tree.rule.metric),
                           USUAL_NEAREST_SHARE);
}

static void attempt_knn(shoal_context *context, void *opaque) {
    knn_call *call = opaque;
    shoal_knn_options options = default_options;
    if (!check_arguments(context, call, &options) ||
        !shoal_choose_source_device(context, &call->source) || rows_of_source(&call->source) == 0)
        return;
    const shoal_array *const outputs[] = {call->indices, call->distances};
    shoal_array staged[COUNT_OF(outputs)];
    shoal_stage_outputs(context, outputs, COUNT_OF(outputs), staged);
    nearest_output out = {staged[0].data, staged[1].data, options.k,
                          .leads_itself = options.include_self && !options.queries};
    out.is_offered = shoal_offer_delivery(context, &staged[0], call->indices);
    shoal_find_rows(context, &call->source, out);
    const shoal_array *const left[] = {has_delivered(context) ? NULL : call->indices,
                                       call->distances};
    shoal_deliver_columns(context, staged, left, COUNT_OF(left), call->indices->shape[0]);
}

static shoal_status run_call(shoal_context *context, knn_call *call, shoal_knn_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_knn_info, device)))
        shoal_call_attempts(context, attempt_knn, call);
    const shoal_knn_info found = {.device = context->computes_on};
    return shoal_end_with_info(context, info, &found, sizeof found);
}

shoal_status shoal_knn(shoal_context *context, const shoal_array *points,
                       const shoal_knn_options *options, const shoal_array *indices,
                       const shoal_array *distances, shoal_knn_info *info) {
    return run_call(context, &(knn_call){source_of_points(points), options, indices, distances},
                    info);
}

shoal_status shoal_index_knn(shoal_context *context, const shoal_index *index,
                             const shoal_knn_options *options, const shoal_array *indices,
                             const shoal_array *distances, shoal_knn_info *info) {
    return run_call(context, &(knn_call){source_of_index(index), options, indices, distances},
                    info);
}
