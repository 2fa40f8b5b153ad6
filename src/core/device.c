#include "core/device.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/context.h"
#include "core/gpu.h"
#include "core/instruction_set.h"
#include "core/sized.h"

const char *shoal_version(void) {
    return SHOAL_VERSION;
}

shoal_status shoal_device_parse(const char *name, shoal_device *device) {
    static const char *const type_names[] = {"cpu", "cuda", "auto"};
    static const char numbered[] = "cuda:";
    enum { MAX_DIGITS = 4 };
    if (!name || !device)
        return SHOAL_ERROR_VALUE;
    for (int type = SHOAL_DEVICE_CPU; type <= SHOAL_DEVICE_AUTO; type++)
        if (strcmp(name, type_names[type]) == 0) {
            *device = (shoal_device){(shoal_device_type)type, 0};
            return SHOAL_OK;
        }
    if (strcmp(name, "cuda:all") == 0) {
        *device = (shoal_device){SHOAL_DEVICE_ALL_CUDA, 0};
        return SHOAL_OK;
    }
    if (strncmp(name, numbered, strlen(numbered)) != 0)
        return SHOAL_ERROR_VALUE;
    const char *number = name + strlen(numbered);
    const size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > MAX_DIGITS || number[digits] != '\0')
        return SHOAL_ERROR_VALUE;
    *device = (shoal_device){SHOAL_DEVICE_CUDA, (int32_t)strtol(number, NULL, 10)};
    return SHOAL_OK;
}

bool shoal_check_device(shoal_context *context, const char *owner, shoal_device device) {
    if (device.type == SHOAL_DEVICE_CPU)
        return true;
    if (device.type != SHOAL_DEVICE_CUDA)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "the device of %s has type %d; use SHOAL_DEVICE_CPU or SHOAL_DEVICE_CUDA",
                          owner, (int)device.type);
    const char *why_none = NULL;
    const int count = shoal_gpu_count(&why_none);
    if (count == 0)
        return shoal_fail(context, SHOAL_ERROR_DEVICE,
                          "cuda:%d cannot be used: %s; use the device cpu", device.index, why_none);
    if (device.index < 0 || device.index >= count)
        return shoal_fail(context, SHOAL_ERROR_DEVICE,
                          "there is no cuda:%d; the last GPU is cuda:%d", device.index, count - 1);
    return true;
}

shoal_status shoal_gpu_describe(int index, shoal_gpu_info *info) {
    if (!info || info->size < sizeof info->size)
        return SHOAL_ERROR_VALUE;
    shoal_gpu_info found = {0};
    if (index < 0 || index >= shoal_gpu_count(NULL) || !shoal_gpu->describe(index, &found))
        return SHOAL_ERROR_DEVICE;
    shoal_write_sized(info, info->size, &found, sizeof found);
    return SHOAL_OK;
}

shoal_device shoal_device_of(const void *address) {
    for (int index = 0; index < shoal_gpu_count(NULL); index++) {
        const address_kind kind = shoal_gpu->locate(index, address).kind;
        if (kind != OUT_OF_REACH)
            return (shoal_device){SHOAL_DEVICE_CUDA,
                                  kind == IN_GPU_MEMORY ? index : shoal_gpu->current()};
    }
    return HOST_DEVICE;
}

#define QUOTED(word) #word
#define NAME_OF(build) QUOTED(build)

static const char *const build_names[] = {NAME_OF(SHOAL_FOR_BASELINE), NAME_OF(SHOAL_FOR_AVX2),
                                          NAME_OF(SHOAL_FOR_AVX512)};
static kernel_build chosen_build = BUILD_BASELINE;

static void choose_build(void) {
    const kernel_build best = best_cpu_build();
    const char *highest = getenv("SHOAL_ISA");
    while (chosen_build < best && !(highest && strcmp(highest, build_names[chosen_build]) == 0))
        chosen_build++;
}

kernel_build shoal_cpu_build(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_build);
    return chosen_build;
}

const char *shoal_instruction_set(void) {
    return build_names[shoal_cpu_build()];
}
