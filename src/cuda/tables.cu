/* Building the two look-up tables: a bitmap's ranks, and the table on sorted keys. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/launch.cuh"
#include "cuda/primitives.cuh"

enum {
    RANK_THREADS = 512,
    RANK_WORDS_PER_THREAD = 4,
    RANK_TILE_WORDS = RANK_THREADS * RANK_WORDS_PER_THREAD,
    MAX_SLICES = RANK_WORKSPACE_BYTES / sizeof(int32_t),
    /* Every so-manyth entry is searched for among all keys, and the rest between two of those. */
    COARSE_ENTRY_STEP = 128,
};
static_assert((int)MAX_SLICES <= (int)RANK_THREADS, "a block adds the earlier slices in one step");

typedef struct rank_job {
    bitmap_word *bitmap;
    int32_t words, slice_words; /* a block takes a slice, a tile at a time */
    int32_t *slice_marks, *total;
} rank_job;

/* The last slice is not counted: nothing comes after it. */
static __global__ void __launch_bounds__(RANK_THREADS) count_slices(rank_job job) {
    const bitmap_word *slice = job.bitmap + blockIdx.x * job.slice_words;
    int32_t marks = 0;
    for (int32_t word = threadIdx.x; word < job.slice_words; word += RANK_THREADS)
        marks += count_bits(slice[word].bits);
    marks = cub::BlockReduce<int32_t, RANK_THREADS>().Sum(marks);
    if (threadIdx.x == 0)
        job.slice_marks[blockIdx.x] = marks;
}

static __global__ void __launch_bounds__(RANK_THREADS) rank_slices(rank_job job) {
    typedef cub::BlockScan<int32_t, RANK_THREADS, cub::BLOCK_SCAN_WARP_SCANS> block_scan;
    __shared__ block_scan::TempStorage storage;
    int32_t before = 0, unused;
    block_scan(storage).ExclusiveSum(threadIdx.x < blockIdx.x ? job.slice_marks[threadIdx.x] : 0,
                                     unused, before);
    const int32_t end = min((int32_t)(blockIdx.x + 1) * job.slice_words, job.words);
    for (int32_t tile = blockIdx.x * job.slice_words; tile < end; tile += RANK_TILE_WORDS) {
        const int32_t first = tile + threadIdx.x * RANK_WORDS_PER_THREAD;
        int32_t marks[RANK_WORDS_PER_THREAD], in_tile;
        SHOAL_UNROLL
        for (int k = 0; k < RANK_WORDS_PER_THREAD; k++)
            marks[k] = first + k < end ? count_bits(job.bitmap[first + k].bits) : 0;
        __syncthreads();
        block_scan(storage).ExclusiveSum(marks, marks, in_tile);
        SHOAL_UNROLL
        for (int k = 0; k < RANK_WORDS_PER_THREAD; k++)
            if (first + k < end)
                job.bitmap[first + k].rank = before + marks[k];
        before += in_tile;
    }
    if (end == job.words && threadIdx.x == 0)
        *job.total = before;
}

void shoal_cuda_rank_bitmap(shoal_context *context, bitmap_word *bitmap, int64_t items,
                            int32_t *total, void *workspace) {
    const int64_t words = bitmap_words(items);
    const int64_t tiles = SHOAL_MAX(divide_up(words, RANK_TILE_WORDS), 1);
    const int64_t slice_tiles = divide_up(tiles, MAX_SLICES),
                  slices = divide_up(tiles, slice_tiles);
    const rank_job job = {bitmap, (int32_t)words, (int32_t)(slice_tiles * RANK_TILE_WORDS),
                          (int32_t *)workspace, total};
    launch(context, count_slices, slices - 1, RANK_THREADS, job);
    launch(context, rank_slices, slices, RANK_THREADS, job);
}

static __global__ void fill_coarse_entries(key_table table) {
    const int64_t entry = thread_number() * COARSE_ENTRY_STEP;
    if (entry < table.entries)
        table.starts[entry] =
            lower_bound(table.keys, 0, table.key_count, (uint64_t)entry << table.shift);
}

/* A group's searches take their steps together, so that their loads overlap. */
static __global__ void fill_entry_groups(key_table table) {
    const int64_t first = thread_number() * ENTRY_GROUP, coarse = first & -COARSE_ENTRY_STEP;
    if (first >= table.entries)
        return;
    const int64_t next = coarse + COARSE_ENTRY_STEP;
    const int32_t begin = table.starts[coarse];
    int32_t left = (next < table.entries ? table.starts[next] : table.key_count) - begin;
    __align__(16) int32_t found[ENTRY_GROUP] = {begin, begin, begin, begin};
    for (; left > 0; left /= 2) {
        SHOAL_UNROLL
        for (int k = 0; k < ENTRY_GROUP; k++)
            found[k] =
                narrow_bound(table.keys, found[k], left, (uint64_t)(first + k) << table.shift);
    }
    *(int4 *)(table.starts + first) = *(const int4 *)found; /* a coarse entry keeps its value */
}

void shoal_cuda_fill_key_table(shoal_context *context, const key_table *table) {
    const int64_t coarse_entries = divide_up(table->entries, COARSE_ENTRY_STEP);
    launch(context, fill_coarse_entries, divide_up(coarse_entries, BLOCK_SIZE), BLOCK_SIZE, *table);
    launch(context, fill_entry_groups, divide_up(table->entries / ENTRY_GROUP, BLOCK_SIZE),
           BLOCK_SIZE, *table);
}
