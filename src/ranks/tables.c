/* The table that is spread over the ranks: see share.h. */
#include "core/staging.h"
#include "primitives/bitmap_ranks.h"
#include "ranks/share.h"

typedef struct access_job {
    table_state table;
    int ranks;
} access_job;

static void plan_access(scratch_plan *plan, void *opaque) {
    access_job *job = opaque;
    table_state *table = &job->table;
    shoal_plan_sort(plan, &table->sort);
    table->distinct = PLAN_ARRAY(plan, bitmap_word, bitmap_words(table->sort.count));
    table->message_rows = PLAN_ARRAY(plan, uint64_t, table->sort.count);
    table->message_values = PLAN_ARRAY(plan, uint64_t, table->sort.count);
    table->route = PLAN_ARRAY(plan, int64_t, job->ranks + 1);
}

/* Leaves the number for each rank in the route. */
static void write_messages(const rank_share *share, table_state *table, route way) {
    shoal_context *context = share->team.context;
    const team_kernels *kernels = KERNELS(context, team_kernels);
    const int ranks = share->team.size;
    const int32_t count = table->sort.count;
    shoal_sort_by(context, &table->sort, kernels->key_access, table,
                  bit_width((uint64_t)share->first_rows[ranks]));
    kernels->is_distinct_row(context, table, count, table->distinct);
    table->messages = shoal_count_marks(context, table->distinct, count);
    context->backend->fill(context, table->message_values, table->access == LOWER_ENTRY ? 0xff : 0,
                           sizeof(uint64_t) * (size_t)table->messages);
    kernels->write_message(context, table, count);
    kernels->route_messages(context, table, ranks + 1);
    const shoal_array on_host = shoal_vector(way.sent, SHOAL_INT64, ranks + 1),
                      found = shoal_packed_like(&on_host, table->route, context->computes_on);
    shoal_move(context, &found, &on_host);
    for (int rank = ranks; rank > 0 && !failed(context); rank--)
        way.sent[rank] -= way.sent[rank - 1];
}

static bool send_messages(rank_share *share, const table_state *out, route way) {
    rank_team *team = &share->team;
    if (!shoal_open_route(team, way) || !shoal_check_fits(share, way.received[team->size], "join"))
        return false;
    table_state in = *out;
    in.messages = (int32_t)way.received[team->size];
    in.message_rows = RESERVE_ON_DEVICE(share, uint64_t, in.messages);
    in.message_values = RESERVE_ON_DEVICE(share, uint64_t, in.messages);
    const size_t bytes = sizeof(uint64_t);
    if (!shoal_carry(team, way, out->message_rows, in.message_rows, bytes) ||
        (in.access != READ_ENTRY &&
         !shoal_carry(team, way, out->message_values, in.message_values, bytes)))
        return false;
    KERNELS(team->context, team_kernels)->serve_message(team->context, &in, in.messages);
    return in.access != READ_ENTRY ||
           shoal_carry(team, way_back(way), in.message_values, out->message_values, bytes);
}

bool shoal_access_table(rank_share *share, table_access access, const uint64_t *rows,
                        uint64_t *values, int32_t count) {
    shoal_context *context = share->team.context;
    const scratch_mark mark = shoal_mark_scratch(context);
    const route way = shoal_reserve_route(&share->team);
    access_job job = {share->table, share->team.size};
    table_state *table = &job.table;
    table->access = access;
    table->rows = rows;
    table->values = values;
    table->sort =
        (sort_job){.count = count, .workspace_bytes = shoal_sort_workspace_bytes(context, count)};
    if (!shoal_reserve_planned(context, plan_access, &job))
        return false;
    write_messages(share, table, way);
    if (!send_messages(share, table, way))
        return false;
    if (access == READ_ENTRY)
        KERNELS(context, team_kernels)->take_answer(context, table, count);
    shoal_rewind_scratch(context, mark);
    return !failed(context);
}
