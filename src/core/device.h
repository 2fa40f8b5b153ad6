/* Which devices there are. */
#pragma once

#include "core/backend.h"

#define HOST_DEVICE ((shoal_device){SHOAL_DEVICE_CPU, 0})

static inline bool on_gpu(const shoal_array *array) {
    return array->device.type == SHOAL_DEVICE_CUDA;
}

static inline bool same_device(shoal_device a, shoal_device b) {
    return a.type == b.type && (a.type == SHOAL_DEVICE_CPU || a.index == b.index);
}

/* Whether `device` is the CPU or a GPU that exists. `owner` names whose device it is. */
bool shoal_check_device(shoal_context *context, const char *owner, shoal_device device);

/* The build for the best instruction set that this processor has. */
kernel_build shoal_cpu_build(void);
