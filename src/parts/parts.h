/* DBSCAN in parts: the steps that all carriers take. docs/parts.md tells the method.
 *
 * A carrier samples its chunks of rows, cuts space into boxes, deals each chunk's rows out to the
 * boxes and their halos, and clusters each part alone. It then joins the clusters that share a core
 * point. Arrays are on the computing device, unless it says otherwise. */
#pragma once

#include "core/device.h"
#include "dbscan/dbscan.h"
#include "parts/state.h"

SHOAL_BEGIN_C

/* What is the same for all parts. */
typedef struct whole_problem {
    dbscan_call call;
    dbscan_problem posed;
    part_map map;
    bool all_core;    /* every row that is dealt is core, whatever its coded label */
    bool has_borders; /* and so there may be rivals */
    bool may_drop;    /* some clusters may be under min_cluster_size */
} whole_problem;

/* `weights` is the extent of all chunks' weights, or NULL if there are none. */
whole_problem shoal_pose_whole(shoal_context *context, const dbscan_call *call,
                               const weight_extent *weights);

/* ---- Copies ---- */

typedef enum copy_column {
    COPY_ROWS,  /* SHOAL_INT32, within the chunk */
    COPY_ROLES, /* SHOAL_UINT8 */
    COPY_POINTS,
    COPY_WEIGHTS, /* SHOAL_FLOAT64 */
    COPY_GROUPS,  /* SHOAL_INT64 */
    COPY_TIMES,
    COPY_COLUMNS
} copy_column;

/* Packed columns of one length. One that the problem lacks has a rank of zero. */
typedef struct copies {
    shoal_array columns[COPY_COLUMNS];
} copies;

static inline int32_t count_of_copies(const copies *held) {
    return (int32_t)held->columns[COPY_ROWS].shape[0];
}

/* No copies, in the dtypes that these points and the call's columns give. */
copies shoal_copy_format(const dbscan_call *call, const shoal_array *points);
size_t shoal_bytes_of_copy(const copies *format);

/* Gives this length to the columns from `begin` up to `end`, in new scratch. */
void shoal_reserve_copies(shoal_context *context, copies *held, copy_column begin, copy_column end,
                          int64_t count);
copies shoal_some_copies(const copies *held, int64_t first, int64_t count);

/* ---- Cutting and dealing ---- */

/* Stages a checked chunk and its columns. */
deal_state shoal_open_deal(shoal_context *context, const dbscan_call *call,
                           const shoal_array *points);

/* Writes divide_up(rows, stride) spots to the host. That of a row that is left out begins with NaN.
 */
void shoal_sample_spots(shoal_context *context, const whole_problem *whole, deal_state *deal,
                        int32_t stride, spot *spots);

/* On the host. Fills `cuts`, one for each part, and reorders the spots. */
void shoal_cut_map(shoal_context *context, const part_map *map, spot *spots, int64_t count,
                   cut *cuts, int32_t parts);

/* On the host: a box around consecutive parts. */
region shoal_bound_parts(const part_map *map, const cut *cuts, range parts);

/* Takes the host's cuts, which must outlast the listing, and gives the host the number of each
 * part's copies. Its tables take about `most_bytes` at most. It refuses a bad row, whose number it
 * counts from `first_row`. */
bool shoal_count_copies(shoal_context *context, const whole_problem *whole, deal_state *deal,
                        const cut *cuts, int32_t parts, size_t most_bytes, int64_t first_row,
                        int32_t *sizes);

/* Fills the rows and roles of consecutive parts, each of which can be listed once. They come part
 * by part, and in each by row. */
void shoal_list_copies(shoal_context *context, const deal_state *deal, const int32_t *sizes,
                       range parts, const copies *held);

/* Fills the other columns from the rows. */
void shoal_gather_copies(shoal_context *context, const deal_state *deal, const copies *held);
/* The same, but sooner, where they are those of all parts. */
void shoal_gather_all_copies(shoal_context *context, const deal_state *deal, const copies *held);

/* ---- One part ---- */

/* The copies may be on any device, and are all chunks' in their order. */
part_state shoal_cluster_part(shoal_context *context, const whole_problem *whole,
                              const copies *held);

/* About the scratch that it takes for each copy, unless the points are crowded. */
size_t shoal_estimate_part_bytes(const dbscan_call *call, const copies *format);

SHOAL_END_C
