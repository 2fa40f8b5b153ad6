/* The kernels of state.h that the back ends share. */
#pragma once

#include "cells/slots/crowds.h"

#define SLOT_LAUNCHER(kind, name) SHOAL_##kind(name, slot_state)
SLOT_KERNEL_LIST(SLOT_LAUNCHER)
