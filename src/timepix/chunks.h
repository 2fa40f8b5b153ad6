/* Finding the chunks in a stream that is cut anywhere, and may be damaged. */
#pragma once

#include "timepix/state.h"

/* Decodes what the decoder holds and then these bytes, and has it hold what is still undecided. */
void shoal_tpx3_decode_chunks(decoding *call, const unsigned char *bytes, size_t count,
                              bool is_last);
