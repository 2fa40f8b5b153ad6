#include "core/cgroups.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/portable.h"

enum { MAX_PATH_BYTES = 4096 };

/* The first two numbers of a file; zeros for what is absent, or is the word "max". */
static void read_numbers(const char *folder, const char *name, double numbers[2]) {
    char path[2 * MAX_PATH_BYTES], line[64] = "", *rest = line;
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        (void)fclose(file);
    }
    for (int k = 0; k < 2; k++)
        numbers[k] = (double)strtoll(rest, &rest, 10);
}

static int quota_in(const char *folder, bool is_unified) {
    double quota[2], period[2];
    read_numbers(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!is_unified) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 ? (int)fmin(ceil(quota[0] / fmax(quota[1], 1)), INT_MAX) : INT_MAX;
}

/* A container sees its own group at the root, whatever path it has, so the walk goes up to there.
 */
static int quota_above(const char *root, const char *group, bool is_unified) {
    char folder[MAX_PATH_BYTES];
    (void)snprintf(folder, sizeof folder, "%s%s%s", root, is_unified ? "" : "/cpu", group);
    int least = INT_MAX;
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(root);
         end = strrchr(folder, '/')) {
        *end = '\0';
        const int quota = quota_in(folder, is_unified);
        least = SHOAL_MIN(least, quota);
    }
    return least;
}

/* A line is "0::/path" in the unified hierarchy, and "3:cpu,cpuacct:/path" in the older ones. */
int shoal_cpu_quota(const char *membership, const char *root) {
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT_MAX;
    int least = INT_MAX;
    for (char line[MAX_PATH_BYTES]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!group)
            continue;
        const bool is_unified = controllers[0] == '\0';
        bool has_cpu = is_unified;
        while (controllers && !has_cpu)
            has_cpu = strcmp(strsep(&controllers, ","), "cpu") == 0;
        const int quota = has_cpu ? quota_above(root, group, is_unified) : INT_MAX;
        least = SHOAL_MIN(least, quota);
    }
    (void)fclose(file);
    return least;
}
