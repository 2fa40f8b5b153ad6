/* Sines and arcs from + - * / and the square root alone. Those round alike everywhere, which the
 * maths libraries of CPUs and GPUs do not. Each result is within a few units in the last place. */
#pragma once

#include "core/portable.h"

#define EARTH_RADIUS 6371008.8 /* metres */
#define HALF_TURN 3.14159265358979323846
#define RADIANS_PER_DEGREE (HALF_TURN / 180)

typedef struct direction {
    double cosine, sine;
} direction;

/* Of `quarters` right angles and at most half of one more, by Taylor's series. */
SHOAL_HOST_FN direction direction_near(double quarters, double radians) {
    enum { TERMS = 8 };
    const double square = radians * radians;
    double cosine = 1, sine = 1;
    SHOAL_UNROLL_ANYWHERE
    for (int k = TERMS; k > 0; k--) {
        cosine = 1 - cosine * (square * (1.0 / ((2 * k - 1) * 2 * k)));
        sine = 1 - sine * (square * (1.0 / (2 * k * (2 * k + 1))));
    }
    const double around[] = {cosine, sine * radians};
    const int turn = (int)quarters, odd = turn & 1;
    const direction found = {(odd ? around[1] : around[0]) * (1 - ((turn + 1) & 2)),
                             (odd ? around[0] : around[1]) * (1 - (turn & 2))};
    return found;
}

/* Degrees are reduced exactly, so -180 and 180 are one place, as are all longitudes at a pole. */
SHOAL_HOST_FN direction direction_of_degrees(double degrees) {
    degrees = fabs(degrees) > 360 ? fmod(degrees, 360.0) : degrees;
    const double quarters = rint(degrees * (1.0 / 90));
    return direction_near(quarters, (degrees - 90 * quarters) * RADIANS_PER_DEGREE);
}

SHOAL_HOST_FN direction direction_of_radians(double radians) {
    /* A right angle, as a part with few enough bits for exact multiples, and the rest. */
    const double right_angle = 0x1.921fb544p0, rest = 0x1.0b4611a626331p-34;
    radians = fabs(radians) > 0x1p20 ? fmod(radians, 2 * HALF_TURN) : radians;
    const double quarters = rint(radians * (2 / HALF_TURN));
    return direction_near(quarters, radians - quarters * right_angle - quarters * rest);
}

SHOAL_HOST_FN double chord_of(double arc) {
    return 2 * direction_of_radians(arc / 2).sine;
}

/* The tangent of the angle is halved until its series is short. */
SHOAL_HOST_FN double arc_of(double chord) {
    enum { HALVINGS = 2, TERMS = 11 };
    const double sine = chord < 2 ? chord / 2 : 1;
    double tangent = sine / (1 + sqrt((1 - sine) * (1 + sine))), sum = 0;
    for (int k = 0; k < HALVINGS; k++)
        tangent /= 1 + sqrt(1 + tangent * tangent);
    SHOAL_UNROLL_ANYWHERE
    for (int k = TERMS; k >= 0; k--)
        sum = 1.0 / (2 * k + 1) - sum * (tangent * tangent);
    return (4 << HALVINGS) * tangent * sum;
}
