#include "core/overlap.h"

#include "core/array.h"

enum { LEAST_OVERLAPPED_BYTES = 1 << 24 };

bool shoal_is_worth_overlapping(const shoal_context *context, size_t bytes) {
    return bytes >= LEAST_OVERLAPPED_BYTES || context->hooks.before_late_rows;
}

int64_t shoal_begin_ahead(shoal_context *context, const column *read, int count, int64_t items,
                          int64_t item_rows) {
    const overlap_notes *notes = &context->overlap;
    int64_t early = 0;
    for (int k = 0; notes->late_array && k < count; k++)
        if (read[k].data == notes->late_array && read[k].stride > 0) /* the last may be short */
            early = items - divide_up(notes->late_bytes, read[k].stride * item_rows) - 1;
    if (early <= 0 || failed(context))
        return 0;
    shoal_gpu->step_aside(context);
    return early;
}

void shoal_end_ahead(shoal_context *context) {
    if (context->overlap.is_aside)
        shoal_gpu->step_back(context);
}

static void launch_from(shoal_context *context, shoal_kernel *kernel, const void *state,
                        int64_t first, int64_t end) {
    context->overlap.first_item = first;
    kernel(context, state, end);
    context->overlap.first_item = 0;
}

void shoal_launch_in_two(shoal_context *context, shoal_kernel *kernel, const void *state,
                         int64_t early, int64_t items) {
    if (early > 0)
        kernel(context, state, early);
    shoal_end_ahead(context);
    launch_from(context, kernel, state, early, items);
}

void shoal_mark_in_two(shoal_context *context, shoal_mark_kernel *kernel, const void *state,
                       int64_t early, int64_t items, bitmap_word *marks) {
    early -= early % WORD_BITS;
    if (early > 0)
        kernel(context, state, early, marks);
    shoal_end_ahead(context);
    context->overlap.first_item = early;
    kernel(context, state, items, marks);
    context->overlap.first_item = 0;
}

void shoal_expect_delivery(shoal_context *context, const shoal_array *output) {
    context->overlap.has_host_output |=
        output->device.type == SHOAL_DEVICE_CPU &&
        shoal_is_worth_overlapping(context, shoal_packed_bytes(output));
}

bool shoal_delivers_to_host(const shoal_context *context) {
    return context->overlap.has_host_output && context->computes_on.type == SHOAL_DEVICE_CUDA;
}

void shoal_note_final(shoal_context *context, const void *output, int64_t bytes) {
    if (!shoal_delivers_to_host(context) || !shoal_gpu->set_milestone(context))
        return;
    context->overlap.final_array = output;
    context->overlap.final_bytes = bytes;
}

void shoal_launch_last(shoal_context *context, shoal_kernel *kernel, const void *state,
                       int64_t items, const void *output, int64_t item_bytes) {
    const int64_t early = shoal_delivers_to_host(context)
                              ? SHOAL_MIN(items / 2, divide_up(MOST_TURN_BYTES, item_bytes))
                              : 0;
    if (early > 0) {
        kernel(context, state, early);
        shoal_note_final(context, output, early * item_bytes);
    }
    launch_from(context, kernel, state, early, items);
}
