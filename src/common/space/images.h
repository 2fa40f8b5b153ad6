/* Kernels that unroll a periodic box of up to three axes into open space.
 *
 * A coordinate within two margins of its period gets a second image, one period down. That is exact
 * for a period of four margins or more. Of a point's images, one has all its neighbours around it:
 * the one that is moved down wherever it lies within one margin. It keeps the point's row, and the
 * others are ghosts, which come after all rows in no fixed order. */
#pragma once

#include "common/space/place.h"

/* A bit for each axis on which the point is this near the upper face. */
SHOAL_FN uint32_t near_faces(const space_state *space, int32_t row, double depth) {
    uint32_t axes = 0;
    for (int axis = 0; axis < space->given.dimensions; axis++)
        axes |=
            (uint32_t)(input_value(&space->given, row, axis) >= space->rule.periods[axis] - depth)
            << axis;
    return axes;
}

SHOAL_FN double image_value(const space_state *space, int32_t row, int axis, uint32_t moved) {
    return input_value(&space->given, row, axis) -
           (moved >> axis & 1 ? space->rule.periods[axis] : 0);
}

SHOAL_FN bool has_ghosts(const space_state *space, int32_t row) {
    uint32_t doubled;
    FOR_LAYOUT_OF(space->given, doubled = near_faces(space, row, 2 * space->margin));
    if (!doubled)
        return false;
    atomic_add(&space->ghost_room[row / WORD_BITS].bits, (1U << count_bits(doubled)) - 1);
    for (int axis = 0; axis < space->given.dimensions; axis++)
        note_precision(space, image_value(space, row, axis, doubled));
    return true;
}

SHOAL_FN void store_image(const space_state *space, int32_t row, uint32_t moved, int32_t place) {
    store_group_and_weight(space, row, place);
    for (int axis = 0; axis < space->given.dimensions; axis++)
        store_value(&space->placed, (int64_t)place * space->given.dimensions + axis,
                    image_value(space, row, axis, moved));
}

SHOAL_FN void store_images(const space_state *space, int32_t row) {
    const uint32_t doubled = near_faces(space, row, 2 * space->margin);
    const uint32_t own = doubled ? near_faces(space, row, space->margin) : 0;
    store_image(space, row, own, row);
    if (!doubled)
        return;
    int32_t ghost =
        atomic_add(&space->ghost_room[row / WORD_BITS].rank, (1 << count_bits(doubled)) - 1);
    for (uint32_t other = doubled; other; other = (other - 1) & doubled, ghost++) {
        store_image(space, row, own ^ other, space->given.count + ghost);
        space->origins[ghost] = row;
    }
}

SHOAL_FN void make_images(const space_state *space, int32_t row) {
    FOR_LAYOUT_OF(space->given, store_images(space, row));
}
