/* The track programs, for each of the CPU's instruction sets. */
#include "tracks/lists.h"
#include "tracks/walk.h"

DEFINE_KERNELS(track_kernels) = {TRACK_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
