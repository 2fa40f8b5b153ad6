/* Bringing the caller's arrays to where kernels can use them, and results back.
 * An array that is fit as it is costs nothing. */
#pragma once

#include "core/column.h"

SHOAL_BEGIN_C

bool shoal_usable_in_place(const shoal_context *context, const shoal_array *array);

/* A view of the input's values that is aligned and on the computing device. A GPU may still be
 * reading pinned memory when this returns, so the input must not change before the next wait. */
shoal_array shoal_stage_input(shoal_context *context, const shoal_array *input);

/* The same, and packed. */
shoal_array shoal_stage_packed_input(shoal_context *context, const shoal_array *input);

/* The same, in memory that the driver provides. */
void shoal_stage_into(shoal_context *context, const shoal_array *input, const shoal_array *room);

/* shoal_stage_input for a vector, which may be NULL. */
column shoal_stage_column(shoal_context *context, const shoal_array *input);

/* The same for several, which cross the bus sooner together. */
void shoal_stage_columns(shoal_context *context, const shoal_array *const *inputs, int count,
                         column *columns);

/* A packed, aligned array on the computing device to write the output's values to. While a GPU
 * works, the host's threads get the pages of an output that is theirs. */
shoal_array shoal_stage_output(shoal_context *context, const shoal_array *output);

/* The same for several, of which any may be NULL. */
void shoal_stage_outputs(shoal_context *context, const shoal_array *const *outputs, int count,
                         shoal_array *staged);

/* The same for an output of which only the first rows may be used, whose pages can wait. */
shoal_array shoal_stage_room(shoal_context *context, const shoal_array *output);

/* The same for a kernel that takes any strides. */
shoal_array shoal_stage_strided_output(shoal_context *context, const shoal_array *output);

/* Copies the first rows of a staged output back. `output` may be NULL. */
void shoal_deliver_rows(shoal_context *context, const shoal_array *staged,
                        const shoal_array *output, int64_t rows);

/* The same for several, together. */
void shoal_deliver_columns(shoal_context *context, const shoal_array *staged,
                           const shoal_array *const *outputs, int count, int64_t rows);

/* A loop's body for the bytes of new memory, which the system gives page by page as it is first
 * written. It changes no value, even beside other writers. */
void shoal_touch_pages(const void *memory, int64_t begin, int64_t end);
enum { TOUCH_GRAIN = 1 << 21 }; /* a huge page */

/* Copies between checked arrays of one dtype and shape, unless they are the same. */
void shoal_move(shoal_context *context, const shoal_array *from, const shoal_array *to);

SHOAL_END_C
