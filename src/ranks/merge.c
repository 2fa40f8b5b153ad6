/* Making one clustering of the parts' own. The table is first a union-find of the rows that parts
 * share, and then holds each whole cluster's size and number at its lowest core row. */
#include "primitives/bitmap_ranks.h"
#include "ranks/share.h"

static bool on_any_rank(rank_share *share, bool condition) {
    int64_t count = condition;
    return shoal_reduce(&share->team, TOTAL, &count, 1) && count > 0;
}

/* Marks the items that a kernel chooses, in new scratch, and returns their number. */
static int32_t mark_items(rank_share *share, merge_state *merge, shoal_mark_kernel *kernel,
                          int32_t items) {
    merge->marks = RESERVE_ON_DEVICE(share, bitmap_word, bitmap_words(items));
    kernel(share->team.context, merge, items, merge->marks);
    return shoal_count_marks(share->team.context, merge->marks, items);
}

static row_pairs reserve_pairs(rank_share *share, int32_t count) {
    uint64_t *both = RESERVE_ON_DEVICE(share, uint64_t, 2 * (int64_t)count);
    return (row_pairs){both, both ? both + count : NULL, count};
}

/* Replaces the first row of each pair by its root. The rows of `hooked`, if any, are pointed ever
 * further up on the way, which halves the paths through them. */
static bool climb(rank_share *share, row_pairs *rows, const uint64_t *hooked) {
    shoal_context *context = share->team.context;
    for (;;) {
        if (!shoal_access_table(share, READ_ENTRY, rows->first, rows->second, rows->count))
            return false;
        *rows = (row_pairs){rows->second, rows->first, rows->count};
        const scratch_mark mark = shoal_mark_scratch(context);
        merge_state step = {.pairs = *rows};
        const int32_t moved =
            mark_items(share, &step, KERNELS(context, team_kernels)->differs, rows->count);
        shoal_rewind_scratch(context, mark);
        if (!on_any_rank(share, moved > 0))
            return !failed(context);
        if (hooked && !shoal_access_table(share, LOWER_ENTRY, hooked, rows->first, rows->count))
            return false;
    }
}

/* Each root hooks onto the lowest root that it has a link to. Two rounds at least halve the roots
 * that have links, however often a cluster winds across the cuts. */
static void follow_links(rank_share *share) {
    shoal_context *context = share->team.context;
    const team_kernels *kernels = KERNELS(context, team_kernels);
    merge_state *merge = &share->merge;
    row_pairs *links = &merge->kept;
    *links = reserve_pairs(share, mark_items(share, merge, kernels->is_link, merge->part.count));
    kernels->list_link(context, merge, bitmap_words(merge->part.count));
    row_pairs *ends = &merge->pairs;
    *ends = reserve_pairs(share, links->count);
    while (on_any_rank(share, links->count > 0)) {
        ends->count = links->count;
        if (!shoal_access_table(share, LOWER_ENTRY, links->first, links->second, links->count) ||
            !shoal_access_table(share, READ_ENTRY, links->first, ends->first, links->count) ||
            !climb(share, ends, links->first) ||
            !shoal_access_table(share, READ_ENTRY, links->second, ends->second, links->count))
            return;
        const scratch_mark mark = shoal_mark_scratch(context);
        links->count = mark_items(share, merge, kernels->differs, ends->count);
        kernels->keep_link(context, merge, ends->count);
        shoal_rewind_scratch(context, mark);
    }
}

bool shoal_join_parts(rank_share *share) {
    shoal_context *context = share->team.context;
    const team_kernels *kernels = KERNELS(context, team_kernels);
    merge_state *merge = &share->merge;
    const int32_t clusters = merge->part.clusters;
    merge->heads = RESERVE_ON_DEVICE(share, uint64_t, clusters);
    kernels->name_cluster(context, merge, clusters);
    kernels->plant_entry(context, merge, share->deal.source.given.count);
    const scratch_mark mark = shoal_mark_scratch(context);
    follow_links(share);
    shoal_rewind_scratch(context, mark);

    merge->pairs =
        reserve_pairs(share, mark_items(share, merge, kernels->is_open_cluster, clusters));
    kernels->list_head(context, merge, clusters);
    if (failed(context) || !climb(share, &merge->pairs, NULL))
        return false;
    kernels->take_root(context, merge, clusters);
    kernels->choose_rival(context, merge, merge->part.rivals.room);
    shoal_rewind_scratch(context, mark);
    return !failed(context);
}

int64_t shoal_number_clusters(rank_share *share) {
    rank_team *team = &share->team;
    shoal_context *context = team->context;
    const team_kernels *kernels = KERNELS(context, team_kernels);
    merge_state *merge = &share->merge;
    const int32_t clusters = merge->part.clusters, rows = share->deal.source.given.count;
    uint64_t *of_noise = RESERVE_ON_DEVICE(share, uint64_t, clusters + (int64_t)1);
    if (!of_noise)
        return 0;
    merge->sizes = of_noise + 1;
    context->backend->fill(context, of_noise, 0xff, sizeof *of_noise);
    context->backend->fill(context, merge->sizes, 0, sizeof *merge->sizes * (size_t)clusters);
    context->backend->fill(context, merge->entries, 0, sizeof *merge->entries * (size_t)rows);
    const bool may_drop = share->whole.may_drop;
    merge->least_size = may_drop ? (uint64_t)share->whole.call.options.min_cluster_size : 1;
    if (may_drop)
        kernels->count_own_member(context, merge, merge->part.count);
    else
        kernels->count_first_core(context, merge, clusters);
    if (!shoal_access_table(share, ADD_TO_ENTRY, merge->heads, merge->sizes, clusters))
        return 0;

    const int64_t *before =
        shoal_sum_before(team, mark_items(share, merge, kernels->heads_cluster, rows));
    if (!before)
        return 0;
    merge->first_number = before[team->rank];
    kernels->number_entry(context, merge, rows);
    shoal_access_table(share, READ_ENTRY, merge->heads, merge->sizes, clusters);
    return before[team->size];
}
