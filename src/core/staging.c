#include "core/staging.h"

#include "core/array.h"
#include "core/call.h"
#include "core/device.h"
#include "core/gpu.h"
#include "core/overlap.h"
#include "core/pool.h"

enum { SHORT_ROW = 4, PAGE_BYTES = 1 << 12 };

static shoal_array scratch_like(shoal_context *context, const shoal_array *like,
                                shoal_device device) {
    if (device.type == SHOAL_DEVICE_CPU)
        device = HOST_DEVICE;
    return shoal_packed_like(like, shoal_reserve(context, device, shoal_packed_bytes(like)),
                             device);
}

static void copy_on_device(shoal_context *context, const shoal_array *from, const shoal_array *to) {
    const strided_copy copy = {*from, *to, shoal_element_count(from),
                               (int)shoal_dtype_bytes(from->dtype)};
    const shoal_backend *backend = on_gpu(from) ? shoal_gpu->backend : &shoal_cpu_backend;
    if (from->data != to->data)
        backend->copy(context, &copy);
}

/* Moves that cross the bus together, all the same way. Only packed bytes do: each side packs or
 * unpacks its own. */
typedef struct crossing {
    byte_copy copies[MOST_COPIES];
    shoal_array destinations[MOST_COPIES];
    int count;
    bool has_inputs; /* which outlast the copies */
} crossing;

static void cross(shoal_context *context, crossing *all) {
    if (all->count == 0)
        return;
    if (!on_gpu(&all->destinations[0]))
        shoal_end_chores(context);
    shoal_gpu->transfer(context, all->copies, all->count);
    for (int k = 0; k < all->count; k++) {
        const shoal_array *to = &all->destinations[k];
        const shoal_array received = shoal_packed_like(to, all->copies[k].to, to->device);
        copy_on_device(context, &received, to);
    }
    all->count = 0;
}

/* A move within one side is made at once. */
static void add_move(shoal_context *context, crossing *all, const shoal_array *from,
                     const shoal_array *to) {
    if (shoal_element_count(from) == 0)
        return;
    if (on_gpu(from) == on_gpu(to)) {
        copy_on_device(context, from, to);
        return;
    }
    if (all->count == MOST_COPIES)
        cross(context, all);
    const shoal_array sent =
        shoal_is_packed(from) ? *from : scratch_like(context, from, from->device);
    const shoal_array received = shoal_is_packed(to) ? *to : scratch_like(context, to, to->device);
    copy_on_device(context, from, &sent);
    all->copies[all->count] =
        (byte_copy){received.data, sent.data, shoal_packed_bytes(from),
                    .is_lasting = all->has_inputs && on_gpu(to) && sent.data == from->data};
    all->destinations[all->count++] = *to;
}

void shoal_move(shoal_context *context, const shoal_array *from, const shoal_array *to) {
    crossing all = {.count = 0};
    add_move(context, &all, from, to);
    cross(context, &all);
}

bool shoal_usable_in_place(const shoal_context *context, const shoal_array *array) {
    return array->device.type == context->computes_on.type && shoal_is_aligned(array);
}

static shoal_array add_input(shoal_context *context, crossing *all, const shoal_array *input) {
    if (shoal_usable_in_place(context, input))
        return *input;
    shoal_call_phase(context, "copy in", 0);
    /* A matrix that is packed column by column, as a data frame's is, stays so if its rows
     * are short. Kernels take any strides, but want a long row together. */
    const shoal_array turned = shoal_transposed(input);
    const bool stays_turned = input->rank == 2 && input->shape[1] <= SHORT_ROW &&
                              !shoal_is_packed(input) && shoal_is_packed(&turned);
    const shoal_array *source = stays_turned ? &turned : input;
    const shoal_array staged = scratch_like(context, source, context->computes_on);
    add_move(context, all, source, &staged);
    return stays_turned ? shoal_transposed(&staged) : staged;
}

void shoal_stage_into(shoal_context *context, const shoal_array *input, const shoal_array *room) {
    crossing all = {.has_inputs = true};
    add_move(context, &all, input, room);
    cross(context, &all);
}

shoal_array shoal_stage_input(shoal_context *context, const shoal_array *input) {
    crossing all = {.has_inputs = true};
    const shoal_array staged = add_input(context, &all, input);
    cross(context, &all);
    return staged;
}

static bool is_fit_and_packed(const shoal_context *context, const shoal_array *array) {
    return shoal_usable_in_place(context, array) && shoal_is_packed(array);
}

shoal_array shoal_stage_room(shoal_context *context, const shoal_array *output) {
    if (is_fit_and_packed(context, output))
        return *output;
    shoal_expect_delivery(context, output);
    return scratch_like(context, output, context->computes_on);
}

void shoal_touch_pages(const void *memory, int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; at += PAGE_BYTES)
        atomic_or((volatile char *)memory + at, 0);
}

shoal_array shoal_stage_output(shoal_context *context, const shoal_array *output) {
    const shoal_array staged = shoal_stage_room(context, output);
    const int64_t bytes = (int64_t)shoal_packed_bytes(output);
    if (bytes >= TOUCH_GRAIN && on_gpu(&staged) && !on_gpu(output) && shoal_is_packed(output) &&
        !failed(context))
        shoal_begin_chore(context, bytes, TOUCH_GRAIN, shoal_touch_pages, output->data);
    return staged;
}

void shoal_stage_outputs(shoal_context *context, const shoal_array *const *outputs, int count,
                         shoal_array *staged) {
    for (int k = 0; k < count; k++)
        staged[k] = outputs[k] ? shoal_stage_output(context, outputs[k]) : (shoal_array){0};
}

shoal_array shoal_stage_strided_output(shoal_context *context, const shoal_array *output) {
    return shoal_usable_in_place(context, output) ? *output : shoal_stage_output(context, output);
}

shoal_array shoal_stage_packed_input(shoal_context *context, const shoal_array *input) {
    if (is_fit_and_packed(context, input))
        return *input;
    const shoal_array staged = scratch_like(context, input, context->computes_on);
    shoal_stage_into(context, input, &staged);
    return staged;
}

void shoal_stage_columns(shoal_context *context, const shoal_array *const *inputs, int count,
                         column *columns) {
    crossing all = {.has_inputs = true};
    for (int k = 0; k < count; k++) {
        const bool has_rows = inputs[k] && inputs[k]->shape[0] > 0;
        const shoal_array staged =
            has_rows ? add_input(context, &all, inputs[k]) : (shoal_array){0};
        columns[k] = (column){staged.data, staged.strides[0], staged.dtype};
    }
    cross(context, &all);
}

column shoal_stage_column(shoal_context *context, const shoal_array *input) {
    column staged;
    shoal_stage_columns(context, &input, 1, &staged);
    return staged;
}

void shoal_deliver_columns(shoal_context *context, const shoal_array *staged,
                           const shoal_array *const *outputs, int count, int64_t rows) {
    crossing all = {.count = 0};
    for (int k = 0; k < count; k++) {
        if (!outputs[k] || staged[k].data == outputs[k]->data)
            continue;
        const shoal_array from = shoal_rows_of(&staged[k], 0, rows),
                          to = shoal_rows_of(outputs[k], 0, rows);
        add_move(context, &all, &from, &to);
    }
    cross(context, &all);
}

void shoal_deliver_rows(shoal_context *context, const shoal_array *staged,
                        const shoal_array *output, int64_t rows) {
    shoal_deliver_columns(context, staged, &output, 1, rows);
}
