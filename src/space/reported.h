/* The distance that a call reports for a pair: the least float64 that, as eps, makes it
 * neighbours. */
#pragma once

#include "space/distance.h"

SHOAL_FN double stepped(double value, int64_t steps) {
    int64_t bits; /* of a positive value */
    memcpy(&bits, &value, sizeof bits);
    bits += steps;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

/* The rounded root is at most one step from it. */
SHOAL_FN double least_root(double square) {
    const double root = sqrt(square), below = stepped(root, -1);
    return stepped(root, (root * root < square) - (below * below >= square));
}

/* Steps that double bracket it, from the arc that the measure suggests. Bisection does the rest. */
SHOAL_RARE_FN double least_arc(shoal_metric metric, double measure) {
    const uint64_t floor = ordered_bits(MIN_EPS);
    uint64_t enough = ordered_bits(SHOAL_MAX(distance_of(metric, measure), MIN_EPS));
    uint64_t short_of = enough;
    for (uint64_t step = 1; bound_of(metric, from_ordered_bits(enough)) < measure; step *= 2) {
        short_of = enough;
        enough += step;
    }
    for (uint64_t step = 1; short_of == enough && enough > floor; step *= 2) {
        short_of = SHOAL_MAX(enough - step, floor);
        if (bound_of(metric, from_ordered_bits(short_of)) >= measure)
            enough = short_of;
    }
    while (enough - short_of > 1) {
        const uint64_t middle = short_of + (enough - short_of) / 2;
        if (bound_of(metric, from_ordered_bits(middle)) >= measure)
            enough = middle;
        else
            short_of = middle;
    }
    return from_ordered_bits(enough);
}

/* For a measure within the widest bound. Copies report 0, and no other pair less than MIN_EPS. */
SHOAL_FN double reported_distance(shoal_metric metric, double measure) {
    if (measure == 0)
        return 0;
    const double eps = metric == SHOAL_METRIC_EUCLIDEAN ? least_root(measure)
                       : is_spherical(metric)           ? least_arc(metric, measure)
                                                        : distance_of(metric, measure);
    return SHOAL_MAX(eps, MIN_EPS);
}
