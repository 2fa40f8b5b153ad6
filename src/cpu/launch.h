/* Kernels as parallel loops: the CPU's side of core/kernel.h.
 * Each loop has its own copy of the state, which no store can alias, so it stays in registers. */
#pragma once

#include "core/kernel.h"
#include "core/pool.h"

enum {
    TEAM_SIZE = 1,
    LANES = 1,
    WARP_GRAIN = 64,
    KERNEL_GRAIN = 1024, /* a multiple of WORD_BITS; fewer items are not worth a second thread */
};

SHOAL_FN void team_min64(uint64_t *word, uint64_t value) {
    atomic_min64(word, value);
}

/* A CPU thread has no other lanes to keep in step with. */
#define lanes_in_step() 1U
#define any_lane(lanes, condition) ((void)(lanes), (condition))

#define own_lane() 0
#define least_of_lanes(value) (value)
#define sum_of_lanes(value) (value)
#define union_of_lanes(bits) (bits)
#define lanes_where(condition) ((uint32_t)(condition))
#define value_of_lane(value, lane) ((void)(lane), (value))
#define gather_lanes() ((void)0)
#define least_of_all(value) (value)
#define wide_sum_of_lanes(value) (value)
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are declared
#define WARP_MEMORY(type, name) type name[1]

/* For filters only, since the builds round it differently. */
#if defined(__FMA__) || defined(__aarch64__)
#define multiply_add(a, b, c) __builtin_fmaf(a, b, c)
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif

/* Lets a kernel give up one item that can take seconds, once the call is cancelled. */
SHOAL_FN bool item_goes_on(int64_t size) {
    enum { LONG_ITEM = 1 << 16 }; /* shorter ones are done in milliseconds */
    return size < LONG_ITEM || shoal_poll_within_item();
}

typedef struct mark_job {
    const void *state;
    bitmap_word *marks;
} mark_job;

#define SHOAL_LOOP(name, type, grain, call)                                                        \
    static void loop_##name(const void *job, int64_t begin, int64_t end) {                         \
        const type state = *(const type *)job;                                                     \
        for (int64_t item = begin; item < end; item++)                                             \
            (call);                                                                                \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        shoal_parallel_for(context, items, grain, loop_##name, state);                             \
    }

#define SHOAL_EACH(name, type) SHOAL_LOOP(name, type, KERNEL_GRAIN, name(&state, (int32_t)item))
#define SHOAL_WARP(name, type) SHOAL_LOOP(name, type, WARP_GRAIN, name(&state, (int32_t)item))
#define SHOAL_TEAM(name, type) SHOAL_LOOP(name, type, 1, name(&state, (int32_t)item, 0))

#define SHOAL_BRIEF SHOAL_EACH
#define request_ahead(words, item, items) ((void)0)
#define SHOAL_HEAVY SHOAL_WARP
#define SHOAL_HEAVY_IN_BLOCKS(name, type, blocks) SHOAL_WARP(name, type)

#define SHOAL_WORD(name, type)                                                                     \
    static void loop_##name(const void *job, int64_t begin, int64_t end) {                         \
        const type state = *(const type *)job;                                                     \
        for (int64_t first = begin; first < end; first += WORD_BITS)                               \
            name(&state, (int32_t)first, (int)SHOAL_MIN(end - first, WORD_BITS));                  \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        shoal_parallel_for(context, items, KERNEL_GRAIN, loop_##name, state);                      \
    }

/* `word` gives the marks of 1 to WORD_BITS items. */
#define SHOAL_WORDS(name, type, word)                                                              \
    static void loop_##name(const void *opaque, int64_t begin, int64_t end) {                      \
        const mark_job *job = opaque;                                                              \
        const type state = *(const type *)job->state;                                              \
        for (int64_t first = begin; first < end; first += WORD_BITS)                               \
            job->marks[first / WORD_BITS].bits =                                                   \
                word(&state, (int32_t)first, (int)SHOAL_MIN(end - first, WORD_BITS));              \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items,            \
                              bitmap_word *marks) {                                                \
        const mark_job job = {state, marks};                                                       \
        shoal_parallel_for(context, items, KERNEL_GRAIN, loop_##name, &job);                       \
    }

#define SHOAL_MARK(name, type)                                                                     \
    SHOAL_FN uint32_t name##_word(const type *state, int32_t first, int count) {                   \
        uint32_t bits = 0;                                                                         \
        for (int64_t k = 0; k < count; k++)                                                        \
            bits |= (uint32_t)name(state, (int32_t)(first + k)) << k;                              \
        return bits;                                                                               \
    }                                                                                              \
    SHOAL_WORDS(name, type, name##_word)
