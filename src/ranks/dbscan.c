/* DBSCAN over several processes: check, agree on the settings, and order the phases. */
#include "dbscan/dbscan.h"
#include "core/sized.h"
#include "core/staging.h"
#include "cpu/launch.h"
#include "ranks/share.h"

#define MARGIN_OF_ROUNDING 0x1p-16

typedef struct ranks_call {
    dbscan_call given;
    rank_share share;
    space_state points;
    dbscan_problem problem;
    double box[GRID_MAX_AXES];
} ranks_call;

/* ---- Checking ---- */

static bool check_arguments(shoal_context *context, dbscan_call *call, const shoal_array *points,
                            const shoal_dbscan_options *options) {
    if (!shoal_check_dbscan(context, call, points, options, SHOAL_INT64))
        return false;
    if (call->space.given.groups || call->space.given.metric == SHOAL_METRIC_COSINE)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "groups and the cosine metric are for one process, not for MPI");
    if (call->space.given.mask || call->space.given.time)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "a mask and times are for one process, not for MPI");
    if (points->shape[0] > 0 && dimensions_of(points) > GRID_MAX_AXES)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %lld columns; over MPI it must have 1 to %d",
                          (long long)dimensions_of(points), GRID_MAX_AXES);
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

/* Returns false too if no rank has a point. */
static bool agree_on_settings(ranks_call *call, const shoal_array *points) {
    const shoal_dbscan_options *options = &call->given.options;
    shoal_space *space = &call->given.space.given;
    const bool has_points = points->shape[0] > 0;
    enum { COLUMNS, WEIGHTS, BOX };
    const setting settings[] = {
        [COLUMNS] = {"the number of columns", (double)dimensions_of(points), has_points},
        [WEIGHTS] = {"whether there are weights", options->weights != NULL, has_points},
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
    share->dimensions = is_spherical(space->metric) ? 3 : (int32_t)from_key(ends[COLUMNS][0]);
    share->has_weights = from_key(ends[WEIGHTS][0]) != 0;
    call->given.space.is_periodic = false;
    for (int axis = 0; axis < GRID_MAX_AXES; axis++) {
        call->box[axis] = from_key(ends[BOX + axis][0]);
        call->given.space.is_periodic |= call->box[axis] > 0;
    }
    space->box = call->box;
    space->box_axes = share->dimensions;
    return true;
}

/* ---- Phases ---- */

/* The fixed point is that which one process would choose for all weights. */
static bool agree_on_weights(ranks_call *call) {
    rank_team *team = &call->share.team;
    const input_points *given = &call->points.given;
    const weight_extent own = shoal_survey_weights(team->context, given->weights, given->count);
    int64_t least[] = {as_key(own.least), as_key(-own.greatest), as_key(own.finest)};
    int64_t counts[] = {(int64_t)own.count, (int64_t)own.negatives};
    if (!shoal_reduce(team, LEAST, least, COUNT_OF(least)) ||
        !shoal_reduce(team, TOTAL, counts, COUNT_OF(counts)))
        return false;
    const weight_extent all = {from_key(least[0]), -from_key(least[1]), from_key(least[2]),
                               (double)counts[0], (double)counts[1]};
    call->problem.weighing = shoal_weight_rule(team->context, all, call->given.options.min_samples);
    return true;
}

/* Wraps the points or makes unit vectors of them, as one process would. */
static bool prepare_points(ranks_call *call, const shoal_array *points) {
    rank_share *share = &call->share;
    shoal_context *context = share->team.context;
    point_space *space = &call->given.space;
    shoal_open_space(context, space);
    call->points = shoal_stage_in_space(context, space, points, false);
    call->points.given.weights = shoal_stage_column(context, call->given.options.weights);
    if (share->has_weights && !agree_on_weights(call))
        return false;
    space_counters found;
    if (points->shape[0] > 0 && shoal_survey_points(context, "points", &call->points, &found))
        shoal_place_points(context, &call->points, &found);
    share->given = call->points.given;
    share->given.dimensions = share->dimensions;
    int64_t in_float64 = share->given.is_float64 && points->shape[0] > 0;
    shoal_reduce(&share->team, TOTAL, &in_float64, 1);
    share->is_float64 = in_float64 > 0;
    return !failed(context);
}

static bool spread_points(ranks_call *call) {
    rank_share *share = &call->share;
    shoal_context *context = share->team.context;
    const distance_rule rule = call->given.space.rule;
    share->map.rule = rule;
    share->map.margin = radius_of(rule.metric, call->problem.bound) * (1 + MARGIN_OF_ROUNDING);
    shoal_call_phase(context, "cut", 0);
    if (!shoal_cut_space(&share->team, &share->given, &share->map))
        return false;
    shoal_call_phase(context, "spread", 0);
    if (!shoal_send_to_owners(share))
        return false;
    shoal_call_phase(context, "halos", 0);
    return shoal_send_halos(share);
}

static void keep_own_cores(shoal_context *context, void *user, uint8_t *core) {
    (void)context, (void)user, (void)core;
}

/* Returns the owned points' coded labels, on the host. */
static const int32_t *cluster_share(ranks_call *call) {
    rank_share *share = &call->share;
    shoal_context *context = share->team.context;
    dbscan_problem *problem = &call->problem;
    const int32_t count = share->owned + share->ghosts;
    const shoal_array points = held_points(share, count), weights = held_weights(share, count);
    dbscan_seam seam = shoal_seam_of_ranks(share);
    /* Any neighbour then makes a ghost core, and not every method would stop to ask. */
    if (problem->min_samples <= 2 && !share->has_weights) {
        seam.settle_cores = keep_own_cores;
        seam.first_ghost = count;
    }

    shoal_call_move_to(context, share->device);
    shoal_open_space(context, &call->given.space);
    problem->seam = &seam;
    problem->input = shoal_stage_points(context, &points);
    problem->input.weights = shoal_stage_column(context, share->has_weights ? &weights : NULL);
    problem->coded_labels = shoal_reserve(context, share->device, sizeof(int32_t) * (size_t)count);
    if (count > 0 && !failed(context)) {
        shoal_dbscan_points(context, problem);
    } else {
        int32_t clusters = 0;
        seam.settle_cores(context, share, NULL);
        seam.settle_labels(context, share, NULL, &clusters);
    }
    problem->seam = NULL;
    shoal_array coded_labels = shoal_vector(problem->coded_labels, SHOAL_INT32, share->owned);
    coded_labels.device = share->device;
    shoal_call_move_to(context, HOST_DEVICE);
    return shoal_stage_input(context, &coded_labels).data;
}

/* What goes back to a point's source: twice its label, plus one if it is core. */
typedef struct delivery {
    const int32_t *local;
    const int64_t *numbers;
    int64_t *owned, *returned, *labels;
    const bitmap_word *kept;
    uint8_t *core;
    bool all_core;
} delivery;

SHOAL_FN void number_coded_label(const delivery *state, int32_t row) {
    const int32_t coded_label = state->local[row];
    state->owned[row] =
        2 * state->numbers[decoded_label(coded_label)] + (state->all_core | (coded_label >= 0));
}

SHOAL_FN void write_result(const delivery *state, int32_t row) {
    const int64_t coded_label = !state->kept ? state->returned[row]
                                : is_marked(state->kept, row)
                                    ? state->returned[rank_of(state->kept, row)]
                                    : 2 * (int64_t)NOISE;
    state->labels[row] = coded_label >> 1;
    if (state->core)
        state->core[row] = coded_label & 1;
}

SHOAL_EACH(number_coded_label, delivery)
SHOAL_EACH(write_result, delivery)

/* Returns the number of clusters. */
static int64_t deliver_labels(ranks_call *call, const int32_t *coded_labels) {
    rank_share *share = &call->share;
    shoal_context *context = share->team.context;
    const shoal_dbscan_options *options = &call->given.options;
    int64_t clusters = 0;
    shoal_call_phase(context, "renumber", 0);
    delivery state = {.local = coded_labels,
                      .kept = call->points.kept,
                      .all_core = drops_singletons(options, !share->has_weights)};
    state.numbers =
        shoal_number_clusters(share, coded_labels, options->min_cluster_size, &clusters);

    shoal_call_phase(context, "return", 0);
    const shoal_array labels = shoal_stage_output(context, call->given.labels);
    const shoal_array core =
        options->core ? shoal_stage_output(context, options->core) : (shoal_array){0};
    state.labels = labels.data;
    state.core = core.data;
    state.owned = RESERVE_ON_HOST(&share->team, int64_t, share->owned);
    state.returned =
        state.kept ? RESERVE_ON_HOST(&share->team, int64_t, share->given.count) : state.labels;
    launch_number_coded_label(context, &state, share->owned);
    shoal_return_coded_labels(share, state.owned, state.returned);
    launch_write_result(context, &state, labels.shape[0]);
    shoal_move(context, &labels, call->given.labels);
    if (options->core)
        shoal_move(context, &core, options->core);
    return clusters;
}

static int64_t cluster(ranks_call *call, const shoal_array *points) {
    shoal_context *context = call->share.team.context;
    call->share.device = context->computes_on;
    call->problem = shoal_pose_dbscan(&call->given, !call->share.has_weights);
    shoal_call_move_to(context, HOST_DEVICE);
    shoal_call_phase(context, "place", 0);
    if (!prepare_points(call, points) || !spread_points(call))
        return 0;
    return deliver_labels(call, cluster_share(call));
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
    found.points_held = (int64_t)call.share.owned + call.share.ghosts;
    found.bytes_sent = team->bytes_sent;
    if (shoal_agree(team) && info)
        shoal_write_sized(info, info->size, &found, sizeof found);
    return team->context->status;
}
