/* How many CPUs this process may use. */
#pragma once

/* Those that it may run on, or its quota if that is lower. */
int shoal_usable_cpus(void);

/* The least quota of a process's control groups and their ancestors, rounded up to whole CPUs, or
 * INT_MAX. `membership` is the process's file "cgroup", and `root` where the groups are mounted. */
int shoal_cpu_quota(const char *membership, const char *root);
