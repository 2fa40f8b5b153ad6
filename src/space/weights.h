/* Adding weights exactly, in 128-bit fixed point, so that their order cannot matter.
 *
 * Counting takes only their top bits, rounded down: the coarse weights. Enough of those prove a
 * point core, and too few prove the opposite. What lies between gets the exact sum. */
#pragma once

#include "core/column.h"

__extension__ typedef __int128 int128;

enum {
    WEIGHT_BITS = 95, /* of one weight, which leaves room for 2^31 and a sign */
    COARSE_BITS = 22, /* of the count that proves a point core */
};

typedef struct weight_rule {
    double lowest, highest; /* a weight beyond these decides its sums alone, so it is clamped */
    double scale;           /* a power of two: units in a weight of 1 */
    int128 threshold;       /* the least sum that rounds to min_samples or more */
    int128 ample;           /* a part of a sum that no negative weights can bring below that */
    double coarse_scale;
    int32_t coarse_threshold, coarse_ample;
    bool has_light; /* some coarse weight is zero */
} weight_rule;

SHOAL_HOST_FN int128 fixed_point(double units) {
    const int64_t high = (int64_t)(units * 0x1p-48);
    return (int128)high * ((int64_t)1 << 48) + (int64_t)(units - (double)high * 0x1p48);
}

SHOAL_HOST_FN int128 fixed_weight(const weight_rule *rule, double weight) {
    return fixed_point(SHOAL_MAX(SHOAL_MIN(weight, rule->highest), rule->lowest) * rule->scale);
}

SHOAL_FN int128 weight_at(const weight_rule *rule, const column *weights, int32_t row) {
    return fixed_weight(rule, column_real(weights, row));
}

SHOAL_HOST_FN int32_t coarse_weight(const weight_rule *rule, double weight) {
    const double units = SHOAL_MAX(weight, 0.0) * rule->coarse_scale;
    return (int32_t)SHOAL_MIN(units, (double)rule->coarse_ample);
}

/* For the coarse weights of at most `terms` points, each of which lacks less than 1. */
SHOAL_FN bool may_be_enough(const weight_rule *rule, int64_t coarse_sum, int32_t terms) {
    return coarse_sum + terms > rule->coarse_threshold;
}

/* A sum that many threads add to. Until all have finished, `high` can lack carries. */
typedef struct shared_sum {
    uint64_t low, high;
} shared_sum;

SHOAL_FN shared_sum shared_sum_of(int128 value) {
    const shared_sum sum = {(uint64_t)value, (uint64_t)(value >> 64)};
    return sum;
}

SHOAL_FN int128 value_of_sum(shared_sum sum) {
    return (int128)(int64_t)sum.high * ((int128)1 << 64) + sum.low;
}

SHOAL_FN void add_to_sum(shared_sum *sum, int128 value) {
    const shared_sum term = shared_sum_of(value);
    const bool carries = atomic_add64(&sum->low, term.low) + term.low < term.low;
    atomic_add64(&sum->high, term.high + carries);
}

SHOAL_FN bool is_ample(const weight_rule *rule, const shared_sum *sum) {
    return (int64_t)racy_load(&sum->high) > (int64_t)(rule->ample >> 64);
}
