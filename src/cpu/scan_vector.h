/* A scan within a vector register, for the real value types. */
#pragma once

#include "common/scan/algebra.h"
#include "cpu/vector.h"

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

#define LANE_ITEM(lane, array) (array)[lane]
#define LANE_SAME(lane, x) (x)
#define LANE_BEFORE(lane, unused) ((lane) > 0 ? (lane) - 1 : 0)
#define LANE_IS(lane, which) -((lane) == (which))
/* Sklansky's scan: each lane in the upper half of a group takes the last of the lower half. */
#define IN_UPPER_HALF(lane, half) -(((lane) & (half)) != 0)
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

/* A lane is open while there is no head in it, or in the lanes that it has taken in. */
typedef struct lane_scan {
    values sums;
    lane_mask open;
} lane_scan;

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

#define SCAN_HALVES(scan, half, flip)                                                              \
    do {                                                                                           \
        const lane_mask upper = {EACH_LANE(IN_UPPER_HALF, half)};                                  \
        (scan).sums = after(PARTNERS((scan).sums, half), (scan).open & upper, (scan).sums, flip);  \
        (scan).open &= PARTNERS((scan).open, half);                                                \
    } while (0)

SHOAL_FN lane_scan scan_lanes(values input, lane_mask open, part_bits flip) {
#ifdef SCAN_LEAST /* a sum or product meets the identity in the first step anyway */
    input = combine_lanes(in_all_lanes(identity(flip)), input, flip);
#endif
    lane_scan scan = {input, open};
    SCAN_HALVES(scan, 1, flip);
    if (LANES > 2)
        SCAN_HALVES(scan, 2, flip);
    if (LANES > 4)
        SCAN_HALVES(scan, 4, flip);
    return scan;
}

/* As a value that the compiler cannot see into: it would turn the masking into slower blends. */
SHOAL_FN lane_mask equal_lanes(const void *a, const void *b) {
    lane_mask equal = *(const lane_mask *)a == *(const lane_mask *)b;
#ifdef __x86_64__
    __asm__("" : "+x"(equal));
#endif
    return equal;
}

SHOAL_FN lane_mask load_heads(const int8_t *heads) {
#if defined(__AVX2__) && SCAN_PART_BITS == 32 /* compilers widen the bytes one by one */
    return (lane_mask)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)heads));
#else
    return (lane_mask){EACH_LANE(LANE_ITEM, heads)};
#endif
}
