/* Making a stream, and checking the arguments of its calls. */
#include <stdlib.h>

#include "cells/stream/stream.h"
#include "core/call.h"
#include "core/sized.h"

static bool check_settings(shoal_context *context, const shoal_cell_stream *stream) {
    if (stream->options.time_window == INFINITY)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "a stream needs a finite time_window, or no cluster would ever end");
    if (stream->options.members)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "a stream lists no members; ask for labels");
    return (stream->lateness >= 0 && stream->lateness < INFINITY) ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "lateness is %g; it must be finite and at least 0", stream->lateness);
}

shoal_status shoal_cell_stream_create(shoal_context *context, const shoal_cell_options *options,
                                      double lateness, bool gives_labels,
                                      shoal_cell_stream **stream) {
    if (stream)
        *stream = NULL;
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_cell_stream made = {.lateness = lateness, .gives_labels = gives_labels};
    if (!stream) {
        shoal_fail(context, SHOAL_ERROR_VALUE, "stream is NULL; it must receive the new stream");
    } else if (shoal_read_cell_options(context, &made.options, options) &&
               check_settings(context, &made)) {
        *stream = malloc(sizeof made);
        if (*stream)
            **stream = made;
        else
            shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof made);
    }
    return shoal_call_end(context);
}

void shoal_cell_stream_destroy(shoal_cell_stream *stream) {
    for (int side = 0; stream && side < COUNT_OF(stream->buffers); side++)
        shoal_buffer_destroy(stream->buffers[side]);
    free(stream);
}

static bool check_chunk(shoal_context *context, const stream_history *history,
                        const cell_problem *problem) {
    if (history->is_finished)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "the stream is finished; make a new one");
    if (problem->in[CELL_EVENT])
        return shoal_fail(context, SHOAL_ERROR_VALUE, "a stream has no events, only times");
    if (problem->count == 0 || !history->time_dtype)
        return true;
    if (problem->time_dtype != history->time_dtype)
        return shoal_fail(context, SHOAL_ERROR_TYPE,
                          "time has dtype %s, but in the stream's first chunk it had %s",
                          shoal_dtype_name(problem->time_dtype),
                          shoal_dtype_name(history->time_dtype));
    if (history->has_channel1 != (problem->in[CELL_CHANNEL1] != NULL))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "give channel1 in all of a stream's chunks, or in none");
    const held_cells *held = &history->held;
    return shoal_check_count(context, "the number of new and held cells",
                             problem->count + held->count + held->sleeper_count);
}

static bool read_outputs(shoal_context *context, stream_call *call) {
    shoal_stream_outputs *outputs = &call->outputs;
    if (!shoal_read_sized(context, "outputs", outputs, sizeof *outputs, call->given_outputs,
                          SIZE_THROUGH(shoal_stream_outputs, labels)))
        return false;
    const named_array lists[] = {{"hits", outputs->hits}, {"labels", outputs->labels}};
    for (int k = 0; k < COUNT_OF(lists); k++) {
        if (!call->stream->gives_labels && lists[k].array)
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "this stream gives no labels, so %s must be NULL", lists[k].name);
        if (call->stream->gives_labels &&
            !shoal_check_room(context, lists[k].name, lists[k].array, SHOAL_INT64))
            return false;
    }
    /* Before the first cell there is nothing to write, in whatever dtype. */
    const shoal_measurements *wanted = call->problem.time_dtype ? outputs->measurements : NULL;
    return shoal_read_measurements(context, &call->problem, wanted, lists, COUNT_OF(lists));
}

bool shoal_read_stream_call(shoal_context *context, stream_call *call) {
    const shoal_cell_stream *stream = call->stream;
    if (!stream)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "stream is NULL");
    const stream_history *history = &stream->history;
    cell_problem *problem = &call->problem;
    *problem = (cell_problem){.options = stream->options, .room = INT64_MAX};
    if (!call->finishes && !(shoal_read_cells(context, problem, call->cells) &&
                             check_chunk(context, history, problem)))
        return false;
    if (history->time_dtype)
        problem->time_dtype = history->time_dtype;
    if (!read_outputs(context, call))
        return false;
    if (!history->time_dtype)
        return shoal_choose_cell_device(context, problem);
    return shoal_check_input(context, "the stream",
                             shoal_buffer_array(stream->buffers[history->side])) &&
           shoal_call_on(context, history->device);
}
