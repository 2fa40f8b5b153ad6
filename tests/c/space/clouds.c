#include "space/clouds.h"

#include <math.h>

static void draw_point(const problem *made, int64_t i, cloud_kind kind) {
    const bool wide = made->dtype == SHOAL_FLOAT64;
    const int64_t seeds = kind == REPEATED_ROWS ? 5 : 1 + made->count / 40;
    const double *seed = i < seeds ? NULL : point_of(made, random_below(seeds)),
                 side = 1 + ceil(pow((double)made->count, 1 / (double)made->dimensions)),
                 scale = pow(10, random_uniform(-1, 1) * (wide ? 140 : 36));
    for (int64_t axis = 0; axis < made->dimensions; axis++) {
        double value = random_uniform(-side, side);
        if (kind == BLOBS && seed)
            value = seed[axis] + value / side / 4;
        else if (kind == LATTICE || kind == NEAR_TIES)
            value = round(value / 2) * (1 + (kind == NEAR_TIES) * (double)random_below(3) *
                                                (wide ? 0x1p-52 : 0x1p-23));
        else if (kind == SOME_COPIES && i % 5 == 2)
            value = 0;
        else if (kind == REPEATED_ROWS && seed)
            value = seed[axis];
        else if (kind == OUTLIERS && i % 50 == 3 && one_in(2))
            value = value < 0 ? -1e30 : 1e30;
        else if (kind == MANY_SCALES)
            value *= scale / side;
        else if (kind ==
                 TINY) /* whose squares are subnormal, or whose distances are below any eps */
            value *= wide ? 1e-155 : 1e-40;
        else if (kind == FAR_FROM_ZERO)
            value += wide ? 1e13 : 1e5;
        point_of(made, i)[axis] = value;
    }
}

shoal_dtype random_dtype(void) {
    return one_in(2) ? SHOAL_FLOAT32 : SHOAL_FLOAT64;
}

problem random_cloud(int64_t count, int64_t dimensions, cloud_kind kind) {
    const problem made = new_problem(count, dimensions, random_dtype(), 1, 3);
    for (int64_t i = 0; i < count; i++)
        draw_point(&made, i, kind);
    shuffle_points(&made);
    return made;
}

problem split_off_queries(problem *given, int64_t count) {
    problem queries = *given;
    queries.count = count;
    queries.values = point_of(given, given->count - count);
    queries.groups = given->groups ? given->groups + given->count - count : NULL;
    given->count -= count - (count < 200 ? count / 4 : 50);
    queries.dtype = random_dtype();
    for (int64_t k = 0; k < count * given->dimensions; k++)
        if (isfinite(queries.values[k]) && fabs(queries.values[k]) > 1e38)
            queries.dtype = SHOAL_FLOAT64;
    return queries;
}
