/* The back end for which a kernel's header is being compiled: see core/kernel.h. */
#pragma once

#ifdef __CUDACC__
#include "cuda/launch.cuh"
#else
#include "cpu/launch.h"
#endif
