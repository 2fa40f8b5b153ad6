/* The track programs, for CUDA. */
#include "tracks/lists.h"
#include "tracks/walk.h"

DEFINE_KERNELS(track_kernels) = {TRACK_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
