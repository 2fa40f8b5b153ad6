/* Bringing the caller's arrays to where kernels can use them, and results back.
 * An array that is fit as it is costs nothing. */
#pragma once

#include "core/column.h"

bool shoal_usable_in_place(const shoal_context *context, const shoal_array *array);

/* A view of the input's values that is aligned and on the computing device. */
shoal_array shoal_stage_input(shoal_context *context, const shoal_array *input);

/* The same, and packed. */
shoal_array shoal_stage_packed_input(shoal_context *context, const shoal_array *input);

/* The same for a vector, which may be NULL. */
column shoal_stage_column(shoal_context *context, const shoal_array *input);

/* A packed, aligned array on the computing device to write the output's values to. */
shoal_array shoal_stage_output(shoal_context *context, const shoal_array *output);

/* The same for a kernel that takes any strides. */
shoal_array shoal_stage_strided_output(shoal_context *context, const shoal_array *output);

/* Copies the first rows of a staged output back. `output` may be NULL. */
void shoal_deliver_rows(shoal_context *context, const shoal_array *staged,
                        const shoal_array *output, int64_t rows);

/* Copies between checked arrays of one dtype and shape, unless they are the same. */
void shoal_move(shoal_context *context, const shoal_array *from, const shoal_array *to);
