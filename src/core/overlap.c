#include "core/overlap.h"

#include "core/array.h"
#include "core/call.h"
#include "core/device.h"
#include "core/staging.h"

enum { LEAST_OVERLAPPED_BYTES = 1 << 24 };

bool shoal_is_worth_overlapping(const shoal_context *context, size_t bytes) {
    return bytes >= LEAST_OVERLAPPED_BYTES || context->hooks.after_milestone;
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
    context->hooks.early_starts++;
    shoal_gpu->step_aside(context);
    return early;
}

void shoal_end_ahead(shoal_context *context) {
    if (context->overlap.is_aside)
        shoal_gpu->step_back(context);
}

static void check_first_item_taken(shoal_context *context) {
    if (take_first_item(context) != 0)
        shoal_fail(context, SHOAL_ERROR_INTERNAL, "a kernel that cannot be split was split");
}

void shoal_launch_around_note(shoal_context *context, shoal_kernel *kernel, const void *state,
                              int64_t early, int64_t items, const void *output,
                              int64_t final_bytes) {
    if (early > 0)
        kernel(context, state, early);
    shoal_end_ahead(context);
    if (early > 0 && final_bytes > 0)
        shoal_note_final(context, output, final_bytes);
    context->overlap.first_item = early;
    kernel(context, state, items);
    check_first_item_taken(context);
}

void shoal_launch_in_two(shoal_context *context, shoal_kernel *kernel, const void *state,
                         int64_t early, int64_t items) {
    shoal_launch_around_note(context, kernel, state, early, items, NULL, 0);
}

void shoal_mark_in_two(shoal_context *context, shoal_mark_kernel *kernel, const void *state,
                       int64_t early, int64_t items, bitmap_word *marks) {
    early -= early % WORD_BITS;
    if (early > 0)
        kernel(context, state, early, marks);
    shoal_end_ahead(context);
    context->overlap.first_item = early;
    kernel(context, state, items, marks);
    check_first_item_taken(context);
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

bool shoal_offer_delivery(shoal_context *context, const shoal_array *staged,
                          const shoal_array *output) {
    if (!shoal_delivers_to_host(context) || on_gpu(output) || !shoal_is_packed(output))
        return false;
    context->overlap.offered =
        (byte_copy){output->data, staged->data, .bytes = shoal_packed_bytes(output)};
    shoal_gpu->prepare_download(context, context->overlap.offered);
    return true;
}

void shoal_use_idle_time(shoal_context *context) {
    overlap_notes *notes = &context->overlap;
    if (notes->final_array && notes->final_array == notes->offered.from &&
        !has_delivered(context) && !notes->is_aside) {
        const double begin = context->phase.part_begin, end = context->phase.part_end;
        const byte_copy noted = {notes->offered.to, notes->final_array,
                                 .bytes = (size_t)notes->final_bytes};
        notes->delivered_bytes = notes->final_bytes;
        shoal_call_part(context, begin, begin); /* the copy's progress is not the phase's */
        shoal_gpu->transfer(context, &noted, 1);
        shoal_call_part(context, begin, end);
    }
    notes->final_array = NULL; /* after a wait, nothing is early */
}

void shoal_deliver_rest(shoal_context *context, const shoal_array *staged,
                        const shoal_array *output) {
    const int64_t first =
        has_delivered(context) ? context->overlap.delivered_bytes / staged->strides[0] : 0;
    const shoal_array from = shoal_rows_of(staged, first, output->shape[0] - first),
                      to = shoal_rows_of(output, first, output->shape[0] - first);
    shoal_move(context, &from, &to);
}

/* A turn's worth keeps the bus busy for as long as a last kernel takes. */
static int64_t early_rows(const shoal_context *context, int64_t rows, int64_t row_bytes) {
    return shoal_delivers_to_host(context) && row_bytes > 0
               ? SHOAL_MIN(rows / 2, divide_up(MOST_TURN_BYTES, row_bytes))
               : 0;
}

void shoal_launch_last(shoal_context *context, shoal_kernel *kernel, const void *state,
                       int64_t items, const void *output, int64_t item_bytes) {
    const int64_t early = early_rows(context, items, item_bytes);
    shoal_launch_around_note(context, kernel, state, early, items, output, early * item_bytes);
}

/* At worst, all the items without a row come first. */
void shoal_launch_last_filter(shoal_context *context, shoal_kernel *kernel, const void *state,
                              int64_t items, const shoal_array *output, int64_t rows) {
    const int64_t early = early_rows(context, rows, output->strides[0]);
    shoal_launch_around_note(context, kernel, state, early > 0 ? items - rows + early : 0, items,
                             output->data, early * output->strides[0]);
}
