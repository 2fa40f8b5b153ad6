/* Ranking a bitmap: a scan of its words' bit counts. */
#pragma once

#include "primitives/scan/lines.h"

SHOAL_BEGIN_C

/* An exclusive sum of the marks in a bitmap's words, into 32-bit or 64-bit words `step` apart. */
scan_job shoal_marks_before(const bitmap_word *bitmap, int64_t items, scan_type type, void *ranks,
                            int64_t step, void *total);

/* Fills in the words' ranks, and writes their sum to `total`. See core/program.h. */
void shoal_rank_words(shoal_context *context, bitmap_word *words, int64_t count, word_unit unit,
                      int32_t *total, void *workspace);

/* Ranks a bitmap, and waits for the number of its marks. */
int32_t shoal_count_marks(shoal_context *context, bitmap_word *bitmap, int64_t items);

SHOAL_END_C

static inline void shoal_rank_bitmap(shoal_context *context, bitmap_word *bitmap, int64_t items,
                                     int32_t *total, void *workspace) {
    shoal_rank_words(context, bitmap, bitmap_words(items), WORD_OF_MARKS, total, workspace);
}
