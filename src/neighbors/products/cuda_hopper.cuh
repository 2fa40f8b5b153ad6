/* The products' filter on Hopper, whose groups of four warps multiply straight from shared memory.
 *
 * A block has 256 queries, 64 to each group, and one more warp that only fetches tiles into a ring.
 * The queries' tiles stay if they all fit. Barriers in shared memory say when a slot of the ring is
 * full, and when all have read it. Candidates wait there too, since a group that went to global
 * memory for one would leave the tensor cores idle. */
#pragma once

#include "neighbors/products/candidates.h"

enum {
    GROUP_THREADS = 4 * WARP_SIZE,
    GROUP_QUERIES = 64,
    MULTIPLYING_THREADS = PRODUCT_BLOCK / GROUP_QUERIES * GROUP_THREADS,
    HOPPER_THREADS = MULTIPLYING_THREADS + WARP_SIZE,
    HOPPER_BLOCK_POINTS = 8192,
    RING_SLOTS = 6,
    QUERY_SLOTS = 8,
    QUERY_TILES = PRODUCT_BLOCK / TILE_POINTS, /* in one of those */
    WAITING_ROOM = 2048,
};

typedef struct waiting_candidate {
    uint16_t query, point; /* within the block */
    int32_t excess;
} waiting_candidate;

typedef struct hopper_memory {
    quantum points[RING_SLOTS][TILE_BYTES], queries[QUERY_SLOTS][QUERY_TILES * TILE_BYTES];
    int32_t half_norms[HOPPER_BLOCK_POINTS];
    waiting_candidate waiting[WAITING_ROOM];
} hopper_memory;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

enum { SUMS = TILE_POINTS / 2 }; /* of one thread: for each octet, two points with two queries */

typedef struct tile_ring {
    uint64_t full[RING_SLOTS], read[RING_SLOTS];
    uint32_t candidates; /* counted beyond the waiting room */
} tile_ring;

SHOAL_FN uint32_t shared_address(const void *memory) {
    return (uint32_t)__cvta_generic_to_shared(memory);
}

SHOAL_FN void open_barrier(uint64_t *barrier, uint32_t arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)),
                 "r"(arrivals)
                 : "memory");
}

SHOAL_FN void await_barrier(uint64_t *barrier, uint32_t round) {
    for (uint32_t is_over = 0; !is_over;)
        asm volatile("{ .reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2; "
                     "selp.u32 %0, 1, 0, over; }"
                     : "=r"(is_over)
                     : "r"(shared_address(barrier)), "r"(round % 2)
                     : "memory");
}

SHOAL_FN void arrive_at(uint64_t *barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier))
                 : "memory");
}

SHOAL_FN void expect_bytes(uint64_t *barrier, uint32_t bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
        "r"(bytes)
        : "memory");
}

SHOAL_FN void fetch_bytes(void *to, const void *from, uint32_t bytes, uint64_t *barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(shared_address(to)),
        "l"(from), "r"(bytes), "r"(shared_address(barrier))
        : "memory");
}

/* Its address, and the ways to the next brick along the axes and along the points, all in 16
 * bytes. */
SHOAL_FN uint64_t describe_operand(const quantum *first) {
    return (shared_address(first) & 0x3ffff) >> 4 | (uint64_t)(BRICK_BYTES >> 4) << 16 |
           (uint64_t)(OCTET_BYTES >> 4) << 32;
}

#define EIGHT_SUMS(k)                                                                              \
    "+r"(sums[k]), "+r"(sums[k + 1]), "+r"(sums[k + 2]), "+r"(sums[k + 3]), "+r"(sums[k + 4]),     \
        "+r"(sums[k + 5]), "+r"(sums[k + 6]), "+r"(sums[k + 7])
#define ALL_SUMS                                                                                   \
    EIGHT_SUMS(0), EIGHT_SUMS(8), EIGHT_SUMS(16), EIGHT_SUMS(24), EIGHT_SUMS(32), EIGHT_SUMS(40),  \
        EIGHT_SUMS(48), EIGHT_SUMS(56)

/* Starts the products over 32 axes, which are added to the sums or replace them. */
SHOAL_FN void start_products(int32_t (&sums)[SUMS], const quantum *queries, const quantum *points,
                             bool adds) {
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %66, 0; "
                 "wgmma.mma_async.sync.aligned.m64n128k32.s32.s8.s8 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
                 "}, %64, %65, adds; }"
                 : ALL_SUMS
                 : "l"(describe_operand(queries)), "l"(describe_operand(points)),
                   "r"((uint32_t)adds));
}

/* What a block works on. A turn is one tile of its points. */
typedef struct hopper_block {
    tile_ring *ring;
    hopper_memory *memory;
    uint32_t first_query, begin, end, chunks;

    __device__ quantum *queries_of(uint32_t chunk, uint32_t slot) const {
        return memory->queries[chunks <= QUERY_SLOTS ? chunk : slot];
    }
} hopper_block;

SHOAL_FN void fetch_tiles(const product_state *products, const hopper_block &block) {
    enum { NORM_BYTES = TILE_POINTS * sizeof(int32_t) };
    for (uint32_t first = block.begin, turn = 0; first < block.end; first += TILE_POINTS)
        for (uint32_t chunk = 0; chunk < block.chunks; chunk++, turn++) {
            const uint32_t slot = turn % RING_SLOTS;
            const int query_tiles =
                first == block.begin || block.chunks > QUERY_SLOTS ? QUERY_TILES : 0;
            uint64_t *full = &block.ring->full[slot];
            if (turn >= RING_SLOTS)
                await_barrier(&block.ring->read[slot], turn / RING_SLOTS - 1);
            expect_bytes(full, (1 + query_tiles) * TILE_BYTES + (chunk == 0 ? NORM_BYTES : 0));
            fetch_bytes(block.memory->points[slot],
                        quantum_at(&products->points, products->axes, first, chunk * AXIS_STEP),
                        TILE_BYTES, full);
            if (chunk == 0)
                fetch_bytes(block.memory->half_norms + (first - block.begin),
                            products->points.half_norms + first, NORM_BYTES, full);
            for (int k = 0; k < query_tiles; k++)
                fetch_bytes(block.queries_of(chunk, slot) + k * TILE_BYTES,
                            quantum_at(&products->queries, products->axes,
                                       block.first_query + k * TILE_POINTS, chunk * AXIS_STEP),
                            TILE_BYTES, full);
        }
}

/* Where a reader is in the ring. Counting spares it a division for each turn. */
typedef struct ring_place {
    uint32_t slot, round, slot_before;
} ring_place;

/* A slot is given back once the products after its own have started. */
SHOAL_FN void multiply_chunks(const hopper_block &block, ring_place *at, int32_t (&sums)[SUMS]) {
    const uint32_t own = value_of_lane(threadIdx.x / GROUP_THREADS, 0) * GROUP_QUERIES * AXIS_STEP;
#pragma unroll 1
    for (uint32_t chunk = 0; chunk < block.chunks; chunk++) {
        const quantum *queries = block.queries_of(chunk, at->slot) + own,
                      *points = block.memory->points[at->slot];
        await_barrier(&block.ring->full[at->slot], at->round);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        start_products(sums, queries, points, chunk > 0);
        start_products(sums, queries + 2 * BRICK_BYTES, points + 2 * BRICK_BYTES, true);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (chunk > 0 && own_lane() == 0)
            arrive_at(&block.ring->read[at->slot_before]);
        const bool is_last = at->slot == RING_SLOTS - 1;
        *at = {is_last ? 0 : at->slot + 1, at->round + is_last, at->slot};
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS::"memory");
    if (own_lane() == 0)
        arrive_at(&block.ring->read[at->slot_before]);
}

SHOAL_FN void pass_on(const product_state *products, const hopper_block &block,
                      waiting_candidate candidate) {
    add_candidate(products, block.first_query + candidate.query, block.begin + candidate.point,
                  candidate.excess);
}

/* Nearly always none passes. The rare others go through local memory, so that one copy of the code
 * after it serves them all. */
SHOAL_FN uint64_t passing_sums(const int32_t (&sums)[SUMS], const int32_t *half_norms,
                               const int32_t (&thresholds)[2], int32_t *excesses) {
    enum { PART = 16, PARTS = SUMS / PART };
    int32_t greatest[PARTS][2];
    bool has_any = false;
    SHOAL_UNROLL
    for (int part = 0; part < PARTS; part++) {
        greatest[part][0] = greatest[part][1] = INT32_MIN;
        SHOAL_UNROLL
        for (int k = part * PART; k < (part + 1) * PART; k += 2) {
            const int2 norms = *(const int2 *)(half_norms + k / 4 * OCTET);
            int32_t &own = greatest[part][k / 2 % 2];
            own = __viaddmax_s32(sums[k + 1], -norms.y, __viaddmax_s32(sums[k], -norms.x, own));
        }
        has_any |= (greatest[part][0] >= thresholds[0]) | (greatest[part][1] >= thresholds[1]);
    }
    uint64_t passed = 0;
    if (!has_any)
        return passed;
    SHOAL_UNROLL
    for (int part = 0; part < PARTS; part++) {
        if (greatest[part][0] < thresholds[0] && greatest[part][1] < thresholds[1])
            continue;
        uint32_t of_part = 0;
        SHOAL_UNROLL
        for (int k = part * PART; k < (part + 1) * PART; k++) {
            excesses[k] = sums[k] - ((const volatile int32_t *)half_norms)[k / 4 * OCTET + k % 2];
            of_part |= (uint32_t)(excesses[k] >= thresholds[k / 2 % 2]) << k % PART;
        }
        passed |= (uint64_t)of_part << part * PART;
    }
    return passed;
}

SHOAL_FN void filter_tiles(const product_state *products, const hopper_block &block) {
    const uint32_t query = threadIdx.x / WARP_SIZE * 2 * OCTET + own_lane() / 4;
    const int32_t thresholds[2] = {products->thresholds[block.first_query + query],
                                   products->thresholds[block.first_query + query + OCTET]};
    int32_t sums[SUMS] = {}, excesses[SUMS];
    ring_place at = {};
    for (uint32_t first = 0; first < block.end - block.begin; first += TILE_POINTS) {
        const uint32_t point = first + own_lane() % 4 * 2;
        multiply_chunks(block, &at, sums);
        for (uint64_t passed =
                 passing_sums(sums, block.memory->half_norms + point, thresholds, excesses);
             passed; passed &= passed - 1) {
            const int k = lowest_bit64(passed);
            const waiting_candidate candidate = {(uint16_t)(query + k / 2 % 2 * OCTET),
                                                 (uint16_t)(point + k / 4 * OCTET + k % 2),
                                                 excesses[k]};
            const uint32_t seat = atomicAdd(&block.ring->candidates, 1);
            if (seat < WAITING_ROOM)
                block.memory->waiting[seat] = candidate;
            else
                pass_on(products, block, candidate);
        }
        __syncwarp();
    }
}

#endif

static __global__ void __launch_bounds__(HOPPER_THREADS, 1)
    hopper_products_kernel(const __grid_constant__ product_state products, stop_signal stop) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ __align__(BRICK_BYTES) hopper_memory memory[];
    __shared__ tile_ring ring;
    hopper_block block = {&ring, memory};
    block.first_query = products.batch.begin + blockIdx.x * PRODUCT_BLOCK;
    block.begin = products.slab.begin + blockIdx.y * HOPPER_BLOCK_POINTS;
    block.end = min(block.begin + HOPPER_BLOCK_POINTS, (uint32_t)products.slab.end);
    if (products.each_pair_once)
        block.end = min(block.end, block.first_query + PRODUCT_BLOCK);
    block.chunks = products.axes / AXIS_STEP;
    if (threadIdx.x == 0)
        ring.candidates = 0;
    if (threadIdx.x < RING_SLOTS) {
        open_barrier(&ring.full[threadIdx.x], 1);
        open_barrier(&ring.read[threadIdx.x], MULTIPLYING_THREADS / WARP_SIZE);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    if (__syncthreads_or(is_stopped(stop)) || block.begin >= block.end)
        return;
    if (threadIdx.x < MULTIPLYING_THREADS)
        filter_tiles(&products, block);
    else if (own_lane() == 0)
        fetch_tiles(&products, block);
    __syncwarp();
    __syncthreads();
    for (uint32_t at = threadIdx.x; at < min(ring.candidates, WAITING_ROOM); at += HOPPER_THREADS)
        pass_on(&products, block, memory->waiting[at]);
#endif
}

/* Returns false if the GPU is none for it. The kernel is then empty, and so has no shared
 * memory. */
static bool multiply_on_hopper(shoal_context *context, const product_state *products,
                               int64_t queries) {
    cudaFuncAttributes attributes = {};
    if (failed(context) ||
        !shoal_cuda_check(context, cudaFuncGetAttributes(&attributes, hopper_products_kernel),
                          "loading a kernel") ||
        attributes.sharedSizeBytes < 2 * RING_SLOTS * sizeof(uint64_t))
        return false;
    cudaFuncSetAttribute(hopper_products_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         sizeof(hopper_memory));
    const dim3 blocks(divide_up(queries, PRODUCT_BLOCK),
                      divide_up(products->slab.end - products->slab.begin, HOPPER_BLOCK_POINTS));
    const stop_signal stop =
        context->phase.is_watched ? shoal_cuda_stop_signal(context) : stop_signal{};
    hopper_products_kernel<<<blocks, HOPPER_THREADS, sizeof(hopper_memory), queue_on(context)>>>(
        *products, stop);
    if (shoal_cuda_check(context, cudaGetLastError(), "starting a kernel") && stop.word)
        shoal_cuda_watch(context, stop);
    return true;
}
