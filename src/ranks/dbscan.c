/* DBSCAN over several processes: check, agree on the settings, and order the phases. */
#include "core/call.h"
#include "core/sized.h"
#include "core/staging.h"
#include "ranks/share.h"

typedef struct ranks_call {
    dbscan_call given;
    rank_share share;
    double box[SPACE_AXES];
} ranks_call;

/* ---- Checking ---- */

static bool check_arguments(shoal_context *context, dbscan_call *call, const shoal_array *points,
                            const shoal_dbscan_options *options) {
    if (!shoal_check_dbscan(context, call, points, options, SHOAL_INT64))
        return false;
    if (call->space.given.time)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "times are for one process, not for MPI");
    if (points->shape[0] > 0 && dimensions_of(points) > SPACE_AXES)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %lld columns; over MPI it must have 1 to %d",
                          (long long)dimensions_of(points), SPACE_AXES);
    return shoal_call_choose_device(context, 0);
}

typedef struct setting {
    const char *name;
    double value;
    bool is_said; /* a rank with no points says nothing about them */
} setting;

static double length_of_box(const shoal_space *space, int axis) {
    return space->box && axis < space->box_axes ? space->box[axis] : 0;
}

/* A signed integer that sorts as the value does. */
static int64_t as_key(double value) {
    return (int64_t)(ordered_bits(value + 0.0) ^ (uint64_t)1 << 63);
}

static double from_key(int64_t key) {
    return from_ordered_bits((uint64_t)key ^ (uint64_t)1 << 63);
}

/* Also gives the copies their format. Returns false too if no rank has a point. */
static bool agree_on_settings(ranks_call *call, const shoal_array *points) {
    const shoal_dbscan_options *options = &call->given.options;
    shoal_space *space = &call->given.space.given;
    const bool has_points = points->shape[0] > 0;
    enum { COLUMNS, WEIGHTS, GROUPS, BOX };
    const setting settings[] = {
        [COLUMNS] = {"the number of columns", (double)dimensions_of(points), has_points},
        [WEIGHTS] = {"whether there are weights", options->weights != NULL, has_points},
        [GROUPS] = {"whether there are groups", space->groups != NULL, has_points},
        [BOX] = {"box", length_of_box(space, 0), has_points},
        {"box", length_of_box(space, 1), has_points},
        {"box", length_of_box(space, 2), has_points},
        {"eps", options->eps, true},
        {"min_samples", (double)options->min_samples, true},
        {"min_cluster_size", (double)options->min_cluster_size, true},
        {"the metric", space->metric, true},
        {"on_nan", space->on_nan, true},
    };
    int64_t ends[COUNT_OF(settings)][2]; /* the least, and minus the greatest */
    for (int k = 0; k < COUNT_OF(settings); k++)
        for (int side = 0; side < 2; side++)
            ends[k][side] =
                as_key(settings[k].is_said ? (1 - 2 * side) * settings[k].value : INFINITY);
    rank_share *share = &call->share;
    if (!shoal_reduce(&share->team, LEAST, ends[0], 2 * COUNT_OF(settings)))
        return false;
    for (int k = 0; k < COUNT_OF(settings); k++)
        if (from_key(ends[k][0]) < -from_key(ends[k][1])) {
            share->team.has_stopped = true; /* every rank has seen it */
            return shoal_fail(share->team.context, SHOAL_ERROR_VALUE,
                              "%s differs between the ranks, from %.17g to %.17g; all must pass "
                              "the same",
                              settings[k].name, from_key(ends[k][0]), -from_key(ends[k][1]));
        }
    if (from_key(ends[COLUMNS][0]) == INFINITY)
        return false;
    int64_t in_float64 = has_points && points->dtype == SHOAL_FLOAT64;
    if (!shoal_reduce(&share->team, TOTAL, &in_float64, 1))
        return false;
    const shoal_array like = shoal_matrix(NULL, in_float64 ? SHOAL_FLOAT64 : SHOAL_FLOAT32, 0,
                                          (int64_t)from_key(ends[COLUMNS][0]));
    const dbscan_call agreed = {.options.weights = from_key(ends[WEIGHTS][0]) != 0 ? &like : NULL,
                                .space.given.groups =
                                    from_key(ends[GROUPS][0]) != 0 ? &like : NULL};
    share->held = shoal_copy_format(&agreed, &like);
    call->given.space.is_periodic = false;
    for (int axis = 0; axis < SPACE_AXES; axis++) {
        call->box[axis] = from_key(ends[BOX + axis][0]);
        call->given.space.is_periodic |= call->box[axis] > 0;
    }
    space->box = call->box;
    space->box_axes = like.shape[1];
    return true;
}

/* ---- Phases ---- */

/* The weights' fixed point is that which one process would choose for all of them. */
static bool pose_whole(ranks_call *call) {
    rank_share *share = &call->share;
    rank_team *team = &share->team;
    const bool has_weights = share->held.columns[COPY_WEIGHTS].rank;
    weight_extent all = {0};
    if (has_weights) {
        const input_points *given = &share->deal.source.given;
        const weight_extent own = shoal_survey_weights(team->context, given->weights, given->count);
        int64_t least[] = {as_key(own.least), as_key(-own.greatest), as_key(own.finest)};
        int64_t counts[] = {(int64_t)own.count, (int64_t)own.negatives};
        if (!shoal_reduce(team, LEAST, least, COUNT_OF(least)) ||
            !shoal_reduce(team, TOTAL, counts, COUNT_OF(counts)))
            return false;
        all = (weight_extent){from_key(least[0]), -from_key(least[1]), from_key(least[2]),
                              (double)counts[0], (double)counts[1]};
    }
    share->whole = shoal_pose_whole(team->context, &call->given, has_weights ? &all : NULL);
    return !failed(team->context);
}

static const void *on_device(rank_share *share, const int64_t *for_each_rank) {
    const shoal_array on_host = shoal_vector(for_each_rank, SHOAL_INT64, share->team.size + 1);
    return shoal_stage_input(share->team.context, &on_host).data;
}

/* The labels serve as this rank's part of the table until they are known. */
static void open_merge(rank_share *share, const shoal_array *labels, const shoal_array *core) {
    table_state *table = &share->table;
    *table = (table_state){.entries = labels->data,
                           .first_row = share->first_rows[share->team.rank],
                           .first_rows = on_device(share, share->first_rows)};
    share->merge = (merge_state){.ranks = share->team.size,
                                 .runs = on_device(share, share->way.received),
                                 .first_rows = table->first_rows,
                                 .entries = table->entries,
                                 .first_row = table->first_row,
                                 .all_core = share->whole.all_core,
                                 .labels = labels->data,
                                 .core = core->data};
}

/* Returns the number of clusters. */
static int64_t cluster(ranks_call *call, const shoal_array *points) {
    rank_share *share = &call->share;
    shoal_context *context = share->team.context;
    const shoal_array *core = call->given.options.core;
    share->deal = shoal_open_deal(context, &call->given, points);
    share->first_rows = shoal_sum_before(&share->team, points->shape[0]);
    if (!share->first_rows || !pose_whole(call) || !shoal_spread_copies(share))
        return 0;
    const shoal_array staged_labels = shoal_stage_room(context, call->given.labels),
                      staged_core = core ? shoal_stage_room(context, core) : (shoal_array){0};
    open_merge(share, &staged_labels, &staged_core);
    share->merge.part = shoal_cluster_part(context, &share->whole, &share->held);

    shoal_call_phase(context, "merge", 0);
    if (failed(context) || !shoal_join_parts(share))
        return 0;
    shoal_call_phase(context, "renumber", 0);
    const int64_t clusters = shoal_number_clusters(share);
    shoal_call_phase(context, "return", 0);
    if (!failed(context))
        shoal_return_labels(share);
    shoal_deliver_columns(context, (shoal_array[]){staged_labels, staged_core},
                          (const shoal_array *[]){call->given.labels, core}, 2, points->shape[0]);
    return clusters;
}

shoal_status shoal_private_dbscan_ranks(shoal_context *context, const rank_link *link,
                                        const shoal_array *points,
                                        const shoal_dbscan_options *options,
                                        const shoal_array *labels, shoal_dbscan_info *info) {
    shoal_context stand_in = {0}; /* so that the other ranks hear of a missing one */
    ranks_call call = {.given = {.labels = labels, .info = info},
                       .share.team = {context ? context : &stand_in, link, link->rank, link->size,
                                      .has_stopped = link->refusal != NULL}};
    rank_team *team = &call.share.team;
    shoal_call_begin(team->context);
    shoal_dbscan_info found = {0};
    if (link->refusal || !context)
        shoal_fail(team->context, SHOAL_ERROR_VALUE, "%s",
                   link->refusal ? link->refusal : shoal_context_error(NULL));
    else if (check_arguments(context, &call.given, points, options)) {
        found.device = context->computes_on;
        if (agree_on_settings(&call, points))
            found.n_clusters = cluster(&call, points);
    }
    shoal_call_end(team->context);
    found.points_held = count_of_copies(&call.share.held);
    found.n_parts = team->size;
    found.bytes_sent = team->bytes_sent;
    if (shoal_agree(team) && info)
        shoal_write_sized(info, info->size, &found, sizeof found);
    return team->context->status;
}
