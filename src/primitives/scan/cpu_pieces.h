/* Bringing a piece of a scan's arrays into the plain form that its loops take, and back.
 * A piece runs along one line, or across neighbouring lines at one position. */
#pragma once

#include "primitives/scan/job.h"

enum {
    PIECE_VALUES = 1024, /* a piece's buffers stay in the first-level cache */
    MIN_LINES_ACROSS = 4,
};

typedef struct scan_piece {
    line_start start; /* of its first line */
    int64_t position; /* of its first element */
    int count;
    bool across;
} scan_piece;

void shoal_cpu_plan_scan(shoal_context *context, scan_job *job, bool has_workspace);

/* The piece's values, packed and of the scan's type: where they lie, or else in `buffer`. */
const void *shoal_piece_values(const scan_job *job, const scan_piece *piece, void *buffer);

/* Writes -1 for a head and 0 otherwise. */
void shoal_piece_heads(const scan_job *job, const scan_piece *piece, int8_t *heads);

/* Where to write the packed results: where they belong, or else `buffer`. */
void *shoal_piece_results(const scan_job *job, const scan_piece *piece, void *buffer);

/* Takes results from that buffer to where they belong. */
void shoal_piece_deliver(const scan_job *job, const scan_piece *piece, const void *buffer);
