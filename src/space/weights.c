/* Choosing the fixed point in which weights are added: see space/weights.h. */
#include <inttypes.h>

#include "space/space.h"

/* Weights may lose bits only this far below min_samples, where 2^20 of them cannot move a sum by a
 * unit in its last place. */
#define COARSEST_LOSS 0x1p-73

weight_extent shoal_survey_weights(shoal_context *context, column weights, int32_t count) {
    const column_extent found = shoal_survey_column(
        context, KERNELS(context, space_kernels)->survey_weights, weights, count);
    if (found.first_bad_row != NO_BAD_ROW)
        shoal_fail(context, SHOAL_ERROR_VALUE, "weights has NaN or infinity in row %" PRIu64,
                   found.first_bad_row);
    if (failed(context) || count == 0)
        return (weight_extent){.least = INFINITY, .greatest = -INFINITY, .finest = INFINITY};
    return (weight_extent){
        from_ordered_bits(found.least), from_ordered_bits(~found.inverted_greatest),
        from_ordered_bits(found.finest), count, (double)(found.negatives_less_one + 1)};
}

weight_extent shoal_join_weights(weight_extent a, weight_extent b) {
    return (weight_extent){fmin(a.least, b.least), fmax(a.greatest, b.greatest),
                           fmin(a.finest, b.finest), a.count + b.count, a.negatives + b.negatives};
}

static int int128_width(int128 value) {
    return value >> 64 ? 64 + bit_width((uint64_t)(value >> 64)) : bit_width((uint64_t)value);
}

weight_rule shoal_weight_rule(shoal_context *context, weight_extent extent, int64_t min_samples) {
    const double wanted = (double)min_samples, heaviest = fmax(extent.greatest, 0);
    weight_rule rule = {.lowest = fmax(fmin(extent.least, 0), -2 * extent.count * heaviest)};
    rule.highest = fmin(heaviest, wanted - 2 * extent.negatives * rule.lowest);
    /* Past 2^31 points, each doubling takes a bit. */
    const int bits = WEIGHT_BITS - bit_width((uint64_t)extent.count >> 31);
    rule.scale = ldexp(1, bits - 1 - ilogb(fmax(wanted, fmax(rule.highest, -rule.lowest))));
    if (extent.finest * rule.scale < 1 && 1 / rule.scale > wanted * COARSEST_LOSS)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "weights run from %g to %g and have bits down to %g, which is too wide a range "
                   "to add exactly; make the largest smaller",
                   extent.least, extent.greatest, extent.finest);

    /* A sum rounds up from half way below, and at the tie to the even neighbour. */
    const double half_step = (wanted - nextafter(wanted, 0)) / 2 * rule.scale;
    rule.threshold = fixed_point(wanted * rule.scale) - fixed_point(half_step) +
                     (half_step >= 1 && ordered_bits(wanted) % 2);
    rule.ample = rule.threshold - (int64_t)extent.negatives * fixed_weight(&rule, rule.lowest);
    const int shift = SHOAL_MAX(int128_width(rule.ample) - COARSE_BITS, 0);
    rule.coarse_scale = ldexp(rule.scale, -shift);
    rule.coarse_threshold = (int32_t)(rule.threshold >> shift);
    rule.coarse_ample = (int32_t)((rule.ample - 1) >> shift) + 1;
    rule.has_light = coarse_weight(&rule, extent.least) == 0;
    return rule;
}
