/* From a cluster's cells to its measurement: the formulas of docs/cells.md. */
#pragma once

#include "cells/read.h"

/* Too small to show beside any float32, but it makes the mean of weightless cells the plain one. */
SHOAL_FN double weight_of(float activation) {
    return (double)activation + 0x1p-300;
}

/* A module's entry and design. Both are NULL without a detector. */
typedef struct sensor {
    uint64_t module;
    const module_entry *entry;
    const sensor_design *design;
} sensor;

/* Returns false for a module that the detector lacks. */
SHOAL_FN bool find_sensor(const detector_tables *detector, uint64_t module, sensor *found) {
    found->module = module;
    found->entry = detector->slots ? find_module(detector, module) : NULL;
    found->design = found->entry ? &detector->designs[found->entry->design] : NULL;
    return found->entry || !detector->slots;
}

SHOAL_FN bool has_cell(const sensor *on, const int32_t channels[2]) {
    return !on->design ||
           (has_channel(on->design, 0, channels[0]) && has_channel(on->design, 1, channels[1]));
}

/* NULL where the pitch is even. */
SHOAL_FN const double *edges_of(const detector_tables *detector, const sensor *on, int axis) {
    return detector->has_edges && on->design->axes[axis].first_edge != EVEN_PITCH
               ? detector->edges + on->design->axes[axis].first_edge
               : NULL;
}

/* From one channel's centre to another's: in channels where the pitch is even, else in length. */
SHOAL_FN double distance_along(const double *edges, int32_t from, int32_t to) {
    return edges ? 0.5 * ((edges[to] - edges[from]) + (edges[to + 1] - edges[from + 1]))
                 : (double)(to - from);
}

SHOAL_FN cluster_sums sums_about(const int32_t origin[2]) {
    const cluster_sums none = {
        {0, 0}, {0, 0}, 0, {origin[0], origin[1]}, {origin[0], origin[1]}, {origin[0], origin[1]},
        0};
    return none;
}

SHOAL_FN void add_cell(cluster_sums *sums, const double *const edges[2], const int32_t channels[2],
                       float activation) {
    const double weight = weight_of(activation);
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const double distance = distance_along(edges[axis], sums->origin[axis], channels[axis]);
        sums->first[axis] += weight * distance;
        sums->second[axis] += weight * distance * distance;
        sums->lowest[axis] = SHOAL_MIN(sums->lowest[axis], channels[axis]);
        sums->highest[axis] = SHOAL_MAX(sums->highest[axis], channels[axis]);
    }
    sums->weight += weight;
    sums->size++;
}

typedef struct axis_measure {
    double local, variance, width;
} axis_measure;

SHOAL_FN axis_measure measure_axis(const double *edges, const sensor *on, const cluster_sums *sums,
                                   int axis, double per_weight) {
    const int32_t origin = sums->origin[axis];
    const double channels = (double)(sums->highest[axis] - sums->lowest[axis] + 1);
    double centre, pitch, unit = 1; /* the length that the sums count in */
    axis_measure found;
    if (edges) {
        found.width = edges[sums->highest[axis] + 1] - edges[sums->lowest[axis]];
        centre = 0.5 * (edges[origin] + edges[origin + 1]);
        pitch = found.width / channels;
    } else {
        unit = pitch = on->design ? on->design->axes[axis].pitch : 1;
        found.width = channels * pitch;
        centre = (on->design ? on->design->axes[axis].low : 0) + (origin + 0.5) * pitch;
    }
    /* What waits for the division comes last. */
    const double mean = sums->first[axis] * unit * per_weight;
    found.local = centre + (on->entry ? on->entry->shift[axis] : 0) + mean;
    found.variance =
        sums->second[axis] * (unit * unit) * per_weight - mean * mean + pitch * pitch * (1.0 / 12);
    return found;
}

SHOAL_FN double diameter_of(shoal_diameter rule, double width0, double width1) {
    if (rule == SHOAL_DIAMETER_DIAGONAL)
        return sqrt(width0 * width0 + width1 * width1);
    if (rule == SHOAL_DIAMETER_MAXIMUM)
        return SHOAL_MAX(width0, width1);
    return rule == SHOAL_DIAMETER_CHANNEL0 ? width0 : width1;
}

#define PUT(state, output, type, row, value)                                                       \
    do {                                                                                           \
        if ((state)->out[output])                                                                  \
            ((type *)(state)->out[output])[row] = (type)(value);                                   \
    } while (0)

/* Everything but the time and the event. */
SHOAL_FN void write_measurement(const cells_state *state, int64_t cluster, const sensor *on,
                                const cluster_sums *sums, bool may_have_edges) {
    const detector_tables *detector = &state->detector;
    const double per_weight = 1 / sums->weight;
    double widths[2];
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const axis_measure found = measure_axis(
            may_have_edges ? edges_of(detector, on, axis) : NULL, on, sums, axis, per_weight);
        widths[axis] = found.width;
        PUT(state, OUT_LOCAL + axis, float, cluster, found.local);
        PUT(state, OUT_VARIANCE + axis, float, cluster, found.variance);
    }
    PUT(state, OUT_DIAMETER, float, cluster, diameter_of(state->diameter, widths[0], widths[1]));
    if (!state->wants_details)
        return;
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        PUT(state, OUT_LOWEST + axis, int32_t, cluster, sums->lowest[axis]);
        PUT(state, OUT_HIGHEST + axis, int32_t, cluster, sums->highest[axis]);
        PUT(state, OUT_SUBSPACE, uint8_t, 2 * cluster + axis,
            axis ^ (on->entry ? on->entry->first_of_subspace : 0));
    }
    PUT(state, OUT_GEOMETRY_ID, uint64_t, cluster,
        detector->has_geometry_ids ? on->entry->geometry_id : on->module);
    PUT(state, OUT_DIMENSIONS, uint8_t, cluster,
        on->entry ? on->entry->dimensions : 1 + (state->in[CELL_CHANNEL1].data != NULL));
    PUT(state, OUT_CHARGE, float, cluster, sums->weight);
    PUT(state, OUT_SIZE, int32_t, cluster, sums->size);
}

SHOAL_FN void write_total(const cells_state *state, int64_t cluster, const cluster_total *total) {
    sensor on;
    find_sensor(&state->detector, module_of(state, total->first_cell), &on);
    write_measurement(state, cluster, &on, &total->sums, true);
    if (state->out[OUT_TIME])
        put_key(state->out[OUT_TIME], state->time_dtype, cluster, total->earliest);
}

SHOAL_FN uint64_t fault_of_room(const cells_state *state, int64_t clusters) {
    return clusters > state->room ? fault_at(clusters, SHOAL_FAULT_ROOM) : NO_FAULT;
}

/* For one thread, when all tiles have ended. */
SHOAL_FN void report_tiles(const cells_state *state, int64_t clusters, tile_result result) {
    const uint64_t fault = result == TILES_DONE ? fault_of_room(state, clusters) : NO_FAULT;
    state->counters->clusters = (uint64_t)clusters;
    state->counters->result = result;
    *state->frame.fault = fault;
    report_in_part(&state->frame, clusters, 0, fault, result);
}
