/* Kernels that wrap points into a periodic box of up to three axes, and unroll it into open space.
 *
 * A coordinate within two margins of its period gets a second image, one period down. That is exact
 * for a period of four margins or more. Of a point's images, one has all its neighbours around it:
 * the one that is moved down wherever it lies within one margin. It keeps the point's row, and the
 * others are ghosts, which come after all rows.
 *
 * Most points lie well inside. So two plain loops mark the others and copy all, and the rest of the
 * work goes by the words of that bitmap. */
#pragma once

#include "space/place.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define EACH_BOX_AXIS(space, axis)                                                                 \
    SHOAL_UNROLL                                                                                   \
    for (int axis = 0; axis < MAX_BOX_AXES; axis++)                                                \
        if (axis < (space)->given.dimensions)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct box_point {
    double at[MAX_BOX_AXES];
} box_point;

SHOAL_FN box_point wrapped_point(const space_state *space, int32_t row) {
    box_point p = {{0}};
    EACH_BOX_AXIS (space, axis)
        p.at[axis] = wrap_into(space->rule.periods[axis], input_value(&space->given, row, axis));
    return p;
}

/* A bit for each axis on which the point is this near the upper face. */
SHOAL_FN uint32_t near_faces(const space_state *space, box_point p, double depth) {
    uint32_t axes = 0;
    EACH_BOX_AXIS (space, axis)
        axes |= (uint32_t)(p.at[axis] >= space->rule.periods[axis] - depth) << axis;
    return axes;
}

SHOAL_FN double image_value(const space_state *space, box_point p, int axis, uint32_t moved) {
    return p.at[axis] - (moved >> axis & 1 ? space->rule.periods[axis] : 0);
}

SHOAL_FN bool is_well_inside(const space_state *space, int32_t row) {
    bool inside = true;
    EACH_BOX_AXIS (space, axis) {
        const double value = input_value(&space->given, row, axis);
        inside &= (value >= space->inner[axis][0]) & (value < space->inner[axis][1]);
    }
    return inside;
}

/* Also true of a point that is outside, or not finite. */
SHOAL_FN bool is_outer(const space_state *space, int32_t row) {
    FOR_LAYOUT_OF(space->given, return !is_well_inside(space, row));
}

/* It also surveys the rows. */
SHOAL_FN void count_ghosts(const space_state *space, int32_t word) {
    uint32_t ghosts = 0;
    for (uint32_t left = space->outer[word].bits; left; left &= left - 1) {
        const int32_t row = word * WORD_BITS + lowest_bit(left);
        if (!survey_row(space, row))
            continue;
        const box_point p = wrapped_point(space, row);
        const uint32_t doubled = near_faces(space, p, 2 * space->margin);
        ghosts += (1U << count_bits(doubled)) - 1;
        EACH_BOX_AXIS (space, axis)
            note_precision(space, image_value(space, p, axis, doubled));
    }
    space->ghost_room[word].bits = ghosts;
}

SHOAL_FN void copy_coordinates(const space_state *space, int32_t row) {
    EACH_BOX_AXIS (space, axis)
        store_value(&space->placed, (int64_t)row * space->given.dimensions + axis,
                    input_value(&space->given, row, axis));
}

SHOAL_FN void copy_point(const space_state *space, int32_t row) {
    store_group_and_weight(space, row, row);
    FOR_LAYOUT_OF(space->given, copy_coordinates(space, row));
}

SHOAL_FN void store_image(const space_state *space, box_point p, uint32_t moved, int32_t place) {
    EACH_BOX_AXIS (space, axis)
        store_value(&space->placed, (int64_t)place * space->given.dimensions + axis,
                    image_value(space, p, axis, moved));
}

SHOAL_FN void make_images(const space_state *space, int32_t word) {
    int32_t ghost = space->ghost_room[word].rank;
    for (uint32_t left = space->outer[word].bits; left; left &= left - 1) {
        const int32_t row = word * WORD_BITS + lowest_bit(left);
        const box_point p = wrapped_point(space, row);
        const uint32_t doubled = near_faces(space, p, 2 * space->margin);
        const uint32_t own = near_faces(space, p, space->margin);
        store_image(space, p, own, row);
        for (uint32_t other = doubled; other; other = (other - 1) & doubled, ghost++) {
            store_group_and_weight(space, row, space->given.count + ghost);
            store_image(space, p, own ^ other, space->given.count + ghost);
            space->origins[ghost] = row;
        }
    }
}
