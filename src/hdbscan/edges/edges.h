/* Building a hierarchy from points, from a graph, or from its stored form. The arrays are checked,
 * and the device is chosen. */
#pragma once

#include "hdbscan/hierarchy.h"
#include "neighbors/source.h"

void shoal_join_points(shoal_context *context, point_source *source, int64_t min_samples,
                       shoal_hierarchy *hierarchy);

typedef struct weighted_graph {
    const shoal_array *offsets, *neighbors; /* both NULL for a whole matrix */
    const shoal_array *distances;
} weighted_graph;

void shoal_join_graph(shoal_context *context, weighted_graph given, int64_t min_samples,
                      double alpha, shoal_hierarchy *hierarchy);

void shoal_join_links(shoal_context *context, const shoal_array *links, const shoal_array *heights,
                      const shoal_array *core_distances, shoal_hierarchy *hierarchy);
