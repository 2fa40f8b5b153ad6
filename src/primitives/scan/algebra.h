/* The value type and operator being compiled. The build defines SCAN_PART_BITS, one of SCAN_WORD,
 * SCAN_FLOAT and SCAN_COMPLEX, and one of SCAN_ADD, SCAN_MUL and SCAN_LEAST.
 *
 * Every stretch starts from the identity, so NaN drops out of a minimum and -0 out of a sum. After
 * that `combine` is associative, and keeps the earlier of equals. */
#pragma once

#include "primitives/scan/job.h"

#ifndef SCAN_TABLE /* on its own, this is the first variant */
#define SCAN_PART_BITS 32
#define SCAN_WORD
#define SCAN_ADD
#endif

#if SCAN_PART_BITS == 32
typedef uint32_t part_bits;
typedef float float_part;
#else
typedef uint64_t part_bits;
typedef double float_part;
#endif

SHOAL_FN float_part flipped(float_part number, part_bits flip) {
    part_bits bits;
    memcpy(&bits, &number, sizeof bits);
    bits ^= flip;
    memcpy(&number, &bits, sizeof bits);
    return number;
}

#ifdef SCAN_COMPLEX

typedef struct __attribute__((aligned(2 * sizeof(float_part)))) value {
    float_part re, im;
} value;

SHOAL_FN value from_real(float_part re) {
    const value made = {re, 0};
    return made;
}

SHOAL_FN value sum_of(value a, value b) {
    const value sum = {a.re + b.re, a.im + b.im};
    return sum;
}

SHOAL_FN value product_of(value a, value b) {
    const value product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

SHOAL_FN double squared_magnitude(value z, double scale) {
    const double re = z.re * scale, im = z.im * scale;
    return re * re + im * im;
}

/* Scaling by a power of two changes no rounding, and keeps the squares within float64. */
SHOAL_FN bool precedes(value a, value b, part_bits flip) {
    double scale = 1;
    if (SCAN_PART_BITS == 64) {
        const double size = fabs(a.re) + fabs(a.im), other_size = fabs(b.re) + fabs(b.im);
        const double least = SHOAL_MIN(size, other_size);
        scale = least > 0x1p400 ? 0x1p-600 : least < 0x1p-400 ? 0x1p600 : 1;
    }
    const double first = squared_magnitude(a, scale), second = squared_magnitude(b, scale);
    return flip ? first > second : first < second;
}

SHOAL_FN value last_in_order(part_bits flip) {
    return from_real(flip ? 0 : INFINITY);
}

#else

#define from_real(number) ((value)(number))
#define sum_of(a, b) ((a) + (b))
#define product_of(a, b) ((a) * (b))

#ifdef SCAN_WORD
typedef part_bits value;
#define precedes(a, b, flip) (((a) ^ (flip)) < ((b) ^ (flip)))
#define last_in_order(flip) (~(flip))
#else
typedef float_part value;
#define precedes(a, b, flip) (flipped(a, flip) < flipped(b, flip))
#define last_in_order(flip) flipped(INFINITY, flip)
#endif

#endif

SHOAL_FN value identity(part_bits flip) {
    (void)flip;
#if defined(SCAN_ADD)
    return from_real(0);
#elif defined(SCAN_MUL)
    return from_real(1);
#else
    return last_in_order(flip);
#endif
}

SHOAL_FN value combine(value earlier, value later, part_bits flip) {
    (void)flip;
#if defined(SCAN_ADD)
    return sum_of(earlier, later);
#elif defined(SCAN_MUL)
    return product_of(earlier, later);
#else
    return precedes(later, earlier, flip) ? later : earlier;
#endif
}

/* Moves `running` past one input, and returns the input's result. */
SHOAL_FN value advance(value *running, value input, bool head, bool exclusive, part_bits flip) {
    const value before = head ? identity(flip) : *running;
    *running = combine(before, input, flip);
    return exclusive ? before : *running;
}

SHOAL_FN value load_value(scan_source source, const char *address) {
#ifdef SCAN_WORD
    if (source != FROM_SAME)
        return widened(source, address);
#endif
    (void)source;
    return *(const value *)address;
}

SHOAL_FN value *chunk_total(const scan_job *job, int64_t chunk, int64_t line) {
    return (value *)job->workspace + chunk * job->lines + line;
}

/* What the chunks before this one add up to, once their totals have been scanned. */
SHOAL_FN value seed_of_chunk(const scan_job *job, int64_t chunk, int64_t line) {
    if (chunk == 0 || job->totals_only)
        return identity((part_bits)job->flip);
    return *chunk_total(job, chunk - 1, line);
}
