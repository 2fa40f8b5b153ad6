/* Moving copies of the points to their parts, and labels back. */
#include <inttypes.h>

#include "core/call.h"
#include "core/overlap.h"
#include "ranks/share.h"

enum {
    /* A part's size is then within a few percent of its share, up to 512 ranks. */
    SPOTS_PER_RANK = 2048,
    MOST_SPOTS = 1 << 20,
};

bool shoal_check_fits(rank_share *share, int64_t count, const char *verb) {
    return count <= INT32_MAX ||
           shoal_fail(share->team.context, SHOAL_ERROR_VALUE,
                      "it would %s %" PRId64 " points, halos included, but one process takes at "
                      "most %d; use more ranks, or a smaller eps",
                      verb, count, INT32_MAX);
}

/* Every rank gives its own spots, and adds zero bits for the others'. All then cut alike. */
static bool cut_space(rank_share *share, cut *cuts) {
    rank_team *team = &share->team;
    shoal_context *context = team->context;
    const scratch_mark mark = shoal_mark_scratch(context);
    const int64_t wanted = SHOAL_MIN((int64_t)SPOTS_PER_RANK * team->size, MOST_SPOTS);
    const int32_t stride =
        (int32_t)SHOAL_MIN(share->first_rows[team->size] / wanted + 1, INT32_MAX);
    const int64_t *before =
        shoal_sum_before(team, divide_up(share->deal.source.given.count, stride));
    spot *spots = before ? RESERVE_ON_HOST(team, spot, before[team->size]) : NULL;
    if (!spots)
        return false;
    const int64_t count = before[team->size];
    memset(spots, 0, sizeof *spots * (size_t)count);
    shoal_sample_spots(context, &share->whole, &share->deal, stride, spots + before[team->rank]);
    if (!shoal_reduce(team, TOTAL, (int64_t *)spots, (int)count * MAP_AXES))
        return false;
    shoal_cut_map(context, &share->whole.map, spots, count, cuts, team->size);
    shoal_rewind_scratch(context, mark);
    return !failed(context);
}

static bool list_copies(rank_share *share, const cut *cuts) {
    rank_team *team = &share->team;
    shoal_context *context = team->context;
    int32_t *sizes = RESERVE_ON_HOST(team, int32_t, team->size);
    const route way = share->way = shoal_reserve_route(team);
    if (failed(context) || !shoal_count_copies(context, &share->whole, &share->deal, cuts,
                                               team->size, SIZE_MAX, 0, sizes))
        return false;
    for (int rank = 0; rank < team->size; rank++)
        way.sent[rank + 1] = sizes[rank];
    if (!shoal_open_route(team, way) || !shoal_check_fits(share, way.sent[team->size], "send") ||
        !shoal_check_fits(share, way.received[team->size], "hold"))
        return false;
    share->sent = share->held;
    shoal_reserve_copies(context, &share->sent, COPY_ROWS, COPY_POINTS, way.sent[team->size]);
    shoal_list_copies(context, &share->deal, sizes, (range){0, team->size}, &share->sent);
    return !failed(context);
}

bool shoal_spread_copies(rank_share *share) {
    rank_team *team = &share->team;
    shoal_context *context = team->context;
    shoal_call_phase(context, "cut", 0);
    cut *cuts = RESERVE_ON_HOST(team, cut, team->size);
    if (!cut_space(share, cuts))
        return false;
    shoal_call_phase(context, "deal", 0);
    if (!list_copies(share, cuts))
        return false;
    shoal_reserve_copies(context, &share->held, 0, COPY_COLUMNS, share->way.received[team->size]);
    const scratch_mark mark = shoal_mark_scratch(context);
    shoal_reserve_copies(context, &share->sent, COPY_POINTS, COPY_COLUMNS,
                         count_of_copies(&share->sent));
    shoal_gather_all_copies(context, &share->deal, &share->sent);

    shoal_call_phase(context, "spread", 0);
    for (copy_column k = 0; k < COPY_COLUMNS; k++) {
        const shoal_array *from = &share->sent.columns[k];
        if (from->rank && !shoal_carry(team, share->way, from->data, share->held.columns[k].data,
                                       (size_t)from->strides[0]))
            return false;
    }
    shoal_rewind_scratch(context, mark);
    return true;
}

void shoal_return_labels(rank_share *share) {
    shoal_context *context = share->team.context;
    const team_kernels *kernels = KERNELS(context, team_kernels);
    merge_state *merge = &share->merge;
    const int32_t sent = count_of_copies(&share->sent);
    const space_state *source = &share->deal.source;
    int64_t *own = merge->results = RESERVE_ON_DEVICE(share, int64_t, merge->part.count);
    kernels->write_result(context, merge, merge->part.count);
    merge->results = RESERVE_ON_DEVICE(share, int64_t, sent);
    if (!shoal_carry(&share->team, way_back(share->way), own, merge->results, sizeof *own))
        return;
    if (source->mask.data || source->skips_bad_rows) {
        const size_t rows = (size_t)source->given.count;
        context->backend->fill(context, merge->labels, 0xff, sizeof *merge->labels * rows);
        context->backend->fill(context, merge->core, 0, merge->core ? rows : 0);
    }
    return_state back = {share->deal, merge->results, merge->labels, merge->core};
    back.deal.rows = share->sent.columns[COPY_ROWS].data;
    back.deal.roles = share->sent.columns[COPY_ROLES].data;
    shoal_launch_last(context, kernels->place_results, &back, back.deal.blocks, back.labels,
                      (int64_t)sizeof *back.labels * back.deal.block_rows);
}
