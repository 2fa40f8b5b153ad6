/* A bitmap with ranks. It numbers the marked items in order, at a quarter of a byte an item. */
#pragma once

#include "core/portable.h"

enum { WORD_BITS = 32 };

typedef struct __attribute__((aligned(8))) bitmap_word {
    uint32_t bits;
    int32_t rank; /* the marks in all earlier words, once the back end has ranked the bitmap */
} bitmap_word;

SHOAL_HOST_FN int64_t bitmap_words(int64_t items) {
    return divide_up(items, WORD_BITS);
}

SHOAL_FN bool is_marked(const bitmap_word *bitmap, uint32_t item) {
    return bitmap[item / WORD_BITS].bits >> item % WORD_BITS & 1;
}

SHOAL_FN void set_mark(bitmap_word *bitmap, uint32_t item) {
    atomic_or(&bitmap[item / WORD_BITS].bits, 1U << item % WORD_BITS);
}

/* The number of marked items before `item`. */
SHOAL_FN int32_t rank_of(const bitmap_word *bitmap, uint32_t item) {
    const bitmap_word word = bitmap[item / WORD_BITS];
    return word.rank + count_bits(word.bits & ((1U << item % WORD_BITS) - 1));
}

/* The number of the run that `item` is in, where each mark begins one. */
SHOAL_FN int32_t run_of(const bitmap_word *heads, uint32_t item) {
    return rank_of(heads, item) + is_marked(heads, item) - 1;
}
