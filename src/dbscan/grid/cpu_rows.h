/* Finding the nodes in the rows of cells around a word of packed points, on the CPU. */
#pragma once

#include "dbscan/grid/search.h"

enum {
    MOST_VISITS = WORD_BITS * GRID_ROWS,
    /* With fewer points that look, or more nodes to a vector of them, searching is quicker than
     * merging. */
    LEAST_MERGED_POINTS = 20,
    MOST_MERGED_NODES = 64,
    MOST_MERGED_CELLS = 1 << 30, /* which a merge counts in 32 bits */
};

/* Points that follow each other in the order of their keys. */
typedef struct point_word {
    int32_t first, count;
    uint32_t looking;         /* a bit for each point that looks into some row, */
    uint32_t rows[WORD_BITS]; /* and for each of these a bit for each such row */
} point_word;

/* One row around one of a word's points. */
typedef struct row_visit {
    int32_t member, row;
    range nodes;
} row_visit;

/* One row around each of a word's points. */
typedef struct row_ranges {
    int32_t begin[WORD_BITS], end[WORD_BITS];
} row_ranges;

SHOAL_FN uint64_t packed_cell(const grid_state *grid, int32_t i) {
    return key_at(grid->packed.keys, i) >> CORNER_BITS;
}

/* A table with an entry for every cell is as quick, and a scattered layout's rows wrap round. */
SHOAL_FN bool is_worth_merging(const grid_state *grid, const point_word *word) {
    return grid->table.shift != CORNER_BITS && !grid->layout.scattered &&
           word->count == WORD_BITS && count_bits(word->looking) >= LEAST_MERGED_POINTS &&
           packed_cell(grid, word->first + WORD_BITS - 1) - packed_cell(grid, word->first) <=
               MOST_MERGED_CELLS;
}

/* Each lane's row begins `ahead` cells from `origin`, and all of them lie within `span`. So a
 * lane's range follows from counting the nodes of the span that come before its two ends. */
SHOAL_FN void merge_span(const grid_state *grid, uint64_t origin, vector_i32 ahead, range span,
                         int32_t *begins, int32_t *ends) {
    vector_i32 begin = (vector_i32){0} + span.begin, end = begin;
    if (length_of(span) > MOST_MERGED_NODES) {
        for (int lane = 0; lane < LANES_32; lane++) {
            const range nodes = cell_range(&grid->table, origin + (uint64_t)ahead[lane], ROW_CELLS);
            begins[lane] = nodes.begin, ends[lane] = nodes.end;
        }
        return;
    }
    for (int32_t node = span.begin; node < span.end; node++) {
        const int32_t cell = (int32_t)(packed_cell(grid, node) - origin);
        begin -= cell < ahead;
        end -= cell < ahead + ROW_CELLS;
    }
    *(vector_i32 *)begins = begin;
    *(vector_i32 *)ends = end;
}

/* One search of the table serves a vector of points. */
SHOAL_FN void merge_rows(const grid_state *grid, int32_t first, int rows, row_ranges *found) {
    const uint64_t cell = packed_cell(grid, first), *offsets = grid->layout.row_offset;
    int32_t ahead[WORD_BITS];
    for (int k = 0; k < WORD_BITS; k++)
        ahead[k] = (int32_t)(packed_cell(grid, first + k) - cell);
    range spans[GRID_ROWS][WORD_BITS / LANES_32];
    for (int row = 0; row < rows; row++)
        for (int k = 0; k < WORD_BITS; k += LANES_32) {
            const int32_t cells = ahead[k + LANES_32 - 1] - ahead[k] + ROW_CELLS;
            spans[row][k / LANES_32] =
                cell_range(&grid->table, cell + offsets[row] + (uint64_t)ahead[k], (uint64_t)cells);
        }
    for (int row = 0; row < rows; row++)
        for (int k = 0; k < WORD_BITS; k += LANES_32)
            merge_span(grid, cell + offsets[row], *(const vector_i32 *)(ahead + k),
                       spans[row][k / LANES_32], found[row].begin + k, found[row].end + k);
}

/* Writes a visit, and returns the list's length with it or without. Of its own row, a point that
 * looks only behind sees the nodes before it. */
SHOAL_FN int add_visit(const point_word *word, int rows, row_visit visit, bool is_wanted,
                       row_visit *visits, int length) {
    if (rows == ROWS_BEHIND)
        visit.nodes.end = choose(visit.row == 0, word->first + visit.member, visit.nodes.end);
    visits[length] = visit;
    return length + (is_wanted & (length_of(visit.nodes) > 0));
}

SHOAL_FN int list_by_merging(const grid_state *grid, const point_word *word, int rows,
                             row_visit *visits) {
    row_ranges found[GRID_ROWS];
    merge_rows(grid, word->first, rows, found);
    int length = 0;
    for (int k = 0; k < WORD_BITS; k++) {
        SHOAL_UNROLL
        for (int row = 0; row < rows; row++) {
            const row_visit visit = {k, row, {found[row].begin[k], found[row].end[k]}};
            length = add_visit(word, rows, visit, word->rows[k] >> row & 1, visits, length);
        }
    }
    return length;
}

SHOAL_FN int list_by_searching(const grid_state *grid, const point_word *word, int rows,
                               row_visit *visits) {
    uint16_t wanted[MOST_VISITS]; /* each is member + WORD_BITS * row */
    int count = 0, length = 0;
    for (uint32_t left = word->looking; left; left &= left - 1) {
        const int k = lowest_bit(left);
        SHOAL_UNROLL
        for (int row = 0; row < rows; row++) {
            wanted[count] = (uint16_t)(k + WORD_BITS * row);
            count += (int)(word->rows[k] >> row & 1);
        }
    }
    for (int next = 0; next < count; next++) {
        const int k = wanted[next] % WORD_BITS, row = wanted[next] / WORD_BITS;
        const uint64_t key = key_at(grid->packed.keys, word->first + k);
        const row_visit visit = {k, row, row_range(grid, key, row)};
        length = add_visit(word, rows, visit, true, visits, length);
    }
    return length;
}

/* Lists the rows that a word's points look into and that have nodes, point by point. `rows` is
 * ROWS_BEHIND or GRID_ROWS. Returns their number. */
SHOAL_FN int list_visits(const grid_state *grid, const point_word *word, int rows,
                         row_visit visits[MOST_VISITS]) {
    return is_worth_merging(grid, word) ? list_by_merging(grid, word, rows, visits)
                                        : list_by_searching(grid, word, rows, visits);
}
