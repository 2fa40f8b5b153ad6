/* The best build that this CPU runs. The build system asks too, for SHOAL_ISAS=native. */
#pragma once

#include "core/builds.h"

#ifdef __x86_64__

#include <cpuid.h>

static inline bool has_all(uint32_t features, uint32_t wanted) {
    return (features & wanted) == wanted;
}

/* By CPUID, since with zig's runtime __builtin_cpu_supports finds nothing. */
static inline kernel_build best_cpu_build(void) {
    enum { BASIC_LEAF = 1, EXTENDED_LEAF = 7 };
    enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xe6 }; /* that the system saves, in XCR0 */
    uint32_t basic = 0, extended = 0, saved = 0, unused[3];
    __get_cpuid(BASIC_LEAF, &unused[0], &unused[1], &basic, &unused[2]);
    __get_cpuid_count(EXTENDED_LEAF, 0, &unused[0], &extended, &unused[1], &unused[2]);
    if (!has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA) ||
        !has_all(extended, bit_AVX2 | bit_BMI | bit_BMI2))
        return BUILD_BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    if (has_all(saved, AVX512_REGISTERS) &&
        has_all(extended, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW))
        return BUILD_AVX512;
    return has_all(saved, AVX_REGISTERS) ? BUILD_AVX2 : BUILD_BASELINE;
}

#else

static inline kernel_build best_cpu_build(void) {
    return BUILD_BASELINE;
}

#endif
