/* From a method's verdicts to labels and core flags: the last step of every DBSCAN method. */
#pragma once

#include "common/kernel.h"

enum { NOISE = -1 };

/* A verdict holds a label and a core flag in one word, so that returning to input order takes one
 * scattered write a point. It is the label of a core point, NOISE, or this for a border point. The
 * function is its own inverse, and keeps NOISE. */
SHOAL_FN int32_t flip_border(int32_t label) {
    return -2 - label;
}

typedef struct label_state {
    int32_t *labels; /* verdicts in, labels out */
    uint8_t *core;   /* NULL if not wanted */
    bool all_core;
    int32_t min_cluster_size;
    uint32_t *sizes;   /* of each cluster, counted only as far as min_cluster_size */
    bitmap_word *kept; /* the clusters that are large enough; NULL to keep all */
} label_state;

typedef struct label_kernels {
    shoal_kernel *count_member;
    shoal_mark_kernel *is_large_enough;
    shoal_kernel *write_label;
} label_kernels;
