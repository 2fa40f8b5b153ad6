/* One rank's share of the call. docs/mpi.md tells the method.
 *
 * A rank is the source of the rows that it was given, and holds one part. All functions here are
 * collective, and arrays are on the rank's device. */
#pragma once

#include "parts/parts.h"
#include "ranks/state.h"
#include "ranks/team.h"

typedef struct rank_share {
    rank_team team;
    whole_problem whole;
    deal_state deal;
    int64_t *first_rows; /* on the host: of each rank, and one more */

    route way; /* from the sources to the parts */
    copies sent, held;
    table_state table;
    merge_state merge;
} rank_share;

/* `held` has the format, and gets the part's copies. Of `sent`, the rows and the roles stay. */
bool shoal_spread_copies(rank_share *share);

/* Reads or changes the table's entry for each row. A rank sends one message for each distinct row,
 * so a giant cluster does not flood the rank of its root. When reading, `values` may be `rows`. */
bool shoal_access_table(rank_share *share, table_access access, const uint64_t *rows,
                        uint64_t *values, int32_t count);

/* Makes each cluster's head the lowest core row of its whole cluster, and settles the rivals. */
bool shoal_join_parts(rank_share *share);

/* Gives `merge` each cluster's number, or NOISE, and returns the number of all. */
int64_t shoal_number_clusters(rank_share *share);

/* Fills the labels and core flags of `merge`. */
void shoal_return_labels(rank_share *share);

#define RESERVE_ON_DEVICE(share, type, count)                                                      \
    ((type *)shoal_reserve((share)->team.context, (share)->team.context->computes_on,              \
                           sizeof(type) * (size_t)(count)))

/* Whether one process can take so many points. */
bool shoal_check_fits(rank_share *share, int64_t count, const char *verb);
