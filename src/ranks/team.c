#include "ranks/team.h"

#include "core/context.h"
#include "core/staging.h"

static bool check_link(rank_team *team, bool worked) {
    team->has_stopped |= !worked;
    return worked || shoal_fail(team->context, SHOAL_ERROR_DEVICE, "an MPI call failed on rank %d",
                                team->rank);
}

/* The others add zeros, which makes the sum a broadcast. */
static void share_error(rank_team *team, int culprit) {
    shoal_context *context = team->context;
    int64_t error[1 + MAX_MESSAGE / sizeof(int64_t)] = {0};
    if (team->rank == culprit) {
        error[0] = context->status;
        memcpy(error + 1, context->message, strlen(context->message));
    }
    if (!check_link(team, team->link->reduce(team->link, TOTAL, error, COUNT_OF(error))))
        return;
    shoal_clear_status(context);
    shoal_fail(context, (shoal_status)error[0], "on rank %d: %s", culprit, (char *)(error + 1));
}

bool shoal_agree(rank_team *team) {
    int64_t culprit = failed(team->context) ? team->rank : team->size;
    if (team->has_stopped || !check_link(team, team->link->reduce(team->link, LEAST, &culprit, 1)))
        return false;
    team->has_stopped = culprit < team->size;
    if (team->has_stopped)
        share_error(team, (int)culprit);
    return !team->has_stopped;
}

bool shoal_reduce(rank_team *team, reduction how, int64_t *values, int count) {
    return shoal_agree(team) &&
           check_link(team, team->link->reduce(team->link, how, values, count));
}

static int64_t *reserve_zeros(rank_team *team, int64_t count) {
    int64_t *zeros = RESERVE_ON_HOST(team, int64_t, count);
    return zeros ? memset(zeros, 0, sizeof *zeros * (size_t)count) : NULL;
}

static void accumulate(const rank_team *team, int64_t *counts) {
    for (int rank = 0; rank < team->size; rank++)
        counts[rank + 1] += counts[rank];
}

int64_t *shoal_sum_before(rank_team *team, int64_t own) {
    int64_t *sums = reserve_zeros(team, team->size + 1);
    if (!sums)
        return NULL;
    sums[team->rank + 1] = own;
    if (!shoal_reduce(team, TOTAL, sums + 1, team->size))
        return NULL;
    accumulate(team, sums);
    return sums;
}

route shoal_reserve_route(rank_team *team) {
    int64_t *both = reserve_zeros(team, 2 * ((int64_t)team->size + 1));
    return (route){both, both ? both + team->size + 1 : NULL};
}

bool shoal_open_route(rank_team *team, route way) {
    if (!shoal_agree(team) ||
        !check_link(team, team->link->swap_counts(team->link, way.sent + 1, way.received + 1)))
        return false;
    accumulate(team, way.sent);
    accumulate(team, way.received);
    return true;
}

static shoal_array bytes_on(shoal_device device, const void *data, int64_t count) {
    shoal_array bytes = shoal_vector(data, SHOAL_UINT8, count);
    bytes.device = device;
    return bytes;
}

bool shoal_carry(rank_team *team, route way, const void *from, void *to, size_t item_bytes) {
    shoal_context *context = team->context;
    const scratch_mark mark = shoal_mark_scratch(context);
    const int64_t each = (int64_t)item_bytes;
    const shoal_array sent = bytes_on(context->computes_on, from, way.sent[team->size] * each),
                      received =
                          bytes_on(context->computes_on, to, way.received[team->size] * each);
    shoal_array outgoing = sent, incoming = received;
    if (on_gpu(&sent)) {
        outgoing = bytes_on(HOST_DEVICE, RESERVE_ON_HOST(team, char, sent.shape[0]), sent.shape[0]);
        incoming = bytes_on(HOST_DEVICE, RESERVE_ON_HOST(team, char, received.shape[0]),
                            received.shape[0]);
    }
    shoal_move(context, &sent, &outgoing);
    if (!shoal_agree(team))
        return false;
    team->bytes_sent += sent.shape[0] - (way.sent[team->rank + 1] - way.sent[team->rank]) * each;
    if (!check_link(team,
                    team->link->exchange(team->link, way, outgoing.data, incoming.data, each)))
        return false;
    shoal_move(context, &incoming, &received);
    shoal_rewind_scratch(context, mark);
    return !failed(context);
}
