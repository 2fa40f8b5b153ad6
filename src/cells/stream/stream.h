/* The inside of a stream of cells, and one call on it. */
#pragma once

#include "cells/cells.h"
#include "cells/stream/state.h"

/* What the calls so far have made of a stream. A call that succeeds replaces it. */
typedef struct stream_history {
    shoal_dtype time_dtype; /* 0 before the first cell */
    bool has_channel1, is_finished;
    shoal_device device;
    uint64_t latest; /* its key */
    int64_t cells, clusters, open_clusters;
    held_cells held;
    int side; /* the buffer that has those */
} stream_history;

struct shoal_cell_stream {
    shoal_cell_options options;
    double lateness;
    bool gives_labels;
    stream_history history;
    shoal_buffer *buffers[2];
};

typedef struct stream_call {
    shoal_cell_stream *stream;
    const shoal_cells *cells;
    bool finishes;
    const shoal_stream_outputs *given_outputs;
    shoal_stream_outputs outputs;
    cell_problem problem;
    stream_history next;
    shoal_stream_info found;
} stream_call;

/* Fills in the outputs and the problem, and chooses the device. */
bool shoal_read_stream_call(shoal_context *context, stream_call *call);
