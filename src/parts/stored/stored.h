/* DBSCAN in parts for a carrier that stores what each step gives: on disk, or on Dask's workers.
 * docs/parts.md tells the method. None of this is API; only the Python module calls it.
 *
 * Each step is a call of its own on host arrays, and gives the same result whenever it is repeated.
 * Rows are int64, and count through all chunks. A cluster of a part is named by the row of its
 * first core point, and the least name in a cluster of the whole is that one's root. */
#pragma once

#include "shoal.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MAX_STORED_RESULTS = 8,
    /* The numbering is a matrix of int64 with a row for each block of rows: the number of roots
     * before it, and then a bit for each of its rows. */
    NUMBERING_WORDS = 4,
    NUMBERING_ROWS = 64 * (NUMBERING_WORDS - 1),
};

/* Zeroed at first. The caller destroys the buffers, also after a failure. */
typedef struct stored_results {
    const char *names[MAX_STORED_RESULTS];
    shoal_buffer *buffers[MAX_STORED_RESULTS];
    shoal_device device;
} stored_results;

/* A chunk, or a part's copies, as shoal_dbscan takes them. With weights, every step after the
 * sample needs the "extents" of all chunks, one under the other. */
typedef struct stored_points {
    const shoal_array *points;
    const shoal_dbscan_options *options;
    const shoal_array *extents;
} stored_points;

/* Gives "spots", of one row in each stride, and "extents". */
SHOAL_API shoal_status shoal_private_sample(shoal_context *context, const stored_points *chunk,
                                            int32_t stride, stored_results *results);

/* Gives "cuts", "extents" as a single row, and "bytes": about what each copy costs while its part
 * is clustered. It reorders the spots. `like` may have no rows. */
SHOAL_API shoal_status shoal_private_cut(shoal_context *context, const stored_points *like,
                                         const shoal_array *spots, int32_t parts,
                                         stored_results *results);

/* Gives each part's "sizes". Unless it only counts, it also gives the copies, part by part: "rows",
 * "roles", "points", and such of "weights", "groups" and "time" as the chunk has. */
SHOAL_API shoal_status shoal_private_deal(shoal_context *context, const stored_points *chunk,
                                          int64_t first_row, const shoal_array *cuts,
                                          bool only_counts, stored_results *results);

/* What a part has found. Its members are the points that it owns, but for plain noise. */
typedef struct stored_part {
    const shoal_array *labels;  /* of the members, coded; noise here is core, but in no cluster */
    const shoal_array *names;   /* of the clusters */
    const shoal_array *is_open; /* of the clusters */
    const shoal_array *rivals;  /* pairs of a member and another open cluster in its reach */
} stored_part;

/* Gives those fields, the members' "rows", and the links: "link_rows" ascending, and "link_names".
 */
SHOAL_API shoal_status shoal_private_cluster(shoal_context *context, const stored_points *part,
                                             const shoal_array *rows, const shoal_array *roles,
                                             stored_results *results);

/* Links that have a row or a name in common are one cluster. */
typedef struct stored_links {
    const shoal_array *rows, *names;
} stored_links;

/* Gives links again: "names" ascending, with their roots as "rows". A name that joins no other is
 * left out. So links may be joined in batches, of which each has all the links of some rows. */
SHOAL_API shoal_status shoal_private_join(shoal_context *context, const stored_links *links,
                                          stored_results *results);

/* Gives the members' roots, "coded" as their labels were, and the tallies of those clusters that
 * may be large enough: "roots" ascending, and "sizes". */
SHOAL_API shoal_status shoal_private_settle(shoal_context *context, const stored_part *part,
                                            const stored_links *joined, int64_t min_cluster_size,
                                            stored_results *results);

/* Takes all tallies whose roots are in these blocks of the numbering, and marks there the clusters
 * that are large enough. Gives their "sizes". */
SHOAL_API shoal_status shoal_private_mark(shoal_context *context, const shoal_array *roots,
                                          const shoal_array *sizes, int64_t min_cluster_size,
                                          int64_t first_row, const shoal_array *blocks,
                                          stored_results *results);

/* Completes a numbering whose blocks are all marked. */
SHOAL_API shoal_status shoal_private_rank(shoal_context *context, const shoal_array *numbering);

/* Fills a chunk's labels, int32 or int64, and its core flags, from all members among its rows.
 * It takes the numbering as bytes, which need no alignment: a copy for each chunk would be slow. */
SHOAL_API shoal_status shoal_private_collect(shoal_context *context, const shoal_array *rows,
                                             const shoal_array *coded, const shoal_array *numbering,
                                             int64_t first_row, const shoal_array *labels,
                                             const shoal_array *core);

/* Deals a chunk's labelled rows to batches of clusters, which begin at the ascending `firsts`.
 * Gives each batch's "sizes", and the "rows" within the chunk, batch by batch. */
SHOAL_API shoal_status shoal_private_batch(shoal_context *context, const shoal_array *labels,
                                           const shoal_array *firsts, stored_results *results);

#ifdef __cplusplus
}
#endif
