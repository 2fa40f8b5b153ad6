#include "core/event_loop.h"

#include "core/device.h"
#include "core/gpu.h"

bool shoal_begin_reserving(shoal_context *context) {
    if (context->device.type >= SHOAL_DEVICE_AUTO)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "the context's device is %s; set it to the one to reserve on",
                          context->device.type == SHOAL_DEVICE_AUTO ? "auto" : "cuda:all");
    return shoal_call_choose_device(context, 0);
}

static bool check_on_device(shoal_context *context, const char *name, const void *address) {
    if (!address || (uintptr_t)address % sizeof(int64_t) != 0)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s is %s", name,
                          address ? "not aligned to 8 bytes" : "NULL");
    const shoal_device device = context->computes_on;
    if (device.type == SHOAL_DEVICE_CUDA &&
        shoal_gpu->locate(device.index, address).kind == OUT_OF_REACH)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s does not point to memory on cuda:%d",
                          name, device.index);
    return true;
}

bool shoal_begin_async(shoal_context *context, const char *kind, shoal_outcome *outcome) {
    const scratch_block *block = shoal_loop_block(context, kind);
    context->asynchronous = true;
    if (!block->memory || !same_device(block->device, context->device))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "nothing is reserved on the context's device; call %s first", kind);
    return shoal_call_choose_device(context, 0) && check_on_device(context, "outcome", outcome);
}

bool shoal_check_length(shoal_context *context, const char *name, const int64_t *length) {
    return !length || check_on_device(context, name, length);
}

bool shoal_place_planned(shoal_context *context, const char *kind, scratch_planner *planner,
                         void *job) {
    if (!context->asynchronous)
        return shoal_reserve_planned(context, planner, job);
    const scratch_block *block = shoal_loop_block(context, kind);
    const size_t needed = shoal_measure_plan(planner, job);
    if (needed > block->bytes)
        return shoal_fail(
            context, SHOAL_ERROR_MEMORY,
            "this call needs %zu bytes of scratch, but %zu are reserved; give %s a greater "
            "capacity",
            needed, block->bytes, kind);
    shoal_place_plan(planner, job, block->memory, block->device);
    return !failed(context);
}

void shoal_plan_frame(scratch_plan *plan, program_frame *frame) {
    frame->fault = PLAN_ARRAY(plan, uint64_t, 1);
    frame->workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

program_report shoal_run_program(shoal_context *context, shoal_kernel *program,
                                 program_frame *frame, int64_t items) {
    if (!context->asynchronous)
        frame->mailbox = context->backend->mailbox(context);
    program(context, frame, items);
    return context->asynchronous ? (program_report){.fault = NO_FAULT}
                                 : context->backend->collect(context);
}
