/* Checking the arguments of shoal_cluster_cells. */
#include <inttypes.h>

#include "cells/cells.h"
#include "core/array.h"
#include "core/sized.h"

static const struct {
    const char *name;
    number_kind kind;
} inputs[CELL_COLUMNS] = {
    [CELL_EVENT] = {"event", INTEGERS},       [CELL_TIME] = {"time", REAL_NUMBERS},
    [CELL_CHANNEL0] = {"channel0", INTEGERS}, [CELL_CHANNEL1] = {"channel1", INTEGERS},
    [CELL_MODULE] = {"module", INTEGERS},     [CELL_ACTIVATION] = {"activation", REAL_NUMBERS},
};

#define OUTPUT(field, dtype) {"measurements->" #field, offsetof(shoal_measurements, field), dtype}

static const struct {
    const char *name;
    size_t offset;
    shoal_dtype dtype;
} outputs[CELL_OUTPUTS] = {
    OUTPUT(geometry_id, SHOAL_UINT64), OUTPUT(local0, SHOAL_FLOAT32),
    OUTPUT(local1, SHOAL_FLOAT32),     OUTPUT(var_local0, SHOAL_FLOAT32),
    OUTPUT(var_local1, SHOAL_FLOAT32), OUTPUT(diameter, SHOAL_FLOAT32),
    OUTPUT(dimensions, SHOAL_UINT8),   OUTPUT(subspace, SHOAL_UINT8),
    OUTPUT(charge, SHOAL_FLOAT32),     OUTPUT(n_cells, SHOAL_INT32),
    OUTPUT(time, SHOAL_FLOAT64),       OUTPUT(min_channel0, SHOAL_INT32),
    OUTPUT(min_channel1, SHOAL_INT32), OUTPUT(max_channel0, SHOAL_INT32),
    OUTPUT(max_channel1, SHOAL_INT32), OUTPUT(event, SHOAL_UINT64),
};

static const shoal_cell_options default_options = {.connectivity = 8,
                                                   .diameter = SHOAL_DIAMETER_CHANNEL1,
                                                   .threshold = -INFINITY,
                                                   .time_window = INFINITY};

void shoal_cell_options_init(shoal_cell_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

bool shoal_read_cell_options(shoal_context *context, shoal_cell_options *options,
                             const shoal_cell_options *given) {
    *options = default_options;
    if (!shoal_read_sized(context, "options", options, sizeof *options, given,
                          SIZE_THROUGH(shoal_cell_options, members)))
        return false;
    if (options->connectivity != 4 && options->connectivity != 8)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "connectivity is %d; it must be 4 or 8",
                          options->connectivity);
    if ((unsigned)options->diameter > SHOAL_DIAMETER_DIAGONAL)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "diameter is %d, which is no shoal_diameter",
                          (int)options->diameter);
    if (!(options->time_window > 0))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "time_window is %g; it must be above 0",
                          options->time_window);
    if (!options->offsets != !options->members)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "give both offsets and members, or neither");
    if (context->asynchronous && (options->time_window < INFINITY || options->members))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "an asynchronous call takes no time_window and lists no members");
    return shoal_check_threshold(context, "threshold", options->threshold);
}

bool shoal_read_cells(shoal_context *context, cell_problem *problem, const shoal_cells *cells) {
    shoal_cells given = {0};
    if (!shoal_read_sized(context, "cells", &given, sizeof given, cells,
                          SIZE_THROUGH(shoal_cells, time)))
        return false;
    problem->in[CELL_EVENT] = given.event;
    problem->in[CELL_TIME] = given.time;
    problem->in[CELL_CHANNEL0] = given.channel0;
    problem->in[CELL_CHANNEL1] = given.channel1;
    problem->in[CELL_MODULE] = given.module;
    problem->in[CELL_ACTIVATION] = given.activation;
    if (problem->options.time_window < INFINITY && !given.time)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "time_window needs the cells' time");
    if (!shoal_check_description(context, "channel0", problem->in[CELL_CHANNEL0]))
        return false;
    problem->count = problem->in[CELL_CHANNEL0]->shape[0];
    if (!shoal_check_count(context, "the number of cells", problem->count))
        return false;
    for (int k = 0; k < CELL_COLUMNS; k++)
        if (problem->in[k] && !shoal_check_column(context, inputs[k].name, problem->in[k],
                                                  problem->count, inputs[k].kind))
            return false;
    problem->time_dtype = given.time ? given.time->dtype : 0;
    return true;
}

static bool check_measurement(shoal_context *context, cell_problem *problem, int k) {
    const shoal_array *output = problem->out[k];
    const int64_t rows = output->shape[0];
    shoal_array like = k == OUT_SUBSPACE ? shoal_matrix(NULL, outputs[k].dtype, rows, 2)
                                         : shoal_vector(NULL, outputs[k].dtype, rows);
    if ((k == OUT_TIME && !problem->time_dtype) || (k == OUT_EVENT && !problem->in[CELL_EVENT]))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "the measurement '%s' needs the cells' %s",
                          k == OUT_TIME ? "time" : "event", k == OUT_TIME ? "time" : "events");
    if (k == OUT_TIME)
        like.dtype = problem->time_dtype;
    if (like.dtype == SHOAL_UINT64 && k != OUT_TIME && output->dtype == SHOAL_INT64)
        like.dtype = SHOAL_INT64;
    problem->room = SHOAL_MIN(problem->room, rows);
    return shoal_check_output(context, outputs[k].name, output, &like);
}

bool shoal_read_measurements(shoal_context *context, cell_problem *problem,
                             const shoal_measurements *measurements, const named_array *others,
                             int count) {
    shoal_measurements wanted = {0};
    if (measurements &&
        !shoal_read_sized(context, "measurements", &wanted, sizeof wanted, measurements,
                          SIZE_THROUGH(shoal_measurements, max_channel1)))
        return false;
    named_array arrays[MAX_NAMED_ARRAYS];
    memcpy(arrays, others, sizeof *others * (size_t)count);
    for (int k = 0; k < CELL_OUTPUTS; k++) {
        problem->out[k] = *(const shoal_array **)((char *)&wanted + outputs[k].offset);
        if (problem->out[k] && check_measurement(context, problem, k))
            arrays[count++] = (named_array){outputs[k].name, problem->out[k]};
    }
    for (int k = 0; k < CELL_COLUMNS; k++)
        arrays[count + k] = (named_array){inputs[k].name, problem->in[k]};
    return !failed(context) && shoal_check_all_apart(context, arrays, count + CELL_COLUMNS, count);
}

static bool check_lists(shoal_context *context, cell_problem *problem) {
    const shoal_cell_options *options = &problem->options;
    const shoal_array for_each_cell = shoal_vector(NULL, SHOAL_INT32, problem->count);
    problem->room = problem->count;
    if (!shoal_check_output(context, "labels", problem->labels, &for_each_cell))
        return false;
    if (options->members) {
        if (!shoal_check_output(context, "members", options->members, &for_each_cell) ||
            !shoal_check_room(context, "offsets", options->offsets, SHOAL_INT64) ||
            !shoal_check_at_least_one(context, "the length of offsets", options->offsets->shape[0]))
            return false;
        problem->room = SHOAL_MIN(problem->room, options->offsets->shape[0] - 1);
    }
    return true;
}

bool shoal_read_cell_problem(shoal_context *context, cell_problem *problem,
                             const shoal_cells *cells, const shoal_cell_options *options,
                             const shoal_array *labels, const shoal_measurements *measurements) {
    *problem = (cell_problem){.labels = labels};
    if (!shoal_read_cell_options(context, &problem->options, options) ||
        !shoal_read_cells(context, problem, cells) || !check_lists(context, problem))
        return false;
    const named_array lists[] = {{"labels", labels},
                                 {"offsets", problem->options.offsets},
                                 {"members", problem->options.members}};
    return shoal_read_measurements(context, problem, measurements, lists, COUNT_OF(lists));
}
