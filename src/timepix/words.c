#include "timepix/words.h"

#include <inttypes.h>

#define TICK_NS 25.0
#define HIT_FINE_NS (TICK_NS / 16)
#define TRIGGER_STEP_NS (TICK_NS / 8)

enum { TRIGGER_FINE_STEPS = 12 };

/* A word's top four bits, and for the others its top eight. */
enum { HIT = 0xb };
enum {
    GLOBAL_LOW = 0x44,
    GLOBAL_HIGH = 0x45,
    RISING_1 = 0x6f,
    FALLING_1 = 0x6a,
    RISING_2 = 0x6e,
    FALLING_2 = 0x6b
};

static inline bool is_hit(uint64_t word) {
    return bits_of(word, 60, 63) == HIT;
}

/* The chip counts the low 14 bits, and the board adds the others. */
static inline int64_t hit_ticks(uint64_t word) {
    return bits_of(word, 0, 15) << 14 | bits_of(word, 30, 43);
}

static inline void store_hit(hit_columns hits, int64_t at, chip_map map, uint64_t word,
                             int64_t time) {
    /* The address is a double column, a block of 2 x 4 pixels in it, and a pixel in that. */
    const int32_t column = (int32_t)(2 * bits_of(word, 53, 59) + bits_of(word, 46, 46));
    const int32_t row = (int32_t)(4 * bits_of(word, 47, 52) + bits_of(word, 44, 45));
    hits.x[at] = along(map.x, column, row);
    hits.y[at] = along(map.y, column, row);
    hits.tot[at] = (uint16_t)bits_of(word, 20, 29);
    hits.time[at] = TICK_NS * (double)time - HIT_FINE_NS * (double)bits_of(word, 16, 19);
}

/* Nearly all words are decoded here. Returns how many hits in a row were near the chip's anchor. */
static size_t decode_near_hits(decoding *call, int chip, const unsigned char *words, size_t count) {
    const chip_map map = call->decoder->maps[chip];
    chip_clock *clock = &call->decoder->clock.chips[chip];
    const hit_columns hits = call->hits;
    const int64_t anchor = clock->anchor, first = call->n_hits;
    size_t done = 0;
    for (; done < count; done++) {
        const uint64_t word = word_at(words + done * WORD_BYTES);
        const int64_t step = nearest_step(anchor, hit_ticks(word), HIT_CLOCK_BITS);
        if (!is_hit(word) || !is_near(step))
            break;
        store_hit(hits, first + (int64_t)done, map, word, anchor + step);
    }
    clock->is_confirmed |= done > 0;
    call->n_hits += (int64_t)done;
    return done;
}

static void decode_hit(decoding *call, int chip, uint64_t word) {
    shoal_tpx3_decoder *decoder = call->decoder;
    if (!decoder->maps[chip].is_placed) {
        shoal_fail(call->context, SHOAL_ERROR_VALUE,
                   "the chunk at byte %" PRId64 " has hits of chip %d, which is not in the layout",
                   decoder->position, chip);
        return;
    }
    const int64_t time = shoal_tpx3_unwrap(&decoder->clock, chip, hit_ticks(word), HIT_CLOCK_BITS);
    store_hit(call->hits, call->n_hits++, decoder->maps[chip], word, time);
}

static void decode_trigger(decoding *call, int chip, uint64_t word, int input, bool rising) {
    const int64_t ticks =
        shoal_tpx3_unwrap(&call->decoder->clock, chip, bits_of(word, 12, 43), TRIGGER_CLOCK_BITS);
    /* The fine time counts from 1. Any value outside its range says nothing. */
    const int64_t fine = bits_of(word, 5, 8) - 1;
    const double part =
        0 < fine && fine < TRIGGER_FINE_STEPS ? (double)fine / TRIGGER_FINE_STEPS : 0;
    const double time =
        TICK_NS * (double)ticks + TRIGGER_STEP_NS * ((double)bits_of(word, 9, 11) + part);
    double *latest = &call->decoder->latest_trigger[input - 1][rising];
    const bool is_repeated = time <= *latest;
    if (!is_repeated)
        *latest = time;
    const trigger_columns out = call->triggers;
    const int64_t at = call->n_triggers++;
    if (!out.time)
        return;
    out.chip[at] = (uint8_t)chip;
    out.input[at] = (uint8_t)input;
    out.rising[at] = rising;
    out.repeated[at] = is_repeated;
    out.time[at] = time;
}

/* A reading is two words, the low part first, and others may come between them. */
static void decode_global_clock(shoal_tpx3_decoder *decoder, int chip, uint64_t word, bool is_low) {
    if (is_low)
        decoder->global_low[chip].ticks = (uint32_t)bits_of(word, 16, 47);
    else if (decoder->global_low[chip].awaits_high_part)
        shoal_tpx3_unwrap(&decoder->clock, chip,
                          bits_of(word, 16, 31) << 32 | decoder->global_low[chip].ticks,
                          GLOBAL_CLOCK_BITS);
    decoder->global_low[chip].awaits_high_part = is_low;
}

/* Words of any other kind control the readout, and are skipped. */
static void decode_word(decoding *call, int chip, uint64_t word) {
    const int64_t kind = bits_of(word, 56, 63);
    if (is_hit(word))
        decode_hit(call, chip, word);
    else if (kind == RISING_1 || kind == FALLING_1)
        decode_trigger(call, chip, word, 1, kind == RISING_1);
    else if (kind == RISING_2 || kind == FALLING_2)
        decode_trigger(call, chip, word, 2, kind == RISING_2);
    else if (kind == GLOBAL_LOW || kind == GLOBAL_HIGH)
        decode_global_clock(call->decoder, chip, word, kind == GLOBAL_LOW);
}

void shoal_tpx3_decode_words(decoding *call, int chip, const unsigned char *words, size_t count) {
    shoal_tpx3_decoder *decoder = call->decoder;
    const int64_t first_hit = call->n_hits;
    shoal_tpx3_catch_up(&decoder->clock, chip);
    for (size_t done = 0; done < count && !failed(call->context);) {
        if (decoder->clock.axis.known_bits > 0 && decoder->maps[chip].is_placed)
            done += decode_near_hits(call, chip, words + done * WORD_BYTES, count - done);
        if (done < count)
            decode_word(call, chip, word_at(words + done++ * WORD_BYTES));
    }
    if (call->n_hits > first_hit)
        memset(call->hits.chip + first_hit, chip, (size_t)(call->n_hits - first_hit));
}
