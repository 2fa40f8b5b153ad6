/* Kernels that choose rows, wrap them into a box or turn them into unit vectors. */
#pragma once

#include "primitives/launch.h"
#include "space/labels.h"
#include "space/state.h"

SHOAL_FN void lower_flag(int32_t *flag, bool condition) {
    if (condition && racy_load(flag))
        racy_store(flag, 0);
}

SHOAL_FN void note_precision(const space_state *space, double value) {
    lower_flag(&space->counters->all_float32, (double)(float)value != value);
}

/* To [0, period). Only the sum for a negative value is rounded. */
SHOAL_FN double wrap_into(double period, double value) {
    if ((value >= 0 && value < period) || period == INFINITY)
        return value;
    const double rest = fabs(value) < period ? value : fmod(value, period),
                 inside = rest < 0 ? rest + period : rest;
    return inside < period ? inside : 0;
}

SHOAL_FN bool survey_row(const space_state *space, int32_t row) {
    const input_points *given = &space->given;
    if (space->labels.data && (column_integer(&space->labels, row) < 0 ||
                               (space->core.data && !column_integer(&space->core, row))))
        return false;
    if (space->mask.data && !column_integer(&space->mask, row))
        return false;
    const bool has_bad_time =
        is_float_dtype(space->times.dtype) && !isfinite(column_real(&space->times, row));
    if (has_bad_time || !is_finite_row(given, row)) {
        if (!space->skips_bad_rows)
            atomic_min64(has_bad_time ? &space->counters->first_bad_time
                                      : &space->counters->first_bad_row,
                         (uint64_t)row);
        return false;
    }
    /* A right angle in float32 is a little more than one. */
    const double pole = has_degrees(space->rule.metric) ? 90 : (float)(HALF_TURN / 2);
    if (is_spherical(space->rule.metric) &&
        fabs(input_value(given, row, latitude_axis(space->rule.metric))) > pole)
        atomic_min64(&space->counters->first_bad_latitude, (uint64_t)row);
    for (int32_t axis = 0; space->rule.periods && axis < given->dimensions; axis++) {
        const double value = input_value(given, row, axis);
        const double inside = wrap_into(space->rule.periods[axis], value);
        if (inside != value) {
            lower_flag(&space->counters->all_inside, true);
            note_precision(space, inside);
        }
    }
    return true;
}

SHOAL_FN bool is_usable(const space_state *space, int32_t row) {
    FOR_LAYOUT_OF(space->given, return survey_row(space, row));
}

SHOAL_FN void store_value(const point_store *store, int64_t at, double value) {
    if (store->is_float64)
        ((double *)store->values)[at] = value;
    else
        ((float *)store->values)[at] = (float)value;
}

SHOAL_FN void store_group_and_weight(const space_state *space, int32_t row, int32_t place) {
    if (space->placed.groups)
        space->placed.groups[place] = space->given.groups[row];
    if (space->placed.weights)
        space->placed.weights[place] = column_real(&space->given.weights, row);
}

SHOAL_FN void place_on_sphere(shoal_metric metric, double latitude, double longitude,
                              double vector[3]) {
    const bool degrees = has_degrees(metric);
    const direction up = degrees ? direction_of_degrees(latitude) : direction_of_radians(latitude);
    const direction east =
        degrees ? direction_of_degrees(longitude) : direction_of_radians(longitude);
    vector[0] = up.cosine * east.cosine;
    vector[1] = up.cosine * east.sine;
    vector[2] = up.sine;
}

/* A zero vector goes far from the unit sphere and from every other row's. It is scattered over the
 * remaining axes, so that no filter takes many of them for one crowd. */
SHOAL_FN double exile_along(int32_t axis, int32_t row, zero_vectors side) {
    const double spacing = 3.3; /* its square is above ALL_UNIT_VECTORS */
    if (axis == 0)
        return side * spacing * ((double)row + 2);
    return side * (mix_bits((uint64_t)row << 32 | (uint32_t)axis) & 1 ? 1 : -1);
}

/* Scaling by a power of two changes no result, but keeps the squares in range. */
SHOAL_FN double length_of_row(const input_points *given, int32_t row, double *scale) {
    double largest = 0, squares = 0;
    for (int32_t axis = 0; axis < given->dimensions; axis++)
        largest = SHOAL_MAX(largest, fabs(input_value(given, row, axis)));
    *scale = largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1;
    for (int32_t axis = 0; axis < given->dimensions; axis++)
        squares =
            add_difference(SHOAL_METRIC_COSINE, squares, input_value(given, row, axis) * *scale);
    return sqrt(squares);
}

/* A row to each lane. Its length is that lane's work, since the squares are added in order. Then
 * the lanes write consecutive values together. */
SHOAL_FN void normalise_rows(const space_state *space, int32_t batch) {
    const input_points *given = &space->given;
    const int32_t first = batch * LANES, own = first + own_lane();
    const bool is_kept = own < given->count && (!space->kept || is_marked(space->kept, own));
    const int32_t own_place = !is_kept ? -1 : space->kept ? rank_of(space->kept, own) : own;
    double own_scale = 1;
    const double own_length = is_kept ? length_of_row(given, own, &own_scale) : 0;
    if (is_kept)
        store_group_and_weight(space, own, own_place);
    for (int64_t step = 0, axis = own_lane(), lane = 0; step < given->dimensions;
         step++, axis += LANES) {
        for (; LANES > 1 && axis >= given->dimensions; axis -= given->dimensions)
            lane++;
        const int64_t place = value_of_lane(own_place, (int)lane);
        const double scale = value_of_lane(own_scale, (int)lane),
                     length = value_of_lane(own_length, (int)lane);
        const int32_t row = first + (int32_t)lane;
        if (place >= 0)
            ((double *)space->placed.values)[place * given->dimensions + axis] =
                length > 0 ? input_value(given, row, (int32_t)axis) * scale / length
                           : exile_along((int32_t)axis, row, space->zeros);
    }
}

SHOAL_FN void wrap_row(const space_state *space, int32_t row, int64_t first) {
    for (int32_t axis = 0; axis < space->given.dimensions; axis++)
        store_value(&space->placed, first + axis,
                    wrap_into(space->rule.periods ? space->rule.periods[axis] : INFINITY,
                              input_value(&space->given, row, axis)));
}

SHOAL_FN void place_point(const space_state *space, int32_t row) {
    const input_points *given = &space->given;
    if (space->kept && !is_marked(space->kept, row))
        return;
    const int32_t place = space->kept ? rank_of(space->kept, row) : row;
    const int64_t first = (int64_t)place * given->dimensions;
    store_group_and_weight(space, row, place);
    const int up = latitude_axis(space->rule.metric);
    if (is_spherical(space->rule.metric))
        place_on_sphere(space->rule.metric, input_value(given, row, up),
                        input_value(given, row, 1 - up),
                        (double *)space->placed.values + (int64_t)place * 3);
    else
        FOR_LAYOUT_OF(*given, wrap_row(space, row, first));
}

SHOAL_FN void name_kept_row(const space_state *space, int32_t row) {
    if (is_marked(space->kept, row))
        space->origins[rank_of(space->kept, row)] = row;
}

SHOAL_FN void spread_label(const space_state *space, int32_t row) {
    ((int32_t *)space->spread)[row] =
        is_marked(space->kept, row) ? ((const int32_t *)space->results)[rank_of(space->kept, row)]
                                    : NOISE;
}

SHOAL_FN void spread_distance(const space_state *space, int32_t row) {
    ((double *)space->spread)[row] =
        is_marked(space->kept, row) ? ((const double *)space->results)[rank_of(space->kept, row)]
                                    : NAN;
}
