/* Ranking in two short kernels, or for a small bitmap in one. A bitmap is so short that its time is
 * mostly that of the launches, of which the scan engine would take three. */
#include "primitives/program.h"
#include "primitives/ranking/ranking.h"

enum { THREAD_WORDS = 4, ROUND_WORDS = THREAD_WORDS * PROGRAM_THREADS, MOST_RANK_BLOCKS = 256 };

SHOAL_FN int32_t size_of_word(const rank_job &job, word_span own, int32_t word) {
    const uint32_t bits = word < own.end ? job.words[word].bits : 0;
    return job.unit == WORD_IS_SIZE ? (int32_t)bits : count_bits(bits);
}

static __global__ void __launch_bounds__(PROGRAM_THREADS) total_words(rank_job job) {
    await_kernel_before();
    const word_span own = words_of_block(job.count);
    int32_t sum = 0, total;
#pragma unroll 4
    for (uint32_t word = own.begin + threadIdx.x; word < own.end; word += PROGRAM_THREADS)
        sum += size_of_word(job, own, (int32_t)word);
    scan_block(sum, &total);
    if (threadIdx.x == 0)
        ((int32_t *)job.workspace)[blockIdx.x] = total;
}

static __global__ void __launch_bounds__(PROGRAM_THREADS) write_ranks(rank_job job) {
    await_kernel_before();
    const word_span own = words_of_block(job.count);
    int32_t before = 0;
    if (blockIdx.x > 0)
        scan_block(threadIdx.x < blockIdx.x ? ((int32_t *)job.workspace)[threadIdx.x] : 0, &before);
    for (int64_t round = own.begin; round < own.end; round += ROUND_WORDS) {
        const int32_t first = (int32_t)min(round + threadIdx.x * THREAD_WORDS, (int64_t)own.end);
        int32_t sizes[THREAD_WORDS], sum = 0, added;
        SHOAL_UNROLL
        for (int k = 0; k < THREAD_WORDS; k++)
            sum += sizes[k] = size_of_word(job, own, first + min(k, own.end - first));
        int32_t rank = before + scan_block(sum, &added);
        SHOAL_UNROLL
        for (int k = 0; k < THREAD_WORDS; rank += sizes[k++])
            if (k < own.end - first)
                job.words[first + k].rank = rank;
        before += added;
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0)
        *job.total = before;
}

static void rank(shoal_context *context, const rank_job *job) {
    const int64_t blocks = SHOAL_MIN(divide_up(job->count, ROUND_WORDS), MOST_RANK_BLOCKS);
    if (blocks > 1)
        launch(context, total_words, chained(blocks, PROGRAM_THREADS), *job);
    launch(context, write_ranks, chained(blocks, PROGRAM_THREADS), *job);
}

DEFINE_KERNELS(rank_kernels) = {rank};
