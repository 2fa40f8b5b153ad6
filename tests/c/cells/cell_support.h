/* Cells for the tests, and a plain twin of their clustering. */
#pragma once

#include "support/support.h"

typedef struct cell {
    int64_t module, channels[2];
    double activation, time;
    int64_t event;
} cell;

typedef struct cell_list {
    cell *cells;
    int64_t count;
} cell_list;

enum { TEST_MODULES = 300, TEST_CHANNELS = 700 };

/* Ids are module numbers times `id_step`. Designs have even pitch, and with `edges` also not. */
typedef struct test_detector {
    shoal_detector *made;
    int64_t id_step;
    bool edges;
} test_detector;

test_detector make_detector(int64_t id_step, bool edges);

/* Short tracks and repeated cells, on `modules` modules of `side` x `side` channels, unsorted. */
cell_list random_cells(int64_t count, int64_t modules, int64_t side, int64_t id_step);
void sort_cells(cell_list list);

const shoal_array *cell_column(cell_list list, size_t offset, shoal_dtype dtype);
#define CELL_COLUMN(list, field, dtype) cell_column(list, offsetof(cell, field), dtype)

/* Every measurement but the time, for this many clusters. */
shoal_measurements all_measurements(int64_t room);

/* Returns the number of clusters. */
int32_t label_by_twin(cell_list list, const shoal_cell_options *options, int32_t *labels);

/* `detector` is NULL if the options have none. */
void check_measurements(cell_list list, const int32_t *labels, int32_t clusters,
                        const test_detector *detector, shoal_diameter diameter,
                        const shoal_measurements *found);

/* `found` has each cluster's earliest time. */
void check_times(cell_list list, const int32_t *labels, int32_t clusters, const shoal_array *found);

shoal_cell_options default_options(void);

/* Without times and events, in the usual dtypes or in any. */
shoal_cells upload_cells(cell_list list, bool usual);

/* Clusters the cells, which are those of the list, and checks all that comes back. */
void check_clustering(cell_list list, const shoal_cells *cells, shoal_cell_options options,
                      const test_detector *detector, bool members);

/* Gives the cells times that rise by `spacing` a track, and come up to `lateness` late. */
void spread_in_time(cell_list list, double start, double spacing, int64_t lateness);
