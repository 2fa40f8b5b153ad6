/* A decoder, and one call of it. The stream is little-endian words of 64 bits, in chunks that each
 * begin with a header and hold the words of one chip. */
#pragma once

#include <string.h>

#include "core/context.h"
#include "timepix/clock.h"
#include "timepix/layout.h"

enum {
    WORD_BYTES = 8,
    /* The longest chunk with its header, and the header after it, which shows that it is whole. */
    MAX_SPAN_BYTES = (1 << 16) + WORD_BYTES,
    TRIGGER_INPUTS = 2
};

struct shoal_tpx3_decoder {
    chip_map maps[MAX_CHIPS];
    board_clock clock;
    struct {
        uint32_t ticks;
        bool awaits_high_part;
    } global_low[MAX_CHIPS];
    double latest_trigger[TRIGGER_INPUTS][2]; /* by input, and by whether it rises */

    int64_t position; /* in the stream, of the first byte that is not decoded or skipped */
    int64_t n_damaged;
    bool is_lost; /* in damage that has been counted, and looking for a header */
    bool has_met_chunk, has_ended;

    size_t held_bytes; /* from `position` on: less than a span between calls */
    unsigned char held[2 * MAX_SPAN_BYTES];
};

typedef struct hit_columns {
    uint8_t *chip;
    int32_t *x, *y;
    uint16_t *tot;
    double *time;
} hit_columns;

typedef struct trigger_columns {
    uint8_t *chip, *input;
    bool *rising, *repeated;
    double *time;
} trigger_columns;

typedef struct decoding {
    shoal_context *context;
    shoal_tpx3_decoder *decoder;
    hit_columns hits;
    trigger_columns triggers; /* NULL if they are not wanted */
    int64_t n_hits, n_triggers;
} decoding;

static inline uint64_t word_at(const unsigned char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

/* Both ends are included. */
static inline int64_t bits_of(uint64_t word, int lowest, int highest) {
    return (int64_t)((word >> lowest) & (((uint64_t)2 << (highest - lowest)) - 1));
}
