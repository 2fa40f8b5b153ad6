/* Points that are hard to search. */
#pragma once

#include "space/space_support.h"

typedef enum cloud_kind {
    UNIFORM,
    BLOBS,
    LATTICE,       /* nearly every row ends in a tie */
    NEAR_TIES,     /* a lattice whose ties are broken in the last bits */
    SOME_COPIES,   /* a fifth of the points at the origin */
    REPEATED_ROWS, /* of which a few are distinct */
    OUTLIERS,
    MANY_SCALES, /* over all that the dtype can square, and in float32 beyond */
    TINY,
    FAR_FROM_ZERO,
    CLOUD_KINDS
} cloud_kind;

shoal_dtype random_dtype(void);
problem random_cloud(int64_t count, int64_t dimensions, cloud_kind kind);

/* The last points, of which a few stay points too. They have either dtype, if their values fit. */
problem split_off_queries(problem *given, int64_t count);
