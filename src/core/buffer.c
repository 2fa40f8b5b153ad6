/* Arrays that own their memory. */
#include <stdlib.h>

#include "core/array.h"
#include "core/context.h"

struct shoal_buffer {
    shoal_array array;
    size_t bytes;
    shoal_allocator allocator;
};

shoal_status shoal_buffer_create(shoal_context *context, const shoal_array *like,
                                 shoal_buffer **buffer) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    if (!buffer) {
        shoal_fail(context, SHOAL_ERROR_VALUE, "buffer is NULL; it must receive the new buffer");
        return context->status;
    }
    *buffer = NULL;
    if (!shoal_check_description(context, "like", like))
        return context->status;
    shoal_buffer *made = malloc(sizeof *made);
    if (!made) {
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof *made);
        return context->status;
    }
    made->bytes = SHOAL_MAX(shoal_packed_bytes(like), 1);
    made->allocator = context->allocator;
    made->array =
        shoal_packed_like(like, shoal_allocate(context, like->device, made->bytes), like->device);
    if (failed(context))
        free(made);
    else
        *buffer = made;
    return context->status;
}

const shoal_array *shoal_buffer_array(const shoal_buffer *buffer) {
    return buffer ? &buffer->array : NULL;
}

void shoal_buffer_destroy(shoal_buffer *buffer) {
    if (!buffer)
        return;
    buffer->allocator.release(buffer->allocator.user, buffer->array.device, buffer->array.data,
                              buffer->bytes);
    free(buffer);
}
