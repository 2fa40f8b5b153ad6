/* Joining within tiles on the GPU. */
#pragma once

#include "cells/slots/cuda_deal.cuh"
#include "cells/slots/join.h"

enum { SEARCH_STEP = 8 };

/* One word that differs from a neighbour's as its pixel does, and from most others' by more. */
SHOAL_FN uint32_t signature_of(const slot_cell *own) {
    return ((uint32_t)own->channels[1] << 16) + (uint32_t)own->channels[0] +
           (uint32_t)(own->group * GOLDEN_STEP >> 32);
}

/* Bit k: the cell first + k may touch the one with this signature. */
SHOAL_FN uint32_t candidates_among(const uint32_t *signatures, int32_t first, int32_t count,
                                   uint32_t own) {
    enum { ONE_EACH = 0x10001, NEAR_BITS = 3 * ONE_EACH };
    uint32_t near = 0;
    for (int32_t done = 0; done < count; done += SEARCH_STEP) {
        uint32_t found = 0;
        SHOAL_UNROLL
        for (int k = 0; k < SEARCH_STEP; k++)
            if (((signatures[first + done + k] - (own - ONE_EACH)) & ~(uint32_t)NEAR_BITS) == 0)
                found |= 1 << k;
        near |= found << done;
    }
    return near & low_bits(count);
}

/* Puts a tile's cells that were dealt loosely at their places, in both memories. */
SHOAL_FN void put_in_order(slot_cell *dealt, int32_t count, slot_cell *tile) {
    enum { HALVES = sizeof(slot_cell) / sizeof(uint4) };
    if ((int32_t)threadIdx.x < count) {
        slot_cell own = dealt[threadIdx.x];
        const uint64_t place = own.time;
        own.time = 0;
        tile[place] = own;
    }
    __syncthreads();
    for (int32_t half = threadIdx.x; half < HALVES * count; half += TILE_PLACES)
        ((uint4 *)dealt)[half] = ((const uint4 *)tile)[half];
}

static __global__ void __launch_bounds__(TILE_PLACES)
    join_tile(const __grid_constant__ slot_state state) {
    __shared__ slot_cell cells[TILE_PLACES];
    __shared__ uint32_t signatures[TILE_PLACES + SEARCH_STEP];
    __shared__ int32_t parent[TILE_PLACES];
    await_kernel_before();
    const int32_t first = blockIdx.x * TILE_PLACES, own = threadIdx.x;
    const int32_t count = min(kept_cells(&state) - first, TILE_PLACES);
    const bool is_kept = own < count, is_loose = is_dealt_loosely(&state.cells);
    if (is_loose)
        put_in_order(state.dealt + first, count, cells);
    slot_cell cell = {};
    int32_t reach = 0;
    if (is_kept) {
        if (is_loose)
            cell = cells[own];
        else
            cells[own] = cell = state.dealt[first + own];
        reach = min(reach_of(&state, first + own, slot_of(&state, &cell)), own);
        check_dealt(&state.cells, &cell);
    }
    const uint32_t signature = signatures[own] = signature_of(&cell);
    parent[own] = own;
    __syncthreads();
    for (int32_t begin = own - reach; begin < own; begin += WORD_BITS)
        for (uint32_t near =
                 candidates_among(signatures, begin, min(own - begin, WORD_BITS), signature);
             near; near &= near - 1) {
            const int32_t other = begin + lowest_bit(near);
            if (cells_join(&state.cells, &cell, &cells[other]))
                unite_unseen(parent, own, other);
        }
    __syncthreads();
    if (!is_kept)
        return;
    int32_t root = own;
    while (parent[root] != root)
        root = parent[root];
    state.cells.sets.parent[first + own] = first + root;
    state.cells.sets.sizes[first + own] = 1;
    state.first_cells[first + own] = cell.cell;
}

static void join_in_tiles(shoal_context *context, const void *state, int64_t cells) {
    launch(context, join_tile, chained(divide_up(cells, TILE_PLACES), TILE_PLACES),
           *(const slot_state *)state);
}
