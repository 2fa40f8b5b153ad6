/* Graphs in compressed rows: reading the caller's, and allocating results of their size. */
#pragma once

#include "core/array.h"
#include "core/call.h"
#include "primitives/csr/state.h"

bool shoal_check_csr(shoal_context *context, const shoal_array *offsets,
                     const shoal_array *neighbors);

/* Stages the graph and checks its values, by the state's `points` and `must_ascend`. */
bool shoal_open_csr(shoal_context *context, csr_state *graph, const shoal_array *offsets,
                    const shoal_array *neighbors);

/* Turns `count` lengths into offsets in place, with the total after them. Returns that total. */
int64_t shoal_sum_lengths(shoal_context *context, int64_t *lengths, int64_t count);

/* Creates up to two buffers like these, or refuses with the number of edges before any is
 * allocated. A NULL in `buffers` is left out. The caller destroys them if the call fails. */
bool shoal_allocate_edges(shoal_context *context, int64_t edges, const shoal_array likes[2],
                          shoal_buffer **buffers[2]);

/* Destroys those that there are, and leaves NULL. */
void shoal_drop_buffers(shoal_buffer **buffers[2]);
