/* Turning a box until it fits some points well.
 *
 * The principal axes alone fit badly where two sides are about as long, or only two faces are seen,
 * as a lidar sees a car. So the box is turned about its axes, to the least sum of its sides. The
 * least area would not do: along the hypotenuse of those two faces a box has just as little. */
#pragma once

#include "space/sphere.h"

enum {
    BOX_AXES = 3, /* points with fewer have zeros on the others */
    MOST_SAMPLED = 512,
    TRIED_ANGLES = 8, /* in one pass over the points */
    TURNING_ROUNDS = 5,
};

typedef struct box_axes {
    double rows[BOX_AXES][BOX_AXES];
} box_axes;

/* About the cluster's first member, and scaled to about 1. */
typedef struct point_sample {
    float at[MOST_SAMPLED][BOX_AXES];
    int32_t count, dimensions;
} point_sample;

SHOAL_FN double along_axis(const double axis[BOX_AXES], const double offset[BOX_AXES]) {
    return axis[0] * offset[0] + axis[1] * offset[1] + axis[2] * offset[2];
}

SHOAL_FN float sampled_along(const double axis[BOX_AXES], const float *at) {
    return (float)axis[0] * at[0] + (float)axis[1] * at[1] + (float)axis[2] * at[2];
}

SHOAL_FN void turn_axes(box_axes *axes, int a, int b, double angle) {
    const direction turn = direction_of_radians(angle);
    for (int k = 0; k < BOX_AXES; k++) {
        const double first = axes->rows[a][k], second = axes->rows[b][k];
        axes->rows[a][k] = turn.cosine * first + turn.sine * second;
        axes->rows[b][k] = turn.cosine * second - turn.sine * first;
    }
}

SHOAL_FN float side_along(const point_sample *sample, const double axis[BOX_AXES]) {
    float low = INFINITY, high = -INFINITY;
    for (int32_t i = 0; i < sample->count; i++) {
        const float value = sampled_along(axis, sample->at[i]);
        low = SHOAL_MIN(low, value);
        high = SHOAL_MAX(high, value);
    }
    return high - low;
}

SHOAL_FN float sum_of_sides(const point_sample *sample, const box_axes *axes) {
    float sum = 0;
    for (int axis = 0; axis < sample->dimensions; axis++)
        sum += side_along(sample, axes->rows[axis]);
    return sum;
}

/* No turn comes first, and so wins among equals. */
SHOAL_FN double tried_angle(int k, double step) {
    return (k <= TRIED_ANGLES / 2 ? k : k - TRIED_ANGLES) * step;
}

/* Turns axes a and b by the best of some multiples of `step`. */
SHOAL_RARE_FN void try_turns(const point_sample *sample, box_axes *axes, int a, int b,
                             double step) {
    enum { SIDES = 2 * TRIED_ANGLES };
    float of_first[SIDES], of_second[SIDES], low[SIDES], high[SIDES];
    for (int k = 0; k < TRIED_ANGLES; k++) {
        const direction turn = direction_of_radians(tried_angle(k, step));
        of_first[k] = of_second[k + TRIED_ANGLES] = (float)turn.cosine;
        of_second[k] = (float)turn.sine;
        of_first[k + TRIED_ANGLES] = -(float)turn.sine;
        low[k] = low[k + TRIED_ANGLES] = INFINITY;
        high[k] = high[k + TRIED_ANGLES] = -INFINITY;
    }
    for (int32_t i = 0; i < sample->count; i++) {
        const float first = sampled_along(axes->rows[a], sample->at[i]),
                    second = sampled_along(axes->rows[b], sample->at[i]);
        for (int k = 0; k < SIDES; k++) {
            const float value = of_first[k] * first + of_second[k] * second;
            low[k] = SHOAL_MIN(low[k], value);
            high[k] = SHOAL_MAX(high[k], value);
        }
    }
    int best = 0;
    float least = INFINITY;
    for (int k = 0; k < TRIED_ANGLES; k++) {
        const float sum = (high[k] - low[k]) + (high[k + TRIED_ANGLES] - low[k + TRIED_ANGLES]);
        best = sum < least ? k : best;
        least = SHOAL_MIN(least, sum);
    }
    turn_axes(axes, a, b, tried_angle(best, step));
}

/* A quarter turn gives the same box, so the first round tries that evenly. Later ones are finer. */
SHOAL_FN void turn_to_fit(const point_sample *sample, box_axes *axes, int planes) {
    double step = HALF_TURN / 2 / TRIED_ANGLES;
    for (int round = 0; round < TURNING_ROUNDS; round++, step /= TRIED_ANGLES / 2.0)
        for (int plane = 0; plane < planes; plane++)
            try_turns(sample, axes, plane, (plane + 1) % BOX_AXES, step);
}

/* Jacobi's method, on the sample's covariances along the axes as they turn. */
SHOAL_FN void turn_to_principal(const point_sample *sample, box_axes *axes) {
    enum { TURNS = 4 * BOX_AXES };
    double sums[BOX_AXES] = {0}, products[BOX_AXES][BOX_AXES] = {{0}};
    for (int32_t i = 0; i < sample->count; i++)
        for (int a = 0; a < BOX_AXES; a++) {
            sums[a] += sample->at[i][a];
            for (int b = 0; b < BOX_AXES; b++)
                products[a][b] += (double)sample->at[i][a] * sample->at[i][b];
        }
    for (int a = 0; a < BOX_AXES; a++)
        for (int b = 0; b < BOX_AXES; b++)
            products[a][b] -= sums[a] * sums[b] / sample->count;
    for (int turn = 0; turn < TURNS; turn++) {
        const int a = turn % BOX_AXES, b = (turn + 1) % BOX_AXES;
        double by_a[BOX_AXES], by_b[BOX_AXES];
        for (int k = 0; k < BOX_AXES; k++) {
            by_a[k] = along_axis(products[k], axes->rows[a]);
            by_b[k] = along_axis(products[k], axes->rows[b]);
        }
        const double sine = 2 * along_axis(by_a, axes->rows[b]),
                     cosine = along_axis(by_a, axes->rows[a]) - along_axis(by_b, axes->rows[b]);
        const double length = sqrt(sine * sine + cosine * cosine);
        if (length >
            0) /* those are of twice the angle, whose chord gives it on every device alike */
            turn_axes(axes, a, b,
                      copysign(arc_of(sqrt(2 - 2 * SHOAL_MIN(fabs(cosine) / length, 1.0))) / 2,
                               sine * (cosine < 0 ? -1 : 1)));
    }
}

/* In three dimensions the box stays upright, unless a tilted one is clearly smaller. */
SHOAL_FN box_axes fitting_axes(const point_sample *sample) {
    const box_axes plain = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    const float worth_tilting = 0.98F;
    box_axes upright = plain, tilted = plain;
    turn_to_fit(sample, &upright, sample->dimensions > 1);
    if (sample->dimensions < BOX_AXES)
        return upright;
    turn_to_principal(sample, &tilted);
    turn_to_fit(sample, &tilted, BOX_AXES);
    return sum_of_sides(sample, &tilted) < worth_tilting * sum_of_sides(sample, &upright) ? tilted
                                                                                          : upright;
}
