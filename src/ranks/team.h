/* The ranks of one call, and the ways in which they talk.
 *
 * Each function here is collective, and begins by asking whether any rank has failed. If one has,
 * all take its error, and nothing is sent again. So a rank that fails may skip ahead as any driver
 * does: its next question meets the others', whichever that is. Each returns whether to go on. */
#pragma once

#include "core/device.h"
#include "core/scratch.h"
#include "ranks/link.h"

typedef struct rank_team {
    shoal_context *context;
    const rank_link *link;
    int rank, size;
    bool has_stopped;
    int64_t bytes_sent; /* to other ranks, by shoal_carry */
} rank_team;

#define RESERVE_ON_HOST(team, type, count)                                                         \
    ((type *)shoal_reserve((team)->context, HOST_DEVICE, sizeof(type) * (size_t)(count)))

bool shoal_agree(rank_team *team);
bool shoal_reduce(rank_team *team, reduction how, int64_t *values, int count);

/* Returns, for each rank and one more, the sum of `own` over the ranks before it; or NULL. */
int64_t *shoal_sum_before(rank_team *team, int64_t own);

/* A route is reserved with zeros, gets its count for rank r in sent[r + 1], and is then opened. */
route shoal_reserve_route(rank_team *team);
bool shoal_open_route(rank_team *team, route way);

/* Both arrays are on the computing device. From a GPU they pass through the host. */
bool shoal_carry(rank_team *team, route way, const void *from, void *to, size_t item_bytes);

static inline route way_back(route way) {
    return (route){way.received, way.sent};
}
