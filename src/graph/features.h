/* Arrays that follow the rows that a compaction keeps. */
#pragma once

#include "core/array.h"
#include "core/event_loop.h"
#include "graph/state.h"

typedef struct row_pair {
    shoal_array given, kept;
} row_pair;

/* The operation's own arrays, and then the caller's features. */
typedef struct followers {
    row_pair own[3];
    int own_count;
    shoal_features features;
    int64_t first_row, rows, first_kept; /* the part of them that one program compacts */
} followers;

/* Reads and checks the features, which may be NULL. They must be apart from the operation's other
 * arrays, the first `outputs` of which it writes. Lowers `*room` to that of their outputs. */
bool shoal_read_features(shoal_context *context, followers *all, const shoal_features *features,
                         const named_array *others, int other_count, int outputs, int64_t *room);

/* Runs a compacting program with the arrays that it can take along, and then copies the others. */
program_report shoal_compact(shoal_context *context, shoal_kernel *program, compaction_state *state,
                             const followers *all);
