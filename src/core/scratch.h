/* Scratch memory. A call's k-th reservation on a device reuses the k-th block of earlier calls and
 * grows it if it must, so a repeated call allocates nothing. Reservations end with the call. */
#pragma once

#include "core/allocator.h"
#include "core/portable.h"
#include "core/red_zones.h"
#include "shoal.h"

enum { MAX_BLOCKS = 48, SCRATCH_ALIGNMENT = 256 };

typedef struct scratch_block {
    void *memory;
    size_t bytes;
    shoal_device device;
} scratch_block;

typedef struct scratch_arena {
    scratch_block blocks[MAX_BLOCKS];
    int reserved; /* the blocks that the running call uses */
    size_t limit;
} scratch_arena;

/* The asynchronous calls of one kind have a block of their own, which nothing else moves. The kind
 * is the name of the function that reserves it. */
enum { MAX_LOOP_KINDS = 4 };

typedef struct loop_scratch {
    const char *kind; /* NULL in an unused entry */
    scratch_block block;
} loop_scratch;

/* Divides one reservation into arrays. Lowering `used` lets later arrays lie over earlier ones. */
typedef struct scratch_plan {
    uintptr_t base;
    size_t used, peak;
    bool has_red_zones;
} scratch_plan;

typedef void scratch_planner(scratch_plan *plan, void *job);

static inline void *plan_bytes(scratch_plan *plan, size_t bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the measuring pass has no memory
    void *start = (void *)(plan->base + plan->used);
    plan->used +=
        (bytes + RED_ZONE_BYTES + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    plan->peak = SHOAL_MAX(plan->peak, plan->used);
    if (plan->has_red_zones)
        unpoison_bytes(start, bytes);
    return start;
}

#define PLAN_ARRAY(plan, type, count) ((type *)plan_bytes(plan, sizeof(type) * (size_t)(count)))

SHOAL_BEGIN_C

extern const allocator_hooks shoal_default_allocator;

/* On failure: NULL, and a message that names the size. */
void *shoal_allocate(shoal_context *context, const allocator_hooks *allocator, shoal_device device,
                     size_t bytes);

/* NULL if the call has failed, now or before. */
void *shoal_reserve(shoal_context *context, shoal_device device, size_t bytes);

/* Runs `planner` over memory that is large enough for it. */
void shoal_place_plan(scratch_planner *planner, void *job, void *memory, shoal_device device);

/* Runs `planner` twice: to measure, and over a reservation on the computing device. */
bool shoal_reserve_planned(shoal_context *context, scratch_planner *planner, void *job);

/* Lets the next reservations reuse the blocks of those since the mark, once their work is done. */
typedef struct scratch_mark {
    int reserved[2];
} scratch_mark;

scratch_mark shoal_mark_scratch(const shoal_context *context);
void shoal_rewind_scratch(shoal_context *context, scratch_mark mark);

/* Frees the scratch on the host or the GPU, but not what was set aside. */
void shoal_release_arena(shoal_context *context, shoal_device_type where);

/* What the limit on the host or the GPU leaves beside the scratch that is held. */
size_t shoal_scratch_left(const shoal_context *context, shoal_device_type where);

/* Before a failure for want of memory on `device`: the CPU is no cure if that is the host. */
void shoal_note_shortage(shoal_context *context, shoal_device device);

/* The block of this kind, which is empty if nothing was set aside. */
scratch_block *shoal_loop_block(shoal_context *context, const char *kind);

/* Makes the block of this kind hold at least `bytes` on the computing device. */
void shoal_set_aside(shoal_context *context, const char *kind, size_t bytes);

size_t shoal_measure_plan(scratch_planner *planner, void *job);

SHOAL_END_C
