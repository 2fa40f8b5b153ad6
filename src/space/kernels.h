/* The table of state.h. Include a back end's launch header first. */
#pragma once

#include "space/columns.h"
#include "space/images.h"

SPACE_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

#define SPACE_KERNEL_TABLE {SPACE_KERNEL_LIST(SHOAL_TYPED_ENTRY)}
