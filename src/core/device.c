#include "core/device.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/context.h"
#include "core/gpu.h"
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

int shoal_default_threads(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return SHOAL_MIN(CPU_COUNT(&allowed), MAX_THREADS);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online < 1 ? 1 : (int)SHOAL_MIN(online, MAX_THREADS);
}

typedef struct cpu_build {
    const char *name;
    const shoal_backend *backend;
    bool runs_here;
} cpu_build;

extern const shoal_backend shoal_backend_baseline, shoal_backend_avx2, shoal_backend_avx512;

static cpu_build chosen_build;

static void choose_build(void) {
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw");
#endif
    const cpu_build builds[] = {
        {"baseline", &shoal_backend_baseline, true},
#ifdef __x86_64__
        {"avx2", &shoal_backend_avx2, avx2},
        {"avx512", &shoal_backend_avx512, avx512},
#endif
    };
    const char *highest = getenv("SHOAL_ISA");
    for (size_t k = 0; k < sizeof builds / sizeof *builds && builds[k].runs_here; k++) {
        chosen_build = builds[k];
        if (highest && strcmp(highest, builds[k].name) == 0)
            break;
    }
}

static const cpu_build *best_build(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_build);
    return &chosen_build;
}

const shoal_backend *shoal_cpu_backend(void) {
    return best_build()->backend;
}

const char *shoal_instruction_set(void) {
    return best_build()->name;
}
