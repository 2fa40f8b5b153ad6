/* Linking on the CPU: a word of nodes at a time.
 *
 * Node by node, each row would cost a chain of dependent loads, and end in a branch that cannot
 * be foreseen. So each step is taken for all rows of the word, and lists without a branch those
 * that go on to the next. The chains then overlap. */
#pragma once

#include "dbscan/grid/cpu_rows.h"
#include "dbscan/grid/link.h"

/* Links each node to one leader in each row, and returns those whose rows may hold more links. */
SHOAL_FN uint32_t link_sample(const grid_state *grid, int32_t first, int count) {
    const node_word word = {first, count, low_bits(count), NULL};
    uint32_t followed = 0;
    for (int k = 0; k < count; k++) {
        const bool has_followers = length_of(followers_of(grid, first + k)) > 0;
        begin_lowest(grid, first + k, has_followers);
        followed |= (uint32_t)has_followers << k;
    }
    row_visit visits[MOST_VISITS];
    const int length = list_visits(grid, &word, visits);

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
    const node_word word = {first, count, grid->unfinished[first / WORD_BITS].bits,
                            grid->unfinished_rows + first};
    if (!word.looking)
        return;
    row_visit visits[MOST_VISITS];
    const int length = list_visits(grid, &word, visits);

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
