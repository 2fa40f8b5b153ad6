/* The kernels of state.h. */
#pragma once

#include "parts/turns/state.h"
#include "primitives/union_find.h"
#include "space/place.h"

SHOAL_FN void shift_row(const forest_state *forest, int32_t i) {
    forest->chunk_rows[i] += forest->first_row;
}

SHOAL_FN void plant_row(const forest_state *forest, int32_t i) {
    const bool is_dealt = !forest->source.given.data || survey_row(&forest->source, i);
    const int32_t row = forest->first_row + i;
    forest->labels[row] = is_dealt ? row : NOISE;
    if (forest->core)
        forest->core[row] = is_dealt & forest->all_core;
}

/* ---- One part ---- */

SHOAL_FN int32_t name_of(const part_state *part, int32_t label) {
    return part->rows[part->first_cores[label]];
}

SHOAL_FN void name_label(const forest_state *forest, int32_t i) {
    const part_state *part = &forest->part;
    const int32_t coded_label = part->coded_labels[i];
    if (coded_label == NOISE)
        return;
    const int32_t name = name_of(part, decoded_label(coded_label));
    part->coded_labels[i] = choose(coded_label >= 0, name, flip_border(name));
}

SHOAL_FN void name_rival(const forest_state *forest, int32_t k) {
    const part_state *part = &forest->part;
    rival *pair = &part->rivals.pairs[k];
    pair->row = part->rows[pair->row];
    pair->label = name_of(part, pair->label);
}

/* Other parts may be grafted meanwhile. They touch only core rows that are shared, or names. */
SHOAL_FN void graft_copy(const forest_state *forest, int32_t i) {
    const part_state *part = &forest->part;
    const int32_t row = part->rows[i], coded_name = part->coded_labels[i];
    const uint8_t role = part->roles[i];
    if (role != INTERIOR && role != FAR_GHOST && coded_name >= 0)
        unite(forest->labels, row, coded_name);
    else if (is_owned(role) && coded_name != row)
        forest->labels[row] = decoded_label(coded_name);
    if (forest->core && !forest->all_core && is_owned(role))
        forest->core[row] = coded_name >= 0;
}

/* ---- The whole ---- */

SHOAL_FN void weigh_rival(const forest_state *forest, int32_t k) {
    const rival pair = forest->rivals.pairs[k];
    const int32_t root = find_root(forest->labels, pair.label);
    int32_t *own = &forest->labels[pair.row];
    for (int32_t name = racy_load(own); root < find_root(forest->labels, name);) {
        const int32_t seen = compare_and_swap(own, name, root);
        name = seen == name ? root : seen;
    }
}

SHOAL_FN int32_t size_of_root(int32_t entry) {
    return NOISE - entry;
}

SHOAL_FN void begin_size(const forest_state *forest, int32_t row) {
    forest->labels[row] = choose(forest->labels[row] == row, NOISE - 1, forest->labels[row]);
}

/* A row's name is anywhere before it. */
SHOAL_FN void fetch_later_name(const forest_state *forest, int32_t row) {
    enum { AHEAD = 32 };
    if (LANES == 1 && row < forest->count - AHEAD) {
        const int32_t name = racy_load(&forest->labels[row + AHEAD]);
        (void)name; /* by a GPU, which fetches nothing ahead */
        prefetch(&forest->labels[choose(name >= 0, name, row)]);
    }
}

/* Stopping at the threshold spares a giant cluster millions of atomics on one word. */
SHOAL_FN void add_to_size(const forest_state *forest, int32_t row) {
    fetch_later_name(forest, row);
    int32_t root = row, entry = racy_load(&forest->labels[row]);
    if (entry < 0)
        return;
    while (entry >= 0) {
        root = entry;
        entry = racy_load(&forest->labels[root]);
    }
    racy_store(&forest->labels[row], root);
    if (size_of_root(entry) < forest->min_cluster_size)
        atomic_add(&forest->labels[root], -1);
}

SHOAL_FN void visit_roots(const forest_state *forest, int32_t block, bool numbers) {
    const int64_t begin = (int64_t)block * forest->block_rows,
                  end = SHOAL_MIN(begin + forest->block_rows, forest->count);
    int32_t next = numbers ? forest->roots[block].rank : 0;
    for (int64_t first = begin; first < end; first += LANES) {
        const int64_t row = first + own_lane();
        const int32_t entry = row < end ? forest->labels[row] : NOISE;
        const bool is_kept = forest->min_cluster_size
                                 ? size_of_root(entry) >= forest->min_cluster_size
                                 : entry == row;
        const uint32_t kept = lanes_where(is_kept);
        const int32_t number = next + count_bits(kept & low_bits(own_lane()));
        if (numbers && row < end)
            forest->labels[row] = choose(is_kept, flip_border(number), SHOAL_MAX(entry, NOISE));
        next += count_bits(kept);
    }
    if (!numbers && own_lane() == 0)
        forest->roots[block].bits = (uint32_t)next;
}

SHOAL_FN void count_roots(const forest_state *forest, int32_t block) {
    visit_roots(forest, block, false);
}

SHOAL_FN void number_roots(const forest_state *forest, int32_t block) {
    visit_roots(forest, block, true);
}

/* The climb ends at any row that has its number. Those are the earlier ones, so it is short. */
SHOAL_FN void inherit_number(const forest_state *forest, int32_t row) {
    fetch_later_name(forest, row);
    int32_t entry = racy_load(&forest->labels[row]);
    entry = racy_load(&forest->labels[choose(entry >= 0, entry, row)]);
    while (entry >= 0)
        entry = racy_load(&forest->labels[entry]);
    racy_store(&forest->labels[row], entry);
}

SHOAL_FN void decode_number(const forest_state *forest, int32_t row) {
    forest->labels[row] = flip_border(forest->labels[row]);
}

FOREST_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
