#include "space/points.h"

#include <inttypes.h>

#include "core/staging.h"

bool shoal_check_points(shoal_context *context, const char *name, const shoal_array *points) {
    if (!shoal_check_input(context, name, points))
        return false;
    if (points->dtype != SHOAL_FLOAT32 && points->dtype != SHOAL_FLOAT64)
        return shoal_fail(context, SHOAL_ERROR_TYPE,
                          "%s has dtype %s; convert it to float32 or float64", name,
                          shoal_dtype_name(points->dtype));
    if (points->rank > 2)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s has %d axes; it must have shape (n, d), a row for each point", name,
                          points->rank);
    if (points->shape[0] > INT32_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s has %" PRId64 " rows; one call takes at most %d", name,
                          points->shape[0], INT32_MAX);
    const int64_t dimensions = dimensions_of(points);
    if (points->shape[0] > 0 && (dimensions < 1 || dimensions > INT32_MAX))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s has %" PRId64 " columns; it must have 1 to %d", name, dimensions,
                          INT32_MAX);
    return true;
}

bool shoal_check_radius(shoal_context *context, const char *name, double radius) {
    return (radius >= MIN_EPS && radius <= MAX_EPS) ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "%s is %g; it must be from %g to %g", name,
                      radius, MIN_EPS, MAX_EPS);
}

input_points shoal_stage_points(shoal_context *context, const shoal_array *points) {
    const shoal_array input = shoal_stage_input(context, points);
    return (input_points){.data = input.data,
                          .row_stride = input.strides[0],
                          .axis_stride = input.rank == 2 ? input.strides[1] : 0,
                          .count = (int32_t)input.shape[0],
                          .dimensions = (int32_t)dimensions_of(&input),
                          .is_float64 = input.dtype == SHOAL_FLOAT64};
}

bool shoal_check_finite(shoal_context *context, const char *name, uint64_t first_bad_row) {
    if (first_bad_row != NO_BAD_ROW)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "%s has NaN or infinity in row %" PRIu64 "; remove such rows or fill them in",
                   name, first_bad_row);
    return !failed(context);
}

/* A tree's work about doubles with every two axes, until the products take over. */
double shoal_estimate_search_seconds(int64_t points, int64_t queries, int64_t dimensions) {
    const double in_a_tree = 1e-7 * exp2(0.5 * (double)dimensions);
    const double by_products = 1e-11 * (double)points * (double)dimensions;
    return (double)queries * fmin(in_a_tree, by_products + 1e-7);
}
