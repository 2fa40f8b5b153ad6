/* Arrays that own their memory. */
#include "core/buffer.h"

#include <stdlib.h>

#include "core/array.h"
#include "core/context.h"

struct shoal_buffer {
    shoal_array array;
    size_t bytes;
    allocator_hooks allocator;
    void *stream; /* that it was allocated with */
};

shoal_buffer *shoal_new_buffer(shoal_context *context, const allocator_hooks *allocator,
                               const shoal_array *like) {
    if (failed(context))
        return NULL;
    shoal_buffer *made = malloc(sizeof *made);
    if (!made) {
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof *made);
        return NULL;
    }
    made->bytes = SHOAL_MAX(shoal_packed_bytes(like), 1);
    made->allocator = *allocator;
    made->stream = context->stream;
    made->array = shoal_packed_like(
        like, shoal_allocate(context, allocator, like->device, made->bytes), like->device);
    if (made->array.data)
        return made;
    free(made);
    return NULL;
}

shoal_status shoal_buffer_create(shoal_context *context, const shoal_array *like,
                                 shoal_buffer **buffer) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    if (!buffer)
        shoal_fail(context, SHOAL_ERROR_VALUE, "buffer is NULL; it must receive the new buffer");
    else if (shoal_check_description(context, "like", like))
        *buffer = shoal_new_buffer(context, &context->allocator, like);
    else
        *buffer = NULL;
    return context->status;
}

const shoal_array *shoal_buffer_array(const shoal_buffer *buffer) {
    return buffer ? &buffer->array : NULL;
}

void shoal_buffer_destroy(shoal_buffer *buffer) {
    if (!buffer)
        return;
    hooks_release(&buffer->allocator, buffer->array.device, buffer->array.data, buffer->bytes,
                  buffer->stream);
    free(buffer);
}
