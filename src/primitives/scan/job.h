/* A scan as its kernels see it: lines of equal length, always forwards, in any memory layout.
 *
 * A head is a position where the scan begins again. Where lines are too few to keep a device busy,
 * each is cut into chunks: one pass totals them, those totals are scanned, and a last pass seeds
 * each chunk with what came before it. The cuts depend on the shape alone, so floats repeat. */
#pragma once

#include <stdlib.h>

#include "core/kernel.h"
#include "shoal.h"

enum { LINE_AXES = SHOAL_MAX_RANK }; /* all of them, if the scan's axis is past the rank */

/* Signed and unsigned integers share their kernels, and so do minimum and maximum: 18 in all. */
typedef enum scan_type {
    SCAN_WORD32,
    SCAN_WORD64,
    SCAN_FLOAT32,
    SCAN_FLOAT64,
    SCAN_COMPLEX64,
    SCAN_COMPLEX128,
    SCAN_TYPES
} scan_type;
typedef enum scan_rule { RULE_ADD, RULE_MUL, RULE_LEAST, SCAN_RULES } scan_rule;

/* How the input differs from the scan's own type. */
typedef enum scan_source {
    FROM_SAME,
    FROM_INT8,
    FROM_UINT8,
    FROM_INT16,
    FROM_UINT16,
    FROM_BIT_COUNT /* of a 32-bit word */
} scan_source;

typedef enum scan_heads {
    NO_HEADS,
    HEADS_BY_KEY32,
    HEADS_BY_KEY64,
    HEADS_BY_FLAG, /* `keys` are bytes, 1 at a head */
    HEADS_BY_RUNS  /* a reduction: see run_index */
} scan_heads;

/* The runs of a key vector. */
typedef struct run_index {
    const bitmap_word *heads;   /* with one more mark after the last key */
    const int64_t *runs_before; /* of each word: its rank, in 64 bits */
} run_index;

typedef struct line_array {
    char *data;
    int64_t step, line_steps[LINE_AXES]; /* in bytes */
} line_array;

typedef enum scan_method {
    SCAN_ALONG,  /* neighbouring lanes take neighbouring positions of a line */
    SCAN_ACROSS, /* they take neighbouring lines */
    SCAN_FLAT    /* GPU: packed lines, end to end in a single pass */
} scan_method;

typedef struct scan_job {
    /* What to do */
    scan_type type;
    scan_rule rule;
    uint64_t flip; /* what RULE_LEAST xors values with before it compares them */
    scan_source source;
    scan_heads heads;
    bool exclusive;
    line_array in, out, keys; /* without keys, `keys` is stepped through but never read */
    run_index runs;
    int64_t length, lines, extents[LINE_AXES]; /* the first extent has the finest step */
    void *total;                               /* optional: receives the total of a single line */
    bool is_delivered;                         /* `out` is the call's own output */

    /* How, as the back end plans it */
    scan_method method;
    int lane_width, lane_values, stacked_warps; /* GPU: see primitives/scan/cuda_lines.cuh */
    int64_t chunk_length, chunks;
    int64_t
        period;    /* CPU: short lines were joined into one, with a head at each multiple of this */
    bool in_order; /* CPU: one thread takes the chunks in turn, and needs no pass for totals */
    size_t workspace_bytes;

    /* The running pass */
    bool totals_only;
    uint32_t first_block, first_chunk; /* of a launch that takes only part of the pass */
    void *workspace;      /* begins with each chunk's total, at [chunk * lines + line] */
    uint8_t *chunk_heads; /* whether the chunk has a head */
} scan_job;

typedef struct scan_kernels {
    /* Chooses how. Without a workspace, the plan has one chunk. */
    void (*plan)(shoal_context *, scan_job *, bool has_workspace);
    void (*run)(shoal_context *, const scan_job *);
} scan_kernels;

DECLARE_VARIANT(scan_kernels, scan_word32_add)
DECLARE_VARIANT(scan_kernels, scan_word32_mul)
DECLARE_VARIANT(scan_kernels, scan_word32_least)
DECLARE_VARIANT(scan_kernels, scan_word64_add)
DECLARE_VARIANT(scan_kernels, scan_word64_mul)
DECLARE_VARIANT(scan_kernels, scan_word64_least)
DECLARE_VARIANT(scan_kernels, scan_float32_add)
DECLARE_VARIANT(scan_kernels, scan_float32_mul)
DECLARE_VARIANT(scan_kernels, scan_float32_least)
DECLARE_VARIANT(scan_kernels, scan_float64_add)
DECLARE_VARIANT(scan_kernels, scan_float64_mul)
DECLARE_VARIANT(scan_kernels, scan_float64_least)
DECLARE_VARIANT(scan_kernels, scan_complex64_add)
DECLARE_VARIANT(scan_kernels, scan_complex64_mul)
DECLARE_VARIANT(scan_kernels, scan_complex64_least)
DECLARE_VARIANT(scan_kernels, scan_complex128_add)
DECLARE_VARIANT(scan_kernels, scan_complex128_mul)
DECLARE_VARIANT(scan_kernels, scan_complex128_least)

SHOAL_HOST_FN int value_bytes(scan_type type) {
    if (type == SCAN_WORD32 || type == SCAN_FLOAT32)
        return 4;
    return type == SCAN_COMPLEX128 ? 16 : 8;
}

SHOAL_HOST_FN int key_bytes(scan_heads heads) {
    return heads == HEADS_BY_KEY64 ? 8 : 4;
}

/* Whether the elements of a line are closer together than the lines. */
SHOAL_HOST_FN bool axis_is_finest(const scan_job *job) {
    return job->lines == 1 || llabs(job->in.step) < llabs(job->in.line_steps[0]);
}

/* Whether each line begins where the one before it ends, in all arrays. */
SHOAL_HOST_FN bool lines_are_end_to_end(const scan_job *job) {
    return job->lines == 1 || (job->lines == job->extents[0] && job->heads != HEADS_BY_RUNS &&
                               job->in.line_steps[0] == job->in.step * job->length &&
                               job->out.line_steps[0] == job->out.step * job->length &&
                               job->keys.line_steps[0] == job->keys.step * job->length);
}

SHOAL_HOST_FN bool has_heads(const scan_job *job) {
    return job->heads != NO_HEADS || job->period > 0;
}

typedef struct line_start {
    const char *in, *keys;
    char *out;
} line_start;

SHOAL_FN line_start start_of_line(const scan_job *job, int64_t line) {
    line_start start = {job->in.data, job->keys.data, job->out.data};
    SHOAL_UNROLL
    for (int axis = 0; axis < LINE_AXES; axis++) {
        const int64_t outer = line < job->extents[axis] ? 0 : line / job->extents[axis];
        const int64_t index = line - outer * job->extents[axis];
        start.in += index * job->in.line_steps[axis];
        start.keys += index * job->keys.line_steps[axis];
        start.out += index * job->out.line_steps[axis];
        line = outer;
    }
    return start;
}

/* For any source but FROM_SAME, as a 32-bit word. */
SHOAL_FN uint32_t widened(scan_source source, const char *address) {
    switch (source) {
    case FROM_INT8:
        return (uint32_t)(int32_t)*(const int8_t *)address;
    case FROM_UINT8:
        return *(const uint8_t *)address;
    case FROM_INT16:
        return (uint32_t)(int32_t)*(const int16_t *)address;
    case FROM_UINT16:
        return *(const uint16_t *)address;
    default:
        return (uint32_t)count_bits(*(const uint32_t *)address);
    }
}

SHOAL_FN bool begins_run(const run_index *runs, int64_t position) {
    return is_marked(runs->heads + position / WORD_BITS, (uint32_t)(position % WORD_BITS));
}

/* The number of runs that begin before `position`. */
SHOAL_FN int64_t runs_before(const run_index *runs, int64_t position) {
    const uint32_t bits = runs->heads[position / WORD_BITS].bits;
    return runs->runs_before[position / WORD_BITS] +
           count_bits(bits & low_bits((int)(position % WORD_BITS)));
}

SHOAL_FN bool keys_differ(scan_heads kind, const char *key, int64_t back) {
    if (kind == HEADS_BY_KEY64)
        return *(const uint64_t *)key != *(const uint64_t *)(key - back);
    return *(const uint32_t *)key != *(const uint32_t *)(key - back);
}

/* Whether the element at `position`, whose key is at `key`, is a head. The start of a line need
 * not count as one, since nothing comes before it. */
SHOAL_FN bool is_head(scan_heads heads, const scan_job *job, const char *key, int64_t position) {
    switch (heads) {
    case HEADS_BY_KEY32:
    case HEADS_BY_KEY64:
        return keys_differ(heads, key, position > 0 ? job->keys.step : 0);
    case HEADS_BY_FLAG:
        return *key;
    case HEADS_BY_RUNS:
        return begins_run(&job->runs, position);
    default:
        return false;
    }
}

/* Where the result at `position` goes. A reduction keeps only the last of each run: else NULL. */
SHOAL_FN char *result_address(const scan_job *job, char *line, int64_t position) {
    if (job->heads != HEADS_BY_RUNS)
        return line + position * job->out.step;
    if (!begins_run(&job->runs, position + 1))
        return NULL;
    return line + (runs_before(&job->runs, position + 1) - 1) * job->out.step;
}
