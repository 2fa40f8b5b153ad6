/* The helpers of csr.h, and shoal_graph_edges. */
#include "primitives/csr/csr.h"

#include <inttypes.h>
#include <unistd.h>

#include "core/device.h"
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
    graph->offsets = shoal_stage_column(context, offsets);
    graph->neighbors = shoal_stage_column(context, neighbors);
    graph->rows = (int32_t)offsets->shape[0] - 1;
    graph->entries = neighbors->shape[0];
    uint64_t fault =
        graph->rows == 0 && graph->entries > 0 ? fault_at(0, SHOAL_FAULT_LENGTH) : NO_FAULT;
    graph->fault = shoal_reserve(context, context->computes_on, sizeof fault);
    shoal_call_phase(context, "check", 0.1);
    context->backend->fill(context, graph->fault, 0xff, sizeof fault);
    context->backend->csr->check_stored_row(context, graph, graph->rows);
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
        return fmin(limit, (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE));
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
        fits = !buffers[k] || shoal_buffer_create(context, &likes[k], buffers[k]) == SHOAL_OK;
    if (fits)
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

shoal_status shoal_end_with_buffers(shoal_context *context, shoal_buffer **buffers[2]) {
    if (shoal_call_end(context) != SHOAL_OK)
        shoal_drop_buffers(buffers);
    return context->status;
}

static void plan_pairs(scratch_plan *plan, void *opaque) {
    csr_state *graph = opaque;
    graph->pair_offsets = PLAN_ARRAY(plan, int64_t, (int64_t)graph->rows + 1);
    graph->pair_counts = PLAN_ARRAY(plan, int32_t, graph->rows);
}

static int64_t count_pairs(shoal_context *context, csr_state *graph) {
    const shoal_backend *backend = context->backend;
    shoal_reserve_planned(context, plan_pairs, graph);
    backend->fill(context, graph->pair_offsets, 0, sizeof(int64_t) * (size_t)graph->rows);
    backend->fill(context, graph->pair_counts, 0, sizeof(int32_t) * (size_t)graph->rows);
    backend->csr->gather_pairs(context, graph, graph->rows);
    return shoal_sum_lengths(context, graph->pair_offsets, graph->rows);
}

static void list_edges(shoal_context *context, const shoal_array *offsets,
                       const shoal_array *neighbors, bool each_pair_once,
                       shoal_buffer **buffers[2]) {
    const csr_kernels *kernels = context->backend->csr;
    csr_state graph = {.points = each_pair_once ? (int32_t)offsets->shape[0] - 1 : INT32_MAX,
                       .must_ascend = each_pair_once};
    if (!shoal_open_csr(context, &graph, offsets, neighbors))
        return;
    shoal_call_phase(context, "edges", 0.9);
    const int64_t count = each_pair_once ? count_pairs(context, &graph) : graph.entries;
    shoal_array likes[2] = {shoal_matrix(NULL, SHOAL_INT64, 2, count)};
    likes[0].device = neighbors->device;
    if (!shoal_allocate_edges(context, count, likes, buffers))
        return;
    const shoal_array *edges = shoal_buffer_array(*buffers[0]),
                      staged = shoal_stage_output(context, edges);
    if (failed(context))
        return;
    graph.sources = staged.data;
    graph.targets = graph.sources + count;
    (each_pair_once ? kernels->gather_pairs : kernels->list_row)(context, &graph, graph.rows);
    if (each_pair_once)
        kernels->finish_pairs(context, &graph, graph.rows);
    shoal_move(context, &staged, edges);
}

shoal_status shoal_graph_edges(shoal_context *context, const shoal_array *offsets,
                               const shoal_array *neighbors, bool each_pair_once,
                               shoal_buffer **edges) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_buffer **buffers[2] = {edges, NULL};
    if (!edges)
        shoal_fail(context, SHOAL_ERROR_VALUE, "edges is NULL; it must receive the new buffer");
    else
        *edges = NULL;
    if (edges && shoal_check_csr(context, offsets, neighbors) &&
        shoal_call_choose_device(context, 0))
        list_edges(context, offsets, neighbors, each_pair_once, buffers);
    return shoal_end_with_buffers(context, buffers);
}
