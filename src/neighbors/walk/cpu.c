/* The kernels that prepare a search, for each of the CPU's instruction sets. */
#include "neighbors/walk/kernels.h"

DEFINE_KERNELS(walk_kernels) = {launch_find_home, launch_key_by_home, launch_pick_trial_query,
                                launch_try_radius};
