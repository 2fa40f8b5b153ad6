#include "core/values.h"

#include <inttypes.h>

#include "core/context.h"

bool shoal_check_at_least_one(shoal_context *context, const char *name, int64_t value) {
    return value >= 1 || shoal_fail(context, SHOAL_ERROR_VALUE,
                                    "%s is %" PRId64 "; it must be at least 1", name, value);
}

bool shoal_check_count(shoal_context *context, const char *name, int64_t count) {
    return (count >= 0 && count <= INT32_MAX) ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "%s is %" PRId64 "; it must be from 0 to %d",
                      name, count, INT32_MAX);
}

double shoal_threshold_for(const shoal_array *values, double threshold) {
    return values && values->dtype == SHOAL_FLOAT32 ? (float)threshold : threshold;
}

bool shoal_check_threshold(shoal_context *context, const char *name, double threshold) {
    return !isnan(threshold) ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "%s is NaN; it must be a number", name);
}
