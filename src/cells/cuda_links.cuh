/* A tile of cells in shared memory, and finding its clusters.
 *
 * A cut is where the module or event changes or a row is skipped. A piece is a stretch of cells of
 * which each touches the one before, and its first is its head. Most clusters are one piece between
 * two cuts, so only the heads that are not at a cut, the breaks, need any search. */
#pragma once

#include "cells/cuda_loads.cuh"
#include "cells/measure.h"
#include "cuda/launch.cuh"
#include "primitives/union_find.h"

enum {
    TILE_THREADS = 256,
    TILE_WARPS = TILE_THREADS / WARP_SIZE,
    OWN_CELLS = 2 * QUAD, /* a thread's, in a row */
    WARP_CELLS = WARP_SIZE * OWN_CELLS,
    WINDOW_CELLS = TILE_THREADS * OWN_CELLS,
    /* A tile is a whole number of warps' cells, and a cut must come among the next warp's. */
    LONG_TILE = WINDOW_CELLS - WARP_CELLS,
    SHORT_TILE = 3 * WARP_CELLS,
    NO_CUT = WINDOW_CELLS,
};

/* A key is the low bits of the row, the column, and two flags. Between cuts, keys that are near
 * each other differ as their cells do. */
enum {
    IS_CUT = 1,
    IS_HEAD = 2,
    KEY_FLAGS = IS_CUT | IS_HEAD,
    ONE_COLUMN = KEY_FLAGS + 1,
    ONE_ROW = ONE_COLUMN << COLUMN_BITS,
};
static_assert((WINDOW_CELLS & (WINDOW_CELLS - 1)) == 0, "the list of roots wraps round");
static_assert(WINDOW_CELLS < UINT32_MAX / ONE_ROW, "a key must hold all rows between two cuts");

typedef struct alignas(16) tile_memory {
    uint32_t keys[WINDOW_CELLS];
    float weights[WINDOW_CELLS];  /* negative if the cell is dropped */
    int32_t parent[WINDOW_CELLS]; /* and then, for a root, its cluster in the tile */
    uint16_t roots[WINDOW_CELLS];
    uint16_t list[WINDOW_CELLS]; /* each warp's breaks, and then the block's roots */
    int32_t warp_sums[TILE_WARPS];
    int32_t cuts[2]; /* around the block's own cells */
    int32_t clusters_before;
    uint32_t arrival; /* at the first meeting; it would cost every thread a register */
} tile_memory;

/* A bit for each of a thread's cells. */
typedef struct cell_marks {
    uint32_t cuts, heads, dropped;
    bool descends; /* some module id is below the last */
} cell_marks;

/* Moves a thread's values to or from its part of an array, in as few accesses as there can be. */
template <typename Value> SHOAL_FN void store_own(Value *array, const Value (&values)[OWN_CELLS]) {
    uint4 vectors[sizeof values / sizeof(uint4)];
    memcpy(vectors, values, sizeof values);
    SHOAL_UNROLL
    for (int k = 0; k < COUNT_OF(vectors); k++)
        ((uint4 *)(array + own_thread() * OWN_CELLS))[k] = vectors[k];
}

template <typename Value> SHOAL_FN void load_own(const Value *array, Value (&values)[OWN_CELLS]) {
    uint4 vectors[sizeof values / sizeof(uint4)];
    SHOAL_UNROLL
    for (int k = 0; k < COUNT_OF(vectors); k++)
        vectors[k] = ((const uint4 *)(array + own_thread() * OWN_CELLS))[k];
    memcpy(values, vectors, sizeof values);
}

/* ---- Filling the tile ---- */

SHOAL_FN uint32_t key_of(const loaded_cell *cell) {
    return (uint32_t)cell->channels[1] * ONE_ROW + (uint32_t)cell->channels[0] * ONE_COLUMN +
           ONE_ROW / 2;
}

/* How far to the side a cell of the next row may lie. */
SHOAL_FN uint32_t corner_of(const cells_state *state) {
    return state->joins_corners ? ONE_COLUMN : 0;
}

/* Marks the thread's cell k. Returns whether it is in order. */
SHOAL_FN bool compare_to_last(const cells_state *state, const loaded_cell *cell,
                              const loaded_cell *last, int k, cell_marks *marks) {
    const uint32_t corner = corner_of(state), step = key_of(cell) - key_of(last);
    const bool same = (cell->module == last->module) & (cell->event == last->event);
    const bool cut = !same | ((uint32_t)cell->channels[1] - (uint32_t)last->channels[1] > 1);
    if (cut)
        marks->cuts |= 1 << k;
    if ((step > ONE_COLUMN) & (step - ONE_ROW + corner > 2 * corner))
        marks->heads |= 1 << k;
    if (cell->weight < 0)
        marks->dropped |= 1 << k;
    marks->descends |=
        cell->event == last->event ? cell->module < last->module : cell->event < last->event;
    return (!same | (cell->channels[1] >= last->channels[1])) & (cut | ((int32_t)step >= 0));
}

/* The first warp finds the first cut of this tile, and the warp after the tile that of the next. */
SHOAL_FN void note_cut(const cells_state *state, tile_memory *tile, uint32_t cuts) {
    const int warp = own_thread() / WARP_SIZE;
    if (warp != 0 && warp * WARP_CELLS != state->tile_cells)
        return;
    const uint32_t first = cuts ? own_thread() * OWN_CELLS + lowest_bit(cuts) : NO_CUT;
    const uint32_t least = least_of_lanes(first);
    if (own_lane() == 0)
        tile->cuts[warp != 0] = (int32_t)least;
}

/* A cell's first parent is its piece's head, which is in its own warp. */
SHOAL_FN void store_keys(tile_memory *tile, uint32_t (&keys)[OWN_CELLS], cell_marks marks) {
    const int first = own_thread() * OWN_CELLS;
    const uint32_t heads = marks.heads & low_bits(OWN_CELLS);
    const uint32_t lanes_before = __ballot_sync(ALL_LANES, heads) & low_bits(own_lane());
    int32_t parents[OWN_CELLS];
    int32_t parent = __shfl_sync(ALL_LANES, first + highest_bit(heads), highest_bit(lanes_before));
    SHOAL_UNROLL
    for (int k = 0; k < OWN_CELLS; k++) {
        const bool is_head = marks.heads >> k & 1;
        keys[k] |= (marks.cuts >> k & 1) | (is_head ? IS_HEAD : 0);
        parents[k] = parent = is_head ? first + k : parent;
    }
    store_own(tile->keys, keys);
    store_own(tile->parent, parents);
}

/* Returns whether the tile is fit, on all threads. */
template <column_layout LAYOUT>
SHOAL_FN bool fill_tile(const cells_state *state, tile_memory *tile, uint32_t first, uint32_t count,
                        cell_marks *marks) {
    const uint32_t own_first = first + own_thread() * OWN_CELLS;
    uint32_t keys[OWN_CELLS];
    float weights[OWN_CELLS];
    const uint32_t cell_before = min(max(own_first, 1U), count) - 1;
    const cell_place before = load_place<LAYOUT>(state, cell_before);
    loaded_cell last;
    *marks = {own_first == 0, 0, 0, false};
    bool fit = true;
    SHOAL_UNROLL
    for (int done = 0; done < OWN_CELLS; done += QUAD) {
        loaded_cell cells[QUAD];
        fit &= load_cells<LAYOUT>(state, own_first + done, count, cells);
        if (done == 0)
            last = {module_at<LAYOUT>(state, before),
                    LAYOUT == ANY_COLUMNS ? event_of(state, cell_before) : 0,
                    {before.channels[0], before.channels[1]},
                    0};
        SHOAL_UNROLL
        for (int k = 0; k < QUAD; last = cells[k++]) {
            fit &= compare_to_last(state, &cells[k], &last, done + k, marks);
            keys[done + k] = key_of(&cells[k]);
            weights[done + k] = cells[k].weight;
        }
    }
    prefetch_module(&state->detector, last.module);
    /* Cells that are all apart, in modules that go up and down, are surely shuffled. */
    fit &= !__all_sync(ALL_LANES, marks->cuts == low_bits(OWN_CELLS)) |
           !__any_sync(ALL_LANES, marks->descends);
    const uint32_t absent =
        low_bits(OWN_CELLS) & ~low_bits(min(count - min(own_first, count), OWN_CELLS));
    marks->cuts |= absent;
    marks->dropped |= absent;
    /* A dropped cell ends a piece. So does a warp, which cannot see the cell before it. */
    const uint32_t of_lane_before = __shfl_up_sync(ALL_LANES, marks->dropped, 1) >> (OWN_CELLS - 1);
    marks->heads |=
        marks->cuts | marks->dropped | marks->dropped << 1 | of_lane_before | !own_lane();
    __syncthreads(); /* the last tile's readers */
    store_own(tile->weights, weights);
    store_keys(tile, keys, *marks);
    note_cut(state, tile, marks->cuts);
    return __syncthreads_and(fit);
}

/* ---- Linking ---- */

SHOAL_FN void join_if_kept(tile_memory *tile, int head, int other) {
    if (tile->weights[other] >= 0)
        unite_unseen(tile->parent, head, other);
}

/* Joins a piece to the earlier cells that touch it: back to the first that could, and then forwards
 * through both. Beyond its second row, a piece has only its own cells above it. */
SHOAL_FN void link_break(tile_memory *tile, int head, int32_t corner) {
    const uint32_t *keys = tile->keys;
    uint32_t own = keys[head] | KEY_FLAGS, key = keys[head];
    int other = head;
    for (; !(key & IS_CUT); other--) {
        key = keys[other - 1];
        const uint32_t back = own - (key | KEY_FLAGS);
        if (back > ONE_ROW + (uint32_t)corner)
            break;
        if (back <= ONE_COLUMN) /* behind a dropped cell, or in the warp before */
            join_if_kept(tile, head, other - 1);
    }
    for (int cell = head; other < head;) {
        const int32_t ahead = (int32_t)(own - ONE_ROW - (keys[other] | KEY_FLAGS));
        if (ahead >= -corner) {
            if (ahead <= corner)
                join_if_kept(tile, head, other);
            other++;
            continue;
        }
        key = keys[++cell];
        if (key & IS_HEAD)
            return;
        own = key | KEY_FLAGS;
    }
}

/* A warp lists its breaks, so that its lanes share them evenly. */
SHOAL_FN void link_breaks(const cells_state *state, tile_memory *tile, uint32_t breaks) {
    uint16_t *list = tile->list + own_thread() / WARP_SIZE * WARP_CELLS;
    const int through_lane = sum_through_lane(count_bits(breaks));
    for (int place = through_lane; breaks; breaks &= breaks - 1)
        list[--place] = (uint16_t)(own_thread() * OWN_CELLS + lowest_bit(breaks));
    const int count = __shfl_sync(ALL_LANES, through_lane, WARP_SIZE - 1);
    __syncwarp();
    for (int done = 0; done < count; done += WARP_SIZE) {
        if (done + own_lane() < count)
            link_break(tile, list[done + own_lane()], (int32_t)corner_of(state));
        __syncwarp();
    }
}

/* Notes each cell's root. Returns the thread's cells that are their own. */
SHOAL_FN uint32_t climb_to_roots(tile_memory *tile) {
    int32_t roots[OWN_CELLS];
    load_own(tile->parent, roots);
    uint32_t own_roots = 0;
    SHOAL_UNROLL
    for (int k = 0; k < OWN_CELLS; k++)
        own_roots |= (roots[k] == (int)own_thread() * OWN_CELLS + k) << k;
    for (int32_t moved = 1; moved;) {
        moved = 0;
        SHOAL_UNROLL
        for (int k = 0; k < OWN_CELLS; k++) {
            const int32_t above = tile->parent[roots[k]];
            moved |= above ^ roots[k];
            roots[k] = above;
        }
    }
    uint16_t narrow[OWN_CELLS];
    SHOAL_UNROLL
    for (int k = 0; k < OWN_CELLS; k++)
        narrow[k] = (uint16_t)roots[k];
    store_own(tile->roots, narrow);
    __syncwarp();
    return own_roots;
}

/* ---- Numbering ---- */

/* A warp sums for as long as its longest cluster takes, so the long ones are listed apart, from the
 * list's end. One scan counts both kinds, the long ones in the upper half of a word. */
enum { SHORT_CELLS = 4, LONG_SHIFT = 16, SHORT_MASK = (1 << LONG_SHIFT) - 1 };

typedef struct tile_clusters {
    int32_t count, long_ones;
} tile_clusters;

SHOAL_FN int listed_root(const tile_memory *tile, tile_clusters clusters, int k) {
    return tile->list[(uint32_t)(k - clusters.long_ones) % WINDOW_CELLS];
}

/* The thread's cells that have no cut soon after them. */
SHOAL_FN uint32_t far_from_cuts(uint32_t cuts) {
    const uint32_t next = __shfl_down_sync(ALL_LANES, cuts, 1);
    const uint32_t both = cuts | (own_lane() < WARP_SIZE - 1 ? next << OWN_CELLS : 0);
    uint32_t near = 0;
    SHOAL_UNROLL
    for (int k = 1; k <= SHORT_CELLS; k++)
        near |= both >> k;
    return ~near;
}

/* Lists the roots, and replaces their parents by their numbers in the tile. */
SHOAL_FN tile_clusters number_clusters(tile_memory *tile, uint32_t roots, uint32_t cuts) {
    const uint32_t long_roots = roots & far_from_cuts(cuts);
    const int32_t own = count_bits(roots & ~long_roots) | count_bits(long_roots) << LONG_SHIFT;
    const int32_t before = sum_before_thread(own, tile->warp_sums);
    const int32_t all = sum_of_lanes(own_lane() < TILE_WARPS ? tile->warp_sums[own_lane()] : 0);

    int32_t shorts = before & SHORT_MASK, longs = before >> LONG_SHIFT, numbers[OWN_CELLS];
    SHOAL_UNROLL
    for (int k = 0; k < OWN_CELLS; k++) {
        const bool is_root = roots >> k & 1, is_long = long_roots >> k & 1;
        numbers[k] = is_root ? shorts + longs : INT32_MIN;
        if (is_root)
            tile->list[is_long ? WINDOW_CELLS - 1 - longs : shorts] =
                (uint16_t)(own_thread() * OWN_CELLS + k);
        longs += is_long;
        shorts += is_root & !is_long;
    }
    store_own(tile->parent, numbers);
    return {(all & SHORT_MASK) + (all >> LONG_SHIFT), all >> LONG_SHIFT};
}
