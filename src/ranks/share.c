/* Moving points to their owners and into halos, and coded labels back. */
#include "ranks/share.h"

#include <inttypes.h>

#include "core/staging.h"
#include "cpu/launch.h"
#include "primitives/sort/sort.h"
#include "space/place.h"

typedef struct move_state {
    region_map map;
    input_points points;
    uint32_t *owners;
    int32_t *rows;
    point_store packed;
    const int64_t *returned;
    int64_t *coded_labels;
} move_state;

SHOAL_FN void find_owner(const move_state *move, int32_t row) {
    move->owners[row] = (uint32_t)owner_of(&move->map, &move->points, row);
    move->rows[row] = row;
}

SHOAL_FN void pack_coordinates(const move_state *move, int32_t i) {
    for (int axis = 0; axis < move->points.dimensions; axis++)
        store_value(&move->packed, (int64_t)i * move->points.dimensions + axis,
                    input_value(&move->points, move->rows[i], axis));
}

SHOAL_FN void pack_row(const move_state *move, int32_t i) {
    FOR_LAYOUT_OF(move->points, pack_coordinates(move, i));
    if (move->packed.weights)
        move->packed.weights[i] = column_real(&move->points.weights, move->rows[i]);
}

SHOAL_FN bool may_have_ghosts(const move_state *move, int32_t row) {
    FOR_LAYOUT_OF(move->points, return is_near_edge(&move->map, &move->points, row));
}

SHOAL_FN void place_coded_label(const move_state *move, int32_t i) {
    move->coded_labels[move->rows[i]] = move->returned[i];
}

SHOAL_EACH(find_owner, move_state)
SHOAL_EACH(pack_row, move_state)
SHOAL_MARK(may_have_ghosts, move_state)
SHOAL_EACH(place_coded_label, move_state)

static size_t point_bytes(const rank_share *share) {
    return (size_t)share->dimensions * (share->is_float64 ? sizeof(double) : sizeof(float));
}

static point_store reserve_store(rank_share *share, int64_t count) {
    point_store store = {.is_float64 = share->is_float64};
    store.values = RESERVE_ON_HOST(&share->team, char, (size_t)count *point_bytes(share));
    store.weights = share->has_weights ? RESERVE_ON_HOST(&share->team, double, count) : NULL;
    return store;
}

static bool check_fits(rank_share *share, int64_t count, const char *verb) {
    return count <= INT32_MAX ||
           shoal_fail(share->team.context, SHOAL_ERROR_VALUE,
                      "it would %s %" PRId64 " points, halos included, but one process takes at "
                      "most %d; use more ranks, or a smaller eps",
                      verb, count, INT32_MAX);
}

/* Sends these rows along a route. What arrives is held from the row `first` on. */
static bool send_rows(rank_share *share, const input_points *points, int32_t *rows, route way,
                      int32_t first) {
    rank_team *team = &share->team;
    const scratch_mark mark = shoal_mark_scratch(team->context);
    const int64_t count = way.sent[team->size];
    const move_state move = {
        .points = *points, .rows = rows, .packed = reserve_store(share, count)};
    launch_pack_row(team->context, &move, count);
    shoal_rewind_scratch(team->context, mark);
    const size_t bytes = point_bytes(share);
    return !failed(team->context) &&
           shoal_carry(team, way, move.packed.values,
                       (char *)share->held.values + (size_t)first * bytes, bytes) &&
           (!share->has_weights || shoal_carry(team, way, move.packed.weights,
                                               share->held.weights + first, sizeof(double)));
}

/* ---- To the owners ---- */

/* Once the points are sorted, both sides' keys together make the table. */
static void plan_sort_by_owner(scratch_plan *plan, void *opaque) {
    sort_job *sort = opaque;
    sort->keys[0] = PLAN_ARRAY(plan, uint32_t, sort->count);
    sort->keys[1] = PLAN_ARRAY(plan, uint32_t, sort->count);
    sort->values[0] = PLAN_ARRAY(plan, int32_t, sort->count);
    sort->values[1] = PLAN_ARRAY(plan, int32_t, sort->count);
    sort->workspace = plan_bytes(plan, sort->workspace_bytes);
}

/* The sort is stable, which keeps the order that decides the clusters' numbers. */
static bool sort_by_owner(rank_share *share) {
    shoal_context *context = share->team.context;
    const int32_t count = share->given.count;
    sort_job sort = {.count = count,
                     .key_bytes = sizeof(uint32_t),
                     .key_bits = bit_width((uint64_t)share->team.size),
                     .workspace_bytes = shoal_sort_workspace_bytes(context, count)};
    share->to_owners = shoal_reserve_route(&share->team);
    shoal_reserve_planned(context, plan_sort_by_owner, &sort);
    share->table = sort.keys[0];
    const move_state move = {
        .map = share->map, .points = share->given, .owners = sort.keys[0], .rows = sort.values[0]};
    launch_find_owner(context, &move, count);
    if (count > 0)
        shoal_sort(context, &sort);
    if (failed(context))
        return false;
    share->sent_rows = sort.values[0];
    const uint32_t *owners = sort.keys[0];
    for (int32_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && owners[end] == owners[begin])
            end++;
        share->to_owners.sent[owners[begin] + 1] = end - begin;
    }
    return true;
}

bool shoal_send_to_owners(rank_share *share) {
    rank_team *team = &share->team;
    if (!sort_by_owner(share) || !shoal_open_route(team, share->to_owners) ||
        !check_fits(share, share->to_owners.received[team->size], "hold"))
        return false;
    share->owned = (int32_t)share->to_owners.received[team->size];
    share->source_rows = RESERVE_ON_HOST(team, int32_t, share->owned);
    share->held = reserve_store(share, share->owned);
    return send_rows(share, &share->given, share->sent_rows, share->to_owners, 0) &&
           shoal_carry(team, share->to_owners, share->sent_rows, share->source_rows,
                       sizeof *share->sent_rows);
}

bool shoal_return_coded_labels(rank_share *share, const int64_t *of_owned, int64_t *coded_labels) {
    if (!shoal_carry(&share->team, way_back(share->to_owners), of_owned, share->table,
                     sizeof *of_owned))
        return false;
    const move_state move = {
        .rows = share->sent_rows, .returned = share->table, .coded_labels = coded_labels};
    launch_place_coded_label(share->team.context, &move, share->given.count);
    return true;
}

/* ---- Halos ---- */

typedef struct halo_search {
    input_points owned;
    bitmap_word *near_edge;
    const int64_t *owned_before; /* a rank that owns nothing needs no ghosts */
    int32_t *in_reach;
} halo_search;

/* Advances each rank's cursor past its ghosts, and lists their rows once there is room. */
static void visit_ghosts(const rank_share *share, const halo_search *search, int64_t *cursors) {
    const int64_t words = bitmap_words(share->owned);
    for (int64_t word = 0; word < words && shoal_call_poll(share->team.context, 0); word++)
        for (uint32_t left = search->near_edge[word].bits; left; left &= left - 1) {
            const int32_t row = (int32_t)(word * WORD_BITS) + lowest_bit(left);
            const int count =
                shoal_ranks_in_reach(&share->map, &search->owned, row, search->in_reach);
            for (int k = 0; k < count; k++) {
                const int rank = search->in_reach[k];
                if (rank == share->team.rank ||
                    search->owned_before[rank + 1] == search->owned_before[rank])
                    continue;
                if (share->halo_rows)
                    share->halo_rows[cursors[rank]] = row;
                cursors[rank]++;
            }
        }
}

static bool list_ghosts(rank_share *share, const input_points *owned) {
    rank_team *team = &share->team;
    halo_search search = {.owned = *owned, .owned_before = shoal_sum_before(team, share->owned)};
    search.near_edge = RESERVE_ON_HOST(team, bitmap_word, bitmap_words(share->owned));
    search.in_reach = RESERVE_ON_HOST(team, int32_t, team->size);
    int64_t *cursors = RESERVE_ON_HOST(team, int64_t, team->size);
    const route way = share->to_halos = shoal_reserve_route(team);
    const move_state move = {.map = share->map, .points = *owned};
    launch_may_have_ghosts(team->context, &move, share->owned, search.near_edge);
    if (failed(team->context))
        return false;
    visit_ghosts(share, &search, way.sent + 1);
    if (!shoal_open_route(team, way) || !check_fits(share, way.sent[team->size], "send") ||
        !check_fits(share, share->owned + way.received[team->size], "hold"))
        return false;
    share->ghosts = (int32_t)way.received[team->size];
    share->halo_rows = RESERVE_ON_HOST(team, int32_t, way.sent[team->size]);
    memcpy(cursors, way.sent, sizeof *cursors * (size_t)team->size);
    visit_ghosts(share, &search, cursors);
    return !failed(team->context);
}

bool shoal_send_halos(rank_share *share) {
    shoal_context *context = share->team.context;
    const shoal_array points = held_points(share, share->owned),
                      weights = held_weights(share, share->has_weights ? share->owned : 0);
    input_points owned = shoal_stage_points(context, &points);
    owned.weights = shoal_stage_column(context, &weights);
    if (!list_ghosts(share, &owned))
        return false;
    share->held = reserve_store(share, (int64_t)share->owned + share->ghosts);
    const shoal_array new_points = held_points(share, share->owned),
                      new_weights = held_weights(share, (int32_t)weights.shape[0]);
    shoal_move(context, &points, &new_points);
    shoal_move(context, &weights, &new_weights);
    return send_rows(share, &owned, share->halo_rows, share->to_halos, share->owned);
}
