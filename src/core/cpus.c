#include "core/cpus.h"

#include <stdlib.h>

#include "core/context.h"
#include "core/platform.h"

int shoal_usable_cpus(void) {
    const int allowed = shoal_allowed_cpus();
    return SHOAL_MIN(allowed, MAX_THREADS);
}

/* The variable may list a number for each level of nesting. The first is the outermost. */
int shoal_default_threads(void) {
    const char *given = getenv("OMP_NUM_THREADS");
    const long wanted = given ? strtol(given, NULL, 10) : 0;
    return wanted > 0 ? (int)SHOAL_MIN(wanted, MAX_THREADS) : shoal_usable_cpus();
}
