#include "core/sized.h"

#include "core/context.h"

enum { MAX_STRUCT_BYTES = 4096 }; /* above this, the size was never set */

bool shoal_check_sized(shoal_context *context, const char *name, const void *theirs,
                       size_t least_size) {
    if (!theirs)
        return true;
    const size_t size = *(const size_t *)theirs;
    if (size < least_size || size > MAX_STRUCT_BYTES)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s->size is %zu; it must be the size of the struct", name, size);
    return true;
}

bool shoal_read_sized(shoal_context *context, const char *name, void *ours, size_t our_size,
                      const void *theirs, size_t least_size) {
    if (!theirs)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "%s is NULL", name);
    if (!shoal_check_sized(context, name, theirs, least_size))
        return false;
    const size_t their_size = *(const size_t *)theirs;
    for (size_t byte = our_size; byte < their_size; byte++)
        if (((const char *)theirs)[byte])
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "%s sets a field that shoal %s does not have; upgrade the library",
                              name, SHOAL_VERSION);
    memcpy(ours, theirs, SHOAL_MIN(our_size, their_size));
    return true;
}

void shoal_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    if (!theirs || their_size < sizeof their_size)
        return;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, SHOAL_MIN(our_size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
}
