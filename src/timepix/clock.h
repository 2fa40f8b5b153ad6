/* One time axis from the board's clock, of which a hit, a trigger and a reading of the global clock
 * each carry the low bits. All times here are in ticks of 25 ns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_CHIPS = 256 };
enum { HIT_CLOCK_BITS = 30, TRIGGER_CLOCK_BITS = 32, GLOBAL_CLOCK_BITS = 48 };

/* 0.1 s. A word this near to its chip's anchor does not move it, so most hits change no state. */
enum { NEAR_TICKS = 1 << 22 };

typedef struct time_axis {
    int64_t latest; /* of the chips' anchors */
    int64_t offset; /* the axis less the board's clock: whole periods of the hits' clock */
    int known_bits; /* of the widest word so far, and 0 before the first */
} time_axis;

typedef struct chip_clock {
    int64_t anchor;    /* the time of a recent word */
    bool is_confirmed; /* a later word was near the anchor */
    /* While the anchor rests on one word that may be a stray: how to go back. */
    bool may_go_back;
    int64_t anchor_before;
    time_axis axis_before;
} chip_clock;

typedef struct board_clock {
    time_axis axis;
    chip_clock chips[MAX_CHIPS];
} board_clock;

/* From `from` to the nearest time with these low bits. */
static inline int64_t nearest_step(int64_t from, int64_t ticks, int bits) {
    const int64_t half = (int64_t)1 << (bits - 1);
    return ((ticks - from + half) & (2 * half - 1)) - half;
}

static inline bool is_near(int64_t step) {
    return -NEAR_TICKS < step && step < NEAR_TICKS;
}

/* Before a chip's chunk: lets a chip that was silent follow the others. */
void shoal_tpx3_catch_up(board_clock *board, int chip);

/* The time of a chip's next word, which has these low bits of the clock. For a hit near the anchor
 * of a board that has begun, that is the anchor plus nearest_step, and it only confirms it. */
int64_t shoal_tpx3_unwrap(board_clock *board, int chip, int64_t ticks, int bits);
