#include "core/array.h"
#include "core/column.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/context.h"
#include "core/device.h"
#include "core/gpu.h"

/* No machine has more, and sums of a few such sizes cannot overflow. */
#define MAX_ARRAY_BYTES ((int64_t)1 << 56)
#define ADDRESS_SPACE ((int64_t)1 << 61)

static const struct {
    const char *name;
    size_t bytes;
} dtypes[] = {
    [SHOAL_BOOL] = {"bool", 1},
    [SHOAL_INT8] = {"int8", 1},
    [SHOAL_UINT8] = {"uint8", 1},
    [SHOAL_INT16] = {"int16", 2},
    [SHOAL_UINT16] = {"uint16", 2},
    [SHOAL_INT32] = {"int32", 4},
    [SHOAL_UINT32] = {"uint32", 4},
    [SHOAL_INT64] = {"int64", 8},
    [SHOAL_UINT64] = {"uint64", 8},
    [SHOAL_FLOAT32] = {"float32", 4},
    [SHOAL_FLOAT64] = {"float64", 8},
    [SHOAL_COMPLEX64] = {"complex64", 8},
    [SHOAL_COMPLEX128] = {"complex128", 16},
};

size_t shoal_dtype_bytes(shoal_dtype dtype) {
    return (size_t)dtype < sizeof dtypes / sizeof *dtypes ? dtypes[dtype].bytes : 0;
}

const char *shoal_dtype_name(shoal_dtype dtype) {
    return shoal_dtype_bytes(dtype) ? dtypes[dtype].name : "unknown";
}

shoal_array shoal_packed_like(const shoal_array *like, void *data, shoal_device device) {
    shoal_array packed = {.data = data, .dtype = like->dtype, .rank = like->rank, .device = device};
    uint64_t stride = shoal_dtype_bytes(like->dtype); /* unsigned: the shape may be unchecked */
    for (int axis = like->rank - 1; axis >= 0; axis--) {
        packed.shape[axis] = like->shape[axis];
        packed.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)like->shape[axis];
    }
    return packed;
}

shoal_array shoal_vector(const void *data, shoal_dtype dtype, int64_t length) {
    const shoal_array like = {.dtype = dtype, .rank = 1, .shape = {length}};
    return shoal_packed_like(&like, (void *)data, HOST_DEVICE);
}

shoal_array shoal_matrix(const void *data, shoal_dtype dtype, int64_t rows, int64_t columns) {
    const shoal_array like = {.dtype = dtype, .rank = 2, .shape = {rows, columns}};
    return shoal_packed_like(&like, (void *)data, HOST_DEVICE);
}

int64_t shoal_element_count(const shoal_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

size_t shoal_packed_bytes(const shoal_array *array) {
    return (size_t)shoal_element_count(array) * shoal_dtype_bytes(array->dtype);
}

/* The stride of an axis of one element means nothing, and libraries put anything there. */
static int64_t step_along(const shoal_array *array, int axis) {
    return array->shape[axis] > 1 ? array->strides[axis] : 0;
}

bool shoal_is_aligned(const shoal_array *array) {
    uint64_t offsets = (uintptr_t)array->data;
    for (int axis = 0; axis < array->rank; axis++)
        offsets |= (uint64_t)step_along(array, axis);
    return (offsets & (shoal_dtype_bytes(array->dtype) - 1)) == 0;
}

bool shoal_is_packed(const shoal_array *array) {
    const shoal_array packed = shoal_packed_like(array, NULL, array->device);
    for (int axis = 0; axis < array->rank; axis++)
        if (step_along(array, axis) != step_along(&packed, axis))
            return false;
    return true;
}

bool shoal_same_shape(const shoal_array *a, const shoal_array *b) {
    return a->rank == b->rank &&
           memcmp(a->shape, b->shape, sizeof *a->shape * (size_t)a->rank) == 0;
}

bool shoal_same_view(const shoal_array *a, const shoal_array *b) {
    bool same = a->data == b->data && a->dtype == b->dtype && shoal_same_shape(a, b);
    for (int axis = 0; same && axis < a->rank; axis++)
        same = step_along(a, axis) == step_along(b, axis);
    return same;
}

shoal_array shoal_rows_of(const shoal_array *array, int64_t first, int64_t count) {
    shoal_array rows = *array;
    if (first > 0)
        rows.data = (char *)rows.data + first * rows.strides[0];
    rows.shape[0] = count;
    return rows;
}

shoal_array shoal_transposed(const shoal_array *matrix) {
    shoal_array turned = *matrix;
    for (int axis = 0; axis < 2; axis++) {
        turned.shape[axis] = matrix->shape[1 - axis];
        turned.strides[axis] = matrix->strides[1 - axis];
    }
    return turned;
}

shape_text shoal_describe_shape(const shoal_array *array) {
    shape_text shape = {""};
    size_t used = 0;
    for (int axis = 0; axis < array->rank; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? ", " : "", array->shape[axis]);
    return shape;
}

bool shoal_check_description(shoal_context *context, const char *name, const shoal_array *array) {
    if (!array)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s is NULL", name);
    int64_t bytes = (int64_t)shoal_dtype_bytes(array->dtype);
    if (bytes == 0)
        return shoal_fail(context, SHOAL_ERROR_TYPE, "%s has dtype %d, which is no shoal_dtype",
                          name, (int)array->dtype);
    if (array->rank < 1 || array->rank > SHOAL_MAX_RANK)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s has %d axes; it must have 1 to %d", name,
                          array->rank, SHOAL_MAX_RANK);
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t extent = array->shape[axis];
        if (extent < 0 || __builtin_mul_overflow(bytes, SHOAL_MAX(extent, 1), &bytes) ||
            bytes > MAX_ARRAY_BYTES)
            return shoal_fail(context, SHOAL_ERROR_VALUE, "%s has shape (%s), which is %s", name,
                              shoal_describe_shape(array).text,
                              extent < 0 ? "negative" : "too large");
    }
    return shoal_check_device(context, name, array->device);
}

bool shoal_check_input(shoal_context *context, const char *name, const shoal_array *array) {
    if (!shoal_check_description(context, name, array))
        return false;
    if (on_gpu(array)) {
        if (context->gpu >= 0 && context->gpu != array->device.index)
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "%s is on cuda:%d but another array is on cuda:%d; use one GPU", name,
                              array->device.index, context->gpu);
        context->gpu = array->device.index;
    }
    if (shoal_element_count(array) == 0)
        return true;
    if (!array->data)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s has shape (%s) but its data is NULL",
                          name, shoal_describe_shape(array).text);
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t step = step_along(array, axis);
        int64_t span;
        if (__builtin_mul_overflow(step, array->shape[axis], &span) || span > MAX_ARRAY_BYTES ||
            span < -MAX_ARRAY_BYTES)
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "%s has stride %" PRId64 " on axis %d, which is too large", name,
                              step, axis);
    }
    if (!on_gpu(array))
        return true;
    allocation *last = &context->last_located;
    if (last->gpu != array->device.index || (uintptr_t)array->data - last->start >= last->bytes)
        *last = shoal_gpu->locate(array->device.index, array->data);
    const address_kind kind = last->kind;
    context->has_mapped_array |= kind == MAPPED_FROM_HOST;
    if (kind == OUT_OF_REACH)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s is marked as on cuda:%d, but its data is not; correct its device",
                          name, array->device.index);
    return true;
}

bool shoal_check_column(shoal_context *context, const char *name, const shoal_array *array,
                        int64_t length, number_kind kind) {
    static const char *const wanted[] = {[INTEGERS] = "integers",
                                         [FLOATS] = "float32 or float64",
                                         [REAL_NUMBERS] = "integers, float32 or float64"};
    if (!array || array->rank == 0)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s is %s; it must be a vector", name,
                          array ? "a single value" : "NULL");
    if (!shoal_check_input(context, name, array))
        return false;
    if (array->dtype > SHOAL_FLOAT64 || kind == (is_float_dtype(array->dtype) ? INTEGERS : FLOATS))
        return shoal_fail(context, SHOAL_ERROR_TYPE, "%s has dtype %s; it must hold %s", name,
                          shoal_dtype_name(array->dtype), wanted[kind]);
    return (array->rank == 1 && array->shape[0] == length) ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "%s has shape (%s); it must have (%" PRId64 ")",
                      name, shoal_describe_shape(array).text, length);
}

/* Elements are surely distinct if each axis steps over everything that the finer axes span. */
static bool elements_are_distinct(const shoal_array *array) {
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t step = llabs(step_along(array, axis));
        int64_t finer_span = (int64_t)shoal_dtype_bytes(array->dtype);
        for (int other = 0; other < array->rank; other++)
            if (other != axis && llabs(step_along(array, other)) <= step)
                finer_span += llabs(step_along(array, other)) * (array->shape[other] - 1);
        if (array->shape[axis] > 1 && step < finer_span)
            return false;
    }
    return true;
}

bool shoal_check_output(shoal_context *context, const char *name, const shoal_array *array,
                        const shoal_array *like) {
    if (!shoal_check_input(context, name, array))
        return false;
    if (array->dtype != like->dtype)
        return shoal_fail(context, SHOAL_ERROR_TYPE, "%s has dtype %s; it must have %s", name,
                          shoal_dtype_name(array->dtype), shoal_dtype_name(like->dtype));
    if (!shoal_same_shape(array, like))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s has shape (%s); it must have (%s)", name,
                          shoal_describe_shape(array).text, shoal_describe_shape(like).text);
    if (shoal_element_count(array) > 0 && !elements_are_distinct(array))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "the strides of %s make its elements overlap; each needs its own place",
                          name);
    return true;
}

typedef struct byte_span {
    int64_t start, bytes;
} byte_span;

/* What the array covers along the axes that do not step by a multiple of `period`. */
SHOAL_FN byte_span span_within(const shoal_array *array, int64_t period) {
    byte_span span = {(int64_t)((uintptr_t)array->data % (uint64_t)period),
                      (int64_t)shoal_dtype_bytes(array->dtype)};
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t step = step_along(array, axis), length = step * (array->shape[axis] - 1);
        if (step % period != 0) {
            span.start += SHOAL_MIN(length, 0);
            span.bytes += llabs(length);
        }
    }
    return span;
}

static bool apart_modulo(const shoal_array *a, const shoal_array *b, int64_t period) {
    const byte_span first = span_within(a, period), second = span_within(b, period);
    const int64_t distance = ((second.start - first.start) % period + period) % period;
    return distance >= first.bytes && distance + second.bytes <= period;
}

/* Arrays are apart if they lie in different places, or in different fields of the same records. */
bool shoal_check_apart(shoal_context *context, const char *output_name, const shoal_array *output,
                       const char *other_name, const shoal_array *other) {
    if (shoal_element_count(output) == 0 || shoal_element_count(other) == 0 ||
        apart_modulo(output, other, ADDRESS_SPACE))
        return true;
    for (int axis = 0; axis < output->rank; axis++) {
        const int64_t record = llabs(step_along(output, axis));
        if (record > 0 && apart_modulo(output, other, record))
            return true;
    }
    return shoal_fail(context, SHOAL_ERROR_VALUE, "%s overlaps %s; give it memory of its own",
                      output_name, other_name);
}

bool shoal_check_all_apart(shoal_context *context, const named_array *arrays, int count,
                           int outputs) {
    byte_span spans[MAX_NAMED_ARRAYS]; /* which settle nearly every pair at once */
    for (int k = 0; k < count; k++)
        spans[k] = arrays[k].array ? span_within(arrays[k].array, ADDRESS_SPACE) : (byte_span){0};
    for (int output = 0; output < outputs; output++)
        for (int other = output + 1; other < count && arrays[output].array; other++)
            if (arrays[other].array &&
                spans[other].start < spans[output].start + spans[output].bytes &&
                spans[output].start < spans[other].start + spans[other].bytes &&
                !shoal_check_apart(context, arrays[output].name, arrays[output].array,
                                   arrays[other].name, arrays[other].array))
                return false;
    return true;
}

bool shoal_check_room(shoal_context *context, const char *name, const shoal_array *array,
                      shoal_dtype dtype) {
    if (!shoal_check_description(context, name, array))
        return false;
    const shoal_array like = shoal_vector(NULL, dtype, array->shape[0]);
    return shoal_check_output(context, name, array, &like);
}
