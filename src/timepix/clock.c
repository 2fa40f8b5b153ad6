#include "timepix/clock.h"

#include <stdlib.h>

#include "core/portable.h"

/* 3.4 s: how far a word may lie behind its chip's anchor. The rest of a period is for silence. */
#define LATE_TICKS ((int64_t)1 << 27)
/* 13.4 s: how far it may lie behind another chip's. */
#define SKEW_TICKS ((int64_t)1 << 29)
/* 57 years, which only noise reaches. Anchors stop here, so that nothing overflows. */
#define LAST_TICK ((int64_t)1 << 56)

void shoal_tpx3_catch_up(board_clock *board, int chip) {
    const int64_t earliest = board->latest - SKEW_TICKS + LATE_TICKS;
    if (board->chips[chip].anchor < earliest)
        board->chips[chip] = (chip_clock){.anchor = earliest};
}

/* The first time with these low bits that is not too late to arrive. */
static int64_t first_in_reach(int64_t anchor, int64_t ticks, int bits) {
    const int64_t earliest = anchor - LATE_TICKS;
    return earliest + ((ticks - earliest) & (((int64_t)1 << bits) - 1));
}

static void begin_axis(board_clock *board, int chip, int64_t ticks) {
    for (int other = 0; other < MAX_CHIPS; other++)
        board->chips[other].anchor = ticks - SKEW_TICKS + LATE_TICKS;
    board->chips[chip].anchor = board->latest = ticks;
}

/* A stream may begin at any time of the board, and its first words do not tell how often their
 * clock had wrapped. If a wider word agrees with them but for whole periods, no time has passed. */
static void tie_wider_clock(board_clock *board, int64_t ticks) {
    const int64_t step = nearest_step(board->latest, ticks + board->offset, board->known_bits);
    if (llabs(step) < LATE_TICKS)
        board->offset = board->latest + step - ticks;
}

/* This clock takes 81 days to wrap. If it falls it was set back, and the axis goes on. */
static int64_t global_time(board_clock *board, int64_t anchor, int64_t ticks) {
    if (ticks + board->offset < anchor - LATE_TICKS)
        board->offset = first_in_reach(anchor, ticks + board->offset, TRIGGER_CLOCK_BITS) - ticks;
    return ticks + board->offset;
}

/* One hit with a wrong time would otherwise put all that follow a period late. */
static void forget_stray_hit(board_clock *board, chip_clock *own, int64_t ticks, int bits) {
    if (!own->may_go_back || own->is_confirmed || own->anchor - own->anchor_before < LATE_TICKS / 2)
        return;
    if (is_near(nearest_step(own->anchor_before, ticks + board->offset, bits))) {
        board->latest = own->latest_before;
        *own = (chip_clock){.anchor = own->anchor_before};
    }
}

static void move_anchor(board_clock *board, chip_clock *own, int64_t time, int bits) {
    *own = (chip_clock){.anchor = SHOAL_MIN(time, LAST_TICK),
                        .may_go_back = own->is_confirmed && bits == HIT_CLOCK_BITS,
                        .anchor_before = own->anchor,
                        .latest_before = board->latest};
    board->latest = SHOAL_MAX(board->latest, own->anchor);
}

int64_t shoal_tpx3_unwrap(board_clock *board, int chip, int64_t ticks, int bits) {
    chip_clock *own = &board->chips[chip];
    if (board->known_bits == 0) {
        begin_axis(board, chip, ticks);
        board->known_bits = bits;
        return ticks;
    }
    forget_stray_hit(board, own, ticks, SHOAL_MIN(bits, board->known_bits));
    if (bits > board->known_bits) {
        tie_wider_clock(board, ticks);
        board->known_bits = bits;
    }
    const int64_t time = bits == GLOBAL_CLOCK_BITS
                             ? global_time(board, own->anchor, ticks)
                             : first_in_reach(own->anchor, ticks + board->offset, bits);
    if (is_near(time - own->anchor))
        own->is_confirmed = true;
    else
        move_anchor(board, own, time, bits);
    return time;
}
