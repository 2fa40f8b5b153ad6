/* Finding the nodes in the rows of cells behind a word of nodes, on the CPU. */
#pragma once

#include "dbscan/grid/search.h"

enum {
    MOST_VISITS = WORD_BITS * ROWS_BEHIND,
    /* Searching is quicker than merging if fewer of a word's nodes look, or if the rows of a
     * vector of them hold more. */
    LEAST_LOOKING = 20,
    LONGEST_SPAN = 64,
    MOST_MERGED_CELLS = 1 << 30, /* which a merge counts in 32 bits */
};

/* Consecutive nodes, whose keys rise. */
typedef struct node_word {
    int32_t first, count;
    uint32_t looking;    /* a bit for each node that looks into some row, */
    const uint8_t *rows; /* and for each a bit for each such row; NULL if all look into all */
} node_word;

/* One row behind one of a word's nodes. */
typedef struct row_visit {
    int32_t member, row;
    range nodes;
} row_visit;

/* One row behind each of a word's nodes. */
typedef struct row_ranges {
    int32_t begin[WORD_BITS], end[WORD_BITS];
} row_ranges;

SHOAL_FN uint64_t packed_cell(const grid_state *grid, int32_t i) {
    return key_at(grid->packed.keys, i) >> CORNER_BITS;
}

/* A table with an entry for every cell is as quick, and a scattered layout's rows wrap round. */
SHOAL_FN bool is_worth_merging(const grid_state *grid, const node_word *word) {
    return grid->table.shift != CORNER_BITS && !grid->layout.scattered &&
           word->count == WORD_BITS && count_bits(word->looking) >= LEAST_LOOKING &&
           packed_cell(grid, word->first + WORD_BITS - 1) - packed_cell(grid, word->first) <=
               MOST_MERGED_CELLS;
}

/* Each lane's row begins `ahead` cells from `origin`, and all of them lie within `span`. So a
 * lane's range follows from counting the nodes of the span that come before its two ends. */
SHOAL_FN void merge_span(const grid_state *grid, uint64_t origin, vector_i32 ahead, range span,
                         int32_t *begins, int32_t *ends) {
    vector_i32 begin = (vector_i32){0} + span.begin, end = begin;
    if (length_of(span) > LONGEST_SPAN) {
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

/* One search of the table serves a vector of nodes. */
SHOAL_FN void merge_rows(const grid_state *grid, int32_t first, row_ranges *found) {
    const uint64_t cell = packed_cell(grid, first), *offsets = grid->layout.row_offset;
    int32_t ahead[WORD_BITS];
    for (int k = 0; k < WORD_BITS; k++)
        ahead[k] = (int32_t)(packed_cell(grid, first + k) - cell);
    range spans[ROWS_BEHIND][WORD_BITS / LANES_32];
    for (int row = 0; row < ROWS_BEHIND; row++)
        for (int k = 0; k < WORD_BITS; k += LANES_32) {
            const int32_t cells = ahead[k + LANES_32 - 1] - ahead[k] + ROW_CELLS;
            spans[row][k / LANES_32] =
                cell_range(&grid->table, cell + offsets[row] + (uint64_t)ahead[k], (uint64_t)cells);
        }
    for (int row = 0; row < ROWS_BEHIND; row++)
        for (int k = 0; k < WORD_BITS; k += LANES_32)
            merge_span(grid, cell + offsets[row], *(const vector_i32 *)(ahead + k),
                       spans[row][k / LANES_32], found[row].begin + k, found[row].end + k);
}

/* Writes a visit, and returns the list's length with it or without. Of its own row, a node sees
 * those before it. */
SHOAL_FN int add_visit(const node_word *word, row_visit visit, bool is_wanted, row_visit *visits,
                       int length) {
    visit.nodes.end = choose(visit.row == 0, word->first + visit.member, visit.nodes.end);
    visits[length] = visit;
    return length + (is_wanted & (length_of(visit.nodes) > 0));
}

SHOAL_FN int list_by_merging(const grid_state *grid, const node_word *word, row_visit *visits) {
    row_ranges found[ROWS_BEHIND];
    merge_rows(grid, word->first, found);
    int length = 0;
    for (int k = 0; k < WORD_BITS; k++) {
        SHOAL_UNROLL
        for (int row = 0; row < ROWS_BEHIND; row++) {
            const row_visit visit = {k, row, {found[row].begin[k], found[row].end[k]}};
            const bool is_wanted = !word->rows || word->rows[k] >> row & 1;
            length = add_visit(word, visit, is_wanted, visits, length);
        }
    }
    return length;
}

SHOAL_FN int search_visit(const grid_state *grid, const node_word *word, int member, int row,
                          row_visit *visits, int length) {
    const uint64_t key = key_at(grid->packed.keys, word->first + member);
    const row_visit visit = {member, row, row_range(grid, key, row)};
    return add_visit(word, visit, true, visits, length);
}

SHOAL_FN int search_all_rows(const grid_state *grid, const node_word *word, row_visit *visits) {
    int length = 0;
    for (int k = 0; k < word->count; k++) {
        SHOAL_UNROLL
        for (int row = 0; row < ROWS_BEHIND; row++)
            length = search_visit(grid, word, k, row, visits, length);
    }
    return length;
}

SHOAL_FN int search_some_rows(const grid_state *grid, const node_word *word, row_visit *visits) {
    uint16_t wanted[MOST_VISITS]; /* each is member + WORD_BITS * row */
    int count = 0, length = 0;
    for (uint32_t left = word->looking; left; left &= left - 1) {
        const int k = lowest_bit(left);
        SHOAL_UNROLL
        for (int row = 0; row < ROWS_BEHIND; row++) {
            wanted[count] = (uint16_t)(k + WORD_BITS * row);
            count += word->rows[k] >> row & 1;
        }
    }
    for (const uint16_t *next = wanted; next < wanted + count; next++)
        length = search_visit(grid, word, *next % WORD_BITS, *next / WORD_BITS, visits, length);
    return length;
}

/* Lists the rows that a word's nodes look into, but for the empty ones. Returns their number. */
SHOAL_FN int list_visits(const grid_state *grid, const node_word *word,
                         row_visit visits[MOST_VISITS]) {
    if (is_worth_merging(grid, word))
        return list_by_merging(grid, word, visits);
    return word->rows ? search_some_rows(grid, word, visits) : search_all_rows(grid, word, visits);
}
