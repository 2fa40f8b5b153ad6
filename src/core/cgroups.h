/* The CPU quota of Linux's control groups. */
#pragma once

/* The least quota of a process's control groups and their ancestors, rounded up to whole CPUs, or
 * INT_MAX. `membership` is the process's file "cgroup", and `root` where the groups are mounted. */
int shoal_cpu_quota(const char *membership, const char *root);
