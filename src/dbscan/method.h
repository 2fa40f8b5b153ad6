/* What a DBSCAN method is given, and what it must deliver. */
#pragma once

#include "dbscan/state.h"
#include "primitives/csr/state.h"
#include "space/space.h"

/* Where the last points are ghosts from across a box's faces, the grid stops twice to make them
 * agree with their originals. All arrays are on the computing device. */
typedef struct dbscan_seam {
    /* Corrects the ghosts' core flags, a byte for each point. Not called if nothing was counted. */
    void (*settle_cores)(shoal_context *, void *user, uint8_t *core);
    /* Given the labels of the core points, returns a new label for each cluster. A border point
     * then takes the lowest of those. `clusters` may be changed. */
    const int32_t *(*settle_labels)(shoal_context *, void *user, int32_t *labels,
                                    int32_t *clusters);
    void *user;
    int32_t first_ghost;
    const bitmap_word *copied; /* the rows whose flags settle_cores reads */
} dbscan_seam;

typedef struct dbscan_problem {
    input_points input;     /* at least one point, on the computing device */
    const csr_state *graph; /* if not NULL, the input has only its count and weights */
    const point_space *space;
    row_times times;
    double time_axis_eps; /* above 0 if those have become the last axis, for the grid */
    tangent_plane plane;  /* if the other three are then a unit vector */
    double bound;
    int32_t min_samples;
    weight_rule weighing; /* in its place, if the input has weights */
    const dbscan_seam *seam;
    /* Both optional, for a part of a whole: the rows that lack some of their neighbours, if that
     * could make them core; and a list to fill, whose room is then its length. */
    const bitmap_word *never_core;
    rival_list *rivals;
    int32_t *coded_labels; /* the result, one for each point: see dbscan/state.h */
    /* Optional: what is left to do with that, if it needs no count of the clusters. A method that
     * does it before its last wait sets the labels there to NULL. */
    label_state *output;
} dbscan_problem;

/* The grid gives up on times, and on the metrics without squares, if its keys cannot span the
 * points. */
enum { TOO_WIDE_FOR_GRID = -1 };

/* Each returns the number of clusters. The first chooses among the next four, and takes points
 * that are not yet wrapped into their box. So does shoal_dbscan_box. */
int32_t shoal_dbscan_points(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_grid(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_box(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_timed_plane(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_search(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_rows(shoal_context *context, const dbscan_problem *problem);

/* Decodes the labels in place, if the state has any. */
void shoal_write_labels(shoal_context *context, const label_state *state, int32_t count);

/* For a method that would count for long: marks the core points, in its own order. */
void shoal_find_cores_in_bulk(shoal_context *context, const dbscan_problem *problem,
                              bitmap_word *core, row_list rows);

/* A method's side of the seam. Its flags are in the order of `rows`. Its count of
 * clusters is on the device, and it may have labels of its own beside the coded labels. */
void shoal_settle_cores(shoal_context *context, const dbscan_problem *problem, bitmap_word *core,
                        row_list rows);
void shoal_settle_labels(shoal_context *context, const dbscan_problem *problem, int32_t *clusters,
                         int32_t *own_labels, int32_t own_count);

/* Fills the problem's rivals, if it wants them, by a kernel that adds them to its state's `list`.
 */
void shoal_list_rivals(shoal_context *context, const dbscan_problem *problem, shoal_kernel *kernel,
                       const void *state, int64_t items, rival_list *list);
