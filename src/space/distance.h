/* The contract's neighbour test, and the float32 filter that may stand in for it.
 * The library is built without contraction, so no multiply and add here is ever fused.
 *
 * The test compares a measure with a bound. The measure is the distance for the Manhattan and
 * Chebyshev metrics, and for all others the squared distance of the points or their unit vectors.
 */
#pragma once

#include <float.h>

#include "space/input.h"
#include "space/sphere.h"

#define MIN_EPS 1e-150
#define MAX_EPS 1e150
#define ALL_UNIT_VECTORS 5.0 /* a bound above their greatest measure, rounding included */

typedef struct distance_rule {
    shoal_metric metric;
    const double *periods; /* of each axis, infinite for an open one; NULL if all are open */
} distance_rule;

SHOAL_HOST_FN bool is_spherical(shoal_metric metric) {
    return metric == SHOAL_METRIC_GEO || metric == SHOAL_METRIC_HAVERSINE ||
           metric == SHOAL_METRIC_SKY;
}

/* These two are for a spherical metric. */
SHOAL_HOST_FN bool has_degrees(shoal_metric metric) {
    return metric != SHOAL_METRIC_HAVERSINE;
}

SHOAL_HOST_FN int latitude_axis(shoal_metric metric) {
    return metric == SHOAL_METRIC_SKY;
}

SHOAL_HOST_FN bool uses_unit_vectors(shoal_metric metric) {
    return is_spherical(metric) || metric == SHOAL_METRIC_COSINE;
}

SHOAL_HOST_FN bool uses_squares(shoal_metric metric) {
    return metric != SHOAL_METRIC_MANHATTAN && metric != SHOAL_METRIC_CHEBYSHEV;
}

SHOAL_HOST_FN bool is_plain(distance_rule rule) {
    return uses_squares(rule.metric) && !rule.periods;
}

SHOAL_HOST_FN double sphere_radius(shoal_metric metric) {
    return metric == SHOAL_METRIC_GEO   ? EARTH_RADIUS
           : metric == SHOAL_METRIC_SKY ? 1 / RADIANS_PER_DEGREE
                                        : 1;
}

/* Rounding can make a chord fall from one arc to the next, but not over this many. */
SHOAL_HOST_FN double rising_chord_of(double arc) {
    enum { WINDOW = 4 };
    double chord = 0;
    for (uint64_t back = 0; back < WINDOW; back++) {
        const double earlier = chord_of(from_ordered_bits(ordered_bits(arc) - back));
        chord = SHOAL_MAX(chord, earlier);
    }
    return chord;
}

/* It never falls as eps grows. */
SHOAL_HOST_FN double bound_of(shoal_metric metric, double eps) {
    if (metric == SHOAL_METRIC_COSINE)
        return SHOAL_MIN(2 * eps, ALL_UNIT_VECTORS);
    if (is_spherical(metric)) {
        const double arc = eps / sphere_radius(metric);
        if (arc >= HALF_TURN)
            return ALL_UNIT_VECTORS;
        eps = rising_chord_of(SHOAL_MAX(arc, MIN_EPS));
    }
    return uses_squares(metric) ? eps * eps : eps;
}

/* The bound of a search that takes every pair whose measure means something. */
SHOAL_HOST_FN double widest_bound(shoal_metric metric) {
    return uses_unit_vectors(metric) ? ALL_UNIT_VECTORS : DBL_MAX;
}

/* How far a measure reaches along one axis. */
SHOAL_HOST_FN double radius_of(shoal_metric metric, double measure) {
    return uses_squares(metric) ? sqrt(measure) : measure;
}

/* In the units of eps. */
SHOAL_FN double distance_of(shoal_metric metric, double measure) {
    if (metric == SHOAL_METRIC_COSINE)
        return measure / 2;
    const double radius = radius_of(metric, measure);
    return is_spherical(metric) ? arc_of(radius) * sphere_radius(metric) : radius;
}

/* One axis of the measure. Axes are added in order, from a sum of zero. */
SHOAL_FN double add_difference(shoal_metric metric, double sum, double difference) {
    if (uses_squares(metric))
        return sum + difference * difference;
    return metric == SHOAL_METRIC_MANHATTAN ? sum + fabs(difference)
                                            : SHOAL_MAX(sum, fabs(difference));
}

/* Of wrapped coordinates. Where the way through the face is the shorter, the upper one is above
 * half the period, so moving it down is exact and the result is rounded only once. */
SHOAL_FN double difference_along(const distance_rule *rule, int32_t axis, double a, double b) {
    if (!rule->periods)
        return a - b;
    const double lower = SHOAL_MIN(a, b), upper = SHOAL_MAX(a, b);
    return SHOAL_MIN(upper - lower, lower - (upper - rule->periods[axis]));
}

/* The least of those from a value to a range. Rounding is monotonic, so that is at one of its ends.
 */
SHOAL_FN double gap_along(double period, double value, double low, double high) {
    const double outside = SHOAL_MAX(low - value, value - high);
    const double around = SHOAL_MIN(value - (high - period), low - (value - period));
    return SHOAL_MIN(SHOAL_MAX(outside, 0.0), around);
}

SHOAL_FN double measure_between(const distance_rule *rule, const input_points *a, int32_t a_row,
                                const input_points *b, int32_t b_row) {
    if (a->groups && a->groups[a_row] != b->groups[b_row])
        return INFINITY;
    double sum = 0;
    if (is_plain(*rule)) { /* the same, with no branch in the loop */
        for (int32_t axis = 0; axis < a->dimensions; axis++)
            sum = add_difference(SHOAL_METRIC_EUCLIDEAN, sum,
                                 input_value(a, a_row, axis) - input_value(b, b_row, axis));
        return sum;
    }
    for (int32_t axis = 0; axis < a->dimensions; axis++)
        sum = add_difference(
            rule->metric, sum,
            difference_along(rule, axis, input_value(a, a_row, axis), input_value(b, b_row, axis)));
    return sum;
}

typedef struct pair_test {
    shoal_metric metric;
    double bound; /* neighbours: a measure of at most this */
    /* The filter adds the squared differences to `start` in float32. Its sign gives the answer
     * unless its size is at most `doubt`. */
    float start, doubt;
    double time_eps; /* where an axis is time */
} pair_test;

/* For three axes, the filter's roundings add up to less than 10 * 2^-24 of the greater of the two
 * squares. That needs squares well inside float32's range; otherwise every pair is in doubt. */
SHOAL_HOST_FN pair_test pair_test_of(shoal_metric metric, double bound) {
    pair_test made = {metric, bound, 0.0F, INFINITY, 0};
    if (bound >= 1e-30 && bound <= 1e30) {
        made.start = (float)-bound;
        made.doubt = (float)(bound * 0x1p-20);
    }
    return made;
}
