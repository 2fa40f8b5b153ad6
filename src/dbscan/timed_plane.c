/* DBSCAN with times on the grid, for points in a plane or in a part of the sphere. The times become
 * a further axis. */
#include "dbscan/method.h"

/* Integers up to this differ exactly as float64 does. */
#define GREATEST_WHOLE_EPS 0x1p52
/* The cells' margin must cover the rounding of a projection. On the Earth this is 6 mm. */
#define LEAST_PROJECTED_BOUND 1e-18

static bool may_fit(const dbscan_problem *problem) {
    const row_times *times = &problem->times;
    const distance_rule rule = problem->space->rule;
    if (is_float_dtype(times->values.dtype) ? times->eps < MIN_EPS
                                            : times->eps >= GREATEST_WHOLE_EPS)
        return false;
    return is_spherical(rule.metric) ? problem->bound >= LEAST_PROJECTED_BOUND
                                     : is_plain(rule) && problem->input.dimensions <= 2;
}

/* At the first of the packed unit vectors. */
static tangent_plane plane_at_first(shoal_context *context, const input_points *vectors) {
    double up[3] = {1, 0, 0};
    context->backend->fetch(context, up, vectors->data, sizeof up);
    const double level = hypot(up[0], up[1]);
    const bool is_pole = level < MIN_EPS;
    const double east[2] = {is_pole ? 1 : -up[1] / level, is_pole ? 0 : up[0] / level};
    return (tangent_plane){
        {{east[0], east[1], 0}, {-up[2] * east[1], up[2] * east[0], level}, {up[0], up[1], up[2]}}};
}

int32_t shoal_dbscan_timed_plane(shoal_context *context, const dbscan_problem *problem) {
    if (!may_fit(problem))
        return TOO_WIDE_FOR_GRID;
    const row_times *times = &problem->times;
    const bool are_floats = is_float_dtype(times->values.dtype),
               is_curved = is_spherical(problem->space->rule.metric);
    shoal_call_phase(context, "place", 0.03);
    timed_plane state = {.given = problem->input, .times = *times, .time_axis = is_curved ? 3 : 2};
    if (is_curved)
        state.plane = plane_at_first(context, &problem->input);
    dbscan_problem lifted = *problem;
    lifted.input.dimensions = state.time_axis + 1;
    lifted.input.is_float64 = true;
    lifted.time_axis_eps = are_floats ? times->eps : floor(times->eps) + 0.5;
    lifted.plane = state.plane;
    state.points = shoal_reserve_points(context, &lifted.input, false).values;
    int32_t is_unfit = 0;
    state.is_unfit = shoal_reserve(context, context->computes_on, sizeof is_unfit);
    context->backend->fill(context, state.is_unfit, 0, sizeof is_unfit);
    KERNELS(context, label_kernels)->add_time_axis(context, &state, state.given.count);
    if (is_curved || !are_floats)
        context->backend->fetch(context, &is_unfit, state.is_unfit, sizeof is_unfit);
    return is_unfit ? TOO_WIDE_FOR_GRID : shoal_dbscan_grid(context, &lifted);
}
