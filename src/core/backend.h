/* What the CPU's runtime and the GPU's give every driver. Pointers are to the runtime's own memory.
 *
 * A function that fails records that in the context, and from then on all of them do nothing, as do
 * kernels. So a driver checks the status only before it acts on something that it fetched. */
#pragma once

#include "core/program.h"
#include "core/strided_copy.h"

typedef struct shoal_backend {
    /* A kernel on fewer items takes as long as its slowest item: splitting items is free. */
    int32_t items_at_once;
    int32_t lanes; /* neighbouring items that should touch neighbouring memory */

    void (*fill)(shoal_context *, void *memory, int byte, size_t bytes);
    void (*copy)(shoal_context *, const strided_copy *);
    /* Waits for the work so far and brings a few bytes of its results to the host. */
    void (*fetch)(shoal_context *, void *host, const void *memory, size_t bytes);
    void (*wait)(shoal_context *);
    /* An empty mailbox for the next program, and its report. After a failure that has no fault. */
    program_report *(*mailbox)(shoal_context *);
    program_report (*collect)(shoal_context *);
} shoal_backend;

SHOAL_BEGIN_C
extern const shoal_backend shoal_cpu_backend;
SHOAL_END_C
