/* Overlapping a call's first and last kernels with its copies from and to the host.
 *
 * While the last rows of an input are on the bus, a first kernel takes the others, on a second
 * stream. What is final of an output leaves on that stream, while the last kernels make the rest.
 * Where there is no long copy, as on a CPU, each kernel is simply launched whole. */
#pragma once

#include "core/column.h"
#include "core/context.h"

SHOAL_BEGIN_C

/* Whether a copy of this size is long enough to pay for the further launches. */
bool shoal_is_worth_overlapping(const shoal_context *context, size_t bytes);

/* For a kernel whose items each read `item_rows` consecutive rows of these columns, and of no
 * other rows. Returns how many items need not wait for the upload that was queued last. Unless
 * that is 0, whatever is queued next runs beside it, until one of the three calls below. Nothing
 * may be allocated or fetched meanwhile. */
int64_t shoal_begin_ahead(shoal_context *context, const column *read, int count, int64_t items,
                          int64_t item_rows);

/* What is queued next waits for both the upload and the work beside it. */
void shoal_end_ahead(shoal_context *context);

/* Launch the early items, end the work ahead, and launch the other items. */
void shoal_launch_in_two(shoal_context *context, shoal_kernel *kernel, const void *state,
                         int64_t early, int64_t items);
void shoal_mark_in_two(shoal_context *context, shoal_mark_kernel *kernel, const void *state,
                       int64_t early, int64_t items, bitmap_word *marks);

/* Says that the call will copy a result to this array. Staging an output does so. */
void shoal_expect_delivery(shoal_context *context, const shoal_array *output);

/* Whether a GPU is making a long output for the host. */
bool shoal_delivers_to_host(const shoal_context *context);

/* Says that no later kernel writes these first bytes of a staged output. If its delivery is the
 * next thing that the host does besides launching, they do not wait for those kernels. */
void shoal_note_final(shoal_context *context, const void *output, int64_t bytes);

/* For last phases in which the host waits. Rather than stand idle, it delivers the rows of this
 * output that were noted, once. Returns whether it can: the output must be long and packed. */
bool shoal_offer_delivery(shoal_context *context, const shoal_array *staged,
                          const shoal_array *output);

/* For a GPU's back end, before each wait: makes that delivery if it is due, and ends any note. */
void shoal_use_idle_time(shoal_context *context);

static inline bool has_delivered(const shoal_context *context) {
    return context->overlap.delivered_bytes > 0;
}

/* For rows that have turned out not to be final after all. */
static inline void take_back_delivery(shoal_context *context) {
    context->overlap.delivered_bytes = 0;
}

/* Delivers the other rows of an output that was offered. */
void shoal_deliver_rest(shoal_context *context, const shoal_array *staged,
                        const shoal_array *output);

/* shoal_launch_in_two for the last kernel to write a staged output, whose first `final_bytes` the
 * early items complete. Those can then leave while the others are made. */
void shoal_launch_around_note(shoal_context *context, shoal_kernel *kernel, const void *state,
                              int64_t early, int64_t items, const void *output,
                              int64_t final_bytes);

/* The same if each item completes at least `item_bytes` more. */
void shoal_launch_last(shoal_context *context, shoal_kernel *kernel, const void *state,
                       int64_t items, const void *output, int64_t item_bytes);

/* The same if the output has a row for only some of the items, in their order. */
void shoal_launch_last_filter(shoal_context *context, shoal_kernel *kernel, const void *state,
                              int64_t items, const shoal_array *output, int64_t rows);

/* Where the launch that is being made begins. The launcher of a kernel that is split must ask, as
 * those of the kinds EACH, MARK, TEAM and WARP do. */
static inline int64_t take_first_item(shoal_context *context) {
    const int64_t first = context->overlap.first_item;
    context->overlap.first_item = 0;
    return first;
}

SHOAL_END_C
