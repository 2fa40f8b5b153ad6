/* Structs that begin with their size, so that caller and library may be of different releases. */
#pragma once

#include "shoal.h"

/* Copies the caller's struct over `ours`, which holds the defaults for the fields that it lacks.
 * Fields from a later release are refused unless they are zero. `least_size` is the struct's size
 * in the first release that had it. */
bool shoal_read_sized(shoal_context *context, const char *name, void *ours, size_t our_size,
                      const void *theirs, size_t least_size);

/* Checks the size of an optional output struct. */
bool shoal_check_sized(shoal_context *context, const char *name, const void *theirs,
                       size_t least_size);

/* Fills the caller's struct as far as it goes, with zeros for the fields of a later release. */
void shoal_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size);

#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))
