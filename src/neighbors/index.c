/* Making an index: its tree is built in the call's scratch, and then copied to buffers of its
 * own. */
#include "neighbors/index.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "core/sized.h"
#include "core/staging.h"
#include "neighbors/source.h"
#include "neighbors/tree/build.h"

static shoal_array keep_array(shoal_context *context, shoal_index *index,
                              const shoal_array *array) {
    const shoal_array like = shoal_packed_like(array, NULL, context->computes_on);
    shoal_buffer *buffer = shoal_new_buffer(context, &context->allocator, &like);
    if (!buffer)
        return like;
    index->buffers[index->buffer_count++] = buffer;
    shoal_stage_into(context, array, shoal_buffer_array(buffer));
    return *shoal_buffer_array(buffer);
}

/* Of scratch on the computing device, which may be NULL. */
static void *keep_bytes(shoal_context *context, shoal_index *index, const void *memory,
                        size_t bytes) {
    shoal_array array = shoal_vector(memory, SHOAL_UINT8, (int64_t)bytes);
    array.device = context->computes_on;
    return memory ? keep_array(context, index, &array).data : NULL;
}

static void keep_space(shoal_context *context, shoal_index *index) {
    point_space *space = &index->space;
    column_state *groups = &space->groups;
    space->rule.periods = index->tree.rule.periods = keep_bytes(
        context, index, space->rule.periods, sizeof(double) * (size_t)space->given.box_axes);
    groups->keys =
        keep_bytes(context, index, groups->keys, sizeof *groups->keys * (size_t)groups->runs);
    groups->distinct = keep_bytes(context, index, groups->distinct,
                                  sizeof *groups->distinct * (size_t)bitmap_words(groups->runs));
    space->given.box = NULL;
    space->given.query_groups = space->given.mask = NULL;
}

static void keep_tree(shoal_context *context, shoal_index *index) {
    point_tree *tree = &index->tree;
    point_set *points = &tree->points;
    input_points *input = &points->input;
    const size_t count = (size_t)input->count, block = block_bytes(tree, points);
    if (input->data != index->points.data)
        input->data = keep_bytes(context, index, input->data, count * (size_t)input->row_stride);
    input->groups = keep_bytes(context, index, input->groups, sizeof *input->groups * count);
    points->rows = keep_bytes(context, index, points->rows, sizeof *points->rows * count);
    points->names = keep_bytes(context, index, points->names, sizeof *points->names * count);
    points->leaves =
        keep_bytes(context, index, points->leaves, block * (size_t)nodes_at(input->count, 0));
    tree->boxes = keep_bytes(context, index, tree->boxes,
                             2 * block * (size_t)tree->first_family[tree->levels]);
    tree->least_rows =
        keep_bytes(context, index, tree->least_rows, sizeof(int32_t) * (size_t)node_count(tree));
    tree->curve.leaf_keys = keep_bytes(context, index, tree->curve.leaf_keys,
                                       sizeof(uint64_t) * (size_t)nodes_at(input->count, 0));
    tree->group_starts = keep_bytes(context, index, tree->group_starts,
                                    sizeof(int32_t) * (size_t)group_start_count(tree));
}

static void release_buffers(shoal_index *index) {
    for (int k = 0; k < index->buffer_count; k++)
        shoal_buffer_destroy(index->buffers[k]);
    *index = (shoal_index){0};
}

typedef struct index_call {
    const shoal_array *points;
    const shoal_space *space;
    shoal_index *index;
} index_call;

static void attempt_index(shoal_context *context, void *opaque) {
    const index_call *call = opaque;
    shoal_index *index = call->index;
    point_source source = source_of_points(call->points);
    release_buffers(index);
    if (!shoal_read_source(context, &source, call->space, NULL) ||
        !shoal_choose_source_device(context, &source))
        return;
    index->points = keep_array(context, index, source.points);
    source.points = &index->points;
    if (source.space.given.groups) {
        index->groups = keep_array(context, index, source.space.given.groups);
        source.space.given.groups = &index->groups;
    }
    const bool has_tree = !failed(context) && shoal_build_source(context, &source, &index->tree);
    index->space = source.space;
    keep_space(context, index);
    if (has_tree)
        keep_tree(context, index);
    else
        index->tree = (point_tree){0};
}

shoal_status shoal_index_create(shoal_context *context, const shoal_array *points,
                                const shoal_space *space, shoal_index **index) {
    if (index)
        *index = NULL;
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    index_call call = {points, space, calloc(1, sizeof(shoal_index))};
    if (!index)
        shoal_fail(context, SHOAL_ERROR_VALUE, "index is NULL; it must receive the new index");
    else if (!call.index)
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes",
                   sizeof(shoal_index));
    else
        shoal_call_attempts(context, attempt_index, &call);
    if (shoal_call_end(context) == SHOAL_OK && index)
        *index = call.index;
    else
        shoal_index_destroy(call.index);
    return context->status;
}

void shoal_index_destroy(shoal_index *index) {
    if (index)
        release_buffers(index);
    free(index);
}

shoal_status shoal_index_describe(const shoal_index *index, shoal_index_info *info) {
    if (!index || !info || info->size < sizeof info->size)
        return SHOAL_ERROR_VALUE;
    shoal_index_info found = {.points = &index->points, .groups = index->space.given.groups};
    for (int k = 0; k < index->buffer_count; k++)
        found.bytes += shoal_packed_bytes(shoal_buffer_array(index->buffers[k]));
    shoal_write_sized(info, info->size, &found, sizeof found);
    return SHOAL_OK;
}
