/* The contract's neighbour test, and the float32 filter that may stand in for it.
 * The library is built without contraction, so no multiply and add here is ever fused. */
#pragma once

#include "common/input.h"

/* One axis of the squared distance. Axes are added in order, from a sum of zero. */
SHOAL_FN double add_squared_difference(double sum, double a, double b) {
    const double difference = a - b;
    return sum + difference * difference;
}

SHOAL_FN double squared_distance(const input_points *a, int32_t a_row, const input_points *b,
                                 int32_t b_row) {
    double sum = 0;
    for (int32_t axis = 0; axis < a->dimensions; axis++)
        sum = add_squared_difference(sum, input_value(a, a_row, axis), input_value(b, b_row, axis));
    return sum;
}

typedef struct reach {
    double eps_squared; /* neighbours: a squared distance of at most this */
    /* The filter adds the squared differences to `start` in float32. Its sign gives the answer
     * unless its size is at most `doubt`. */
    float start, doubt;
} reach;

/* For three axes, the filter's roundings add up to less than 10 * 2^-24 of the greater of the two
 * squares. That needs squares well inside float32's range; otherwise every pair is in doubt. */
SHOAL_HOST_FN reach reach_of(double eps) {
    reach made = {eps * eps, 0.0F, INFINITY};
    if (eps >= 1e-15 && eps <= 1e15) {
        made.start = (float)-made.eps_squared;
        made.doubt = (float)(made.eps_squared * 0x1p-20);
    }
    return made;
}
