/* A scan's definition as a plain loop, one element at a time. */
#pragma once

#include "support/support.h"

/* Any result: an integer as its bits, sign-extended, or a real or complex number. */
typedef struct number {
    uint64_t bits;
    double re, im;
} number;

size_t bytes_of(shoal_dtype dtype);
shoal_dtype widened_dtype(shoal_dtype dtype);
number read_number(shoal_dtype dtype, const void *address);
void write_number(shoal_dtype dtype, void *address, number given);
bool same_number(number a, number b);

number twin_identity(shoal_dtype result, shoal_operator op);
number twin_combine(shoal_dtype result, shoal_operator op, number so_far, number next);

/* A value for which this operator is exact in any order, so that results can be compared. */
number random_operand(shoal_dtype dtype, shoal_operator op);
