/* Lets a kernel give up one item that can take seconds on a CPU, once the call is cancelled. */
#pragma once

#ifdef __CUDACC__
#define item_goes_on(size) true
#else
#include "core/pool.h"

enum { LONG_ITEM = 1 << 16 }; /* neighbours; fewer are done in milliseconds */

#define item_goes_on(size) ((size) < LONG_ITEM || shoal_poll_within_item())
#endif
