/* A scan within a vector register, for the real value types. */
#pragma once

#include "cpu/vector.h"
#include "primitives/scan/algebra.h"

enum { LANES = VECTOR_BYTES / sizeof(value) };

typedef VECTOR_OF(value) values;
#if SCAN_PART_BITS == 32
typedef vector_i32 lane_mask;
#else
typedef vector_i64 lane_mask;
#endif

/* EACH_LANE(f, x) lists f(lane, x) for all lanes, as a shuffle wants its indices. */
#if VECTOR_BYTES * 8 / SCAN_PART_BITS == 8
#define EACH_LANE(f, x) f(0, x), f(1, x), f(2, x), f(3, x), f(4, x), f(5, x), f(6, x), f(7, x)
#elif VECTOR_BYTES * 8 / SCAN_PART_BITS == 4
#define EACH_LANE(f, x) f(0, x), f(1, x), f(2, x), f(3, x)
#else
#define EACH_LANE(f, x) f(0, x), f(1, x)
#endif

#ifdef __clang__
#define SHUFFLE(lanes, f, x) __builtin_shufflevector(lanes, lanes, EACH_LANE(f, x))
#else
#define SHUFFLE(lanes, f, x) __builtin_shuffle(lanes, (lane_mask){EACH_LANE(f, x)})
#endif

#define LANE_HAS_BIT(lane, bits) (-(int32_t)((bits) >> (lane) & 1))
#define LANE_SAME(lane, x) (x)
#define LANE_BEFORE(lane, unused) ((lane) > 0 ? (lane) - 1 : 0)
#define LANE_IS(lane, which) (-((lane) == (which)))
/* Sklansky's scan: each lane in the upper half of a group takes the last of the lower half. */
#define IN_UPPER_HALF(lane, half) (-(((lane) & (half)) != 0))
#define LANE_PARTNER(lane, half) ((lane) & (half) ? (lane) / (half) * (half) - 1 : (lane))

SHOAL_FN values in_all_lanes(value one) {
    return (values){EACH_LANE(LANE_SAME, one)};
}

SHOAL_FN values where(lane_mask mask, values yes, values no) {
    return (values)(((lane_mask)yes & mask) | ((lane_mask)no & ~mask));
}

SHOAL_FN values combine_lanes(values earlier, values later, part_bits flip) {
    (void)flip;
#if defined(SCAN_ADD)
    return earlier + later;
#elif defined(SCAN_MUL)
    return earlier * later;
#else
    typedef VECTOR_OF(part_bits) lane_bits;
    const lane_mask precede =
        (lane_mask)((values)((lane_bits)later ^ flip) < (values)((lane_bits)earlier ^ flip));
    return where(precede, later, earlier);
#endif
}

/* Which lanes take in what lies before them. They follow from where the heads are. */
typedef struct lane_masks {
    lane_mask in_step[3]; /* their partner, in each step of the scan */
    lane_mask earlier_vectors;
    lane_mask all; /* the same for the last lane, in every lane */
    lane_mask no_head;
} lane_masks;

SHOAL_FN values after(values earlier, lane_mask open, values later, part_bits flip) {
    return combine_lanes(where(open, earlier, in_all_lanes(identity(flip))), later, flip);
}

/* A general shuffle across the halves of an AVX register has twice the latency of these two. */
#ifdef __AVX2__
#define LAST_OF_OWN_HALF(lane, unused) ((lane) | (LANES / 2 - 1))
#define FROM_HALVES(lanes, choice)                                                                 \
    ((__typeof__(lanes))_mm256_permute2f128_ps(                                                    \
        (__m256)(lanes), (__m256)SHUFFLE(lanes, LAST_OF_OWN_HALF, 0), choice))
#define PARTNERS(lanes, half)                                                                      \
    (2 * (half) == LANES ? FROM_HALVES(lanes, 0x20) : SHUFFLE(lanes, LANE_PARTNER, half))
#define last_in_all_lanes(lanes) FROM_HALVES(lanes, 0x33)
#else
#define PARTNERS(lanes, half) SHUFFLE(lanes, LANE_PARTNER, half)
#define last_in_all_lanes(lanes) SHUFFLE(lanes, LANE_SAME, LANES - 1)
#endif

#define STEP_MASK(masks, step)                                                                     \
    do {                                                                                           \
        (masks).in_step[step] =                                                                    \
            (masks).earlier_vectors & (lane_mask){EACH_LANE(IN_UPPER_HALF, 1 << (step))};          \
        (masks).earlier_vectors &= PARTNERS((masks).earlier_vectors, 1 << (step));                 \
    } while (0)

/* Bit k of `plain` is set if lane k is no head. */
SHOAL_FN lane_masks masks_of(uint32_t plain) {
    lane_masks masks = {.no_head = {EACH_LANE(LANE_HAS_BIT, plain)}};
    masks.earlier_vectors = masks.no_head;
    STEP_MASK(masks, 0);
    STEP_MASK(masks, 1);
    STEP_MASK(masks, 2);
    masks.all = last_in_all_lanes(masks.earlier_vectors);
    return masks;
}

/* Looking the masks up halves the vector instructions of a keyed scan. */
static lane_masks mask_table[1 << LANES];

static void fill_mask_table(void) {
    for (uint32_t plain = 0; plain < 1U << LANES; plain++)
        mask_table[plain] = masks_of(plain);
}

SHOAL_FN values scan_lanes(values sums, const lane_masks *masks, part_bits flip) {
#ifdef SCAN_LEAST /* a sum or product meets the identity in the first step anyway */
    sums = combine_lanes(in_all_lanes(identity(flip)), sums, flip);
#endif
    sums = after(PARTNERS(sums, 1), masks->in_step[0], sums, flip);
    if (LANES > 2)
        sums = after(PARTNERS(sums, 2), masks->in_step[1], sums, flip);
    if (LANES > 4)
        sums = after(PARTNERS(sums, 4), masks->in_step[2], sums, flip);
    return sums;
}

SHOAL_FN uint32_t equal_lanes(const part_bits *a, const part_bits *b) {
    const lane_mask equal = *(const lane_mask *)a == *(const lane_mask *)b;
    return SCAN_PART_BITS == 32 ? signs_32((vector_i32)equal) : signs_64((vector_i64)equal);
}

/* The same from bytes that are -1 or 0: the product gathers one bit of each. */
SHOAL_FN uint32_t zero_bytes(const int8_t *bytes) {
    uint64_t packed = 0;
    memcpy(&packed, bytes, LANES);
    return (uint32_t)((~packed & 0x8040201008040201U) * 0x0101010101010101U >> 56) &
           low_bits(LANES);
}
