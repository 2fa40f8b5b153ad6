/* The link between ranks, by MPI. */
#pragma once

#include <mpi.h>

#include "core/portable.h"
#include "ranks/link.h"

typedef struct mpi_link {
    rank_link link;
    MPI_Comm comm; /* a copy, so that no message of the caller's can match ours */
    int64_t chunk_bytes;
} mpi_link;

SHOAL_BEGIN_C

/* Both are collective. */
void shoal_open_link(mpi_link *made, MPI_Comm comm);
void shoal_close_link(mpi_link *opened);

SHOAL_END_C
