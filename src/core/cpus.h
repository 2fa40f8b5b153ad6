/* How many CPUs this process may use. */
#pragma once

/* Those that the system allows it, up to the most threads that a context takes. */
int shoal_usable_cpus(void);
