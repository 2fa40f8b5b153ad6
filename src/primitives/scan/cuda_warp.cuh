/* A scan across the lanes of a warp, round after round. */
#pragma once

#include "primitives/scan/algebra.h"
#include "primitives/scan/cuda_shapes.cuh"

enum { VALUE_WORDS = status_words(sizeof(value)) };

SHOAL_FN value from_lane(value own, int lane) {
    uint32_t words[VALUE_WORDS];
    memcpy(words, &own, sizeof own);
    SHOAL_UNROLL
    for (int k = 0; k < VALUE_WORDS; k++)
        words[k] = __shfl_sync(ALL_LANES, words[k], lane);
    memcpy(&own, words, sizeof own);
    return own;
}

/* What a stretch of a line comes to since its last head. It is open if it has none. */
typedef struct stretch {
    value total;
    bool open;
} stretch;

SHOAL_FN stretch empty_stretch(part_bits flip) {
    const stretch empty = {identity(flip), true};
    return empty;
}

SHOAL_FN stretch joined(stretch earlier, stretch later, part_bits flip) {
    if (later.open)
        later.total = combine(earlier.total, later.total, flip);
    later.open &= earlier.open;
    return later;
}

/* Of one lane's consecutive inputs, with a bit in `heads` for each. */
template <int COUNT>
SHOAL_FN stretch total_of(const value (&inputs)[COUNT], uint32_t heads, part_bits flip) {
    stretch all = {identity(flip), (heads & low_bits(COUNT)) == 0};
    SHOAL_UNROLL
    for (int k = 0; k < COUNT; k++)
        advance(&all.total, inputs[k], heads >> k & 1, false, flip);
    return all;
}

template <int COUNT>
SHOAL_FN void scan_from(value running, value (&values)[COUNT], uint32_t heads, bool exclusive,
                        part_bits flip) {
    SHOAL_UNROLL
    for (int k = 0; k < COUNT; k++)
        values[k] = advance(&running, values[k], heads >> k & 1, exclusive, flip);
}

/* Lanes that are `width` apart hold consecutive stretches of one line, which follow `so_far`.
 * Returns all that precedes this lane's, and moves `so_far` past the round. */
SHOAL_FN stretch scan_round(stretch own, stretch *so_far, int width, uint32_t line_lanes,
                            part_bits flip) {
    const int lane = threadIdx.x % WARP_SIZE;
    const uint32_t closed = __ballot_sync(ALL_LANES, !own.open) & line_lanes;
    const uint32_t closed_before = closed & ((1U << lane) - 1);
    const int reach = own.open ? lane - highest_bit(closed_before | 1) : 0;
    SHOAL_UNROLL
    for (int distance = 1; distance < WARP_SIZE; distance *= 2)
        if (distance >= width) {
            const value earlier = from_lane(own.total, lane - distance);
            if (distance <= reach)
                own.total = combine(earlier, own.total, flip);
        }
    own.open &= !closed_before;
    own = joined(*so_far, own, flip);
    stretch before = {from_lane(own.total, lane - width), so_far->open && !closed_before};
    if (lane < width)
        before.total = so_far->total;
    so_far->total = from_lane(own.total, lane | (WARP_SIZE - width));
    so_far->open &= !closed;
    return before;
}
