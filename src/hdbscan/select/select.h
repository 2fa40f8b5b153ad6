/* Taking clusters from a dendrogram, on the computing device. */
#pragma once

#include "hdbscan/hierarchy.h"
#include "hdbscan/select/state.h"

/* `condensed` has its tree and its min_size. Returns the clusters' levels. */
cluster_levels shoal_condense(shoal_context *context, condensed_tree *condensed);

/* Of the dendrogram's `count` points. Returns the number of clusters. */
int32_t shoal_number_by_lowest(shoal_context *context, const numbering *numbers, int32_t count);

/* Checks the options for the selection and its outputs, which must be apart from `inputs`. */
bool shoal_check_selection(shoal_context *context, const shoal_hdbscan_options *options,
                           const shoal_array *labels, int64_t count, const named_array *inputs,
                           int input_count);

/* Writes all those outputs. Returns the number of clusters. */
int32_t shoal_select(shoal_context *context, const dendrogram *tree,
                     const shoal_hdbscan_options *options, const shoal_array *labels);

static inline int32_t clamped_size(int64_t size) {
    return (int32_t)SHOAL_MIN(size, INT32_MAX);
}
