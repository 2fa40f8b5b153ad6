/* The scan kernel for any layout. A block marches along a chunk of some neighbouring lines.
 *
 * A warp holds `lane_width` lines side by side, and so 32 / lane_width rows of lanes. They load and
 * store neighbouring positions, as contiguously as the layout allows, but scan COUNT consecutive
 * positions each. `stacked_warps` warps follow each other along the same lines, and the block's
 * other warps lie beside them. */
#pragma once

#include "primitives/scan/cuda_warp.cuh"

/* This thread's elements of one step: `count` of them, `rows` positions apart. */
typedef struct lane_share {
    int64_t first;
    int rows, count;
} lane_share;

template <scan_source SOURCE, int COUNT>
SHOAL_FN void load_share(const scan_job *job, const char *line, lane_share share,
                         value (&values)[COUNT]) {
    const char *address = line + share.first * job->in.step;
    SHOAL_UNROLL
    for (int round = 0; round < COUNT; round++, address += share.rows * job->in.step)
        values[round] = round < share.count ? load_value(SOURCE, address) : identity(job->flip);
}

/* The choice of source stays outside the loop, so that the loads are issued together. */
template <int COUNT>
SHOAL_FN void load_values(const scan_job *job, const char *line, lane_share share,
                          value (&values)[COUNT]) {
#ifdef SCAN_WORD
    if (job->source == FROM_BIT_COUNT)
        return load_share<FROM_BIT_COUNT>(job, line, share, values);
#if SCAN_PART_BITS == 32
    if (job->source == FROM_INT8)
        return load_share<FROM_INT8>(job, line, share, values);
    if (job->source == FROM_UINT8)
        return load_share<FROM_UINT8>(job, line, share, values);
    if (job->source == FROM_INT16)
        return load_share<FROM_INT16>(job, line, share, values);
    if (job->source == FROM_UINT16)
        return load_share<FROM_UINT16>(job, line, share, values);
#endif
#endif
    load_share<FROM_SAME>(job, line, share, values);
}

/* Past its count a thread looks at its last element again, which needs no branch. */
template <scan_heads HEADS, int COUNT>
SHOAL_FN uint32_t heads_of_share(const scan_job *job, const char *line, lane_share share) {
    uint32_t heads = 0;
#pragma unroll 4
    for (int round = 0; round < COUNT; round++) {
        const int64_t position = share.first + min(round, share.count - 1) * share.rows;
        heads |= (uint32_t)is_head(HEADS, job, line + position * job->keys.step, position) << round;
    }
    return heads & low_bits(share.count);
}

/* A bit for each round. */
template <int COUNT>
SHOAL_FN uint32_t find_heads(const scan_job *job, const char *line, lane_share share) {
    switch (share.count > 0 ? job->heads : NO_HEADS) {
    case HEADS_BY_KEY32:
        return heads_of_share<HEADS_BY_KEY32, COUNT>(job, line, share);
    case HEADS_BY_KEY64:
        return heads_of_share<HEADS_BY_KEY64, COUNT>(job, line, share);
    case HEADS_BY_FLAG:
        return heads_of_share<HEADS_BY_FLAG, COUNT>(job, line, share);
    case HEADS_BY_RUNS:
        return heads_of_share<HEADS_BY_RUNS, COUNT>(job, line, share);
    default:
        return 0;
    }
}

/* Between a lane's positions as they are loaded, `rows` apart, and consecutive ones. `room` is the
 * warp's own; a spare row for each COUNT keeps both orders free of bank conflicts. */
template <bool TO_CONSECUTIVE, typename T, int COUNT>
SHOAL_FN void rearrange(T (&items)[COUNT], T *room, int width_bits) {
    const int lane = threadIdx.x % WARP_SIZE, row = lane >> width_bits,
              rows = WARP_SIZE >> width_bits;
    T *column = room + (lane - (row << width_bits));
    SHOAL_UNROLL
    for (int side = 0; side < 2; side++) {
        __syncwarp();
        SHOAL_UNROLL
        for (int k = 0; k < COUNT; k++) {
            const uint32_t loaded = k * rows + row;
            const int slot =
                (side == 1) == TO_CONSECUTIVE ? row * (COUNT + 1) + k : loaded + loaded / COUNT;
            if (side == 0)
                column[slot << width_bits] = items[k];
            else
                items[k] = column[slot << width_bits];
        }
    }
}

template <int COUNT>
SHOAL_FN uint32_t consecutive_heads(uint32_t heads, void *room, int width_bits) {
    uint32_t flags[COUNT], turned = 0;
    SHOAL_UNROLL
    for (int k = 0; k < COUNT; k++)
        flags[k] = heads >> k & 1;
    rearrange<true>(flags, (uint32_t *)room, width_bits);
    SHOAL_UNROLL
    for (int k = 0; k < COUNT; k++)
        turned |= flags[k] << k;
    return turned;
}

template <int COUNT>
SHOAL_FN void store_results(const scan_job *job, char *line, lane_share share,
                            value (&values)[COUNT]) {
    if (job->heads == HEADS_BY_RUNS) {
        SHOAL_UNROLL
        for (int round = 0; round < COUNT; round++)
            if (round < share.count)
                if (char *address = result_address(job, line, share.first + round * share.rows))
                    *(value *)address = values[round];
        return;
    }
    char *address = line + share.first * job->out.step;
    SHOAL_UNROLL
    for (int round = 0; round < COUNT; round++, address += share.rows * job->out.step)
        if (round < share.count)
            *(value *)address = values[round];
}

template <int COUNT>
static __global__ void __launch_bounds__(LINE_WARPS *WARP_SIZE, LINE_BLOCKS_PER_SM)
    scan_lines(const __grid_constant__ scan_job job) {
    /* Steps use the two halves in turn, so one barrier a step is enough. */
    __shared__ stretch warp_totals[2][LINE_WARPS][WARP_SIZE];
    __shared__ value rooms[LINE_WARPS][WARP_SIZE * (COUNT + 1)];
    const part_bits flip = (part_bits)job.flip;
    const int lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE;
    const int width_bits = lowest_bit(job.lane_width), stack_bits = lowest_bit(job.stacked_warps);
    const int level = warp & (job.stacked_warps - 1), rows = WARP_SIZE >> width_bits;
    const int64_t warp_column =
        (int64_t)(job.first_block + blockIdx.x) * (LINE_WARPS >> stack_bits) + (warp >> stack_bits);
    const int64_t line = warp_column << width_bits | (lane & (job.lane_width - 1));
    const bool has_line = line < job.lines;
    const line_start start = start_of_line(&job, has_line ? line : 0);
    const int64_t chunk = job.first_chunk + blockIdx.y,
                  end = min((chunk + 1) * job.chunk_length, job.length);

    stretch so_far = {seed_of_chunk(&job, chunk, has_line ? line : 0), true};
    const int warp_rows = rows * COUNT, step_rows = warp_rows << stack_bits;
    const uint32_t line_lanes = ALL_LANES / low_bits(job.lane_width)
                                << (lane & (job.lane_width - 1));
    int half = 0;
    for (int64_t step = chunk * job.chunk_length; step < end; step += step_rows, half ^= 1) {
        const int left = (int)min(end - step, (int64_t)step_rows) - level * warp_rows;
        const int own_rounds = (left - (lane >> width_bits) + rows - 1) >> lowest_bit(rows);
        const lane_share share = {step + level * warp_rows + (lane >> width_bits), rows,
                                  has_line ? min(own_rounds, COUNT) : 0};
        value values[COUNT];
        load_values(&job, start.in, share, values);
        uint32_t heads = find_heads<COUNT>(&job, start.keys, share);
        if (rows > 1) {
            rearrange<true>(values, rooms[warp], width_bits);
            if (job.heads != NO_HEADS)
                heads = consecutive_heads<COUNT>(heads, rooms[warp], width_bits);
        }
        stretch in_warp = empty_stretch(flip);
        const stretch before_lane =
            scan_round(total_of(values, heads, flip), &in_warp, job.lane_width, line_lanes, flip);
        warp_totals[half][warp][lane] = in_warp;
        __syncthreads();
        stretch before_warp = so_far;
        for (int below = 0; below < job.stacked_warps; below++) {
            before_warp = below == level ? so_far : before_warp;
            so_far = joined(so_far, warp_totals[half][warp - level + below][lane], flip);
        }
        if (job.totals_only)
            continue;
        scan_from(joined(before_warp, before_lane, flip).total, values, heads, job.exclusive, flip);
        if (rows > 1)
            rearrange<false>(values, rooms[warp], width_bits);
        store_results(&job, start.out, share, values);
    }

    if (!has_line || level > 0 || lane >= job.lane_width)
        return;
    if (job.totals_only) {
        *chunk_total(&job, chunk, line) = so_far.total;
        job.chunk_heads[chunk * job.lines + line] = !so_far.open;
    } else if (job.total && end == job.length) {
        *(value *)job.total = so_far.total;
    }
}
