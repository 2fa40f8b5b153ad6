/* The label of a point in no cluster, and labels that carry a core flag. */
#pragma once

#include "core/portable.h"

enum { NOISE = -1 };

/* A coded label holds a label and a core flag in one word, so that returning to input order takes
 * one scattered write a point. It is the label of a core point, NOISE, or this for a border point.
 * The function is its own inverse, and keeps NOISE. */
SHOAL_HOST_FN int32_t flip_border(int32_t label) {
    return -2 - label;
}

SHOAL_HOST_FN int32_t decoded_label(int32_t coded_label) {
    return coded_label ^ ((coded_label ^ flip_border(coded_label)) & coded_label >> 31);
}
