/* DBSCAN over several processes: what the drivers and the kernels share. A row here is one of all
 * ranks' rows, laid end to end. */
#pragma once

#include "parts/state.h"
#include "primitives/sort/sort.h"

typedef enum table_access { READ_ENTRY, LOWER_ENTRY, ADD_TO_ENTRY } table_access;

/* One access to the table that has an entry for each row, on the rank that gave that row. */
typedef struct table_state {
    uint64_t *entries;         /* this rank's */
    int64_t first_row;         /* of those */
    const int64_t *first_rows; /* of each rank, and one more */
    table_access access;
    const uint64_t *rows;
    uint64_t *values;

    sort_job sort;
    bitmap_word *distinct;
    /* One for each distinct row: those that this rank sends, or those that it has received. */
    uint64_t *message_rows, *message_values;
    int32_t messages;
    int64_t *route; /* where each rank's begin */
} table_state;

typedef struct row_pairs {
    uint64_t *first, *second;
    int32_t count;
} row_pairs;

typedef struct merge_state {
    part_state part;
    int32_t ranks;
    const uint64_t *runs;      /* where each rank's copies begin in the part */
    const int64_t *first_rows; /* of each rank */
    uint64_t *heads; /* of each cluster here, the lowest core row that is known to join it */

    bitmap_word *marks;
    row_pairs pairs, kept;

    uint64_t *sizes; /* of each cluster, counted only as far as least_size; later its number */
    uint64_t least_size;
    uint64_t *entries; /* this rank's part of the table */
    int64_t first_row, first_number;

    /* A result is twice a copy's label, plus one if it is core. */
    bool all_core;
    int64_t *results;
    int64_t *labels;
    uint8_t *core;
} merge_state;

/* The results that came back for the copies that were dealt. */
typedef struct return_state {
    deal_state deal;
    const int64_t *results;
    int64_t *labels;
    uint8_t *core;
} return_state;

#define TEAM_KERNEL_LIST(X)                                                                        \
    X(EACH, key_access, table_state)                                                               \
    X(MARK, is_distinct_row, table_state)                                                          \
    X(EACH, write_message, table_state)                                                            \
    X(EACH, route_messages, table_state)                                                           \
    X(EACH, serve_message, table_state)                                                            \
    X(EACH, take_answer, table_state)                                                              \
    X(EACH, plant_entry, merge_state)                                                              \
    X(EACH, name_cluster, merge_state)                                                             \
    X(MARK, is_link, merge_state)                                                                  \
    X(EACH, list_link, merge_state)                                                                \
    X(MARK, differs, merge_state)                                                                  \
    X(EACH, keep_link, merge_state)                                                                \
    X(MARK, is_open_cluster, merge_state)                                                          \
    X(EACH, list_head, merge_state)                                                                \
    X(EACH, take_root, merge_state)                                                                \
    X(EACH, choose_rival, merge_state)                                                             \
    X(EACH, count_own_member, merge_state)                                                         \
    X(EACH, count_first_core, merge_state)                                                         \
    X(MARK, heads_cluster, merge_state)                                                            \
    X(EACH, number_entry, merge_state)                                                             \
    X(EACH, write_result, merge_state)                                                             \
    X(WARP, place_results, return_state)

typedef struct team_kernels {
    TEAM_KERNEL_LIST(SHOAL_TYPED_FIELD)
} team_kernels;

DECLARE_KERNELS(team_kernels)
