/* The kernels of state.h. */
#pragma once

#include "dbscan/state.h"
#include "primitives/launch.h"
#include "primitives/union_find.h"

/* Stopping at the threshold spares a giant cluster millions of atomics on one word. */
SHOAL_FN void count_member(const label_state *state, int32_t i) {
    const int32_t label = decoded_label(state->labels[i]);
    if (label != NOISE && racy_load(&state->sizes[label]) < (uint32_t)state->min_cluster_size)
        atomic_add(&state->sizes[label], 1U);
}

SHOAL_FN bool is_large_enough(const label_state *state, int32_t label) {
    return state->sizes[label] >= (uint32_t)state->min_cluster_size;
}

SHOAL_FN void write_label(const label_state *state, int32_t i) {
    decode_into(state, i, state->labels[i]);
}

/* ---- Seams ---- */

SHOAL_FN int32_t listed_row(row_list rows, int32_t i) {
    return rows.first ? rows.first[(int64_t)i * rows.step] : i;
}

SHOAL_FN bool stays_core(const seam_state *seam, int32_t i) {
    const int32_t row = listed_row(seam->rows, i);
    return is_marked(seam->marks, i) &&
           !(row < seam->first_ghost && is_marked(seam->never_core, row));
}

SHOAL_FN void tell_core(const seam_state *seam, int32_t i) {
    const int32_t row = listed_row(seam->rows, i);
    if (row < seam->first_ghost && (!seam->copied || is_marked(seam->copied, row)))
        seam->core[row] = is_marked(seam->marks, i);
}

SHOAL_FN bool is_told_core(const seam_state *seam, int32_t i) {
    const int32_t row = listed_row(seam->rows, i);
    return row < seam->first_ghost ? is_marked(seam->marks, i) : seam->core[row];
}

SHOAL_FN void relabel(const seam_state *seam, int32_t i) {
    const int32_t label = seam->labels[i];
    seam->labels[i] = choose(label == NOISE, NOISE, seam->new_labels[SHOAL_MAX(label, 0)]);
}

SHOAL_FN void copy_core_to_ghost(const seam_state *seam, int32_t ghost) {
    seam->core[seam->first_ghost + ghost] = seam->core[seam->origins[ghost]];
}

SHOAL_FN void start_cluster(const seam_state *seam, int32_t label) {
    seam->parent[label] = label;
}

SHOAL_FN void join_ghost(const seam_state *seam, int32_t ghost) {
    const int32_t label = seam->labels[seam->first_ghost + ghost];
    if (label != NOISE)
        unite(seam->parent, label, seam->labels[seam->origins[ghost]]);
}

SHOAL_FN bool is_first_cluster(const seam_state *seam, int32_t label) {
    return seam->parent[label] == label;
}

SHOAL_FN void number_cluster(const seam_state *seam, int32_t label) {
    seam->numbers[label] = rank_of(seam->roots, find_root(seam->parent, label));
}

/* Integers count from the first point's, since a date in nanoseconds is too long for a float64. */
SHOAL_FN double time_as_coordinate(const row_times *times, int32_t row, bool *is_exact) {
    const int32_t first = times->names ? times->names[0] : 0,
                  own = times->names ? times->names[row] : row;
    if (is_float_dtype(times->values.dtype))
        return column_real(&times->values, own);
    const uint64_t key = column_key(&times->values, own),
                   origin = column_key(&times->values, first);
    const uint64_t apart = key < origin ? origin - key : key - origin;
    *is_exact = !(apart >> 63) && (uint64_t)(double)apart == apart;
    return key < origin ? -(double)apart : (double)apart;
}

SHOAL_FN void add_time_axis(const timed_plane *state, int32_t row) {
    double *point = state->points + (int64_t)row * (state->time_axis + 1), cosine = 0;
    bool is_fit = true;
    for (int32_t axis = 0; axis < state->time_axis; axis++) {
        point[axis] = axis < state->given.dimensions ? input_value(&state->given, row, axis) : 0;
        cosine += point[axis] * state->plane.axes[2][axis];
    }
    point[state->time_axis] = time_as_coordinate(&state->times, row, &is_fit);
    is_fit &= state->time_axis == 2 || cosine >= LEAST_COSINE_ON_PLANE;
    if (!is_fit && !racy_load(state->is_unfit))
        racy_store(state->is_unfit, 1);
}

LABEL_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
