/* Delivering a search's output to the host beside its last batch.
 *
 * Rows are found in the tree's order, so no stretch of the output is final before the end. The
 * whole of it leaves as a draft instead, and the few rows that are written later are mended on the
 * host. For that, the driver must offer the output: see core/overlap.h. */
#pragma once

#include "core/context.h"
#include "neighbors/nearest/state.h"

/* Where the last batch must begin, among the chosen queries, to run beside a draft. It is their
 * count if no draft pays. */
int32_t shoal_first_late_query(const shoal_context *context, const nearest_state *nearest,
                               int32_t batch);

/* Right before that batch's long kernel: the host sends the draft at its next wait. */
void shoal_release_draft(shoal_context *context);

/* After that batch, whose queries are the chosen ones. */
void shoal_mend_draft(shoal_context *context, const nearest_state *nearest);
