/* Building a detector's tables on the host, in one block that a GPU gets a copy of. */
#include "cells/detector.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/array.h"
#include "core/buffer.h"
#include "core/device.h"
#include "core/sized.h"
#include "core/staging.h"

typedef struct gpu_copy {
    shoal_buffer *block;
    struct gpu_copy *next;
} gpu_copy;

typedef struct detector_layout {
    detector_tables tables;
    int64_t design_count, edge_count;
} detector_layout;

struct shoal_detector {
    detector_layout layout;
    shoal_buffer *block;
    gpu_copy *copies; /* a list that only grows, so threads need no lock */
};

/* The description's arrays on the host. A matrix is two columns. */
typedef struct module_columns {
    int64_t count;
    column id, design, geometry_id, dimensions, mask, shift[2], subspace[2];
} module_columns;

static void plan_tables(scratch_plan *plan, void *opaque) {
    detector_layout *layout = opaque;
    detector_tables *tables = &layout->tables;
    tables->slots = PLAN_ARRAY(plan, module_entry, tables->slot_count);
    tables->designs = PLAN_ARRAY(plan, sensor_design, layout->design_count);
    tables->edges = PLAN_ARRAY(plan, double, layout->edge_count);
    tables->masks = PLAN_ARRAY(plan, uint64_t, MAX_MASKS);
}

static detector_tables tables_in(detector_layout layout, const shoal_buffer *block) {
    plan_tables(&(scratch_plan){.base = (uintptr_t)shoal_buffer_array(block)->data}, &layout);
    return layout.tables;
}

/* ---- Checking the description ---- */

static bool check_axis(shoal_context *context, const shoal_axis *axis, int64_t design, int which) {
    if (axis->channels < 1 || axis->channels >= INT32_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "axis %d of design %" PRId64 " has %" PRId64
                          " channels; it needs 1 to %d",
                          which, design, axis->channels, INT32_MAX - 1);
    const double ends[] = {axis->low, axis->high}, *edges = axis->edges ? axis->edges : ends;
    for (int64_t k = 0; k < (axis->edges ? axis->channels : 1); k++)
        if (!(edges[k] < edges[k + 1] && isfinite(edges[k + 1] - edges[k])))
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "axis %d of design %" PRId64 " goes from %g to %g; its edges must be "
                              "finite and ascend",
                              which, design, edges[k], edges[k + 1]);
    return true;
}

static bool check_designs(shoal_context *context, const shoal_detector_description *given,
                          detector_layout *layout) {
    if (given->n_designs < 1 || given->n_designs > INT32_MAX || !given->designs)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "a detector needs 1 to %d designs",
                          INT32_MAX);
    layout->design_count = given->n_designs;
    for (int64_t k = 0; k < 2 * given->n_designs; k++) {
        const shoal_axis *axis = &given->designs[k / 2].axes[k % 2];
        if (!check_axis(context, axis, k / 2, (int)(k % 2)))
            return false;
        layout->edge_count += axis->edges ? axis->channels + 1 : 0;
    }
    return layout->edge_count <= INT32_MAX ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "the designs have over %d edges", INT32_MAX);
}

static bool check_pairs(shoal_context *context, const char *name, const shoal_array *pairs,
                        int64_t count, number_kind kind, shoal_array halves[2]) {
    if (!shoal_check_input(context, name, pairs))
        return false;
    if (pairs->rank != 2 || pairs->shape[0] != count || pairs->shape[1] != 2)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s has shape (%s); it must have (%" PRId64 ", 2)", name,
                          shoal_describe_shape(pairs).text, count);
    halves[0] = halves[1] = *pairs;
    halves[0].rank = halves[1].rank = 1;
    if (count > 0)
        halves[1].data = (char *)pairs->data + pairs->strides[1];
    return shoal_check_column(context, name, &halves[0], count, kind);
}

static bool read_modules(shoal_context *context, const shoal_detector_description *given,
                         module_columns *read) {
    if (!shoal_check_description(context, "modules", given->modules))
        return false;
    read->count = given->modules->shape[0];
    shoal_array shift[2], subspace[2];
    const named_array vectors[] = {{"modules", given->modules},
                                   {"design", given->design},
                                   {"geometry_id", given->geometry_id},
                                   {"dimensions", given->dimensions},
                                   {"mask", given->mask}};
    column *columns[] = {&read->id, &read->design, &read->geometry_id, &read->dimensions,
                         &read->mask};
    for (int k = 0; k < COUNT_OF(vectors); k++)
        if (vectors[k].array)
            shoal_check_column(context, vectors[k].name, vectors[k].array, read->count, INTEGERS);
    if (given->shift)
        check_pairs(context, "shift", given->shift, read->count, REAL_NUMBERS, shift);
    if (given->subspace)
        check_pairs(context, "subspace", given->subspace, read->count, INTEGERS, subspace);
    if (failed(context) || !shoal_call_on(context, HOST_DEVICE))
        return false;
    for (int k = 0; k < COUNT_OF(vectors); k++)
        *columns[k] = shoal_stage_column(context, vectors[k].array);
    for (int axis = 0; axis < 2; axis++) {
        read->shift[axis] = shoal_stage_column(context, given->shift ? &shift[axis] : NULL);
        read->subspace[axis] =
            shoal_stage_column(context, given->subspace ? &subspace[axis] : NULL);
    }
    return !failed(context);
}

/* ---- Filling the tables ---- */

static int64_t integer_or(const column *values, int64_t row, int64_t fallback) {
    return values->data ? column_integer(values, row) : fallback;
}

/* Keeps the masks in descending order. */
static bool list_mask(shoal_context *context, uint64_t masks[MAX_MASKS], int32_t *count,
                      uint64_t mask) {
    int place = 0;
    while (place < *count && masks[place] > mask)
        place++;
    if (place < *count && masks[place] == mask)
        return true;
    if (*count == MAX_MASKS)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "mask has over %d values", MAX_MASKS);
    memmove(masks + place + 1, masks + place, sizeof *masks * (size_t)((*count)++ - place));
    masks[place] = mask;
    return true;
}

static bool size_slots(shoal_context *context, const module_columns *modules,
                       uint64_t masks[MAX_MASKS], detector_tables *tables) {
    uint64_t least = UINT64_MAX, greatest = 0;
    for (int64_t row = 0; row < modules->count; row++) {
        const uint64_t id = (uint64_t)column_integer(&modules->id, row);
        least = SHOAL_MIN(least, id);
        greatest = SHOAL_MAX(greatest, id);
        if (!list_mask(context, masks, &tables->mask_count,
                       (uint64_t)integer_or(&modules->mask, row, -1)))
            return false;
    }
    /* A hash table stays at most half full. */
    const uint64_t hashed = (uint64_t)2 << bit_width((uint64_t)modules->count);
    tables->is_dense = !modules->mask.data && greatest - least < hashed && modules->count > 0;
    tables->lowest_id = least;
    tables->slot_count = tables->is_dense ? greatest - least + 1 : hashed;
    tables->has_geometry_ids = modules->geometry_id.data != NULL;
    return true;
}

static void fill_designs(const shoal_detector_description *given, const detector_tables *tables) {
    int32_t edges = 0;
    for (int64_t k = 0; k < 2 * given->n_designs; k++) {
        const shoal_axis *axis = &given->designs[k / 2].axes[k % 2];
        ((sensor_design *)tables->designs)[k / 2].axes[k % 2] =
            (sensor_axis){axis->low, (axis->high - axis->low) / (double)axis->channels,
                          (int32_t)axis->channels, axis->edges ? edges : EVEN_PITCH};
        for (int64_t edge = 0; axis->edges && edge <= axis->channels; edge++)
            ((double *)tables->edges)[edges++] = axis->edges[edge];
    }
}

/* Returns what is wrong with the row, or NULL. */
static const char *enter_module(const shoal_detector_description *given,
                                const module_columns *modules, int64_t row,
                                const detector_tables *tables) {
    const int64_t design = integer_or(&modules->design, row, 0);
    if (design < 0 || design >= given->n_designs)
        return "its design is not among the designs";
    const shoal_axis *axes = given->designs[design].axes;
    const int64_t dimensions =
        integer_or(&modules->dimensions, row, axes[0].channels > 1 && axes[1].channels > 1 ? 2 : 1);
    const int64_t first = integer_or(&modules->subspace[0], row, 0);
    if (dimensions != 1 && dimensions != 2)
        return "its dimensions must be 1 or 2";
    if ((uint64_t)first > 1 || integer_or(&modules->subspace[1], row, 1) != 1 - first)
        return "its subspace must be 0, 1 or 1, 0";

    const uint64_t mask = (uint64_t)integer_or(&modules->mask, row, -1);
    module_entry entry = {.id = (uint64_t)column_integer(&modules->id, row) & mask,
                          .geometry_id = (uint64_t)integer_or(&modules->geometry_id, row, 0),
                          .design = (int32_t)design,
                          .dimensions = (uint8_t)dimensions,
                          .first_of_subspace = (uint8_t)first};
    for (int axis = 0; axis < 2 && modules->shift[0].data; axis++)
        entry.shift[axis] = column_real(&modules->shift[axis], row);
    if (!isfinite(entry.shift[0]) || !isfinite(entry.shift[1]))
        return "its shift must be finite";
    while (tables->masks[entry.mask] != mask)
        entry.mask++;
    module_entry *slot = (module_entry *)tables->slots +
                         (tables->is_dense ? entry.id - tables->lowest_id
                                           : probe_for_module(tables, entry.id, entry.mask));
    if (slot->design != NO_DESIGN)
        return "an earlier row has the same id";
    *slot = entry;
    return NULL;
}

static void build(shoal_context *context, const shoal_detector_description *given,
                  shoal_detector *detector) {
    module_columns modules = {0};
    uint64_t masks[MAX_MASKS] = {0};
    detector_layout *layout = &detector->layout;
    if (!check_designs(context, given, layout) || !read_modules(context, given, &modules) ||
        !size_slots(context, &modules, masks, &layout->tables))
        return;
    layout->tables.has_edges = layout->edge_count > 0;
    const size_t bytes = shoal_measure_plan(plan_tables, layout);
    const shoal_array like = shoal_vector(NULL, SHOAL_UINT8, (int64_t)bytes);
    detector->block = shoal_new_buffer(context, &context->allocator, &like);
    if (!detector->block)
        return;
    memset(shoal_buffer_array(detector->block)->data, 0xff, bytes); /* NO_DESIGN in every slot */
    const detector_tables tables = tables_in(*layout, detector->block);
    memcpy((void *)tables.masks, masks, sizeof masks);
    fill_designs(given, &tables);
    for (int64_t row = 0; row < modules.count && !failed(context); row++) {
        const char *wrong = enter_module(given, &modules, row, &tables);
        if (wrong)
            shoal_fail(context, SHOAL_ERROR_VALUE, "in row %" PRId64 " of the modules, %s", row,
                       wrong);
    }
}

shoal_status shoal_detector_create(shoal_context *context,
                                   const shoal_detector_description *description,
                                   shoal_detector **detector) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_detector_description given = {0};
    shoal_detector *made = calloc(1, sizeof *made);
    if (!detector)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "detector is NULL; it must receive the new detector");
    else if (!made)
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof *made);
    else if (shoal_read_sized(context, "description", &given, sizeof given, description,
                              SIZE_THROUGH(shoal_detector_description, mask)))
        build(context, &given, made);
    if (shoal_call_end(context) != SHOAL_OK || !detector) {
        shoal_detector_destroy(made);
        made = NULL;
    }
    if (detector)
        *detector = made;
    return context->status;
}

void shoal_detector_destroy(shoal_detector *detector) {
    if (!detector)
        return;
    for (gpu_copy *copy = detector->copies, *next; copy; copy = next) {
        next = copy->next;
        shoal_buffer_destroy(copy->block);
        free(copy);
    }
    shoal_buffer_destroy(detector->block);
    free(detector);
}

/* ---- Copies on GPUs ---- */

static const shoal_buffer *copy_to_gpu(shoal_context *context, shoal_detector *detector) {
    const shoal_array *host = shoal_buffer_array(detector->block);
    const shoal_array like = shoal_packed_like(host, NULL, context->computes_on);
    gpu_copy *copy = calloc(1, sizeof *copy);
    if (!copy) {
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof *copy);
        return NULL;
    }
    /* The copy lasts as long as the detector, which this context's allocator need not. */
    copy->block = shoal_new_buffer(context, &shoal_default_allocator, &like);
    if (copy->block)
        shoal_move(context, host, shoal_buffer_array(copy->block));
    if (failed(context)) {
        shoal_buffer_destroy(copy->block);
        free(copy);
        return NULL;
    }
    while (!__atomic_compare_exchange_n(&detector->copies, &copy->next, copy, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
    return copy->block;
}

detector_tables shoal_detector_tables(shoal_context *context, const shoal_detector *detector) {
    if (!detector || failed(context))
        return (detector_tables){0};
    const shoal_buffer *block =
        context->computes_on.type == SHOAL_DEVICE_CPU ? detector->block : NULL;
    for (const gpu_copy *copy = __atomic_load_n(&detector->copies, __ATOMIC_ACQUIRE);
         copy && !block; copy = copy->next)
        if (same_device(shoal_buffer_array(copy->block)->device, context->computes_on))
            block = copy->block;
    if (!block && context->asynchronous)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "the detector is not on this GPU yet; give it to shoal_reserve_cells");
    else if (!block)
        block = copy_to_gpu(context, (shoal_detector *)detector);
    return block ? tables_in(detector->layout, block) : (detector_tables){0};
}
