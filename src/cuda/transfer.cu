/* Copies between the host and the GPU.
 *
 * The driver takes pageable memory through a buffer of its own, on one thread, at an eighth of the
 * bus's speed. Here the pool's threads fill or empty one pinned buffer while another is on the bus.
 * Several arrays go as one train, so that neither the threads nor the bus stop between them. */
#include "core/overlap.h"
#include "core/pool.h"
#include "core/staging.h"
#include "cuda/ring.cuh"
#include "cuda/runtime.cuh"

enum {
    LEAST_STAGED_BYTES = 1 << 20,
    LEAST_TURNS = 6, /* of a long copy, since its first and last overlap nothing */
    COPY_GRAIN = 1 << 17,
    COPY_ALIGNMENT = 256, /* of each array in a train */
    /* A first kernel reads an array in less time than this part of it takes on the bus. */
    LATE_PART = 8,
};

static void queue_copy(shoal_context *context, byte_copy copy) {
    if (!failed(context) && copy.bytes > 0)
        shoal_cuda_check(
            context,
            cudaMemcpyAsync(copy.to, copy.from, copy.bytes, cudaMemcpyDefault, queue_on(context)),
            "copying memory");
}

/* The first bytes of a download that need not wait for the kernels that are queued. */
static int64_t final_bytes_of(const shoal_context *context, byte_copy copy) {
    const overlap_notes *notes = &context->overlap;
    return copy.from == notes->final_array ? SHOAL_MIN(notes->final_bytes, (int64_t)copy.bytes) : 0;
}

static void note_late(shoal_context *context, byte_copy upload, int64_t late_bytes) {
    context->overlap.late_array = upload.to;
    context->overlap.late_bytes = late_bytes;
}

/* ---- Trains ---- */

/* Copies that lie end to end, as if they were one. */
typedef struct copy_train {
    byte_copy copies[MOST_COPIES];
    int64_t starts[MOST_COPIES + 1];
    int count;
} copy_train;

static int64_t length_of(const copy_train *train) {
    return train->starts[train->count];
}

static int64_t aligned(int64_t bytes) {
    return divide_up(bytes, COPY_ALIGNMENT) * COPY_ALIGNMENT;
}

static void couple(copy_train *train, byte_copy copy) {
    const int64_t end = length_of(train) + aligned((int64_t)copy.bytes);
    train->copies[train->count++] = copy;
    train->starts[train->count] = end;
}

/* Calls visit(piece, offset) for what each copy has in a stretch. The offset is from `begin`. */
template <typename Visit>
static void visit_pieces(const copy_train *train, int64_t begin, int64_t end, Visit visit) {
    for (int k = 0; k < train->count; k++) {
        const byte_copy copy = train->copies[k];
        const int64_t start = train->starts[k], first = SHOAL_MAX(begin - start, 0),
                      last = SHOAL_MIN(end - start, (int64_t)copy.bytes);
        if (first < last)
            visit(byte_copy{copy.to + first, copy.from + first, (size_t)(last - first)},
                  start + first - begin);
    }
}

static void touch_destinations(const void *train, int64_t begin, int64_t end) {
    visit_pieces((const copy_train *)train, begin, end, [](byte_copy piece, int64_t) {
        shoal_touch_pages(piece.to, 0, (int64_t)piece.bytes);
    });
}

/* ---- Turns ---- */

typedef struct ring_passage {
    copy_train train;
    const pinned_ring *ring;
    int64_t step; /* the bytes of a turn */
    bool goes_up;
} ring_passage;

/* One buffer's worth of a train. */
typedef struct ring_turn {
    const ring_passage *passage;
    int64_t begin, bytes;
    char *buffer;
    cudaEvent_t copied;
} ring_turn;

static ring_turn turn_of(const ring_passage *passage, int64_t turn) {
    const pinned_ring *ring = passage->ring;
    const int64_t begin = turn * passage->step;
    return {passage, begin, SHOAL_MIN(passage->step, length_of(&passage->train) - begin),
            ring->memory + turn % RING_BUFFERS * ring->buffer_bytes,
            ring->copied[turn % RING_BUFFERS]};
}

static void copy_on_thread(const void *opaque, int64_t begin, int64_t end) {
    const ring_turn *turn = (const ring_turn *)opaque;
    visit_pieces(&turn->passage->train, turn->begin + begin, turn->begin + end,
                 [&](byte_copy piece, int64_t offset) {
                     char *pinned = turn->buffer + begin + offset;
                     if (turn->passage->goes_up)
                         memcpy(pinned, piece.from, piece.bytes);
                     else
                         memcpy(piece.to, pinned, piece.bytes);
                 });
}

/* It first waits until the GPU is done with the buffer. */
static void copy_on_host(shoal_context *context, ring_turn turn) {
    if (!failed(context))
        shoal_cuda_check(context, cudaEventSynchronize(turn.copied), "running a kernel");
    shoal_parallel_for(context, turn.bytes, COPY_GRAIN, copy_on_thread, &turn);
}

static void queue_on_bus(shoal_context *context, ring_turn turn) {
    visit_pieces(&turn.passage->train, turn.begin, turn.begin + turn.bytes,
                 [&](byte_copy piece, int64_t offset) {
                     if (turn.passage->goes_up)
                         piece.from = turn.buffer + offset;
                     else
                         piece.to = turn.buffer + offset;
                     queue_copy(context, piece);
                 });
    if (!failed(context))
        shoal_cuda_check(context, cudaEventRecord(turn.copied, queue_on(context)),
                         "copying memory");
}

/* Leaves the turn its first bytes, and returns the others. */
static ring_turn split_turn(ring_turn *turn, int64_t first_bytes) {
    const ring_turn rest = {turn->passage, turn->begin + first_bytes, turn->bytes - first_bytes,
                            turn->buffer + first_bytes, turn->copied};
    turn->bytes = first_bytes;
    return rest;
}

/* A milestone precedes the end of the last array, so that a kernel can start on the rest. */
static void queue_last_upload(shoal_context *context, ring_turn turn) {
    const copy_train *train = &turn.passage->train;
    const byte_copy last = train->copies[train->count - 1];
    const ring_turn late =
        split_turn(&turn, SHOAL_MAX(turn.bytes - (int64_t)last.bytes / LATE_PART, 0));
    queue_on_bus(context, turn);
    shoal_cuda_set_milestone(context);
    queue_on_bus(context, late);
    note_late(context, last, late.bytes);
}

/* It ends with its last buffers still queued. */
static void upload(shoal_context *context, const ring_passage *passage, int64_t turns) {
    const bool overlaps = shoal_is_worth_overlapping(context, (size_t)length_of(&passage->train));
    for (int64_t k = 0; k < turns; k++) {
        copy_on_host(context, turn_of(passage, k));
        (overlaps && k == turns - 1 ? queue_last_upload : queue_on_bus)(context,
                                                                        turn_of(passage, k));
    }
}

/* What is final already does not wait for the kernels that are queued. */
static void queue_download(shoal_context *context, ring_turn turn) {
    const byte_copy first = turn.passage->train.copies[0];
    int64_t final_bytes = final_bytes_of(context, first);
    if (final_bytes == (int64_t)first.bytes) /* or its padding alone would make the turn wait */
        final_bytes = aligned(final_bytes);
    const ring_turn late =
        split_turn(&turn, SHOAL_MIN(SHOAL_MAX(final_bytes - turn.begin, 0), turn.bytes));
    if (turn.bytes > 0) {
        context->hooks.early_deliveries++;
        shoal_cuda_step_aside(context);
        queue_on_bus(context, turn);
        shoal_end_ahead(context);
    }
    if (late.bytes > 0)
        queue_on_bus(context, late);
}

/* A new array gets its pages as it is first written, and a buffer's worth is too few huge ones to
 * keep all threads busy. So they are all touched first, while the first buffers fill. */
static void download(shoal_context *context, const ring_passage *passage, int64_t turns) {
    for (int64_t k = 0, queued = 0; k < turns; k++) {
        for (; queued < SHOAL_MIN(k + RING_BUFFERS, turns); queued++)
            queue_download(context, turn_of(passage, queued));
        if (k == 0)
            shoal_parallel_for(context, length_of(&passage->train), TOUCH_GRAIN, touch_destinations,
                               &passage->train);
        copy_on_host(context, turn_of(passage, k));
    }
}

static bool is_long(const shoal_context *context, size_t bytes) {
    return !context->asynchronous &&
           bytes >= (context->hooks.after_milestone ? COPY_ALIGNMENT : LEAST_STAGED_BYTES);
}

static int64_t buffer_bytes_for(int64_t bytes) {
    return SHOAL_MIN(aligned((int64_t)1 << bit_width((uint64_t)bytes / LEAST_TURNS)),
                     (int64_t)MOST_TURN_BYTES);
}

/* Returns false if the driver must make these copies. */
static bool pass_through_ring(shoal_context *context, ring_passage *passage) {
    const int64_t bytes = length_of(&passage->train);
    if (!is_long(context, (size_t)bytes))
        return false;
    const int64_t buffer_bytes = buffer_bytes_for(bytes);
    passage->step = aligned(divide_up(bytes, divide_up(bytes, buffer_bytes)));
    passage->ring = shoal_cuda_ring_for(context, (size_t)buffer_bytes);
    if (passage->ring)
        (passage->goes_up ? upload : download)(context, passage, divide_up(bytes, passage->step));
    return passage->ring;
}

/* ---- Copies that the driver makes ---- */

/* Leaves the copy its first bytes, and returns the others. */
static byte_copy split_copy(byte_copy *copy, size_t first_bytes) {
    const byte_copy rest = {copy->to + first_bytes, copy->from + first_bytes,
                            copy->bytes - first_bytes};
    copy->bytes = first_bytes;
    return rest;
}

static void upload_pinned(shoal_context *context, byte_copy copy) {
    const byte_copy late = split_copy(&copy, copy.bytes - copy.bytes / LATE_PART);
    queue_copy(context, copy);
    const bool has_milestone = shoal_cuda_set_milestone(context);
    queue_copy(context, late);
    if (has_milestone)
        note_late(context, copy, (int64_t)late.bytes);
}

/* What is final already is copied at once. Returns whether any was left in the queue. */
static bool copy_directly(shoal_context *context, byte_copy copy) {
    const byte_copy late = split_copy(&copy, (size_t)final_bytes_of(context, copy));
    if (copy.bytes > 0) {
        context->hooks.early_deliveries++;
        shoal_cuda_step_aside(context);
        queue_copy(context, copy);
        shoal_cuda_wait(context);
        shoal_end_ahead(context);
    }
    queue_copy(context, late);
    return late.bytes > 0;
}

static bool is_pageable(const void *memory) {
    cudaPointerAttributes found = {};
    return cudaPointerGetAttributes(&found, memory) == cudaSuccess &&
           found.type == cudaMemoryTypeUnregistered;
}

void shoal_cuda_prepare_download(shoal_context *context, byte_copy copy) {
    const int64_t bytes = aligned((int64_t)copy.bytes);
    if (!failed(context) && is_long(context, copy.bytes) && is_pageable(copy.to))
        shoal_cuda_ring_for(context, (size_t)buffer_bytes_for(bytes));
}

/* Host memory may be used as soon as this returns, unless it is a lasting source. */
void shoal_cuda_transfer(shoal_context *context, const byte_copy *copies, int count) {
    if (failed(context))
        return;
    size_t bytes = 0;
    for (int k = 0; k < count; k++)
        bytes += copies[k].bytes;
    const bool may_pass = is_long(context, bytes),
               overlaps = may_pass && shoal_is_worth_overlapping(context, bytes);
    bool must_wait = false;
    ring_passage passage = {};
    for (int k = 0; k < count; k++) {
        const bool goes_up = may_pass && is_pageable(copies[k].from);
        passage.goes_up |= goes_up;
        if (goes_up || (may_pass && is_pageable(copies[k].to)))
            couple(&passage.train, copies[k]);
        else if (overlaps && copies[k].is_lasting)
            upload_pinned(context, copies[k]);
        else
            must_wait |= copy_directly(context, copies[k]);
    }
    if (!pass_through_ring(context, &passage))
        for (int k = 0; k < passage.train.count; k++)
            must_wait |= copy_directly(context, passage.train.copies[k]);
    context->overlap.final_array = NULL;
    if (must_wait)
        shoal_cuda_wait(context);
}
