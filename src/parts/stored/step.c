#include "parts/stored/step.h"

#include <inttypes.h>

#include "core/buffer.h"
#include "core/values.h"

bool shoal_check_stored(shoal_context *context, const char *name, const shoal_array *array,
                        shoal_dtype dtype, int64_t length, int64_t width) {
    if (!shoal_check_input(context, name, array))
        return false;
    if (array->rank != (width ? 2 : 1) || (width && array->shape[1] != width) ||
        (length != ANY_LENGTH && array->shape[0] != length) || array->dtype != dtype ||
        on_gpu(array) ||
        (array->shape[0] > 0 && !(shoal_is_packed(array) && shoal_is_aligned(array))))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s is not what an earlier step gave", name);
    return array->shape[0] < INT32_MAX ||
           shoal_fail(context, SHOAL_ERROR_MEMORY,
                      "one step would hold %" PRId64 " %s, and can hold %d; use more parts",
                      array->shape[0], name, INT32_MAX - 1);
}

weight_extent shoal_join_extents(const shoal_array *extents) {
    weight_extent all = {.least = INFINITY, .greatest = -INFINITY, .finest = INFINITY};
    for (int64_t k = 0; extents && k < extents->shape[0]; k++)
        all = shoal_join_weights(all, ((const weight_extent *)extents->data)[k]);
    return all;
}

bool shoal_pose_stored(shoal_context *context, const stored_points *given, whole_problem *whole) {
    const shoal_dbscan_options *options = given->options;
    dbscan_call call = {.options = *options};
    if (!shoal_check_at_least_one(context, "min_samples", options->min_samples) ||
        !shoal_check_at_least_one(context, "min_cluster_size", options->min_cluster_size) ||
        !shoal_check_radius(context, "eps", options->eps) ||
        !shoal_read_space(context, &call.space, options->space, given->points, WITH_TIMES) ||
        (options->weights && !shoal_check_column(context, "weights", options->weights,
                                                 given->points->shape[0], REAL_NUMBERS)) ||
        (given->extents && !shoal_check_stored(context, "extents", given->extents, SHOAL_FLOAT64,
                                               ANY_LENGTH, sizeof(weight_extent) / sizeof(double))))
        return false;
    if (dimensions_of(given->points) > SPACE_AXES)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %" PRId64 " columns, and can be cut into parts with up to %d",
                          dimensions_of(given->points), SPACE_AXES);
    const weight_extent extent = shoal_join_extents(given->extents);
    *whole =
        shoal_pose_whole(context, &call, options->weights && extent.count > 0 ? &extent : NULL);
    whole->posed.space = &whole->call.space;
    return !failed(context);
}

void *shoal_new_result(shoal_context *context, stored_results *results, const char *name,
                       shoal_array like) {
    int slot = 0;
    while (results->names[slot] && strcmp(results->names[slot], name) != 0)
        slot++;
    shoal_buffer_destroy(results->buffers[slot]);
    like.device = HOST_DEVICE;
    results->names[slot] = name;
    results->buffers[slot] = shoal_new_buffer(context, &context->allocator, &like);
    return results->buffers[slot] ? shoal_buffer_array(results->buffers[slot])->data : NULL;
}

static void plan_row_sort(scratch_plan *plan, void *sort) {
    shoal_plan_sort(plan, sort);
}

bool shoal_reserve_row_sort(shoal_context *context, sort_job *sort, int32_t count) {
    *sort = (sort_job){.count = count,
                       .key_bytes = sizeof(uint64_t),
                       .workspace_bytes = shoal_sort_workspace_bytes(context, count)};
    return shoal_reserve_planned(context, plan_row_sort, sort);
}

bool shoal_sort_rows(shoal_context *context, sort_job *sort, const int64_t *rows) {
    uint64_t *keys = sort->keys[0], used_bits = 0;
    for (int32_t k = 0; k < sort->count; k++) {
        keys[k] = (uint64_t)rows[k];
        sort->values[0][k] = k;
        used_bits |= keys[k];
    }
    sort->key_bits = bit_width(used_bits);
    if (sort->count > 1 && sort->key_bits > 0)
        shoal_sort(context, sort);
    return !failed(context);
}
