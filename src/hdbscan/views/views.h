/* What the calls that give tables share. */
#pragma once

#include "hdbscan/hierarchy.h"
#include "hdbscan/views/state.h"

/* Reserves and finds them. */
lowest_state shoal_find_lowest_rows(shoal_context *context, const dendrogram *tree);

/* A result of four columns, of which the first is float64 and the others are int32. */
enum { TABLE_COLUMNS = 4 };

typedef struct table_call {
    const shoal_hierarchy *hierarchy;
    named_array columns[TABLE_COLUMNS];
    int64_t *n_rows;
    int64_t min_cluster_size; /* if the table has one */
    shoal_array staged[TABLE_COLUMNS];
} table_call;

/* Checks the call and chooses its device. Returns whether there are points. */
bool shoal_open_table(shoal_context *context, table_call *call);
void shoal_stage_table(shoal_context *context, table_call *call, int64_t rows);
void shoal_deliver_table(shoal_context *context, const table_call *call);

shoal_status shoal_run_view(shoal_context *context, shoal_attempt *attempt, void *call);

static inline sort_job sort_of(shoal_context *context, int32_t count) {
    return (sort_job){.count = count,
                      .workspace_bytes = shoal_sort_workspace_bytes(context, count)};
}
