/* Delivering a search's output to the host beside its last batch.
 *
 * Rows are found in the tree's order, so no stretch of the output is final before the end. The
 * whole of it leaves as a draft instead, and the few rows that are written later are mended on the
 * host. For that, the driver must offer the output: see core/overlap.h. */
#pragma once

#include "core/context.h"
#include "neighbors/nearest/state.h"

/* How many queries the last batch may have for a draft to pay; 0 if there is to be none. */
int64_t shoal_most_late_queries(const shoal_context *context, const nearest_state *nearest);

/* Before that batch. */
void shoal_release_draft(shoal_context *context);

/* After the rows of the chosen queries were written. */
void shoal_mend_draft(shoal_context *context, const nearest_state *nearest);
