/* Every decision here rests on one span of bytes from the decoder's position, and waits until they
 * are all there. So the results do not depend on how the stream is cut. */
#include "timepix/chunks.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/portable.h"
#include "timepix/words.h"

static const char MARK[] = {'T', 'P', 'X', '3'};

static size_t stated_bytes(const unsigned char *header) {
    return (size_t)bits_of(word_at(header), 48, 63);
}

static int chip_of(const unsigned char *header) {
    return (int)bits_of(word_at(header), 32, 39);
}

static bool is_header(const unsigned char *word) {
    return memcmp(word, MARK, sizeof MARK) == 0 && stated_bytes(word) % WORD_BYTES == 0;
}

/* The first header from `at` on, aligned or not, or else the first place with no whole word. */
static size_t find_header(const unsigned char *bytes, size_t at, size_t count) {
    while (at + WORD_BYTES <= count && !is_header(bytes + at))
        at++;
    return at;
}

/* `at` counts from the decoder's position. */
static void note_damage(decoding *call, const char *state, size_t at, const char *detail) {
    char *warning = call->context->warning;
    call->decoder->n_damaged++;
    if (!*warning)
        (void)snprintf(warning, MAX_MESSAGE, "the data is %s at byte %" PRId64 ": %s", state,
                       call->decoder->position + (int64_t)at, detail);
}

/* Where a header should be and is not. This and the next return how many bytes they dealt with. */
static size_t skip_damage(decoding *call, const unsigned char *bytes, size_t count) {
    if (!call->decoder->is_lost)
        note_damage(call, "damaged", 0, "no chunk begins there, so all up to the next is left out");
    call->decoder->is_lost = true;
    return find_header(bytes, 1, count);
}

static size_t take_chunk(decoding *call, const unsigned char *bytes, size_t count, bool is_last) {
    const size_t stated_end = WORD_BYTES + stated_bytes(bytes), span = stated_end + WORD_BYTES;
    if (count < span && !is_last)
        return 0;
    call->decoder->is_lost = false;
    call->decoder->has_met_chunk = true;
    size_t end = SHOAL_MIN(stated_end, count), words = end / WORD_BYTES - 1;
    if (count != stated_end && (count < span || !is_header(bytes + stated_end))) {
        const size_t seen = SHOAL_MIN(count, span), next = find_header(bytes, WORD_BYTES, seen);
        if (next < end && next + WORD_BYTES <= seen) {
            /* If part of a word is missing, those after it are shifted, and we cannot tell which.
             */
            const bool is_aligned = next % WORD_BYTES == 0;
            end = next;
            words = is_aligned ? end / WORD_BYTES - 1 : 0;
            note_damage(call, "damaged", 0,
                        is_aligned ? "the chunk there has fewer words than it states"
                                   : "the chunk there has lost bytes, and is left out");
        } else if (count < stated_end)
            note_damage(call, "cut", (words + 1) * WORD_BYTES,
                        "its last chunk lacks the words from there on");
    }
    shoal_tpx3_decode_words(call, chip_of(bytes), bytes + WORD_BYTES, words);
    return end;
}

/* Returns how many bytes it dealt with. The others are fewer than a span, or none at the end. */
static size_t take_chunks(decoding *call, const unsigned char *bytes, size_t count, bool is_last) {
    shoal_tpx3_decoder *decoder = call->decoder;
    size_t done = 0;
    while (count - done >= WORD_BYTES && !failed(call->context)) {
        const size_t taken = is_header(bytes + done)
                                 ? take_chunk(call, bytes + done, count - done, is_last)
                                 : skip_damage(call, bytes + done, count - done);
        if (taken == 0)
            break;
        done += taken;
        decoder->position += (int64_t)taken;
    }
    if (!is_last || failed(call->context))
        return done;
    if (done < count && !decoder->is_lost)
        note_damage(call, "cut", 0, "less than a word follows");
    decoder->position += (int64_t)(count - done);
    return count;
}

void shoal_tpx3_decode_chunks(decoding *call, const unsigned char *bytes, size_t count,
                              bool is_last) {
    shoal_tpx3_decoder *decoder = call->decoder;
    /* One more span is enough to get past what is held. The rest is decoded where it lies. */
    const size_t held = decoder->held_bytes, added = SHOAL_MIN(count, (size_t)MAX_SPAN_BYTES);
    size_t done = 0;
    if (held > 0) {
        memcpy(decoder->held + held, bytes, added);
        const size_t taken =
            take_chunks(call, decoder->held, held + added, is_last && added == count);
        if (taken < held) {
            decoder->held_bytes = held + added - taken;
            if (taken > 0)
                memmove(decoder->held, decoder->held + taken, decoder->held_bytes);
            return;
        }
        done = taken - held;
    }
    done += take_chunks(call, bytes + done, count - done, is_last);
    decoder->held_bytes = failed(call->context) ? 0 : count - done;
    memcpy(decoder->held, bytes + done, decoder->held_bytes);
}
