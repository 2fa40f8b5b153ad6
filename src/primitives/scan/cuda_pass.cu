/* Launching a scan's pass in two, beside the copies of its arrays: see core/overlap.h. */
#include "core/overlap.h"
#include "cuda/runtime.cuh"
#include "primitives/scan/cuda_shapes.cuh"

/* A pass's items follow each other along one axis of its arrays, whose indices are here called
 * rows. A unit is a line if the items are groups of lines, and else a position. */
typedef struct pass_order {
    int64_t rows, row_units, item_units;
    int64_t in_stride, key_stride, out_stride;
} pass_order;

static int coarsest_line_axis(const scan_job *job) {
    int axis = 0;
    while (axis + 1 < LINE_AXES && job->extents[axis + 1] > 1)
        axis++;
    return axis;
}

bool shoal_cuda_splits_by_chunks(const scan_job *job) {
    return job->chunks > 1 && job->out.step > job->out.line_steps[coarsest_line_axis(job)];
}

static pass_order order_of(const scan_job *job) {
    if (job->method == SCAN_FLAT)
        return {job->lines * job->length,
                1,
                flat_tile_values(value_bytes(job->type)),
                job->in.step,
                job->keys.step,
                job->out.step};
    if (shoal_cuda_splits_by_chunks(job))
        return {job->length, 1, job->chunk_length, job->in.step, job->keys.step, job->out.step};
    const int axis = coarsest_line_axis(job);
    return {job->extents[axis],       job->lines / job->extents[axis], lines_in_group(job),
            job->in.line_steps[axis], job->keys.line_steps[axis],      job->out.line_steps[axis]};
}

void shoal_cuda_run_pass(shoal_context *context, const scan_job *job, shoal_kernel *launcher) {
    const pass_order order = order_of(job);
    const column read[] = {{job->in.data, order.in_stride}, {job->keys.data, order.key_stride}};
    const bool is_last = job->is_delivered && !job->totals_only && job->out.step > 0 &&
                         shoal_delivers_to_host(context);
    const int64_t arrived = shoal_begin_ahead(context, read, COUNT_OF(read), order.rows, 1);
    const int64_t early_rows = arrived == 0 && is_last ? order.rows / 2 : arrived,
                  early = early_rows * order.row_units / order.item_units,
                  final_rows = is_last ? early * order.item_units / order.row_units : 0;
    if (job->method == SCAN_FLAT)
        shoal_cuda_fill(context, job->workspace, TILE_PENDING, job->workspace_bytes);
    shoal_launch_around_note(context, launcher, job, early,
                             divide_up(order.rows * order.row_units, order.item_units),
                             job->out.data, final_rows * order.out_stride);
}
