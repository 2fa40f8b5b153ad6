/* The CPU's scan kernels, built once for each value type, rule and vector width. */
#include <pthread.h>

#include "core/pool.h"
#include "cpu/vector.h"
#include "primitives/scan/algebra.h"
#include "primitives/scan/cpu_pieces.h"
#ifndef SCAN_COMPLEX
#include "primitives/scan/cpu_vector.h"
#endif

enum { GRAIN_VALUES = 1 << 15, STREAMING_BYTES = 32 << 20, PREFETCH_VALUES = 1024 / sizeof(value) };

/* ---- Along a line ---------------------------------------------------------------------------- */

/* `total` starts at the identity and `running` at the chunk's seed. Kept apart, they give the same
 * bits whether a chunk's total is found in a pass of its own or together with its results. */
typedef struct progress_along {
    value running, total;
    bool has_head;
} progress_along;

typedef enum head_form { WITHOUT_HEADS, HEADS_AS_BYTES, HEADS_FROM_KEYS } head_form;

/* A piece in the form that the loops take. */
typedef struct packed_piece {
    const value *in;
    const int8_t *heads;
    const part_bits *keys; /* or keys as wide as the values, with one before the first */
    value *out;
    int count;
    bool exclusive;
    bool streaming; /* `out` is aligned, and too large to be worth caching */
} packed_piece;

#ifndef SCAN_COMPLEX
/* A bit for each lane that is no head. */
SHOAL_FN uint32_t plain_lanes(const packed_piece *piece, int64_t k, head_form form) {
    if (form == HEADS_FROM_KEYS) {
        prefetch(piece->keys + k + PREFETCH_VALUES);
        return equal_lanes(piece->keys + k, piece->keys + k - 1);
    }
    return form == HEADS_AS_BYTES ? zero_bytes(piece->heads + k) : low_bits(LANES);
}

/* Stores one vector's results, and returns what the vector itself comes to, in all lanes. */
SHOAL_FN values scan_vector(const packed_piece *piece, int64_t k, const lane_masks *masks,
                            values running, part_bits flip) {
    prefetch(piece->in + k + PREFETCH_VALUES);
    const values sums = scan_lanes(*(const values *)(piece->in + k), masks, flip);
    values results = after(running, masks->earlier_vectors, sums, flip);
    if (piece->exclusive) {
        results =
            where((lane_mask){EACH_LANE(LANE_IS, 0)}, running, SHUFFLE(results, LANE_BEFORE, 0));
        results = where(masks->no_head, results, in_all_lanes(identity(flip)));
    }
    store_vector(piece->out + k, (vector_i32)results, piece->streaming);
    return last_in_all_lanes(sums);
}

/* Takes all whole vectors, and returns how many values that is.
 *
 * Keys are compared a vector ahead. Otherwise the key before a vector would be loaded just after a
 * store that often has the same offset in its page, and the load would wait for it. */
SHOAL_FN int scan_vectors(progress_along *line, const packed_piece *piece, head_form form,
                          part_bits flip) {
    const int end = piece->count - piece->count % LANES;
    if (end <= 0)
        return 0;
    values running = in_all_lanes(line->running), total = in_all_lanes(line->total);
    const lane_masks headless = masks_of(low_bits(LANES));
    uint32_t plain = plain_lanes(piece, 0, form);
    int64_t k = 0;
    if (form == WITHOUT_HEADS || !line->has_head)
        for (; k < end && plain == low_bits(LANES); k += LANES) {
            plain = plain_lanes(piece, SHOAL_MIN(k + LANES, end - LANES), form);
            const values whole = scan_vector(piece, k, &headless, running, flip);
            running = combine_lanes(running, whole, flip);
            total = combine_lanes(total, whole, flip);
        }
    if (form != WITHOUT_HEADS && k < end) {
        for (; k < end; k += LANES) {
            const lane_masks *masks = &mask_table[plain];
            plain = plain_lanes(piece, SHOAL_MIN(k + LANES, end - LANES), form);
            running = after(running, masks->all, scan_vector(piece, k, masks, running, flip), flip);
        }
        total = running; /* the seed ends at a head */
        line->has_head = true;
    }
    line->running = running[0];
    line->total = total[0];
    return end;
}
#endif

SHOAL_FN void scan_along(progress_along *line, packed_piece piece, head_form form, part_bits flip) {
    int k = 0;
#ifndef SCAN_COMPLEX
    if (piece.streaming && !piece.exclusive) { /* the usual long scan, with no branch on either */
        const packed_piece usual = {piece.in,    piece.heads, piece.keys, piece.out,
                                    piece.count, false,       true};
        k = scan_vectors(line, &usual, form, flip);
    } else {
        k = scan_vectors(line, &piece, form, flip);
    }
#endif
    progress_along own = *line;
    for (; k < piece.count; k++) {
        const bool head = form == HEADS_FROM_KEYS ? piece.keys[k] != piece.keys[k - 1]
                                                  : form == HEADS_AS_BYTES && piece.heads[k];
        advance(&own.total, piece.in[k], head, false, flip);
        piece.out[k] = advance(&own.running, piece.in[k], head, piece.exclusive, flip);
        own.has_head |= head;
    }
    *line = own;
}

static bool keys_are_usable(const scan_job *job, const scan_piece *piece) {
    return job->heads == (SCAN_PART_BITS == 32 ? HEADS_BY_KEY32 : HEADS_BY_KEY64) &&
           job->keys.step == sizeof(part_bits) && job->period == 0 && piece->position > 0;
}

static bool needs_no_buffers(const scan_job *job, const scan_piece *piece) {
    return job->source == FROM_SAME && job->in.step == sizeof(value) &&
           job->out.step == sizeof(value) && !job->totals_only &&
           (!has_heads(job) || keys_are_usable(job, piece));
}

static void run_along(const scan_job *job, int64_t chunk, int64_t line) {
    const part_bits flip = (part_bits)job->flip;
    const int64_t end = SHOAL_MIN((chunk + 1) * job->chunk_length, job->length);
    value seed = seed_of_chunk(job, chunk, line), buffer[PIECE_VALUES];
    int8_t heads[PIECE_VALUES];
    progress_along done = {seed, identity(flip), false};
    scan_piece piece = {.start = start_of_line(job, line), .position = chunk * job->chunk_length};
    for (; piece.position < end; piece.position += piece.count) {
        const int most = needs_no_buffers(job, &piece) ? GRAIN_VALUES : PIECE_VALUES;
        piece.count = (int)SHOAL_MIN(end - piece.position, most);
        const value *in = shoal_piece_values(job, &piece, buffer);
        value *out = shoal_piece_results(job, &piece, buffer);
        const bool streaming = out != buffer && out != in &&
                               (uintptr_t)out % STREAM_ALIGNMENT == 0 &&
                               job->lines * job->length > STREAMING_BYTES / (int)sizeof(value);
        packed_piece packed = {in, heads, NULL, out, piece.count, job->exclusive, streaming};
        if (!has_heads(job)) {
            scan_along(&done, packed, WITHOUT_HEADS, flip);
        } else if (keys_are_usable(job, &piece)) {
            packed.keys = (const part_bits *)piece.start.keys + piece.position;
            scan_along(&done, packed, HEADS_FROM_KEYS, flip);
        } else {
            shoal_piece_heads(job, &piece, heads);
            scan_along(&done, packed, HEADS_AS_BYTES, flip);
        }
        if (out == buffer)
            shoal_piece_deliver(job, &piece, buffer);
    }
    if (job->totals_only) {
        *chunk_total(job, chunk, line) = done.total;
        job->chunk_heads[chunk * job->lines + line] = done.has_head;
        return;
    }
    if (job->in_order && job->chunks > 1)
        *chunk_total(job, chunk, line) = advance(&seed, done.total, done.has_head, false, flip);
    if (job->total && end == job->length)
        *(value *)job->total = done.running;
}

static void run_items_along(const void *opaque, int64_t begin, int64_t end) {
    const scan_job *job = opaque;
    int64_t chunk = begin / job->lines, line = begin % job->lines;
    for (int64_t item = begin; item < end; item++) {
        run_along(job, chunk, line);
        if (++line == job->lines) {
            line = 0;
            chunk++;
        }
    }
    finish_streaming();
}

/* ---- Across lines ---------------------------------------------------------------------------- */

SHOAL_FN void scan_across(value *restrict running, const value *in, const int8_t *restrict heads,
                          value *out, int count, bool exclusive, part_bits flip) {
    for (int k = 0; k < count; k++)
        out[k] = advance(&running[k], in[k], heads && heads[k], exclusive, flip);
}

static void run_across(const scan_job *job, int64_t chunk, int64_t first_line, int count) {
    const part_bits flip = (part_bits)job->flip;
    const int64_t end = SHOAL_MIN((chunk + 1) * job->chunk_length, job->length);
    value running[PIECE_VALUES], buffer[PIECE_VALUES];
    int8_t heads[PIECE_VALUES];
    uint8_t has_head[PIECE_VALUES] = {0};
    for (int k = 0; k < count; k++)
        running[k] = seed_of_chunk(job, chunk, first_line + k);
    scan_piece piece = {start_of_line(job, first_line), chunk * job->chunk_length, count, true};
    for (; piece.position < end; piece.position++) {
        const value *in = shoal_piece_values(job, &piece, buffer);
        value *out = shoal_piece_results(job, &piece, buffer);
        if (job->heads == NO_HEADS) {
            scan_across(running, in, NULL, out, count, job->exclusive, flip);
        } else {
            shoal_piece_heads(job, &piece, heads);
            scan_across(running, in, heads, out, count, job->exclusive, flip);
            for (int k = 0; job->totals_only && k < count; k++)
                has_head[k] |= heads[k] & 1;
        }
        if (out == buffer)
            shoal_piece_deliver(job, &piece, buffer);
    }
    for (int k = 0; job->totals_only && k < count; k++) {
        *chunk_total(job, chunk, first_line + k) = running[k];
        job->chunk_heads[chunk * job->lines + first_line + k] = has_head[k];
    }
}

/* A piece stays within the finest line axis, where lines are evenly spaced. */
static int64_t pieces_across(const scan_job *job) {
    return divide_up(job->extents[0], PIECE_VALUES) * (job->lines / job->extents[0]);
}

static void run_items_across(const void *opaque, int64_t begin, int64_t end) {
    const scan_job *job = opaque;
    const int64_t pieces = pieces_across(job), in_axis = divide_up(job->extents[0], PIECE_VALUES);
    for (int64_t item = begin; item < end; item++) {
        const int64_t piece = item % pieces, offset = piece % in_axis * PIECE_VALUES;
        run_across(job, item / pieces, piece / in_axis * job->extents[0] + offset,
                   (int)SHOAL_MIN(job->extents[0] - offset, PIECE_VALUES));
    }
}

static void run(shoal_context *context, const scan_job *job) {
#ifndef SCAN_COMPLEX
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_mask_table);
#endif
    const bool along = job->method == SCAN_ALONG;
    const int64_t items = job->chunks * (along ? job->lines : pieces_across(job));
    const int64_t grain = divide_up(GRAIN_VALUES, job->lines * job->length / items);
    shoal_parallel_for(context, items, grain, along ? run_items_along : run_items_across, job);
}

DEFINE_VARIANT(scan_kernels, SCAN_TABLE) = {shoal_cpu_plan_scan, run};
