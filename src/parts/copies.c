/* The columns in which points travel to their parts. */
#include "parts/parts.h"

copies shoal_copy_format(const dbscan_call *call, const shoal_array *points) {
    const shoal_space *space = &call->space.given;
    copies format = {{[COPY_ROWS] = shoal_vector(NULL, SHOAL_INT32, 0),
                      [COPY_ROLES] = shoal_vector(NULL, SHOAL_UINT8, 0),
                      [COPY_POINTS] = shoal_matrix(NULL, points->dtype, 0, dimensions_of(points))}};
    if (call->options.weights)
        format.columns[COPY_WEIGHTS] = shoal_vector(NULL, SHOAL_FLOAT64, 0);
    if (space->groups)
        format.columns[COPY_GROUPS] = shoal_vector(NULL, SHOAL_INT64, 0);
    if (space->time)
        format.columns[COPY_TIMES] = shoal_vector(NULL, space->time->dtype, 0);
    return format;
}

size_t shoal_bytes_of_copy(const copies *format) {
    size_t bytes = 0;
    for (copy_column k = 0; k < COPY_COLUMNS; k++)
        bytes += (size_t)format->columns[k].strides[0];
    return bytes;
}

typedef struct copy_plan {
    copies *held;
    copy_column begin, end;
} copy_plan;

static void plan_copies(scratch_plan *plan, void *opaque) {
    const copy_plan *job = opaque;
    for (copy_column k = job->begin; k < job->end; k++) {
        shoal_array *array = &job->held->columns[k];
        if (array->rank)
            array->data = plan_bytes(plan, shoal_packed_bytes(array));
    }
}

void shoal_reserve_copies(shoal_context *context, copies *held, copy_column begin, copy_column end,
                          int64_t count) {
    for (copy_column k = begin; k < end; k++) {
        held->columns[k].shape[0] = count;
        held->columns[k].device = context->computes_on;
    }
    shoal_reserve_planned(context, plan_copies, &(copy_plan){held, begin, end});
}

copies shoal_some_copies(const copies *held, int64_t first, int64_t count) {
    copies some = *held;
    for (copy_column k = 0; k < COPY_COLUMNS; k++)
        if (held->columns[k].data)
            some.columns[k] = shoal_rows_of(&held->columns[k], first, count);
    return some;
}
