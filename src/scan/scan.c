/* shoal_scan. Host arrays never go to the GPU by themselves: the bus is slower than the scan. */
#include "core/array.h"
#include "core/sized.h"
#include "core/staging.h"
#include "primitives/scan/arrays.h"
#include "scan/checks.h"

static const shoal_scan_options default_options = {.op = SHOAL_OP_ADD};

void shoal_scan_options_init(shoal_scan_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

static bool check_keys(shoal_context *context, const shoal_array *keys, const shoal_array *values,
                       int axis, const shoal_array *out) {
    if (!shoal_check_input(context, "keys", keys) || !shoal_check_key_dtype(context, keys))
        return false;
    const bool is_vector = keys->rank == 1 && keys->shape[0] == extent_along(values, axis);
    if (!is_vector && !shoal_same_shape(keys, values))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "keys has shape (%s); it must have the values' shape (%s), or be one "
                          "vector along axis %d",
                          shoal_describe_shape(keys).text, shoal_describe_shape(values).text, axis);
    return shoal_check_apart(context, "out", out, "keys", keys);
}

static bool check_out(shoal_context *context, const shoal_array *out, const shoal_array *values) {
    shoal_array like = *values;
    like.dtype = shoal_scan_dtype(values->dtype);
    return shoal_check_output(context, "out", out, &like) &&
           (shoal_same_view(out, values) ||
            shoal_check_apart(context, "out", out, "values", values));
}

static void scan(shoal_context *context, const shoal_array *values,
                 const shoal_scan_options *options, const shoal_array *out) {
    const bool keyed = options->keys && extent_along(values, options->axis) > 1;
    const shoal_array keys = keyed ? shoal_stage_input(context, options->keys) : (shoal_array){0};
    const shoal_array input = shoal_stage_input(context, values); /* last, as it is the longer */
    const shoal_array output = shoal_stage_strided_output(context, out);
    shoal_call_phase(context, "scan", 1);
    if (failed(context))
        return;
    scan_job job = shoal_scan_job(&input, keyed ? &keys : NULL, &output, options->op, options->axis,
                                  options->reverse);
    job.exclusive = options->exclusive;
    job.is_delivered = true;
    shoal_reserve_and_scan(context, job);
    shoal_move(context, &output, out);
}

typedef struct scan_call {
    const shoal_array *values, *out;
    shoal_scan_options options;
} scan_call;

/* A scan in place has all its scratch before it writes. */
static void attempt_scan(shoal_context *context, void *opaque) {
    const scan_call *call = opaque;
    const shoal_array *values = call->values, *keys = call->options.keys;
    if (shoal_check_input(context, "values", values) && check_out(context, call->out, values) &&
        (!keys || check_keys(context, keys, values, call->options.axis, call->out)) &&
        shoal_call_choose_device(context, 0) && shoal_element_count(values) > 0)
        scan(context, values, &call->options, call->out);
}

shoal_status shoal_scan(shoal_context *context, const shoal_array *values,
                        const shoal_scan_options *options, const shoal_array *out) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    scan_call call = {values, out, default_options};
    if (shoal_read_sized(context, "options", &call.options, sizeof call.options, options,
                         SIZE_THROUGH(shoal_scan_options, keys)) &&
        shoal_check_operator_and_axis(context, call.options.op, call.options.axis))
        shoal_call_attempts(context, attempt_scan, &call);
    return shoal_call_end(context);
}
