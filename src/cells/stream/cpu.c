/* The stream's kernels, for each of the CPU's instruction sets. */
#include "cells/stream/kernels.h"

DEFINE_KERNELS(stream_kernels) = {STREAM_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
