#include "hdbscan/hierarchy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/sized.h"
#include "core/staging.h"

shoal_array shoal_device_vector(const shoal_context *context, const void *data, shoal_dtype dtype,
                                int64_t length) {
    shoal_array vector = shoal_vector(data, dtype, length);
    vector.device = context->computes_on;
    return vector;
}

static void plan_dendrogram(scratch_plan *plan, dendrogram *tree) {
    tree->core_distances = PLAN_ARRAY(plan, double, tree->points);
    tree->first_nodes = PLAN_ARRAY(plan, int32_t, tree->points);
    tree->heights = PLAN_ARRAY(plan, double, tree->nodes);
    tree->sizes = PLAN_ARRAY(plan, int32_t, tree->nodes);
    tree->parents = PLAN_ARRAY(plan, int32_t, tree->nodes);
    tree->chain_ends = PLAN_ARRAY(plan, int32_t, tree->nodes);
}

bool shoal_allocate_hierarchy(shoal_context *context, shoal_hierarchy *hierarchy) {
    scratch_plan measured = {0};
    plan_dendrogram(&measured, &hierarchy->tree);
    const shoal_array like =
        shoal_device_vector(context, NULL, SHOAL_UINT8, (int64_t)measured.peak);
    hierarchy->buffer = shoal_new_buffer(context, &context->allocator, &like);
    if (!hierarchy->buffer)
        return false;
    plan_dendrogram(&(scratch_plan){.base = (uintptr_t)shoal_buffer_array(hierarchy->buffer)->data},
                    &hierarchy->tree);
    return true;
}

void shoal_empty_hierarchy(shoal_hierarchy *hierarchy) {
    shoal_buffer_destroy(hierarchy->buffer);
    *hierarchy = (shoal_hierarchy){0};
}

void shoal_hierarchy_destroy(shoal_hierarchy *hierarchy) {
    if (hierarchy)
        shoal_empty_hierarchy(hierarchy);
    free(hierarchy);
}

void shoal_attempt_hierarchy(shoal_context *context, shoal_attempt *attempt, void *job,
                             shoal_hierarchy **building, shoal_hierarchy **made) {
    *building = calloc(1, sizeof **building);
    if (!*building)
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof **building);
    if (!failed(context))
        shoal_call_attempts(context, attempt, job);
    if (context->backend)
        context->backend->wait(context);
    if (made && !failed(context))
        *made = *building;
    else
        shoal_hierarchy_destroy(*building);
}

shoal_status shoal_hierarchy_describe(const shoal_hierarchy *hierarchy,
                                      shoal_hierarchy_info *info) {
    if (!hierarchy || !info || info->size < sizeof info->size)
        return SHOAL_ERROR_VALUE;
    const shoal_array *memory = shoal_buffer_array(hierarchy->buffer);
    const shoal_hierarchy_info found = {.n_points = hierarchy->tree.points,
                                        .device = memory->device,
                                        .bytes = shoal_packed_bytes(memory)};
    shoal_write_sized(info, info->size, &found, sizeof found);
    return SHOAL_OK;
}

bool shoal_check_hierarchy(shoal_context *context, const shoal_hierarchy *hierarchy) {
    if (!hierarchy)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "hierarchy is NULL");
    return shoal_check_input(context, "the hierarchy", shoal_buffer_array(hierarchy->buffer));
}

bool shoal_call_on_hierarchy(shoal_context *context, const shoal_hierarchy *hierarchy) {
    return shoal_call_on(context, shoal_buffer_array(hierarchy->buffer)->device);
}

bool shoal_check_hierarchy_points(shoal_context *context, int64_t count) {
    return count <= MAX_HIERARCHY_POINTS ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "there are %" PRId64 " points; a hierarchy takes at most %d", count,
                      MAX_HIERARCHY_POINTS);
}

bool shoal_check_cluster_size(shoal_context *context, int64_t min_cluster_size) {
    return min_cluster_size >= 2 ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "min_cluster_size is %" PRId64 "; it must be at least 2", min_cluster_size);
}

bool shoal_check_point_output(shoal_context *context, named_array output, shoal_dtype dtype,
                              int64_t count) {
    const shoal_array like = shoal_vector(NULL, dtype, count);
    return shoal_check_output(context, output.name, output.array, &like);
}

shoal_array shoal_stage_rows(shoal_context *context, named_array output, int64_t rows) {
    if (output.array->shape[0] < rows) {
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "%s has room for %" PRId64 " rows, but %" PRId64 " are needed", output.name,
                   output.array->shape[0], rows);
        return shoal_vector(NULL, output.array->dtype, 0);
    }
    const shoal_array first = shoal_rows_of(output.array, 0, rows);
    return shoal_stage_output(context, &first);
}
