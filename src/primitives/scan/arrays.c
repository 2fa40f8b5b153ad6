#include "primitives/scan/arrays.h"

#include "core/array.h"

static const struct {
    shoal_dtype result;
    scan_type type;
    scan_source source;
} scans_of[] = {
    [SHOAL_BOOL] = {SHOAL_UINT32, SCAN_WORD32, FROM_UINT8},
    [SHOAL_INT8] = {SHOAL_INT32, SCAN_WORD32, FROM_INT8},
    [SHOAL_UINT8] = {SHOAL_UINT32, SCAN_WORD32, FROM_UINT8},
    [SHOAL_INT16] = {SHOAL_INT32, SCAN_WORD32, FROM_INT16},
    [SHOAL_UINT16] = {SHOAL_UINT32, SCAN_WORD32, FROM_UINT16},
    [SHOAL_INT32] = {SHOAL_INT32, SCAN_WORD32, FROM_SAME},
    [SHOAL_UINT32] = {SHOAL_UINT32, SCAN_WORD32, FROM_SAME},
    [SHOAL_INT64] = {SHOAL_INT64, SCAN_WORD64, FROM_SAME},
    [SHOAL_UINT64] = {SHOAL_UINT64, SCAN_WORD64, FROM_SAME},
    [SHOAL_FLOAT32] = {SHOAL_FLOAT32, SCAN_FLOAT32, FROM_SAME},
    [SHOAL_FLOAT64] = {SHOAL_FLOAT64, SCAN_FLOAT64, FROM_SAME},
    [SHOAL_COMPLEX64] = {SHOAL_COMPLEX64, SCAN_COMPLEX64, FROM_SAME},
    [SHOAL_COMPLEX128] = {SHOAL_COMPLEX128, SCAN_COMPLEX128, FROM_SAME},
};

shoal_dtype shoal_scan_dtype(shoal_dtype values) {
    return (size_t)values < sizeof scans_of / sizeof *scans_of ? scans_of[values].result : values;
}

/* Flipping the sign bit puts signed integers in unsigned order. Flipping all bits reverses that
 * order, as flipping a float's sign does. */
static uint64_t order_flip(shoal_dtype result, shoal_operator op) {
    const bool is_maximum = op == SHOAL_OP_MAX;
    if (result == SHOAL_COMPLEX64 || result == SHOAL_COMPLEX128)
        return is_maximum;
    const uint64_t sign = (uint64_t)1 << (shoal_dtype_bytes(result) == 8 ? 63 : 31);
    if (result == SHOAL_FLOAT32 || result == SHOAL_FLOAT64)
        return is_maximum ? sign : 0;
    return (result == SHOAL_INT32 || result == SHOAL_INT64 ? sign : 0) ^
           (is_maximum ? UINT64_MAX : 0);
}

enum { IN, OUT, KEYS, ARRAYS };

typedef struct shared_axis {
    int64_t extent, steps[ARRAYS];
} shared_axis;

static void turn_round(shared_axis *axis, char *data[ARRAYS]) {
    for (int array = 0; array < ARRAYS; array++) {
        data[array] += axis->steps[array] * (axis->extent - 1);
        axis->steps[array] = -axis->steps[array];
    }
}

static bool continues(const shared_axis *fine, const shared_axis *coarse) {
    for (int array = 0; array < ARRAYS; array++)
        if (coarse->steps[array] != fine->steps[array] * fine->extent)
            return false;
    return true;
}

/* Lines are independent, so their axes may be sorted by step, and merged where one continues
 * another. Returns how many are left. */
static int simplify_line_axes(shared_axis *axes, int count) {
    for (int sorted = 1; sorted < count; sorted++)
        for (int k = sorted; k > 0 && llabs(axes[k].steps[OUT]) < llabs(axes[k - 1].steps[OUT]);
             k--) {
            const shared_axis held = axes[k];
            axes[k] = axes[k - 1];
            axes[k - 1] = held;
        }
    int kept = 0;
    for (int k = 0; k < count; k++)
        if (kept > 0 && continues(&axes[kept - 1], &axes[k]))
            axes[kept - 1].extent *= axes[k].extent;
        else
            axes[kept++] = axes[k];
    return kept;
}

scan_job shoal_scan_job(const shoal_array *values, const shoal_array *keys, const shoal_array *out,
                        shoal_operator op, int axis, bool reverse) {
    const shoal_array *arrays[ARRAYS] = {values, out, keys ? keys : values};
    const bool key_vector = keys && keys->rank == 1;
    char *data[ARRAYS] = {values->data, out->data, arrays[KEYS]->data};
    shared_axis along = {.extent = 1}, line_axes[SHOAL_MAX_RANK];
    int count = 0;
    for (int own = 0; own < values->rank; own++) {
        if (values->shape[own] == 1)
            continue;
        shared_axis *found = own == axis ? &along : &line_axes[count++];
        found->extent = values->shape[own];
        for (int array = 0; array < ARRAYS; array++)
            found->steps[array] = arrays[array]->strides[own];
        if (key_vector)
            found->steps[KEYS] = own == axis ? keys->strides[0] : 0;
    }
    if (reverse)
        turn_round(&along, data);
    /* With lines running the way their elements do, a packed array is one flat sequence. */
    for (int k = 0; k < count; k++) {
        const int64_t step = line_axes[k].steps[OUT];
        const bool backwards = along.steps[OUT] < 0 && -along.steps[OUT] < llabs(step);
        if ((step < 0) != backwards)
            turn_round(&line_axes[k], data);
    }
    count = simplify_line_axes(line_axes, count);

    scan_job job = {
        .type = scans_of[values->dtype].type,
        .rule = op == SHOAL_OP_MAX ? RULE_LEAST : (scan_rule)op,
        .flip = order_flip(out->dtype, op),
        .source = scans_of[values->dtype].source,
        .heads = !keys                                 ? NO_HEADS
                 : shoal_dtype_bytes(keys->dtype) == 8 ? HEADS_BY_KEY64
                                                       : HEADS_BY_KEY32,
        .length = along.extent,
        .lines = 1,
    };
    line_array *placed[ARRAYS] = {&job.in, &job.out, &job.keys};
    for (int array = 0; array < ARRAYS; array++) {
        *placed[array] = (line_array){data[array], along.steps[array], {0}};
        for (int k = 0; k < count; k++)
            placed[array]->line_steps[k] = line_axes[k].steps[array];
    }
    for (int k = 0; k < LINE_AXES; k++) {
        job.extents[k] = k < count ? line_axes[k].extent : 1;
        job.lines *= job.extents[k];
    }
    return job;
}

void shoal_reserve_and_scan(shoal_context *context, scan_job job) {
    shoal_plan_scan(context, &job);
    shoal_run_scan(context, job, shoal_reserve(context, context->computes_on, job.workspace_bytes));
}

void shoal_scan_in_place(shoal_context *context, shoal_operator op, int32_t *values,
                         const int32_t *keys, range span) {
    const int32_t count = span.end - span.begin;
    if (count == 0 || failed(context))
        return;
    const shoal_array vector = shoal_vector(values + span.begin, SHOAL_INT32, count),
                      by = shoal_vector(keys ? keys + span.begin : NULL, SHOAL_INT32, count);
    const scratch_mark mark = shoal_mark_scratch(context);
    shoal_reserve_and_scan(context,
                           shoal_scan_job(&vector, keys ? &by : NULL, &vector, op, 0, false));
    shoal_rewind_scratch(context, mark);
}
