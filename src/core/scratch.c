#include "core/scratch.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "core/context.h"
#include "core/gpu.h"

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

static void *default_allocate(void *user, shoal_device device, size_t bytes) {
    (void)user;
    if (device.type == SHOAL_DEVICE_CUDA)
        return shoal_gpu->allocate(device.index, bytes);
    const bool huge = bytes >= HUGE_PAGE_BYTES;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : SCRATCH_ALIGNMENT, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (huge) /* sorting scatters over more small pages than the TLB holds */
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

static void default_release(void *user, shoal_device device, void *memory, size_t bytes) {
    (void)user, (void)bytes;
    if (device.type == SHOAL_DEVICE_CUDA)
        shoal_gpu->release(memory);
    else
        free(memory);
}

const shoal_allocator shoal_default_allocator = {default_allocate, default_release, NULL};

static const char *memory_name(shoal_device device) {
    return device.type == SHOAL_DEVICE_CUDA ? "GPU" : "host";
}

void *shoal_allocate(shoal_context *context, shoal_device device, size_t bytes) {
    void *memory = context->allocator.allocate(context->allocator.user, device, bytes);
    if (!memory)
        shoal_fail(context, SHOAL_ERROR_MEMORY,
                   "could not allocate %zu bytes of %s memory; free some, or use a smaller input",
                   bytes, memory_name(device));
    return memory;
}

static size_t bytes_held(const scratch_arena *arena, int blocks) {
    size_t bytes = 0;
    for (int k = 0; k < blocks; k++)
        bytes += arena->blocks[k].bytes;
    return bytes;
}

static void release_blocks(shoal_context *context, scratch_arena *arena, int begin, int end) {
    for (scratch_block *block = arena->blocks + begin; block < arena->blocks + end; block++) {
        if (block->memory)
            context->allocator.release(context->allocator.user, block->device, block->memory,
                                       block->bytes);
        *block = (scratch_block){0};
    }
}

void *shoal_reserve(shoal_context *context, shoal_device device, size_t bytes) {
    scratch_arena *arena = &context->arenas[device.type];
    if (arena->reserved == MAX_BLOCKS)
        shoal_fail(context, SHOAL_ERROR_INTERNAL, "a call made over %d reservations", MAX_BLOCKS);
    if (failed(context))
        return NULL;
    bytes = SHOAL_MAX(bytes, 1);
    const int slot = arena->reserved++;
    scratch_block *block = &arena->blocks[slot];
    /* Under a limit no block stays larger than asked, or it could crowd out one that fits. */
    const bool fits = arena->limit == SIZE_MAX ? block->bytes >= bytes : block->bytes == bytes;
    if (fits && block->device.index == device.index)
        return block->memory;

    const size_t needed = bytes_held(arena, slot) + bytes;
    if (needed > arena->limit) {
        shoal_fail(context, SHOAL_ERROR_MEMORY,
                   "this call needs at least %zu bytes of %s scratch, but the memory limit is %zu; "
                   "raise it, or use a smaller input",
                   needed, memory_name(device), arena->limit);
        return NULL;
    }
    /* Later blocks go too: sized for another call, they would add to this one's peak. */
    release_blocks(context, arena, slot, MAX_BLOCKS);
    void *memory = shoal_allocate(context, device, bytes);
    if (memory)
        *block = (scratch_block){memory, bytes, device};
    return memory;
}

bool shoal_reserve_planned(shoal_context *context, scratch_planner *planner, void *job) {
    scratch_plan measured = {0};
    planner(&measured, job);
    scratch_plan placed = {
        .base = (uintptr_t)shoal_reserve(context, context->computes_on, measured.peak)};
    planner(&placed, job);
    return !failed(context);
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
    if (bytes_held(arena, MAX_BLOCKS) > bytes)
        release_blocks(context, arena, 0, MAX_BLOCKS);
    return SHOAL_OK;
}

size_t shoal_context_scratch_bytes(const shoal_context *context) {
    if (!context)
        return 0;
    return bytes_held(&context->arenas[SHOAL_DEVICE_CPU], MAX_BLOCKS) +
           bytes_held(&context->arenas[SHOAL_DEVICE_CUDA], MAX_BLOCKS);
}

void shoal_context_release_memory(shoal_context *context) {
    if (!context)
        return;
    release_blocks(context, &context->arenas[SHOAL_DEVICE_CPU], 0, MAX_BLOCKS);
    release_blocks(context, &context->arenas[SHOAL_DEVICE_CUDA], 0, MAX_BLOCKS);
}
