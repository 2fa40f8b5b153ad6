/* The table of state.h. */
#pragma once

#include "space/columns.h"
#include "space/images.h"

SPACE_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
