/* How the search's passes share the set bits of a mask among a warp's lanes; on a CPU they are a
 * loop. FOR_LANES(k, mask) runs a statement for each, and KEEP_LANES(mask, k, condition), which all
 * lanes must reach, clears those that fail. */
#pragma once

#include "primitives/launch.h"

#ifdef __CUDACC__
#define FOR_LANES(k, mask) if (const int k = own_lane(); (mask) >> (k) & 1)
#define KEEP_LANES(mask, k, condition)                                                             \
    do {                                                                                           \
        const int k = own_lane();                                                                  \
        (mask) = __ballot_sync(ALL_LANES, (mask) >> (k) & 1 && (condition));                       \
    } while (0)
#else
#define FOR_LANES(k, mask)                                                                         \
    for (uint32_t left_ = (mask), k; left_ && ((k) = (uint32_t)lowest_bit(left_), true);           \
         left_ &= left_ - 1)
#define KEEP_LANES(mask, k, condition)                                                             \
    do {                                                                                           \
        FOR_LANES (k, mask)                                                                        \
            (mask) ^= (uint32_t)!(condition) << (k);                                               \
    } while (0)
#endif
