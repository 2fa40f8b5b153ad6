/* Programs as sequences of parallel loops: the CPU's side of primitives/program.h.
 * After a cancellation the steps do nothing, and every count reads as zero. */
#pragma once

#include "core/program.h"
#include "cpu/launch.h"
#include "primitives/bitmap_ranks.h"

enum {
    BATCH = 1,
    BATCH_STRIDE = 1,
    FREE_HOPS = 2, /* up a tree without a test: they cost less than the branches that they save */
};

typedef struct runner {
    shoal_context *context;
    void *workspace;
} runner;

typedef struct step_job {
    const void *state;
    int64_t first;
} step_job;

#define SHOAL_STEP_LOOP(name, type, call)                                                          \
    static void step_##name(const void *opaque, int64_t begin, int64_t end) {                      \
        const step_job job = *(const step_job *)opaque;                                            \
        const type state = *(const type *)job.state;                                               \
        for (int64_t item = job.first + begin; item < job.first + end; item++)                     \
            (call);                                                                                \
    }

#define SHOAL_STEP(name, type) SHOAL_STEP_LOOP(name, type, name(&state, item))
#define SHOAL_BATCH_STEP(name, type) SHOAL_STEP_LOOP(name, type, name(&state, item, item + 1))
#define SHOAL_MARK_STEP(name, type) SHOAL_MARK(name, type)

static inline void run_step(runner *run, shoal_loop_body *step, const void *state, int64_t begin,
                            int64_t end) {
    const step_job job = {state, begin};
    shoal_parallel_for(run->context, end - begin, KERNEL_GRAIN, step, &job);
}

static inline int32_t rank_words(runner *run, bitmap_word *words, int64_t count, word_unit unit) {
    int32_t total = 0;
    shoal_rank_words(run->context, words, count, unit, &total, run->workspace);
    return failed(run->context) ? 0 : total;
}

#define RUN(run, step, state, begin, end) run_step(run, step_##step, state, begin, end)
#define RUN_WITHOUT_BARRIER(run, step, state, begin, end)                                          \
    run_step(run, step_##step, state, begin, end)
#define RUN_BATCHES(run, step, state, items) RUN(run, step, state, 0, items)
#define RUN_MARKS(run, test, state, items, bitmap)                                                 \
    (launch_##test((run)->context, state, items, bitmap),                                          \
     rank_words(run, bitmap, bitmap_words(items), WORD_OF_MARKS))

static inline uint64_t settled(runner *run, const uint64_t *word) {
    return failed(run->context) ? 0 : *word;
}

#define is_leader(run) ((void)(run), true)
#define begin_phase(run, name, share) shoal_call_phase((run)->context, name, share)

/* Without a state there is nothing to do: only a GPU has code to load. */
#define SHOAL_PROGRAM(name, type)                                                                  \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        (void)items;                                                                               \
        if (!state || failed(context))                                                             \
            return;                                                                                \
        runner run = {context, ((const program_frame *)state)->workspace};                         \
        name(&run, (const type *)state);                                                           \
    }

/* A thread has no lane before it. */
#define start_of_chain(lanes, source, target) ((void)(lanes), (source))
#define repeats_lane_before(lanes, a, b) ((void)(lanes), false)
#define draw_ticket(counters, index, wanted) ((void)(wanted), atomic_add(&(counters)[index], 1))
