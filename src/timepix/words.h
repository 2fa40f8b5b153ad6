/* The words of a chunk: hits, triggers and readings of the global clock. */
#pragma once

#include "timepix/state.h"

/* Appends to the call's outputs. The chunk's header is at the decoder's position. */
void shoal_tpx3_decode_words(decoding *call, int chip, const unsigned char *words, size_t count);
