#include "mpi/link.h"

#include <sched.h>
#include <stdlib.h>

enum {
    MAX_CHUNK_BYTES = 1 << 30, /* MPI counts are of type int */
    PEERS_AT_ONCE = 32,
};

/* Yields while it waits: MPICH would spin, which starves other ranks on the same core. */
static bool finish(MPI_Request *requests, int count) {
    for (int k = 0; k < count; k++)
        for (int is_done = 0; !is_done;) {
            if (MPI_Test(&requests[k], &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
                return false;
            if (!is_done)
                sched_yield();
        }
    return true;
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test ends a request
static bool reduce(const rank_link *link, reduction how, int64_t *values, int count) {
    MPI_Request request;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPICH's MPI_IN_PLACE
    return MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T,
                          how == LEAST ? MPI_MIN : MPI_SUM, ((const mpi_link *)link)->comm,
                          &request) == MPI_SUCCESS &&
           finish(&request, 1);
}

static bool swap_counts(const rank_link *link, const int64_t *sent, int64_t *received) {
    MPI_Request request;
    return MPI_Ialltoall(sent, 1, MPI_INT64_T, received, 1, MPI_INT64_T,
                         ((const mpi_link *)link)->comm, &request) == MPI_SUCCESS &&
           finish(&request, 1);
}

typedef struct chunk {
    int64_t offset;
    int bytes; /* zero once nothing is left */
} chunk;

static chunk chunk_of(const mpi_link *own, const int64_t *starts, int peer, int64_t item_bytes,
                      int64_t done) {
    const int64_t offset = starts[peer] * item_bytes + done;
    const int64_t left = starts[peer + 1] * item_bytes - offset;
    return (chunk){offset, (int)SHOAL_MAX(SHOAL_MIN(left, own->chunk_bytes), 0)};
}

/* Every rank takes the same steps round the ring in the same order, so each chunk that is sent has
 * its receiver waiting. */
static bool exchange(const rank_link *link, route way, const char *from, char *to,
                     int64_t item_bytes) {
    const mpi_link *own = (const mpi_link *)link;
    bool worked = true;
    for (int first = 0; first < link->size; first += PEERS_AT_ONCE)
        for (int64_t done = 0, count = 1; worked && count > 0; done += own->chunk_bytes) {
            MPI_Request requests[2 * PEERS_AT_ONCE];
            count = 0;
            for (int step = first; step < SHOAL_MIN(first + PEERS_AT_ONCE, link->size); step++) {
                const int source = (link->rank + link->size - step) % link->size,
                          target = (link->rank + step) % link->size;
                const chunk in = chunk_of(own, way.received, source, item_bytes, done),
                            out = chunk_of(own, way.sent, target, item_bytes, done);
                if (in.bytes > 0)
                    worked &= MPI_Irecv(to + in.offset, in.bytes, MPI_BYTE, source, 0, own->comm,
                                        &requests[count++]) == MPI_SUCCESS;
                if (out.bytes > 0)
                    worked &= MPI_Isend(from + out.offset, out.bytes, MPI_BYTE, target, 0,
                                        own->comm, &requests[count++]) == MPI_SUCCESS;
            }
            worked = worked && finish(requests, (int)count);
        }
    return worked;
}

static const char *copy_communicator(MPI_Comm comm, MPI_Comm *copy) {
    int has_begun = 0, has_ended = 0, is_between_groups = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (!has_begun || has_ended)
        return "MPI is not running; call this between MPI_Init and MPI_Finalize";
    if (comm == MPI_COMM_NULL)
        return "comm is MPI_COMM_NULL";
    MPI_Comm_test_inter(comm, &is_between_groups);
    if (is_between_groups)
        return "comm is an intercommunicator; merge it first";
    MPI_Request request;
    return MPI_Comm_idup(comm, copy, &request) == MPI_SUCCESS && finish(&request, 1)
               ? NULL
               : "MPI could not copy comm";
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

void shoal_open_link(mpi_link *made, MPI_Comm comm) {
    *made =
        (mpi_link){.link = {.reduce = reduce, .swap_counts = swap_counts, .exchange = exchange}};
    made->link.refusal = copy_communicator(comm, &made->comm);
    if (made->link.refusal)
        return;
    MPI_Comm_rank(made->comm, &made->link.rank);
    MPI_Comm_size(made->comm, &made->link.size);
    const char *setting = getenv("SHOAL_MPI_CHUNK_BYTES");
    const int64_t wanted = setting ? strtoll(setting, NULL, 10) : 0;
    made->chunk_bytes = wanted > 0 ? SHOAL_MIN(wanted, MAX_CHUNK_BYTES) : MAX_CHUNK_BYTES;
    reduce(&made->link, LEAST, &made->chunk_bytes, 1);
}

void shoal_close_link(mpi_link *opened) {
    if (!opened->link.refusal)
        MPI_Comm_free(&opened->comm);
}
