/* What a back end gives the drivers in ops/. Pointers are to its own memory.
 *
 * A function that fails records that in the context, and from then on all of them do nothing. So a
 * driver checks the status only before it acts on something that it fetched. */
#pragma once

#include "cells/state.h"
#include "primitives/csr/state.h"
#include "graph/state.h"
#include "dbscan/grid/state.h"
#include "dbscan/state.h"
#include "scan/state.h"
#include "space/state.h"
#include "core/strided_copy.h"
#include "summary/state.h"

/* A stable sort of int32 values by unsigned keys. The input is in keys[0] and values[0], the other
 * two are spare, and the sort swaps them so that the result is in keys[0] and values[0] again. */
typedef struct sort_job {
    void *keys[2];
    int32_t *values[2];
    int32_t count;
    int key_bytes, key_bits; /* 4 or 8, of which only the low bits are in use */
    void *workspace;
    size_t workspace_bytes;
} sort_job;

static inline void swap_sort_sides(sort_job *job) {
    const sort_job before = *job;
    for (int side = 0; side < 2; side++) {
        job->keys[side] = before.keys[1 - side];
        job->values[side] = before.values[1 - side];
    }
}

typedef struct shoal_backend {
    /* A kernel on fewer items takes as long as its slowest item: splitting items is free. */
    int32_t items_at_once;
    int32_t lanes; /* neighbouring items that should touch neighbouring memory */

    void (*fill)(shoal_context *, void *memory, int byte, size_t bytes);
    void (*copy)(shoal_context *, const strided_copy *);
    /* Waits for the work so far and brings a few bytes of its results to the host. */
    void (*fetch)(shoal_context *, void *host, const void *memory, size_t bytes);
    void (*wait)(shoal_context *);
    /* An empty mailbox for the next program, and its report. After a failure that has no fault. */
    program_report *(*mailbox)(shoal_context *);
    program_report (*collect)(shoal_context *);

    size_t (*sort_workspace_bytes)(shoal_context *, int32_t count);
    void (*sort)(shoal_context *, sort_job *);
    /* Without a workspace, the plan has one chunk. */
    void (*plan_scan)(shoal_context *, scan_job *, bool has_workspace);
    void (*fill_key_table)(shoal_context *, const key_table *);

    const grid_kernels *grid[3][2]; /* [float32, float64 or sliced][three axes] */
    const space_kernels *space;
    const summary_kernels *summaries;
    const search_kernels *search;
    const csr_kernels *csr;
    const label_kernels *labels;
    const graph_kernels *graphs;
    const cell_kernels *cells;
    /* A program for sorted cells in small groups, and the scratch that it needs. */
    shoal_kernel *cluster_in_tiles;
    size_t (*cell_tile_bytes)(const shoal_context *, int32_t cells);
    const run_kernels *runs;
    scan_kernel *scans[SCAN_TYPES][SCAN_RULES];
} shoal_backend;

/* The grid tables of one build, such as shoal_grid_avx2_32_2, as the build system names them. */
#define GRID_KIND_LIST(X, build) X(build, 32) X(build, 64) X(build, sliced)
#define DECLARE_GRID_KIND(build, kind)                                                             \
    extern const grid_kernels shoal_grid_##build##_##kind##_2, shoal_grid_##build##_##kind##_3;
#define GRID_TABLE_ROW(build, kind)                                                                \
    {&shoal_grid_##build##_##kind##_2, &shoal_grid_##build##_##kind##_3},
#define DECLARE_GRID_TABLES(build) GRID_KIND_LIST(DECLARE_GRID_KIND, build)
#define GRID_TABLES(build) {GRID_KIND_LIST(GRID_TABLE_ROW, build)}

/* And its scan kernels, such as shoal_scan_avx2_float32_add. */
#define SCANS_OF_TYPE(type, build)                                                                 \
    shoal_scan_##build##_##type##_add, shoal_scan_##build##_##type##_mul,                          \
        shoal_scan_##build##_##type##_least
#define DECLARE_SCANS_OF_TYPE(type, build) scan_kernel SCANS_OF_TYPE(type, build);
#define SCAN_TABLE_ROW(type, build) {SCANS_OF_TYPE(type, build)},
#define DECLARE_SCANS(build) SCAN_TYPE_LIST(DECLARE_SCANS_OF_TYPE, build)
#define SCAN_TABLE(build) {SCAN_TYPE_LIST(SCAN_TABLE_ROW, build)}
