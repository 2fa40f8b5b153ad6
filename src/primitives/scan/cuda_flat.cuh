/* The single-pass scan of packed lines, laid end to end with a head where each begins.
 *
 * A block scans a tile, publishes its total, and looks back for the tiles before it (Merrill and
 * Garland's decoupled look-back). It folds their totals from left to right, starting at the nearest
 * finished prefix. That prefix is the same fold, so the bits do not depend on where it stops. */
#pragma once

#include "primitives/scan/cuda_warp.cuh"

enum {
    VECTOR_VALUES = VECTOR_BYTES / sizeof(value),
    FLAT_WARPS = FLAT_THREADS / WARP_SIZE,
    ROUND_VALUES = WARP_SIZE * VECTOR_VALUES,
    WARP_VALUES = ROUND_VALUES * FLAT_ROUNDS,
    TILE_VALUES = flat_tile_values(sizeof(value)),
    LOOK_BACK_TILES = 256, /* beyond these, a block waits for a prefix to appear */
};
typedef uint32_t element_bits;
static_assert(FLAT_ROUNDS * VECTOR_VALUES <= 8 * sizeof(element_bits), "a bit for each element");

SHOAL_FN uint32_t own_tile(const scan_job *job) {
    return job->first_block + blockIdx.x;
}

SHOAL_FN void publish(const scan_job *job, tile_status status, value total) {
    volatile uint64_t *words = (uint64_t *)job->workspace + (size_t)own_tile(job) * VALUE_WORDS;
    uint32_t pieces[VALUE_WORDS];
    memcpy(pieces, &total, sizeof total);
    SHOAL_UNROLL
    for (int k = 0; k < VALUE_WORDS; k++)
        words[k] = (uint64_t)status << 32 | pieces[k];
}

/* Pieces with the same status belong together, so no fence is needed. */
SHOAL_FN tile_status inspect(const scan_job *job, int64_t tile, value *total) {
    const volatile uint64_t *words = (uint64_t *)job->workspace + tile * VALUE_WORDS;
    uint32_t pieces[VALUE_WORDS], status = TILE_PENDING;
    SHOAL_UNROLL
    for (int k = 0; k < VALUE_WORDS; k++) {
        const uint64_t word = words[k];
        pieces[k] = (uint32_t)word;
        status = k == 0 || status == word >> 32 ? (uint32_t)(word >> 32) : TILE_PENDING;
    }
    memcpy(total, pieces, sizeof *total);
    return (tile_status)status;
}

/* One warp finds what precedes this tile. Blocks start in order, so it cannot wait in vain. */
SHOAL_FN value look_back(const scan_job *job) {
    __shared__ value seen[LOOK_BACK_TILES];
    const int lane = threadIdx.x;
    int depth = 0;
    for (;;) {
        const int64_t tile = (int64_t)own_tile(job) - 1 - depth - lane;
        const tile_status status = inspect(job, max(tile, (int64_t)0), &seen[depth + lane]);
        const uint32_t prefixes = __ballot_sync(ALL_LANES, status == TILE_PREFIX);
        const uint32_t pending = __ballot_sync(ALL_LANES, status == TILE_PENDING);
        if (pending & (prefixes - 1) & ~prefixes) /* one that is nearer than any prefix */
            continue;
        if (prefixes) {
            depth += lowest_bit(prefixes);
            break;
        }
        depth = min(depth + WARP_SIZE, LOOK_BACK_TILES - WARP_SIZE);
    }
    __syncwarp();
    value prefix = seen[depth];
#pragma unroll 8
    for (int k = depth - 1; k >= 0; k--)
        prefix = combine(prefix, seen[k], (part_bits)job->flip);
    return prefix;
}

template <typename T> struct __align__(SHOAL_MIN(sizeof(T) * VECTOR_VALUES, VECTOR_BYTES)) vector {
    T at[VECTOR_VALUES];
};

/* This thread's vectors: the first is at flat position `first`, and `left` elements follow that. */
typedef struct flat_share {
    int64_t first;
    int left;
    bool backwards; /* through memory */
} flat_share;

/* Copies ROUNDS vectors, from round `begin` on, in the order of memory. Where they are not all
 * whole and aligned it goes element by element, and slots past the end keep what they hold. */
template <bool STORE, typename T, int ROUNDS>
SHOAL_FN void copy_vectors(vector<T> (&held)[ROUNDS], const line_array *array, flat_share share,
                           int begin) {
    const int64_t position = share.first + begin * ROUND_VALUES;
    T *memory = (T *)array->data + (share.backwards ? -position - (VECTOR_VALUES - 1) : position);
    const int stride = share.backwards ? -ROUND_VALUES : ROUND_VALUES;
    const int left = share.left - begin * ROUND_VALUES;
    if ((uintptr_t)memory % alignof(vector<T>) == 0 &&
        left >= (ROUNDS - 1) * ROUND_VALUES + VECTOR_VALUES) {
        SHOAL_UNROLL
        for (int round = 0; round < ROUNDS; round++)
            if (STORE)
                *(vector<T> *)(memory + round * stride) = held[round];
            else
                held[round] = *(const vector<T> *)(memory + round * stride);
        return;
    }
    SHOAL_UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        SHOAL_UNROLL
        for (int k = 0; k < VECTOR_VALUES; k++) {
            if (round * ROUND_VALUES + (share.backwards ? VECTOR_VALUES - 1 - k : k) >= left)
                continue;
            if (STORE)
                memory[round * stride + k] = held[round].at[k];
            else
                held[round].at[k] = memory[round * stride + k];
        }
    }
}

/* Starts a later tile on its way to the L2 cache. Memory then stays busy while blocks look back. */
SHOAL_FN void prefetch_tile(const scan_job *job, const line_array *array, int bytes_ahead) {
#if __CUDA_ARCH__ >= 900
    const int64_t tile = own_tile(job) + bytes_ahead / (TILE_VALUES * (int64_t)sizeof(value));
    if ((tile + 2) * TILE_VALUES > job->lines * job->length)
        return;
    const uintptr_t lowest =
        (uintptr_t)(array->data + (tile + (array->step < 0)) * TILE_VALUES * array->step);
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(lowest - lowest % VECTOR_BYTES),
                 "r"((uint32_t)(TILE_VALUES * llabs(array->step))));
#endif
}

template <typename T> SHOAL_FN vector<T> mirrored_if(bool mirror, vector<T> given) {
    vector<T> turned;
    SHOAL_UNROLL
    for (int k = 0; k < VECTOR_VALUES; k++)
        turned.at[k] = mirror ? given.at[VECTOR_VALUES - 1 - k] : given.at[k];
    return turned;
}

template <typename Key> SHOAL_FN element_bits heads_by_key(const scan_job *job, flat_share share) {
    enum { BATCH = SHOAL_MIN(FLAT_ROUNDS, 128 / sizeof(vector<Key>)) }; /* rounds loaded at once */
    const int lane = threadIdx.x % WARP_SIZE;
    Key last = 0; /* in the last lane, the key before this round */
    const int64_t before_warp = share.first - lane * VECTOR_VALUES - 1;
    if (before_warp >= 0 && share.left + lane * VECTOR_VALUES > 0)
        last = *(const Key *)(job->keys.data + before_warp * job->keys.step);
    element_bits heads = 0;
    SHOAL_UNROLL
    for (int batch = 0; batch < FLAT_ROUNDS; batch += BATCH) {
        vector<Key> loaded[BATCH] = {};
        copy_vectors<false>(loaded, &job->keys, share, batch);
        SHOAL_UNROLL
        for (int k = 0; k < BATCH; k++) {
            const vector<Key> keys = mirrored_if(share.backwards, loaded[k]);
            const Key own_last = keys.at[VECTOR_VALUES - 1];
            Key previous =
                __shfl_sync(ALL_LANES, lane == WARP_SIZE - 1 ? last : own_last, lane - 1);
            last = own_last;
            SHOAL_UNROLL
            for (int slot = 0; slot < VECTOR_VALUES; previous = keys.at[slot++])
                heads |= (element_bits)(keys.at[slot] != previous)
                         << ((batch + k) * VECTOR_VALUES + slot);
        }
    }
    return heads;
}

/* Of lines longer than a tile, a tile sees one start at most, so 32 bits can count to it. */
SHOAL_FN element_bits heads_of_lines(const scan_job *job, int offset_in_tile) {
    const int64_t into_line = (int64_t)own_tile(job) * TILE_VALUES % job->length;
    const uint32_t period = (uint32_t)min(job->length, (int64_t)2 * TILE_VALUES);
    const int64_t to_next = min(into_line ? job->length - into_line : 0, (int64_t)TILE_VALUES);
    uint32_t position = (period - (uint32_t)to_next + offset_in_tile) % period;
    const uint32_t advance = (ROUND_VALUES - VECTOR_VALUES) % period;
    element_bits heads = 0;
    SHOAL_UNROLL
    for (int element = 0; element < FLAT_ROUNDS * VECTOR_VALUES; element++) {
        heads |= (element_bits)(position == 0) << element;
        position += (element + 1) % VECTOR_VALUES ? 1 : 1 + advance;
        position = min(position, position - period);
    }
    return heads;
}

/* Turns the warps' totals into what precedes each warp. The block's first warp runs this. */
SHOAL_FN void chain_tile(const scan_job *job, stretch *warp_totals, bool begins_open) {
    const part_bits flip = (part_bits)job->flip;
    const int lane = threadIdx.x;
    stretch tile = empty_stretch(flip);
    const stretch before =
        scan_round(lane < FLAT_WARPS ? warp_totals[lane] : tile, &tile, 1, ALL_LANES, flip);
    if (lane == 0)
        publish(job, tile.open ? TILE_TOTAL : TILE_PREFIX, tile.total);
    const stretch prefix = {begins_open ? look_back(job) : identity(flip), true};
    if (lane == 0 && tile.open)
        publish(job, TILE_PREFIX, combine(prefix.total, tile.total, flip));
    if (lane < FLAT_WARPS)
        warp_totals[lane] = joined(prefix, before, flip);
}

static __global__ void __launch_bounds__(FLAT_THREADS, FLAT_BLOCKS_PER_SM)
    scan_flat(const __grid_constant__ scan_job job) {
    __shared__ stretch warp_totals[FLAT_WARPS];
    const part_bits flip = (part_bits)job.flip;
    const int warp = threadIdx.x / WARP_SIZE;
    const int offset = warp * WARP_VALUES + threadIdx.x % WARP_SIZE * VECTOR_VALUES;
    const int64_t tile_first = (int64_t)own_tile(&job) * TILE_VALUES;
    const int in_tile = (int)min(job.lines * job.length - tile_first, (int64_t)TILE_VALUES);
    const flat_share share = {tile_first + offset, in_tile - offset, job.out.step < 0};

    if (threadIdx.x == 0 && job.heads == NO_HEADS) {
        prefetch_tile(&job, &job.in, PREFETCH_BYTES);
    } else if (threadIdx.x == 0) {
        prefetch_tile(&job, &job.keys, KEYED_PREFETCH_BYTES);
        prefetch_tile(&job, &job.in, 0); /* the keys have the registers first */
    }
    element_bits heads = 0;
    if (job.heads == HEADS_BY_KEY32)
        heads = heads_by_key<uint32_t>(&job, share);
    else if (job.heads == HEADS_BY_KEY64)
        heads = heads_by_key<uint64_t>(&job, share);
    vector<value> values[FLAT_ROUNDS] = {};
    copy_vectors<false>(values, &job.in, share, 0);
    heads |= job.lines > 1 ? heads_of_lines(&job, offset) : share.first == 0;

    /* What precedes each vector within the warp, and whether what precedes the warp reaches it. */
    stretch in_warp = empty_stretch(flip);
    value before_vector[FLAT_ROUNDS];
    uint32_t open = 0;
    SHOAL_UNROLL
    for (int round = 0; round < FLAT_ROUNDS; round++) {
        values[round] = mirrored_if(share.backwards, values[round]);
        const stretch own = total_of(values[round].at, heads >> round * VECTOR_VALUES, flip);
        const stretch before = scan_round(own, &in_warp, 1, ALL_LANES, flip);
        before_vector[round] = before.total;
        open |= (uint32_t)before.open << round;
    }

    if (threadIdx.x % WARP_SIZE == 0)
        warp_totals[warp] = in_warp;
    __syncthreads();
    if (warp == 0)
        chain_tile(&job, warp_totals, !__shfl_sync(ALL_LANES, (int)heads & 1, 0));
    __syncthreads();

    const stretch before_warp = warp_totals[warp];
    SHOAL_UNROLL
    for (int round = 0; round < FLAT_ROUNDS; round++) {
        const stretch before =
            joined(before_warp, {before_vector[round], (open >> round & 1) != 0}, flip);
        scan_from(before.total, values[round].at, heads >> round * VECTOR_VALUES, job.exclusive,
                  flip);
        values[round] = mirrored_if(share.backwards, values[round]);
    }
    copy_vectors<true>(values, &job.out, share, 0);
}
