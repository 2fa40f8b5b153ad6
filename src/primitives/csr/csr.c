#include "primitives/csr/csr.h"

#include <inttypes.h>

#include "core/buffer.h"
#include "core/device.h"
#include "core/overlap.h"
#include "core/platform.h"
#include "core/staging.h"
#include "core/values.h"
#include "primitives/scan/arrays.h"

bool shoal_check_csr(shoal_context *context, const shoal_array *offsets,
                     const shoal_array *neighbors) {
    return shoal_check_description(context, "offsets", offsets) &&
           shoal_check_description(context, "neighbors", neighbors) &&
           shoal_check_column(context, "offsets", offsets, offsets->shape[0], INTEGERS) &&
           shoal_check_column(context, "neighbors", neighbors, neighbors->shape[0], INTEGERS) &&
           shoal_check_at_least_one(context, "the length of offsets", offsets->shape[0]) &&
           shoal_check_count(context, "the number of rows", offsets->shape[0] - 1);
}

bool shoal_open_csr(shoal_context *context, csr_state *graph, const shoal_array *offsets,
                    const shoal_array *neighbors) {
    graph->neighbors = shoal_stage_column(context, neighbors);
    graph->offsets = shoal_stage_column(context, offsets);
    graph->rows = (int32_t)offsets->shape[0] - 1;
    graph->entries = neighbors->shape[0];
    uint64_t fault =
        graph->rows == 0 && graph->entries > 0 ? fault_at(0, SHOAL_FAULT_LENGTH) : NO_FAULT;
    graph->fault = shoal_reserve(context, context->computes_on, sizeof fault);
    shoal_call_phase(context, "check", 0.1);
    const int64_t early = shoal_begin_ahead(context, &graph->offsets, 1, graph->rows, 1);
    context->backend->fill(context, graph->fault, 0xff, sizeof fault);
    shoal_launch_in_two(context, KERNELS(context, csr_kernels)->check_stored_row, graph, early,
                        graph->rows);
    if (graph->rows > 0)
        context->backend->fetch(context, &fault, graph->fault, sizeof fault);
    const int64_t row = fault_index(fault);
    if (fault_kind(fault) == SHOAL_FAULT_LENGTH)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "offsets is wrong at row %" PRId64 "; it must ascend from 0 to the %" PRId64
                   " neighbors",
                   row, graph->entries);
    if (fault_kind(fault) == SHOAL_FAULT_NODE)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "row %" PRId64 " has a neighbor that is negative, or not below %d", row,
                   graph->points);
    if (fault_kind(fault) == SHOAL_FAULT_UNSORTED)
        shoal_fail(context, SHOAL_ERROR_VALUE, "the neighbors of row %" PRId64 " must ascend", row);
    return !failed(context);
}

int64_t shoal_sum_lengths(shoal_context *context, int64_t *lengths, int64_t count) {
    if (failed(context))
        return 0;
    shoal_array all = shoal_vector(lengths, SHOAL_INT64, count + 1);
    all.device = context->computes_on;
    context->backend->fill(context, lengths + count, 0, sizeof *lengths);
    scan_job job = shoal_scan_job(&all, NULL, &all, SHOAL_OP_ADD, 0, false);
    job.exclusive = true;
    if (count > 0)
        shoal_reserve_and_scan(context, job);
    int64_t total = 0;
    context->backend->fetch(context, &total, lengths + count, sizeof total);
    return total;
}

/* A host would grant more than it has, and end the process when that is used. */
static double memory_at_most(const shoal_context *context, shoal_device device) {
    const double limit = (double)context->arenas[device.type].limit;
    if (device.type == SHOAL_DEVICE_CPU)
        return fmin(limit, (double)shoal_physical_memory());
    return limit;
}

bool shoal_allocate_edges(shoal_context *context, int64_t edges, const shoal_array likes[2],
                          shoal_buffer **buffers[2]) {
    if (failed(context))
        return false;
    double bytes = 0;
    for (int k = 0; k < 2; k++)
        bytes += buffers[k] ? (double)shoal_element_count(&likes[k]) *
                                  (double)shoal_dtype_bytes(likes[k].dtype)
                            : 0;
    bool fits = bytes <= memory_at_most(context, likes[0].device);
    for (int k = 0; k < 2 && fits; k++)
        if (buffers[k])
            *buffers[k] = shoal_new_buffer(context, &context->allocator, &likes[k]);
    if (fits && !failed(context))
        return true;
    shoal_clear_status(context);
    shoal_note_shortage(context, likes[0].device);
    return shoal_fail(context, SHOAL_ERROR_MEMORY,
                      "the graph has %" PRId64
                      " edges, whose %.0f bytes do not fit the %s memory or its "
                      "limit; use a smaller radius, or max_neighbors",
                      edges, bytes, on_gpu(&likes[0]) ? "GPU's" : "host's");
}

void shoal_drop_buffers(shoal_buffer **buffers[2]) {
    for (int k = 0; k < 2; k++)
        if (buffers[k]) {
            shoal_buffer_destroy(*buffers[k]);
            *buffers[k] = NULL;
        }
}
