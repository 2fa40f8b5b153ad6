/* What a part is given, and clustering it with no word from the others. */
#include "core/staging.h"
#include "parts/parts.h"

/* Bytes a point, on the grid. */
enum {
    NARROW_GRID_BYTES = 58,
    WIDE_GRID_BYTES = 82,
    UNIT_VECTOR_BYTES = 25,
    TIME_AXIS_BYTES = 56,
    GROUP_BYTES = 32,
    RESULT_BYTES = 12, /* its coded label, and a share of the clusters and the rivals */
};

/* A ghost that an owned point neighbours must know whether it is core, so a halo is two margins
 * wide. But where any neighbour makes a point core, the owned point tells it that. */
whole_problem shoal_pose_whole(shoal_context *context, const dbscan_call *call,
                               const weight_extent *weights) {
    const shoal_space *space = &call->space.given;
    whole_problem whole = {.call = *call, .posed = shoal_pose_dbscan(call, !weights)};
    if (weights)
        whole.posed.weighing = shoal_weight_rule(context, *weights, call->options.min_samples);
    whole.all_core = !weights && call->options.min_samples == 1;
    whole.has_borders = weights || whole.posed.min_samples > 2;
    whole.may_drop = may_drop_clusters(&call->options, &whole.posed, !weights);
    whole.map.is_periodic = call->space.is_periodic;
    const double radius = radius_of(space->metric, whole.posed.bound);
    for (int axis = 0; axis < MAP_AXES; axis++) {
        const double period = space->box && axis < space->box_axes ? space->box[axis] : 0;
        const double margin = axis == GROUP_AXIS ? -1 : radius * (1 + 0x1p-16) + period * 0x1p-48;
        whole.map.periods[axis] = period > 0 ? period : INFINITY;
        whole.map.margins[axis] = margin;
        whole.map.halos[axis] = whole.has_borders ? 2 * margin * (1 + 0x1p-16) : margin;
    }
    return whole;
}

size_t shoal_estimate_part_bytes(const dbscan_call *call, const copies *format) {
    const point_space *space = &call->space;
    const shoal_array *columns = format->columns;
    const bool is_wide = columns[COPY_POINTS].dtype == SHOAL_FLOAT64 ||
                         space->given.metric != SHOAL_METRIC_EUCLIDEAN || columns[COPY_TIMES].rank;
    return RESULT_BYTES + (is_wide ? WIDE_GRID_BYTES : NARROW_GRID_BYTES) +
           (uses_unit_vectors(space->given.metric) ? UNIT_VECTOR_BYTES : 0) +
           (space->is_periodic ? shoal_bytes_of_copy(format) + RESULT_BYTES : 0) +
           (columns[COPY_TIMES].rank ? TIME_AXIS_BYTES : 0) +
           (columns[COPY_GROUPS].rank ? GROUP_BYTES : 0);
}

static const shoal_array *column_or_none(const copies *held, copy_column which) {
    return held->columns[which].rank ? &held->columns[which] : NULL;
}

/* A far ghost lacks neighbours. That makes it core by mistake only if they weigh less than nothing.
 */
static const bitmap_word *mark_doubtful(shoal_context *context, const whole_problem *whole,
                                        const part_state *part) {
    if (whole->posed.weighing.lowest == 0)
        return NULL;
    bitmap_word *marks = shoal_reserve(context, context->computes_on,
                                       sizeof *marks * (size_t)bitmap_words(part->count));
    KERNELS(context, part_kernels)->is_far_ghost(context, part, part->count, marks);
    return marks;
}

static void cluster_copies(shoal_context *context, const whole_problem *whole, const copies *held,
                           part_state *part) {
    dbscan_call call = whole->call;
    shoal_space *space = &call.space.given;
    space->groups = column_or_none(held, COPY_GROUPS);
    space->time = column_or_none(held, COPY_TIMES);
    space->mask = NULL;
    space->on_nan = SHOAL_NAN_IS_ERROR;
    shoal_open_space(context, &call.space);
    space_state points =
        shoal_stage_in_space(context, &call.space, &held->columns[COPY_POINTS], false);
    points.given.weights = shoal_stage_column(context, column_or_none(held, COPY_WEIGHTS));
    dbscan_problem problem = whole->posed;
    problem.space = &call.space;
    problem.coded_labels = part->coded_labels;
    problem.never_core = mark_doubtful(context, whole, part);
    problem.rivals = whole->has_borders ? &part->all_rivals : NULL;
    if (shoal_take_points(context, &call, &points, &problem))
        part->clusters = shoal_dbscan_points(context, &problem);
}

static void plan_clusters(scratch_plan *plan, void *opaque) {
    part_state *part = opaque;
    part->first_cores = PLAN_ARRAY(plan, uint32_t, part->clusters);
    part->is_open = PLAN_ARRAY(plan, uint8_t, part->clusters);
    part->rivals.pairs = PLAN_ARRAY(plan, rival, part->all_rivals.room);
    part->rivals.found = PLAN_ARRAY(plan, uint64_t, 1);
}

static void describe_clusters(shoal_context *context, part_state *part) {
    const shoal_backend *backend = context->backend;
    const part_kernels *kernels = KERNELS(context, part_kernels);
    shoal_call_phase(context, "edges", 0);
    if (!shoal_reserve_planned(context, plan_clusters, part))
        return;
    backend->fill(context, part->first_cores, 0xff, sizeof(uint32_t) * (size_t)part->clusters);
    backend->fill(context, part->is_open, 0, (size_t)part->clusters);
    kernels->describe_cluster(context, part, part->count);
    if (part->all_rivals.room == 0)
        return;
    uint64_t kept = 0;
    part->rivals.room = part->all_rivals.room;
    backend->fill(context, part->rivals.found, 0, sizeof kept);
    kernels->keep_rival(context, part, part->all_rivals.room);
    backend->fetch(context, &kept, part->rivals.found, sizeof kept);
    part->rivals.room = (int32_t)kept;
}

part_state shoal_cluster_part(shoal_context *context, const whole_problem *whole,
                              const copies *held) {
    part_state part = {.count = count_of_copies(held)};
    if (part.count == 0 || failed(context))
        return (part_state){0};
    part.rows = shoal_stage_input(context, &held->columns[COPY_ROWS]).data;
    part.roles = shoal_stage_input(context, &held->columns[COPY_ROLES]).data;
    part.coded_labels =
        shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)part.count);
    cluster_copies(context, whole, held, &part);
    describe_clusters(context, &part);
    return failed(context) ? (part_state){0} : part;
}
