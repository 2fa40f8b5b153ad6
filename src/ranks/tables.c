/* Tables that are spread over the ranks: see team.h. */
#include "core/context.h"
#include "primitives/sort/sort.h"
#include "ranks/team.h"

static void plan_sort(scratch_plan *plan, void *opaque) {
    sort_job *sort = opaque;
    for (int side = 0; side < 2; side++) {
        sort->keys[side] = PLAN_ARRAY(plan, int64_t, sort->count);
        sort->values[side] = PLAN_ARRAY(plan, int32_t, sort->count);
    }
    sort->workspace = plan_bytes(plan, sort->workspace_bytes);
}

sort_job shoal_sort_addresses(rank_team *team, const int64_t *addresses, int32_t count) {
    shoal_context *context = team->context;
    sort_job sort = {.count = count,
                     .key_bytes = sizeof *addresses,
                     .key_bits = bit_width((uint64_t)address_of(team->size, 0) - 1),
                     .workspace_bytes = shoal_sort_workspace_bytes(context, count)};
    if (!shoal_reserve_planned(context, plan_sort, &sort) || count == 0)
        return sort;
    memcpy(sort.keys[0], addresses, sizeof *addresses * (size_t)count);
    for (int32_t i = 0; i < count; i++)
        sort.values[0][i] = i;
    shoal_sort(context, &sort);
    return sort;
}

static int64_t combine(table_access access, int64_t a, int64_t b) {
    return access == LOWER_ENTRY ? SHOAL_MIN(a, b) : a + b;
}

/* One message for each distinct address. */
typedef struct messages {
    int32_t *slots;
    int64_t *values;
} messages;

/* They go to the sort's spare side. */
static messages write_messages(const sort_job *sort, route way, table_access access,
                               const int64_t *values) {
    const int64_t *sorted = sort->keys[0];
    const messages out = {sort->values[1], sort->keys[1]};
    for (int32_t i = 0, last = -1; i < sort->count; i++) {
        const int64_t value = access == READ_ENTRY ? 0 : values[sort->values[0][i]];
        if (i > 0 && sorted[i] == sorted[i - 1]) {
            out.values[last] = combine(access, out.values[last], value);
            continue;
        }
        out.slots[++last] = (int32_t)(sorted[i] & INT32_MAX);
        out.values[last] = value;
        way.sent[(sorted[i] >> 32) + 1]++;
    }
    return out;
}

static bool send_messages(rank_team *team, int64_t *table, table_access access, route way,
                          messages out) {
    if (!shoal_open_route(team, way))
        return false;
    const int64_t count = way.received[team->size];
    messages in;
    in.slots = RESERVE_ON_HOST(team, int32_t, count);
    in.values = RESERVE_ON_HOST(team, int64_t, count);
    if (!shoal_carry(team, way, out.slots, in.slots, sizeof *in.slots))
        return false;
    if (access == READ_ENTRY) {
        for (int64_t i = 0; i < count; i++)
            in.values[i] = table[in.slots[i]];
        return shoal_carry(team, way_back(way), in.values, out.values, sizeof *in.values);
    }
    if (!shoal_carry(team, way, out.values, in.values, sizeof *in.values))
        return false;
    for (int64_t i = 0; i < count; i++)
        table[in.slots[i]] = combine(access, table[in.slots[i]], in.values[i]);
    return true;
}

bool shoal_access_table(rank_team *team, int64_t *table, table_access access,
                        const int64_t *addresses, int64_t *values, int32_t count) {
    const scratch_mark mark = shoal_mark_scratch(team->context);
    const route way = shoal_reserve_route(team);
    const sort_job sort = shoal_sort_addresses(team, addresses, count);
    if (failed(team->context))
        return false;
    const messages out = write_messages(&sort, way, access, values);
    if (!send_messages(team, table, access, way, out))
        return false;
    const int64_t *sorted = sort.keys[0];
    for (int32_t i = 0, message = 0; access == READ_ENTRY && i < count; i++) {
        message += i > 0 && sorted[i] != sorted[i - 1];
        values[sort.values[0][i]] = out.values[message];
    }
    shoal_rewind_scratch(team->context, mark);
    return true;
}
