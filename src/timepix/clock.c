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
    const int64_t earliest = board->axis.latest - SKEW_TICKS + LATE_TICKS;
    if (board->chips[chip].anchor < earliest)
        board->chips[chip] = (chip_clock){.anchor = earliest};
}

/* The first time with these low bits that is not too late to arrive. */
static int64_t first_in_reach(int64_t anchor, int64_t ticks, int bits) {
    const int64_t earliest = anchor - LATE_TICKS;
    return earliest + ((ticks - earliest) & (((int64_t)1 << bits) - 1));
}

static void begin_axis(board_clock *board, int chip, int64_t ticks, int bits) {
    board->axis = (time_axis){.latest = ticks, .known_bits = bits};
    for (int other = 0; other < MAX_CHIPS; other++)
        board->chips[other].anchor = ticks - SKEW_TICKS + LATE_TICKS;
    board->chips[chip].anchor = ticks;
}

/* A stream may begin at any time of the board, and its first words do not tell how often their
 * clock had wrapped. If a wider word agrees with them but for whole periods, no time has passed. */
static void tie_wider_clock(time_axis *axis, int64_t ticks, int bits) {
    const int64_t step = nearest_step(axis->latest, ticks + axis->offset, axis->known_bits);
    if (llabs(step) < LATE_TICKS)
        axis->offset = axis->latest + step - ticks;
    axis->known_bits = bits;
}

/* This clock takes 81 days to wrap. If it falls it was set back, and the axis goes on. */
static int64_t global_time(time_axis *axis, int64_t anchor, int64_t ticks) {
    if (ticks + axis->offset < anchor - LATE_TICKS)
        axis->offset = first_in_reach(anchor, ticks + axis->offset, TRIGGER_CLOCK_BITS) - ticks;
    return ticks + axis->offset;
}

/* If the chip goes on where it was before one word's long jump, that word had a wrong time. It
 * would otherwise put all that follow whole periods late. */
static void forget_stray_word(time_axis *axis, chip_clock *own, int64_t ticks, int bits) {
    if (!own->may_go_back || own->is_confirmed || own->anchor - own->anchor_before < LATE_TICKS / 2)
        return;
    const time_axis before = own->axis_before;
    const int compared = SHOAL_MIN(bits, before.known_bits);
    if (is_near(nearest_step(own->anchor_before, ticks + before.offset, compared))) {
        *axis = before;
        *own = (chip_clock){.anchor = own->anchor_before};
    }
}

int64_t shoal_tpx3_unwrap(board_clock *board, int chip, int64_t ticks, int bits) {
    time_axis *axis = &board->axis;
    chip_clock *own = &board->chips[chip];
    if (axis->known_bits == 0) {
        begin_axis(board, chip, ticks, bits);
        return ticks;
    }
    forget_stray_word(axis, own, ticks, bits);
    const time_axis before = *axis;
    if (bits > axis->known_bits)
        tie_wider_clock(axis, ticks, bits);
    const int64_t time = bits == GLOBAL_CLOCK_BITS
                             ? global_time(axis, own->anchor, ticks)
                             : first_in_reach(own->anchor, ticks + axis->offset, bits);
    if (is_near(time - own->anchor)) {
        own->is_confirmed = true;
        return time;
    }
    /* A trigger is believed, since it may well be all that a long silence holds. */
    *own = (chip_clock){.anchor = SHOAL_MIN(time, LAST_TICK),
                        .may_go_back = own->is_confirmed && bits != TRIGGER_CLOCK_BITS,
                        .anchor_before = own->anchor,
                        .axis_before = before};
    axis->latest = SHOAL_MAX(axis->latest, own->anchor);
    return time;
}
