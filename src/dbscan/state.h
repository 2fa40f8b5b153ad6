/* From a method's coded labels to labels and core flags: the last step of every DBSCAN method. And
 * the seams, at which ghosts are settled. */
#pragma once

#include "core/kernel.h"
#include "space/input.h"
#include "space/labels.h"

typedef struct label_state {
    int32_t *labels; /* coded labels in, labels out */
    uint8_t *core;   /* NULL if not wanted */
    bool all_core;
    const bitmap_word *usable; /* the rows that `all_core` is for; NULL for all */
    int32_t min_cluster_size;
    uint32_t *sizes;   /* of each cluster, counted only as far as min_cluster_size */
    bitmap_word *kept; /* the clusters that are large enough; NULL to keep all */
} label_state;

SHOAL_FN void decode_into(const label_state *state, int32_t row, int32_t coded_label) {
    int32_t label = decoded_label(coded_label);
    if (state->kept && label != NOISE)
        label = is_marked(state->kept, label) ? rank_of(state->kept, label) : NOISE;
    state->labels[row] = label;
    if (state->core)
        state->core[row] = (state->all_core && (!state->usable || is_marked(state->usable, row))) |
                           (coded_label >= 0);
}

/* A cluster that is in reach of a border point, besides the lowest. */
typedef struct rival {
    int32_t row, label;
} rival;

typedef struct rival_list {
    rival *pairs; /* in no order */
    int32_t room;
    uint64_t *found; /* also those that had no room */
} rival_list;

SHOAL_FN void add_rival(const rival_list *list, int32_t row, int32_t label) {
    const uint64_t at = atomic_add64(list->found, 1);
    const rival pair = {row, label};
    if (at < (uint64_t)list->room)
        list->pairs[at] = pair;
}

/* A search for the least label from some base on compares label - base, as an unsigned number.
 * Lower labels and NOISE then come to this or more. */
#define NO_LABEL 0x7fffffffU

/* The row of each of a method's points. */
typedef struct row_list {
    const int32_t *first; /* NULL if they are in order */
    int32_t step;
} row_list;

typedef struct seam_state {
    /* A method's core flags, in its own order, and the same by row. */
    const bitmap_word *marks;
    row_list rows;
    uint8_t *core;
    int32_t first_ghost;       /* the rows from here on are copies */
    const bitmap_word *copied; /* the rows that they are copies of; NULL for any */

    const bitmap_word *never_core;

    int32_t *labels;
    const int32_t *new_labels; /* of each old one */

    /* The ghosts of a periodic box, and the union-find of the clusters that they join. */
    const int32_t *origins;
    int32_t *parent, *numbers;
    bitmap_word *roots;
} seam_state;

/* Two unit vectors along it, and its normal. */
typedef struct tangent_plane {
    double axes[3][3];
} tangent_plane;

/* Of the angle from the normal, about 44 degrees. Up to there, the sphere over a square that is
 * half of eps wide lies within eps of itself. */
#define LEAST_COSINE_ON_PLANE 0.72

typedef struct timed_plane {
    input_points given; /* in a plane, or unit vectors */
    row_times times;
    tangent_plane plane;
    int32_t time_axis;
    double *points;
    int32_t *is_unfit; /* an integer time was rounded, or a vector is too far from the normal */
} timed_plane;

#define LABEL_KERNEL_LIST(X)                                                                       \
    X(EACH, add_time_axis, timed_plane)                                                            \
    X(EACH, count_member, label_state)                                                             \
    X(MARK, is_large_enough, label_state)                                                          \
    X(EACH, write_label, label_state)                                                              \
    X(MARK, stays_core, seam_state)                                                                \
    X(EACH, tell_core, seam_state)                                                                 \
    X(MARK, is_told_core, seam_state)                                                              \
    X(EACH, relabel, seam_state)                                                                   \
    X(EACH, copy_core_to_ghost, seam_state)                                                        \
    X(EACH, start_cluster, seam_state)                                                             \
    X(EACH, join_ghost, seam_state)                                                                \
    X(MARK, is_first_cluster, seam_state)                                                          \
    X(EACH, number_cluster, seam_state)

typedef struct label_kernels {
    LABEL_KERNEL_LIST(SHOAL_TYPED_FIELD)
} label_kernels;

DECLARE_KERNELS(label_kernels)
