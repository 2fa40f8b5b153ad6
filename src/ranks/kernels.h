/* The kernels of state.h. */
#pragma once

#include "primitives/key_table/key_table.h"
#include "primitives/launch.h"
#include "ranks/state.h"

/* ---- The table ---- */

SHOAL_FN key_list keys_of(const table_state *table) {
    const key_list keys = {table->sort.keys[0], table->sort.key_bytes == sizeof(uint64_t)};
    return keys;
}

SHOAL_FN void key_access(const table_state *table, int32_t i) {
    set_key(keys_of(table), i, table->rows[i]);
    table->sort.values[0][i] = i;
}

SHOAL_FN bool is_distinct_row(const table_state *table, int32_t i) {
    return i == 0 || key_at(keys_of(table), i) != key_at(keys_of(table), i - 1);
}

SHOAL_FN void change_entry(table_access access, uint64_t *entry, uint64_t value) {
    if (access == LOWER_ENTRY)
        atomic_min64(entry, value);
    else
        atomic_add64(entry, value);
}

SHOAL_FN void write_message(const table_state *table, int32_t i) {
    const int32_t message = run_of(table->distinct, i);
    if (is_marked(table->distinct, i))
        table->message_rows[message] = key_at(keys_of(table), i);
    if (table->access != READ_ENTRY)
        change_entry(table->access, &table->message_values[message],
                     table->values[table->sort.values[0][i]]);
}

SHOAL_FN void route_messages(const table_state *table, int32_t rank) {
    table->route[rank] = lower_bound(wide_keys(table->message_rows), 0, table->messages,
                                     (uint64_t)table->first_rows[rank]);
}

SHOAL_FN void serve_message(const table_state *table, int32_t k) {
    uint64_t *entry = &table->entries[(int64_t)table->message_rows[k] - table->first_row];
    if (table->access == READ_ENTRY)
        table->message_values[k] = *entry;
    else
        change_entry(table->access, entry, table->message_values[k]);
}

SHOAL_FN void take_answer(const table_state *table, int32_t i) {
    table->values[table->sort.values[0][i]] = table->message_values[run_of(table->distinct, i)];
}

/* ---- Joining ---- */

SHOAL_FN void plant_entry(const merge_state *merge, int32_t row) {
    merge->entries[row] = (uint64_t)(merge->first_row + row);
}

SHOAL_FN uint64_t row_of_copy(const merge_state *merge, uint32_t i) {
    const int32_t rank = lower_bound(wide_keys(merge->runs), 0, merge->ranks, i + (uint64_t)1) - 1;
    return (uint64_t)(merge->first_rows[rank] + merge->part.rows[i]);
}

SHOAL_FN void name_cluster(const merge_state *merge, int32_t label) {
    merge->heads[label] = row_of_copy(merge, merge->part.first_cores[label]);
}

SHOAL_FN bool is_link(const merge_state *merge, int32_t i) {
    const part_state *part = &merge->part;
    return (part->roles[i] == SHARED || part->roles[i] == GHOST) && part->coded_labels[i] >= 0 &&
           part->first_cores[part->coded_labels[i]] != (uint32_t)i;
}

/* Of a link's two rows, the higher comes first. */
SHOAL_FN void list_link(const merge_state *merge, int32_t word) {
    int32_t at = merge->marks[word].rank;
    for (uint32_t left = merge->marks[word].bits; left; left &= left - 1, at++) {
        const int32_t i = word * WORD_BITS + lowest_bit(left);
        merge->kept.first[at] = row_of_copy(merge, (uint32_t)i);
        merge->kept.second[at] = merge->heads[merge->part.coded_labels[i]];
    }
}

SHOAL_FN bool differs(const merge_state *merge, int32_t k) {
    return merge->pairs.first[k] != merge->pairs.second[k];
}

SHOAL_FN void keep_link(const merge_state *merge, int32_t k) {
    if (!is_marked(merge->marks, k))
        return;
    const uint64_t a = merge->pairs.first[k], b = merge->pairs.second[k];
    merge->kept.first[rank_of(merge->marks, k)] = SHOAL_MAX(a, b);
    merge->kept.second[rank_of(merge->marks, k)] = SHOAL_MIN(a, b);
}

SHOAL_FN bool is_open_cluster(const merge_state *merge, int32_t label) {
    return merge->part.is_open[label];
}

SHOAL_FN void list_head(const merge_state *merge, int32_t label) {
    if (is_marked(merge->marks, label))
        merge->pairs.first[rank_of(merge->marks, label)] = merge->heads[label];
}

SHOAL_FN void take_root(const merge_state *merge, int32_t label) {
    if (is_marked(merge->marks, label))
        merge->heads[label] = merge->pairs.first[rank_of(merge->marks, label)];
}

SHOAL_FN void choose_rival(const merge_state *merge, int32_t k) {
    const rival pair = merge->part.rivals.pairs[k];
    const int32_t wanted = flip_border(pair.label);
    int32_t *own = &merge->part.coded_labels[pair.row];
    for (int32_t held = racy_load(own);
         merge->heads[pair.label] < merge->heads[flip_border(held)];) {
        const int32_t seen = compare_and_swap(own, held, wanted);
        held = seen == held ? wanted : seen;
    }
}

/* ---- Numbering ---- */

SHOAL_FN void count_own_member(const merge_state *merge, int32_t i) {
    const int32_t label = decoded_label(merge->part.coded_labels[i]);
    if (label != NOISE && is_owned(merge->part.roles[i]) &&
        racy_load(&merge->sizes[label]) < merge->least_size)
        atomic_add64(&merge->sizes[label], 1);
}

/* Where no cluster is too small, one member is enough. */
SHOAL_FN void count_first_core(const merge_state *merge, int32_t label) {
    merge->sizes[label] = is_owned(merge->part.roles[merge->part.first_cores[label]]);
}

SHOAL_FN bool heads_cluster(const merge_state *merge, int32_t row) {
    return merge->entries[row] >= merge->least_size;
}

SHOAL_FN void number_entry(const merge_state *merge, int32_t row) {
    const int64_t number = merge->first_number + rank_of(merge->marks, row);
    merge->entries[row] = (uint64_t)(number | ((int64_t)is_marked(merge->marks, row) - 1));
}

/* The numbers have an entry for NOISE before their first. */
SHOAL_FN void write_result(const merge_state *merge, int32_t i) {
    const int32_t coded_label = merge->part.coded_labels[i];
    merge->results[i] = 2 * (int64_t)merge->sizes[decoded_label(coded_label)] +
                        (merge->all_core | (coded_label >= 0));
}

SHOAL_FN void place_results(const return_state *back, int32_t block) {
    const deal_state *deal = &back->deal;
    for (int32_t part = 0; part < deal->map.parts; part++) {
        const range places = copies_of_block(deal, block, part);
        for (int64_t k = (int64_t)places.begin + own_lane(); k < places.end; k += LANES) {
            if (!is_owned(deal->roles[k]))
                continue;
            back->labels[deal->rows[k]] = back->results[k] >> 1;
            if (back->core)
                back->core[deal->rows[k]] = back->results[k] & 1;
        }
    }
}

TEAM_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
