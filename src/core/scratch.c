#include "core/scratch.h"

#include <stdlib.h>

#include "core/context.h"
#include "core/device.h"
#include "core/gpu.h"
#include "core/platform.h"

static void *default_allocate(void *user, shoal_device device, size_t bytes) {
    (void)user;
    if (device.type == SHOAL_DEVICE_CUDA)
        return shoal_gpu->allocate(device.index, bytes);
    return shoal_allocate_aligned(SCRATCH_ALIGNMENT, bytes);
}

static void default_release(void *user, shoal_device device, void *memory, size_t bytes) {
    (void)user, (void)bytes;
    if (device.type == SHOAL_DEVICE_CUDA)
        shoal_gpu->release(device.index, memory);
    else
        shoal_free_aligned(memory);
}

const allocator_hooks shoal_default_allocator = {.allocate = default_allocate,
                                                 .release = default_release};

static const char *memory_name(shoal_device device) {
    return device.type == SHOAL_DEVICE_CUDA ? "GPU" : "host";
}

void shoal_note_shortage(shoal_context *context, shoal_device device) {
    context->attempt.may_retry_on_cpu &= device.type == SHOAL_DEVICE_CUDA;
    context->attempt.gpu_is_full = device.type == SHOAL_DEVICE_CUDA;
}

void *shoal_allocate(shoal_context *context, const allocator_hooks *allocator, shoal_device device,
                     size_t bytes) {
    void *memory = hooks_allocate(allocator, device, bytes, context->stream);
    /* The call must not end before an allocation that is only queued: the stream may change. */
    if (device.type == SHOAL_DEVICE_CUDA && allocator->allocate_on)
        context->gpu_is_idle = false;
    context->overlap.late_array = NULL; /* nor may a kernel on another stream precede it */
    if (!memory) {
        shoal_note_shortage(context, device);
        shoal_fail(context, SHOAL_ERROR_MEMORY,
                   "could not allocate %zu bytes of %s memory; free some, or use a smaller input",
                   bytes, memory_name(device));
    }
    return memory;
}

static size_t bytes_held(const scratch_arena *arena, int blocks) {
    size_t bytes = 0;
    for (int k = 0; k < blocks; k++)
        bytes += arena->blocks[k].bytes;
    return bytes;
}

static size_t bytes_set_aside(const shoal_context *context, shoal_device_type where) {
    size_t bytes = 0;
    for (int k = 0; k < MAX_LOOP_KINDS; k++) {
        const scratch_block *block = &context->set_aside[k].block;
        bytes += block->device.type == where ? block->bytes : 0;
    }
    return bytes;
}

size_t shoal_scratch_left(const shoal_context *context, shoal_device_type where) {
    const scratch_arena *arena = &context->arenas[where];
    const size_t held = bytes_held(arena, MAX_BLOCKS) + bytes_set_aside(context, where);
    return arena->limit == SIZE_MAX ? SIZE_MAX : arena->limit - SHOAL_MIN(held, arena->limit);
}

static void guard_bytes(shoal_device device, void *memory, size_t bytes) {
    if (device.type == SHOAL_DEVICE_CPU)
        poison_bytes(memory, bytes);
}

static void open_bytes(shoal_device device, void *memory, size_t bytes) {
    if (device.type == SHOAL_DEVICE_CPU)
        unpoison_bytes(memory, bytes);
}

static void release_blocks(shoal_context *context, scratch_block *blocks, int begin, int end) {
    for (scratch_block *block = blocks + begin; block < blocks + end; block++) {
        open_bytes(block->device, block->memory, block->bytes);
        if (block->memory)
            hooks_release(&context->allocator, block->device, block->memory, block->bytes,
                          context->stream);
        *block = (scratch_block){0};
    }
}

void shoal_release_arena(shoal_context *context, shoal_device_type where) {
    release_blocks(context, context->arenas[where].blocks, 0, MAX_BLOCKS);
}

/* Replaces `block`. `beside` is the scratch that the call holds already. */
static void *renew_block(shoal_context *context, scratch_block *block, shoal_device device,
                         size_t bytes, size_t beside) {
    const size_t limit = context->arenas[device.type].limit;
    release_blocks(context, block, 0, 1);
    const size_t needed = bytes_set_aside(context, device.type) + beside + bytes;
    if (needed > limit) {
        context->attempt.met_limit = true;
        shoal_note_shortage(context, device);
        shoal_fail(context, SHOAL_ERROR_MEMORY,
                   "this call needs at least %zu bytes of %s scratch, but the memory limit is %zu; "
                   "raise it, or use a smaller input",
                   needed, memory_name(device), limit);
        return NULL;
    }
    void *memory = shoal_allocate(context, &context->allocator, device, bytes);
    if (memory)
        *block = (scratch_block){memory, bytes, device};
    return memory;
}

void *shoal_reserve(shoal_context *context, shoal_device device, size_t bytes) {
    scratch_arena *arena = &context->arenas[device.type];
    if (arena->reserved == MAX_BLOCKS)
        shoal_fail(context, SHOAL_ERROR_INTERNAL, "a call made over %d reservations", MAX_BLOCKS);
    if (context->asynchronous)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "an asynchronous call cannot copy arrays; each must be aligned and on the "
                   "computing device, and each output packed");
    if (failed(context))
        return NULL;
    bytes = SHOAL_MAX(bytes, 1);
    const int slot = arena->reserved++;
    scratch_block *block = &arena->blocks[slot];
    /* Under a limit, a block that is larger than asked could crowd out a later one. */
    const bool oversized = block->bytes > bytes && arena->limit != SIZE_MAX;
    if (block->bytes >= bytes && block->device.index == device.index &&
        (!oversized || context->attempt.may_oversize)) {
        context->attempt.has_oversized |= oversized;
        guard_bytes(device, (char *)block->memory + bytes, block->bytes - bytes);
        open_bytes(device, block->memory, bytes);
        return block->memory;
    }
    /* Later blocks go too: sized for another call, they would add to this one's peak. */
    release_blocks(context, arena->blocks, slot + 1, MAX_BLOCKS);
    return renew_block(context, block, device, bytes, bytes_held(arena, slot));
}

size_t shoal_measure_plan(scratch_planner *planner, void *job) {
    scratch_plan measured = {0};
    planner(&measured, job);
    return measured.peak;
}

void shoal_place_plan(scratch_planner *planner, void *job, void *memory, shoal_device device) {
    scratch_plan placed = {.base = (uintptr_t)memory,
                           .has_red_zones =
                               RED_ZONE_BYTES > 0 && memory && device.type == SHOAL_DEVICE_CPU};
    if (placed.has_red_zones)
        poison_bytes(memory, shoal_measure_plan(planner, job));
    planner(&placed, job);
}

bool shoal_reserve_planned(shoal_context *context, scratch_planner *planner, void *job) {
    const shoal_device device = context->computes_on;
    shoal_place_plan(planner, job, shoal_reserve(context, device, shoal_measure_plan(planner, job)),
                     device);
    return !failed(context);
}

scratch_mark shoal_mark_scratch(const shoal_context *context) {
    return (scratch_mark){{context->arenas[0].reserved, context->arenas[1].reserved}};
}

void shoal_rewind_scratch(shoal_context *context, scratch_mark mark) {
    for (int where = 0; where < 2; where++)
        if (context->arenas[where].reserved != mark.reserved[where]) {
            context->backend->wait(context);
            context->arenas[where].reserved = mark.reserved[where];
        }
}

scratch_block *shoal_loop_block(shoal_context *context, const char *kind) {
    loop_scratch *entry = context->set_aside, *last = entry + MAX_LOOP_KINDS - 1;
    while (entry < last && entry->kind && strcmp(entry->kind, kind) != 0)
        entry++;
    entry->kind = kind;
    return &entry->block;
}

void shoal_set_aside(shoal_context *context, const char *kind, size_t bytes) {
    const shoal_device device = context->computes_on;
    scratch_block *block = shoal_loop_block(context, kind);
    if (block->bytes >= bytes && same_device(block->device, device))
        return;
    shoal_release_arena(context, device.type);
    renew_block(context, block, device, bytes, 0);
}

shoal_status shoal_context_set_memory_limit(shoal_context *context, shoal_device_type where,
                                            size_t bytes) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    if (where != SHOAL_DEVICE_CPU && where != SHOAL_DEVICE_CUDA) {
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "a memory limit is for SHOAL_DEVICE_CPU or SHOAL_DEVICE_CUDA, not type %d",
                   (int)where);
        return context->status;
    }
    scratch_arena *arena = &context->arenas[where];
    arena->limit = bytes;
    if (bytes_held(arena, MAX_BLOCKS) + bytes_set_aside(context, where) > bytes)
        shoal_release_arena(context, where);
    return SHOAL_OK;
}

size_t shoal_context_scratch_bytes(const shoal_context *context) {
    size_t bytes = 0;
    for (shoal_device_type where = SHOAL_DEVICE_CPU; context && where <= SHOAL_DEVICE_CUDA; where++)
        bytes += bytes_held(&context->arenas[where], MAX_BLOCKS) + bytes_set_aside(context, where);
    return bytes;
}

void shoal_context_release_memory(shoal_context *context) {
    if (!context)
        return;
    shoal_release_arena(context, SHOAL_DEVICE_CPU);
    shoal_release_arena(context, SHOAL_DEVICE_CUDA);
    for (int k = 0; k < MAX_LOOP_KINDS; k++)
        release_blocks(context, &context->set_aside[k].block, 0, 1);
    if (context->gpu_mailbox)
        shoal_gpu->release_mailbox(context->mailbox_gpu, context->gpu_mailbox);
    context->gpu_mailbox = NULL;
    if (context->ring)
        shoal_gpu->release_ring(context);
}
