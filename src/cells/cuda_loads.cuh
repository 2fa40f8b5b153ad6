/* Reading four cells in a row into a thread's registers, for the tiles. */
#pragma once

#include "cells/read.h"

enum { QUAD = 4 };

/* threadIdx.x, read anew. The compiler would compute all that follows from it before the first
 * tile, and then run out of registers to keep it in. */
SHOAL_FN uint32_t own_thread() {
    uint32_t thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread;
}

typedef struct loaded_cell {
    uint64_t module, event;
    int32_t channels[2];
    float weight; /* negative if the cell is dropped */
} loaded_cell;

/* The tiles' keys hold no wider columns. */
enum { COLUMN_BITS = 18, COLUMN_LIMIT = (1 << (COLUMN_BITS - 1)) - 2 };

SHOAL_FN bool fits_a_key(int32_t across) {
    return (uint32_t)across + COLUMN_LIMIT <= 2 * COLUMN_LIMIT;
}

/* Returns whether the cell is fit for a tile. */
SHOAL_FN bool load_any_cell(const cells_state *state, uint32_t index, loaded_cell *cell) {
    const double activation = activation_of(state, index);
    bool fit = is_activation(activation, state->threshold);
    cell->module = module_of(state, index);
    cell->event = event_of(state, index);
    cell->weight = activation > state->threshold ? (float)activation : -1;
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int64_t channel = channel_of(state, index, axis);
        cell->channels[axis] = (int32_t)channel;
        fit &= is_channel(channel, state->in[CELL_CHANNEL0 + axis].dtype);
    }
    return fit && fits_a_key(cell->channels[0]);
}

/* Whether a column is of 4-byte or 8-byte values that one or two vector loads bring four of. */
static inline bool loads_in_quads(const column *values) {
    const bool is_wide = values->dtype == SHOAL_INT64 || values->dtype == SHOAL_UINT64 ||
                         values->dtype == SHOAL_FLOAT64;
    return values->dtype >= SHOAL_INT32 && values->stride == (is_wide ? 8 : 4) &&
           (uintptr_t)values->data % sizeof(uint4) == 0;
}

/* How a tile kernel reads its columns. */
enum column_layout {
    ANY_COLUMNS,
    NARROW_QUADS, /* all in quads, of 32-bit channels and float32 activations */
    QUADS,
};

static inline column_layout layout_of(const column in[CELL_COLUMNS]) {
    for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++)
        if (!loads_in_quads(&in[which]) || in[CELL_EVENT].data)
            return ANY_COLUMNS;
    return in[CELL_CHANNEL0].stride == 4 && in[CELL_CHANNEL1].stride == 4 &&
                   in[CELL_ACTIVATION].dtype == SHOAL_FLOAT32
               ? NARROW_QUADS
               : QUADS;
}

SHOAL_FN int64_t widened(uint32_t low, uint32_t high, shoal_dtype dtype) {
    return dtype == SHOAL_INT32 ? (int32_t)low : (int64_t)((uint64_t)high << 32 | low);
}

/* One cell's module and channels, unchecked. The id stays in words until it is needed, since
 * putting them together would make the thread wait for its loads. */
typedef struct cell_place {
    uint32_t module_words[2];
    int32_t channels[2];
} cell_place;

template <column_layout LAYOUT>
SHOAL_FN cell_place load_place(const cells_state *state, uint32_t index) {
    if (LAYOUT == ANY_COLUMNS) {
        const uint64_t module = module_of(state, index);
        return {{(uint32_t)module, (uint32_t)(module >> 32)},
                {(int32_t)channel_of(state, index, 0), (int32_t)channel_of(state, index, 1)}};
    }
    const column *modules = &state->in[CELL_MODULE];
    const char *id = modules->data + (uint64_t)index * (uint32_t)modules->stride;
    cell_place place = {{*(const uint32_t *)id, *(const uint32_t *)(id + modules->stride - 4)}};
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const column *from = &state->in[CELL_CHANNEL0 + axis];
        place.channels[axis] =
            *(const int32_t *)(from->data + index * (LAYOUT == NARROW_QUADS ? 4 : from->stride));
    }
    return place;
}

template <column_layout LAYOUT>
SHOAL_FN uint64_t module_at(const cells_state *state, cell_place place) {
    const column *modules = &state->in[CELL_MODULE];
    uint32_t low = place.module_words[0], high = place.module_words[1];
    asm volatile("" : "+r"(low), "+r"(high)); /* or the compiler would move this up to the loads */
    const bool is_wide = LAYOUT == ANY_COLUMNS || modules->stride == sizeof(uint64_t);
    return (uint64_t)widened(low, is_wide ? high : 0, modules->dtype);
}

typedef struct quad_words {
    uint32_t low[QUAD], high[QUAD];
} quad_words;

SHOAL_FN quad_words load_quad(const column *from, uint32_t first, bool may_be_wide) {
    if (may_be_wide && from->stride == sizeof(uint64_t)) {
        const uint4 *pairs = (const uint4 *)(from->data + first * sizeof(uint64_t));
        const uint4 a = __ldg(pairs), b = __ldg(pairs + 1);
        return {{a.x, a.z, b.x, b.z}, {a.y, a.w, b.y, b.w}};
    }
    const uint4 words = __ldg((const uint4 *)(from->data + first * sizeof(uint32_t)));
    return {{words.x, words.y, words.z, words.w}, {0, 0, 0, 0}};
}

SHOAL_FN quad_words load_last_quad(const column *from, uint32_t first, uint32_t count,
                                   bool may_be_wide) {
    quad_words words;
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++) {
        const uint32_t *at =
            (const uint32_t *)(from->data + min(first + k, count - 1) * from->stride);
        words.low[k] = at[0];
        words.high[k] = may_be_wide && from->stride == sizeof(uint64_t) ? at[1] : 0;
    }
    return words;
}

SHOAL_FN int64_t integer_in(const quad_words *words, int k, shoal_dtype dtype) {
    return widened(words->low[k], words->high[k], dtype);
}

SHOAL_FN double real_in(const quad_words *words, int k, shoal_dtype dtype) {
    const int64_t whole = integer_in(words, k, dtype);
    if (is_float_dtype(dtype))
        return dtype == SHOAL_FLOAT32 ? __uint_as_float(words->low[k])
                                      : __longlong_as_double(whole);
    return dtype == SHOAL_UINT64 ? (double)(uint64_t)whole : (double)whole;
}

/* Beyond the input's end, its last cell stands in. Returns whether the cells are fit for a tile. */
template <column_layout LAYOUT>
SHOAL_FN bool load_cells(const cells_state *state, uint32_t first, uint32_t count,
                         loaded_cell cells[QUAD]) {
    bool fit = true;
    if (LAYOUT == ANY_COLUMNS) {
        SHOAL_UNROLL
        for (int k = 0; k < QUAD; k++)
            fit &= load_any_cell(state, min(first + k, count - 1), &cells[k]);
        return fit;
    }
    const column *in = state->in;
    quad_words words[CELL_COLUMNS];
    if (first + QUAD <= count) {
        SHOAL_UNROLL
        for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++)
            words[which] = load_quad(&in[which], first, LAYOUT == QUADS || which == CELL_MODULE);
    } else {
        SHOAL_UNROLL
        for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++)
            words[which] =
                load_last_quad(&in[which], first, count, LAYOUT == QUADS || which == CELL_MODULE);
    }
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++) {
        loaded_cell *cell = &cells[k];
        cell->module = (uint64_t)integer_in(&words[CELL_MODULE], k, in[CELL_MODULE].dtype);
        cell->event = 0;
        SHOAL_UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const shoal_dtype dtype = in[CELL_CHANNEL0 + axis].dtype;
            cell->channels[axis] = (int32_t)words[CELL_CHANNEL0 + axis].low[k];
            /* Negative narrow channels go to the general program, and so need no dtype. */
            fit &= LAYOUT == NARROW_QUADS
                       ? (uint32_t)cell->channels[axis] <= (axis ? GREATEST_CHANNEL : COLUMN_LIMIT)
                       : is_channel(integer_in(&words[CELL_CHANNEL0 + axis], k, dtype), dtype) &&
                             fits_a_key(cell->channels[0]);
        }
        if (LAYOUT == NARROW_QUADS) {
            const float activation = __uint_as_float(words[CELL_ACTIVATION].low[k]);
            const bool is_kept = activation > (float)state->threshold;
            fit &= ((activation >= 0) | !is_kept) & (fabsf(activation) <= FLT_MAX);
            cell->weight = is_kept ? activation : -1;
        } else {
            const double activation =
                real_in(&words[CELL_ACTIVATION], k, in[CELL_ACTIVATION].dtype);
            fit &= is_activation(activation, state->threshold);
            cell->weight = activation > state->threshold ? (float)activation : -1;
        }
    }
    return fit;
}

enum { CELLS_PER_LINE = 16 };

/* A block's next tile arrives in L2 while it works on this one. */
SHOAL_FN void prefetch_cells(const cells_state *state, uint32_t cell, uint32_t end) {
    if (cell >= end)
        return;
    SHOAL_UNROLL
    for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++)
        if (const column *from = &state->in[which]; from->data)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(from->data + cell * from->stride));
}

SHOAL_FN void prefetch_module(const detector_tables *detector, uint64_t id) {
    if (detector->is_dense && id - detector->lowest_id < detector->slot_count)
        asm volatile(
            "prefetch.global.L1 [%0];" ::"l"(&detector->slots[id - detector->lowest_id].design));
}
