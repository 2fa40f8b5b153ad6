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
SHOAL_FN void add_time_axis(const timed_plane *plane, int32_t row) {
    const row_times *times = &plane->times;
    const int32_t first = times->names ? times->names[0] : 0,
                  own = times->names ? times->names[row] : row;
    double *point = plane->points + (int64_t)row * TIMED_PLANE_AXES;
    point[0] = input_value(&plane->given, row, 0);
    point[1] = plane->given.dimensions > 1 ? input_value(&plane->given, row, 1) : 0;
    if (is_float_dtype(times->values.dtype)) {
        point[2] = column_real(&times->values, own);
        return;
    }
    const uint64_t key = column_key(&times->values, own),
                   origin = column_key(&times->values, first);
    const uint64_t apart = key < origin ? origin - key : key - origin;
    point[2] = key < origin ? -(double)apart : (double)apart;
    if ((apart >> 63 || (uint64_t)(double)apart != apart) && !racy_load(plane->has_rounded))
        racy_store(plane->has_rounded, 1);
}

LABEL_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
