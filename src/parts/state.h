/* DBSCAN in parts: what the drivers and the kernels share. See parts/parts.h. */
#pragma once

#include "dbscan/state.h"
#include "parts/map.h"
#include "space/state.h"

/* Copying one chunk of the caller's rows to the parts. */
typedef struct deal_state {
    space_state source; /* with its weights, but its groups are not numbered */
    column groups;
    part_map map;
    const cut *host_cuts;
    bool is_plain; /* every finite row is dealt, and lies where its coordinates say */

    int32_t stride, first_spot; /* of the sample, and of its slice in `spots` */
    spot *spots;

    /* A warp deals a block of rows. For each part and then each block, and one more: the number of
     * its copies, and as its rank where the next goes, modulo 2^32. */
    int32_t blocks, block_rows;
    bitmap_word *places;
    int32_t *sizes;   /* of each part */
    uint16_t *owners; /* of each row, if there is room to keep them from counting to listing */

    range listed;  /* the parts, */
    region bounds; /* and a box around them */
    uint32_t first_place;
    int32_t *rows;
    uint8_t *roles;

    point_store packed; /* without its groups */
    int64_t *packed_groups;
    void *packed_times;
} deal_state;

/* Where a block's copies for one part lie, once all parts are listed. A kernel that goes through
 * these block by block finds the rows in its cache, which part by part it would not. */
SHOAL_FN range copies_of_block(const deal_state *deal, int32_t block, int32_t part) {
    const bitmap_word tally = deal->places[(int64_t)part * deal->blocks + block];
    const range places = {tally.rank - (int32_t)tally.bits, tally.rank};
    return places;
}

/* One part's own clusters. Its points are in the order of the whole. */
typedef struct part_state {
    int32_t count, clusters;
    const int32_t *rows;
    const uint8_t *roles;
    int32_t *coded_labels;
    uint32_t *first_cores; /* of each cluster, its lowest core point here */
    uint8_t *is_open;      /* it has a core point that other parts have too, and may go on there */
    /* All, and those of owned points that are open, and so could turn out to be the lowest. The
     * room of each is its length. */
    rival_list all_rivals, rivals;
} part_state;

#define PART_KERNEL_LIST(X)                                                                        \
    X(EACH, sample_spot, deal_state)                                                               \
    X(WARP, count_block, deal_state)                                                               \
    X(EACH, size_part, deal_state)                                                                 \
    X(WARP, list_block, deal_state)                                                                \
    X(EACH, gather_copy, deal_state)                                                               \
    X(WARP, gather_block, deal_state)                                                              \
    X(MARK, is_far_ghost, part_state)                                                              \
    X(EACH, describe_cluster, part_state)                                                          \
    X(EACH, keep_rival, part_state)

typedef struct part_kernels {
    PART_KERNEL_LIST(SHOAL_TYPED_FIELD)
} part_kernels;

DECLARE_KERNELS(part_kernels)
