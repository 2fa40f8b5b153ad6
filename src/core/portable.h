/* What lets one piece of logic compile as C and as CUDA: qualifiers, bit tricks and atomics. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SHOAL_PASTE_(a, b) a##b
#define SHOAL_PASTE(a, b) SHOAL_PASTE_(a, b)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define SHOAL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SHOAL_MAX(a, b) ((a) > (b) ? (a) : (b))

#ifdef __cplusplus
#define SHOAL_BEGIN_C extern "C" {
#define SHOAL_END_C }
#else
#define SHOAL_BEGIN_C
#define SHOAL_END_C
#endif

/* SHOAL_FN marks kernel code, and SHOAL_RARE_FN such code that is not worth a copy in each caller.
 * SHOAL_HOST_FN marks code that the drivers call too. */
#ifdef __CUDACC__
#define SHOAL_FN static __device__ __forceinline__
#define SHOAL_HOST_FN static __host__ __device__ __forceinline__
#define SHOAL_RARE_FN [[maybe_unused]] static __device__ __noinline__
#define SHOAL_UNROLL _Pragma("unroll")
#else
#define SHOAL_FN static inline __attribute__((always_inline))
#define SHOAL_HOST_FN static inline
#define SHOAL_RARE_FN static __attribute__((noinline, unused))
#define SHOAL_UNROLL _Pragma("GCC unroll 16")
#endif

/* For a SHOAL_HOST_FN, of which nvcc also makes a host version that knows no such pragma. */
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
#define SHOAL_UNROLL_ANYWHERE
#else
#define SHOAL_UNROLL_ANYWHERE SHOAL_UNROLL
#endif

SHOAL_HOST_FN int64_t divide_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit;
}

/* The number of bits that hold `value`. */
SHOAL_HOST_FN int bit_width(uint64_t value) {
    int bits = 0;
    for (; value; value >>= 1)
        bits++;
    return bits;
}

/* A mask of the lowest `count` bits, for 0 to 32. */
SHOAL_FN uint32_t low_bits(int count) {
    return (uint32_t)(((uint64_t)1 << count) - 1);
}

/* `condition ? a : b`, for a condition that a CPU cannot predict. */
SHOAL_FN int32_t choose(bool condition, int32_t a, int32_t b) {
#ifdef __CUDACC__
    return condition ? a : b;
#else
    return b ^ ((a ^ b) & -(int32_t)condition);
#endif
}

/* Spreads every input bit over the whole result: the finaliser of SplitMix64. */
SHOAL_HOST_FN uint64_t mix_bits(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* An integer that sorts as `value` does, so that integer atomics can find a minimum. */
SHOAL_HOST_FN uint64_t ordered_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

SHOAL_HOST_FN double from_ordered_bits(uint64_t ordered) {
    const uint64_t bits = ordered >> 63 ? ordered ^ (uint64_t)1 << 63 : ~ordered;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Floats from zero up sort as these. */
SHOAL_HOST_FN uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Atomics order nothing: the end of a kernel does. racy_load and racy_store touch words that other
 * threads may be writing. On a GPU they use the L1 cache, so a load can be old. */
#ifdef __CUDACC__

#define count_bits(mask) __popc(mask)
#define lowest_bit(mask) (__ffs((int)(mask)) - 1)
#define lowest_bit64(mask) (__ffsll((long long)(mask)) - 1)
#define highest_bit(mask) (31 - __clz((int)(mask)))
#define racy_load(word) (*(word))
#define racy_store(word, value) (*(word) = (value))
#define atomic_add(word, value) atomicAdd(word, value)
#define atomic_or(word, bits) atomicOr(word, bits)
#define atomic_min(word, value) atomicMin(word, value)
#define compare_and_swap(word, expected, value) atomicCAS(word, expected, value)
#define prefetch(address) ((void)0)
#define load_once(address) __ldcs(address) /* leaves the caches to data that is used again */

SHOAL_FN void atomic_min64(uint64_t *word, uint64_t value) {
    atomicMin((unsigned long long *)word, (unsigned long long)value);
}

SHOAL_FN uint64_t atomic_add64(uint64_t *word, uint64_t value) {
    return atomicAdd((unsigned long long *)word, (unsigned long long)value);
}

SHOAL_FN uint64_t atomic_exchange64(uint64_t *word, uint64_t value) {
    return atomicExch((unsigned long long *)word, (unsigned long long)value);
}

#else

#define count_bits(mask) __builtin_popcount(mask)
#define lowest_bit(mask) __builtin_ctz(mask)
#define lowest_bit64(mask) __builtin_ctzll(mask)
#define highest_bit(mask) (31 - __builtin_clz(mask))
#define racy_load(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define racy_store(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define atomic_add(word, value) __atomic_fetch_add(word, value, __ATOMIC_RELAXED)
#define atomic_or(word, bits) __atomic_fetch_or(word, bits, __ATOMIC_RELAXED)
#define atomic_add64 atomic_add
#define atomic_exchange64(word, value) __atomic_exchange_n(word, value, __ATOMIC_RELAXED)
#define prefetch(address) __builtin_prefetch(address)
#define load_once(address) (*(address))
#define SHOAL_TRY_SWAP(word, seen, value)                                                          \
    __atomic_compare_exchange_n(word, seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

/* These two return what the word held. */
SHOAL_FN int32_t compare_and_swap(int32_t *word, int32_t expected, int32_t value) {
    SHOAL_TRY_SWAP(word, &expected, value);
    return expected;
}

SHOAL_FN uint32_t atomic_min(uint32_t *word, uint32_t value) {
    uint32_t seen = racy_load(word);
    while (value < seen && !SHOAL_TRY_SWAP(word, &seen, value)) {
    }
    return seen;
}

SHOAL_FN void atomic_min64(uint64_t *word, uint64_t value) {
    uint64_t seen = racy_load(word);
    while (value < seen && !SHOAL_TRY_SWAP(word, &seen, value)) {
    }
}

#endif
