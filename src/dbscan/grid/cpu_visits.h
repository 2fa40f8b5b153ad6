/* Linking, and labelling the borders, on the CPU: a word of points at a time.
 *
 * Point by point, each row would cost a chain of dependent loads, and end in a branch that cannot
 * be foreseen. So each step is taken for all rows of the word, and lists without a branch those
 * that go on to the next. The chains then overlap. */
#pragma once

#include "dbscan/grid/cpu_rows.h"
#include "dbscan/grid/label.h"
#include "dbscan/grid/link.h"

/* Links each node to one leader in each row, and returns those whose rows may hold more links. */
SHOAL_FN uint32_t link_sample(const grid_state *grid, int32_t first, int count) {
    point_word word = {first, count, low_bits(count), {0}};
    uint32_t followed = 0;
    for (int k = 0; k < count; k++) {
        const bool has_followers = length_of(followers_of(grid, first + k)) > 0;
        begin_lowest(grid, first + k, has_followers);
        followed |= (uint32_t)has_followers << k;
        word.rows[k] = low_bits(ROWS_BEHIND);
    }
    row_visit visits[MOST_VISITS];
    const int length = list_visits(grid, &word, ROWS_BEHIND, visits);

    node_pair links[MOST_VISITS];
    uint32_t unfinished_rows[WORD_BITS] = {0}, unfinished = 0;
    int linked = 0;
    for (const row_visit *visit = visits; visit < visits + length; visit++) {
        const int32_t k = visit->member;
        const uint32_t near = near_leaders(grid, visit->nodes, packed_point(grid, first + k));
        unfinished_rows[k] |=
            (uint32_t)is_unfinished_row(grid, visit->nodes, near, followed >> k & 1) << visit->row;
        links[linked] = (node_pair){first + k, first_near(visit->nodes, near)};
        linked += near != 0;
    }
    for (const node_pair *link = links; link < links + linked; link++)
        unite(grid->parent, link->a, link->b);
    for (int k = 0; k < count; k++) {
        grid->unfinished_rows[first + k] = (uint8_t)unfinished_rows[k];
        unfinished |= (uint32_t)(unfinished_rows[k] != 0) << k;
    }
    return unfinished;
}

SHOAL_FN void link_rest(const grid_state *grid, int32_t first, int count) {
    point_word word = {first, count, grid->unfinished[first / WORD_BITS].bits, {0}};
    if (!word.looking)
        return;
    for (int k = 0; k < count; k++)
        word.rows[k] = grid->unfinished_rows[first + k];
    row_visit visits[MOST_VISITS];
    const int length = list_visits(grid, &word, ROWS_BEHIND, visits);

    uint32_t apart[MOST_VISITS];
    int kept = 0;
    for (const row_visit *visit = visits; visit < visits + length; visit++) {
        apart[kept] = differing_mask(grid->root + visit->nodes.begin, length_of(visit->nodes),
                                     grid->root[first + visit->member]);
        visits[kept] = *visit;
        kept += apart[kept] != 0;
    }
    for (int next = 0; next < kept; next++)
        link_apart(grid, lanes_in_step(), members_of(grid, first + visits[next].member),
                   visits[next].nodes, apart[next]);
}

/* The least of `best` and the labels of the `near` nodes. */
SHOAL_FN uint32_t lower_by_leaders(const grid_state *grid, range nodes, uint32_t near,
                                   uint32_t best) {
    vector_i32 least = (vector_i32){0} + (int32_t)best;
    int k = 0;
    do {
        const vector_i32 labels = *(const vector_i32 *)(grid->root + nodes.begin + k);
        least = least_unsigned(least, labels | ~lanes_of_bits(near >> k));
        k += LANES_32;
    } while (k < length_of(nodes));
    return least_of_vector(least);
}

SHOAL_FN void label_border(const grid_state *grid, int32_t position, int count) {
    const int32_t first = count_of_cores(grid) + position;
    point_word word = {first, count, 0, {0}};
    uint32_t best[WORD_BITS];
    for (int k = 0; k < count; k++) {
        word.rows[k] = near_rows_of(grid, first + k);
        word.looking |= (uint32_t)(word.rows[k] != 0) << k;
        best[k] = NO_LABEL;
    }
    row_visit visits[MOST_VISITS];
    const int length = list_visits(grid, &word, GRID_ROWS, visits);

    int kept = 0;
    for (const row_visit *next = visits; next < visits + length; next++) {
        const row_visit visit = visits[kept] = *next;
        const uint32_t near =
            near_leaders(grid, visit.nodes, packed_point(grid, first + visit.member));
        best[visit.member] = lower_by_leaders(grid, visit.nodes, near, best[visit.member]);
        kept += length_of(followers_of_nodes(grid, visit.nodes)) > 0;
    }
    for (const row_visit *visit = visits; visit < visits + kept; visit++) {
        const int32_t k = visit->member;
        best[k] = lower_by_followers(grid, lanes_in_step(), visit->nodes,
                                     packed_point(grid, first + k), 0, best[k]);
    }
    for (int k = 0; k < count; k++)
        give_label(grid, first + k,
                   flip_border(choose(best[k] == NO_LABEL, NOISE, (int32_t)best[k])));
}
