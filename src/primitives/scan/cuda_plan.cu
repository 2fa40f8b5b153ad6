/* Which GPU kernel a scan takes, and in what shape. */
#include "primitives/scan/cuda_shapes.cuh"

enum {
    /* Lines are cut into chunks, at the price of reading them twice, if that many times more blocks
     * than there would be are needed to fill a large GPU. */
    BLOCKS_TO_FILL = 1024,
    MIN_CHUNKS = 4,
};

static bool is_packed(const scan_job *job, const line_array *array, int bytes) {
    return array->step == (job->out.step < 0 ? -bytes : bytes);
}

static bool can_run_flat(const scan_job *job) {
    const int bytes = value_bytes(job->type);
    const bool keyed = job->heads == HEADS_BY_KEY32 || job->heads == HEADS_BY_KEY64;
    return job->source == FROM_SAME && !job->total && lines_are_end_to_end(job) &&
           is_packed(job, &job->in, bytes) && is_packed(job, &job->out, bytes) &&
           (keyed ? is_packed(job, &job->keys, key_bytes(job->heads)) : job->heads == NO_HEADS);
}

/* The greatest power of two from 1 to `most` that is at most `wanted`. */
static int power_of_two_up_to(int64_t wanted, int most) {
    int power = 1;
    while (power < most && 2 * power <= wanted)
        power *= 2;
    return power;
}

void shoal_cuda_plan_scan(shoal_context *, scan_job *job, bool has_workspace) {
    const int bytes = value_bytes(job->type);
    job->chunks = 1;
    job->chunk_length = job->length;
    if (has_workspace && can_run_flat(job)) {
        job->method = SCAN_FLAT;
        job->workspace_bytes = flat_tiles(job, bytes) * status_words(bytes) * sizeof(uint64_t);
        return;
    }
    job->method = axis_is_finest(job) ? SCAN_ALONG : SCAN_ACROSS;
    const int adjacent_lines =
        job->method == SCAN_ALONG ? 1 : power_of_two_up_to(2 * job->extents[0] - 1, WARP_SIZE);
    const int most_rows = WARP_SIZE / adjacent_lines;
    job->lane_values =
        job->length <= most_rows * FEW_LANE_VALUES ? FEW_LANE_VALUES : many_lane_values(bytes);
    const int rows =
        power_of_two_up_to(2 * divide_up(job->length, job->lane_values) - 1, most_rows);
    job->lane_width = WARP_SIZE / rows;
    const int64_t warp_rows = rows * job->lane_values;
    job->stacked_warps = power_of_two_up_to(job->length / warp_rows, LINE_WARPS);

    const int64_t steps = divide_up(job->length, warp_rows * job->stacked_warps);
    const int64_t chunks = SHOAL_MIN(BLOCKS_TO_FILL / line_groups(job), steps);
    if (has_workspace && chunks >= MIN_CHUNKS) {
        job->chunk_length = divide_up(steps, chunks) * warp_rows * job->stacked_warps;
        job->chunks = divide_up(job->length, job->chunk_length);
    }
}
