/* DBSCAN of points in a plane with times, on the grid: the times become a third axis. */
#include "dbscan/method.h"

/* Integers up to this differ exactly as float64 does. */
#define GREATEST_WHOLE_EPS 0x1p52

int32_t shoal_dbscan_timed_plane(shoal_context *context, const dbscan_problem *problem) {
    const row_times *times = &problem->times;
    const bool are_floats = is_float_dtype(times->values.dtype);
    if (problem->input.dimensions >= TIMED_PLANE_AXES || !is_plain(problem->space->rule) ||
        (are_floats ? times->eps < MIN_EPS : times->eps >= GREATEST_WHOLE_EPS))
        return TOO_WIDE_FOR_GRID;
    dbscan_problem lifted = *problem;
    lifted.input.dimensions = TIMED_PLANE_AXES;
    lifted.input.is_float64 = true;
    lifted.time_axis_eps = are_floats ? times->eps : floor(times->eps) + 0.5;
    shoal_call_phase(context, "place", 0.03);
    timed_plane state = {.given = problem->input, .times = *times};
    state.points = shoal_reserve_points(context, &lifted.input, false).values;
    state.has_rounded = shoal_reserve(context, context->computes_on, sizeof *state.has_rounded);
    context->backend->fill(context, state.has_rounded, 0, sizeof *state.has_rounded);
    KERNELS(context, label_kernels)->add_time_axis(context, &state, state.given.count);
    int32_t has_rounded = 0;
    if (!are_floats)
        context->backend->fetch(context, &has_rounded, state.has_rounded, sizeof has_rounded);
    return has_rounded ? TOO_WIDE_FOR_GRID : shoal_dbscan_grid(context, &lifted);
}
