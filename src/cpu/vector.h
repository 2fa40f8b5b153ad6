/* Vectors of the width that this build's instruction set has. A wider type would be split up so
 * badly that it runs many times slower. */
#pragma once

#include "core/portable.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* AVX-512 builds keep 32 bytes for searching: a row of cells rarely fills even that. */
#ifdef __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))
typedef VECTOR_OF(float) vector_f32;
typedef VECTOR_OF(double) vector_f64;
typedef VECTOR_OF(int32_t) vector_i32;
typedef VECTOR_OF(uint32_t) vector_u32;
typedef VECTOR_OF(int64_t) vector_i64;
typedef VECTOR_OF(uint64_t) vector_u64;

enum { LANES_32 = VECTOR_BYTES / 4, LANES_64 = VECTOR_BYTES / 8 };

/* Bit k is the sign of lane k. A true comparison has it set. */
SHOAL_FN uint32_t signs_32(vector_i32 lanes) {
#ifdef __AVX2__
    return (uint32_t)_mm256_movemask_ps((__m256)lanes);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_ps((__m128)lanes);
#elif defined(__aarch64__)
    return (uint32_t)vaddvq_s32((int32x4_t)((lanes >> 31) & (vector_i32){1, 2, 4, 8}));
#else
    const vector_i32 bits = (lanes >> 31) & (vector_i32){1, 2, 4, 8};
    return (uint32_t)(bits[0] + bits[1] + bits[2] + bits[3]);
#endif
}

SHOAL_FN uint32_t signs_64(vector_i64 lanes) {
#ifdef __AVX2__
    return (uint32_t)_mm256_movemask_pd((__m256d)lanes);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_pd((__m128d)lanes);
#elif defined(__aarch64__)
    return (uint32_t)vaddvq_s64((int64x2_t)((lanes >> 63) & (vector_i64){1, 2}));
#else
    return (uint32_t)(lanes[0] < 0) | (uint32_t)(lanes[1] < 0) << 1;
#endif
}

SHOAL_FN vector_i32 either(vector_i32 condition, vector_i32 a, vector_i32 b) {
    return (condition & a) | (~condition & b);
}

#ifdef __AVX512VL__
enum { PICKS_QUICKLY = true };
#else
enum { PICKS_QUICKLY = false };
#endif

/* Each lane's choice among two vectors of values, by the low bits of its index. */
SHOAL_FN vector_i32 pick_from_two(const int32_t *values, vector_i32 indices) {
#ifdef __AVX512VL__
    const vector_i32 low = *(vector_i32 *)values, high = *(vector_i32 *)(values + LANES_32);
    return (vector_i32)_mm256_permutex2var_epi32((__m256i)low, (__m256i)indices, (__m256i)high);
#else
    for (int lane = 0; lane < LANES_32; lane++)
        indices[lane] = values[indices[lane] & (2 * LANES_32 - 1)];
    return indices;
#endif
}

SHOAL_FN vector_i32 least_unsigned(vector_i32 a, vector_i32 b) {
#ifdef __AVX2__
    return (vector_i32)_mm256_min_epu32((__m256i)a, (__m256i)b);
#elif defined(__aarch64__)
    return (vector_i32)vminq_u32((uint32x4_t)a, (uint32x4_t)b);
#else
    return either((vector_u32)a < (vector_u32)b, a, b);
#endif
}

SHOAL_FN vector_i32 greatest_signed(vector_i32 a, vector_i32 b) {
#ifdef __AVX2__
    return (vector_i32)_mm256_max_epi32((__m256i)a, (__m256i)b);
#elif defined(__aarch64__)
    return (vector_i32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#else
    return either(a > b, a, b);
#endif
}

SHOAL_FN uint32_t least_of_vector(vector_i32 lanes) {
#ifdef __AVX2__
    __m128i least = _mm_min_epu32(_mm256_castsi256_si128((__m256i)lanes),
                                  _mm256_extracti128_si256((__m256i)lanes, 1));
    least = _mm_min_epu32(least, _mm_unpackhi_epi64(least, least));
    return (uint32_t)_mm_cvtsi128_si32(_mm_min_epu32(least, _mm_srli_epi64(least, 32)));
#elif defined(__aarch64__)
    return vminvq_u32((uint32x4_t)lanes);
#else
    const vector_u32 values = (vector_u32)lanes;
    return SHOAL_MIN(SHOAL_MIN(values[0], values[1]), SHOAL_MIN(values[2], values[3]));
#endif
}

/* Each lane takes the one before it, and the first takes the last of `earlier`. */
SHOAL_FN vector_i32 shifted_up(vector_i32 earlier, vector_i32 lanes) {
#ifdef __AVX2__
    const __m256i middle = _mm256_permute2x128_si256((__m256i)earlier, (__m256i)lanes, 0x21);
    return (vector_i32)_mm256_alignr_epi8((__m256i)lanes, middle, 12);
#elif defined(__aarch64__)
    return (vector_i32)vextq_s32((int32x4_t)earlier, (int32x4_t)lanes, 3);
#else
    return (vector_i32){earlier[3], lanes[0], lanes[1], lanes[2]};
#endif
}

/* For filters only, since the builds round it differently. */
SHOAL_FN vector_f32 add_squares(vector_f32 sums, vector_f32 terms) {
#if defined(__AVX2__) && defined(__FMA__)
    return _mm256_fmadd_ps(terms, terms, sums);
#elif defined(__aarch64__)
    return (vector_f32)vfmaq_f32((float32x4_t)sums, (float32x4_t)terms, (float32x4_t)terms);
#else
    return sums + terms * terms;
#endif
}

SHOAL_FN int32_t sum_of_vector(vector_i32 lanes) {
#ifdef __AVX2__
    __m128i sums = _mm_add_epi32(_mm256_castsi256_si128((__m256i)lanes),
                                 _mm256_extracti128_si256((__m256i)lanes, 1));
    sums = _mm_add_epi32(sums, _mm_unpackhi_epi64(sums, sums));
    return _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_epi64(sums, 32)));
#elif defined(__aarch64__)
    return vaddvq_s32((int32x4_t)lanes);
#else
    return lanes[0] + lanes[1] + lanes[2] + lanes[3];
#endif
}

enum { STREAM_ALIGNMENT = 16 }; /* what malloc gives */

/* A streaming store skips reading the cache line that it overwrites. */
SHOAL_FN void store_vector(void *address, vector_i32 lanes, bool streaming) {
#ifdef __AVX2__
    if (streaming && (uintptr_t)address % VECTOR_BYTES == 0) {
        _mm256_stream_si256(address, (__m256i)lanes);
        return;
    }
#endif
#ifdef __x86_64__
    if (streaming) {
        __m128i halves[VECTOR_BYTES / STREAM_ALIGNMENT];
        memcpy(halves, &lanes, sizeof lanes);
        SHOAL_UNROLL
        for (int k = 0; k < VECTOR_BYTES / STREAM_ALIGNMENT; k++)
            _mm_stream_si128((__m128i *)address + k, halves[k]);
        return;
    }
#endif
    (void)streaming;
    *(vector_i32 *)address = lanes;
}

/* Streaming stores are not ordered with others until this. */
SHOAL_FN void finish_streaming(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}
