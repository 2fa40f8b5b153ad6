/* The label of a point in no cluster, and labels that carry a core flag. */
#pragma once

#include "core/portable.h"

enum { NOISE = -1 };

/* A verdict holds a label and a core flag in one word, so that returning to input order takes one
 * scattered write a point. It is the label of a core point, NOISE, or this for a border point. The
 * function is its own inverse, and keeps NOISE. */
SHOAL_HOST_FN int32_t flip_border(int32_t label) {
    return -2 - label;
}

SHOAL_HOST_FN int32_t label_of_verdict(int32_t verdict) {
    return verdict ^ ((verdict ^ flip_border(verdict)) & verdict >> 31);
}
