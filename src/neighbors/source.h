/* What a call searches: the caller's points, for which it builds a tree, or an index. */
#pragma once

#include "neighbors/walk/search.h"
#include "space/space.h"

typedef struct point_source {
    bool is_index, takes_times;
    const shoal_index *index;
    const shoal_array *points;  /* an index's too, once the source is read */
    const shoal_array *queries; /* NULL for the points themselves */
    point_space space;
    /* If there are labels, a tree that is built takes only the core points that have one. */
    column labels, core;
} point_source;

static inline point_source source_of_points(const shoal_array *points) {
    return (point_source){.points = points};
}

static inline point_source source_of_index(const shoal_index *index) {
    return (point_source){.is_index = true, .index = index};
}

/* Checks the points or the index, the space, and the queries, which may be NULL. */
bool shoal_read_source(shoal_context *context, point_source *source, const shoal_space *space,
                       const shoal_array *queries);

static inline int64_t rows_of_source(const point_source *source) {
    return (source->queries ? source->queries : source->points)->shape[0];
}

/* The outputs, of which some may be NULL, must be apart from each other and from the source's
 * arrays. */
bool shoal_check_apart_from_source(shoal_context *context, const point_source *source,
                                   const named_array *outputs, int count);

bool shoal_choose_source_device(shoal_context *context, const point_source *source);

/* Prepares the points and builds their tree, or takes the index's. Returns whether there is one:
 * not after a failure, or without a usable point. */
bool shoal_build_source(shoal_context *context, point_source *source, point_tree *tree);

/* The same, and aims the search. Returns whether there are both points and queries. */
bool shoal_open_source(shoal_context *context, point_source *source, search_state *search);
