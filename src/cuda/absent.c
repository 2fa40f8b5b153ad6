/* Stands in for the CUDA back end in a build without it. */
#include "core/gpu.h"

const gpu_runtime *const shoal_gpu = NULL;

bool shoal_gpu_is_awake(void) {
    return false;
}

int shoal_gpu_count(const char **why_none) {
    if (why_none)
        *why_none = "this build of shoal has no CUDA support (build it with nvcc 12 or later)";
    return 0;
}
