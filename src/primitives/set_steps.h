/* Joining and numbering sets within a program. */
#pragma once

#include "primitives/program.h"
#include "primitives/sets.h"
#include "primitives/union_find.h"

typedef struct edge_ends {
    int32_t source, target;
} edge_ends;

SHOAL_FN void link_ends(int32_t *parent, uint32_t lanes, edge_ends ends) {
    const int32_t a = racy_load(&parent[start_of_chain(lanes, ends.source, ends.target)]);
    const int32_t b = racy_load(&parent[ends.target]);
    if (!repeats_lane_before(lanes, a, b) && a != b)
        unite(parent, a, b);
}

/* The roots of a batch of nodes, once no more sets are joined. Each node is pointed at every
 * ancestor that it reaches, so that on a long path the threads leap over each other's work. */
SHOAL_FN void jump_to_roots(int32_t *parent, int64_t first, int64_t end, int32_t roots[BATCH]) {
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++)
        roots[k] =
            first + k * BATCH_STRIDE < end ? racy_load(&parent[first + k * BATCH_STRIDE]) : 0;
    for (int hop = 0; hop < FREE_HOPS; hop++) {
        roots[0] = racy_load(&parent[roots[0]]);
        racy_store(&parent[first], roots[0]);
    }
    for (bool moved = true; moved;) {
        int32_t above[BATCH];
        SHOAL_UNROLL
        for (int k = 0; k < BATCH; k++)
            above[k] = racy_load(&parent[roots[k]]);
        moved = false;
        SHOAL_UNROLL
        for (int k = 0; k < BATCH; k++)
            if (above[k] != roots[k]) { /* never for node 0, which stands in beyond the end */
                racy_store(&parent[first + k * BATCH_STRIDE], above[k]);
                roots[k] = above[k];
                moved = true;
            }
    }
}

SHOAL_FN void count_in_set(const set_lists *sets, int64_t first, int64_t end) {
    int32_t roots[BATCH];
    jump_to_roots(sets->parent, first, end, roots);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++) {
        const bool present = first + k * BATCH_STRIDE < end;
        const int32_t place = draw_ticket(sets->sizes, roots[k], present);
        if (present)
            sets->places[first + k * BATCH_STRIDE] = place;
    }
}

SHOAL_FN bool heads_large_set(const set_lists *sets, int64_t item) {
    return sets->sizes[item] >= sets->min_size;
}

SHOAL_FN int32_t set_of_root(const set_lists *sets, int32_t root) {
    return is_marked(sets->roots, root) ? rank_of(sets->roots, root) : NO_SET;
}

SHOAL_FN void size_set(const set_lists *sets, int64_t item) {
    const int32_t set = set_of_root(sets, (int32_t)item);
    if (set != NO_SET)
        sets->extents[set].bits = (uint32_t)sets->sizes[item];
}

SHOAL_FN void label_by_set(const set_lists *sets, int64_t item) {
    const int32_t root = sets->parent[item], set = set_of_root(sets, root);
    sets->labels[item] = set;
    if (set != NO_SET && root == item)
        sets->extents[set].bits = (uint32_t)sets->sizes[root];
}

SHOAL_BATCH_STEP(count_in_set, set_lists)
SHOAL_MARK_STEP(heads_large_set, set_lists)
SHOAL_STEP(size_set, set_lists)
SHOAL_STEP(label_by_set, set_lists)

typedef struct set_counts {
    int32_t sets, members;
} set_counts;

typedef enum set_labels { WITH_LABELS, WITHOUT_LABELS } set_labels;

SHOAL_FN set_counts number_sets(runner *run, const set_lists *sets, int64_t items,
                                set_labels wanted) {
    set_counts counts;
    RUN_BATCHES(run, count_in_set, sets, items);
    counts.sets = RUN_MARKS(run, heads_large_set, sets, items, sets->roots);
    if (wanted == WITH_LABELS)
        RUN(run, label_by_set, sets, 0, items);
    else
        RUN(run, size_set, sets, 0, items);
    counts.members = rank_words(run, sets->extents, counts.sets, WORD_IS_SIZE);
    return counts;
}

/* Among the members of all sets, for an item that has a label. */
SHOAL_FN int32_t place_of_member(const set_lists *sets, int64_t item) {
    return sets->extents[sets->labels[item]].rank + sets->places[item];
}
