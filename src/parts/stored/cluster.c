/* Clustering one part, and keeping no more of it than the later steps need. */
#include "core/staging.h"
#include "parts/stored/step.h"

typedef struct cluster_job {
    const stored_points *given;
    const shoal_array *rows, *roles;
    stored_results *results;
} cluster_job;

static copies copies_of(const cluster_job *job, const dbscan_call *call) {
    const shoal_space *space = &call->space.given;
    const shoal_array *columns[COPY_COLUMNS] = {[COPY_ROWS] = job->rows, /* for their number */
                                                [COPY_ROLES] = job->roles,
                                                [COPY_POINTS] = job->given->points,
                                                [COPY_WEIGHTS] = call->options.weights,
                                                [COPY_GROUPS] = space->groups,
                                                [COPY_TIMES] = space->time};
    copies held = {0};
    for (copy_column k = 0; k < COPY_COLUMNS; k++)
        if (columns[k])
            held.columns[k] = *columns[k];
    return held;
}

static void *on_host(shoal_context *context, void *data, size_t bytes) {
    if (context->computes_on.type == SHOAL_DEVICE_CPU || bytes == 0)
        return data;
    const shoal_array to =
        shoal_vector(shoal_reserve(context, HOST_DEVICE, bytes), SHOAL_UINT8, (int64_t)bytes);
    const shoal_array from = shoal_packed_like(&to, data, context->computes_on);
    shoal_move(context, &from, &to);
    return to.data;
}

static bool bring_to_host(shoal_context *context, const cluster_job *job, part_state *part) {
    const size_t clusters = (size_t)part->clusters;
    part->roles = job->roles->data;
    part->coded_labels =
        on_host(context, part->coded_labels, sizeof(int32_t) * (size_t)part->count);
    part->first_cores = on_host(context, part->first_cores, sizeof(uint32_t) * clusters);
    part->is_open = on_host(context, part->is_open, clusters);
    part->rivals.pairs =
        on_host(context, part->rivals.pairs, sizeof(rival) * (size_t)part->rivals.room);
    context->backend->wait(context);
    return !failed(context);
}

static const int64_t *give_clusters(shoal_context *context, const cluster_job *job,
                                    const part_state *part) {
    const int64_t *rows = job->rows->data;
    int64_t *names = new_int64s(context, job->results, "names", part->clusters);
    uint8_t *is_open = shoal_new_result(context, job->results, "is_open",
                                        shoal_vector(NULL, SHOAL_UINT8, part->clusters));
    for (int32_t k = 0; names && is_open && k < part->clusters; k++) {
        names[k] = rows[part->first_cores[k]];
        is_open[k] = part->is_open[k];
    }
    return names;
}

static bool is_link(const part_state *part, int32_t i) {
    return (part->roles[i] == SHARED || part->roles[i] == GHOST) & (part->coded_labels[i] >= 0);
}

static void give_links(shoal_context *context, const cluster_job *job, const part_state *part,
                       const int64_t *names) {
    const int64_t *rows = job->rows->data;
    int32_t count = 0;
    for (int32_t i = 0; i < part->count; i++)
        count += is_link(part, i);
    int64_t *link_rows = new_int64s(context, job->results, "link_rows", count),
            *link_names = new_int64s(context, job->results, "link_names", count);
    if (!names || !link_rows || !link_names)
        return;
    for (int32_t i = 0, k = 0; k < count; i++)
        if (is_link(part, i)) {
            link_rows[k] = rows[i];
            link_names[k++] = names[part->coded_labels[i]];
        }
}

static bool is_member(const part_state *part, bool all_core, int32_t i) {
    return is_owned(part->roles[i]) & (all_core | (part->coded_labels[i] != NOISE));
}

static void give_members(shoal_context *context, const cluster_job *job, const part_state *part,
                         bool all_core) {
    const int64_t *rows = job->rows->data;
    int32_t count = 0;
    for (int32_t i = 0; i < part->count; i++)
        count += is_member(part, all_core, i);
    int64_t *member_rows = new_int64s(context, job->results, "rows", count);
    int32_t *labels =
        shoal_new_result(context, job->results, "labels", shoal_vector(NULL, SHOAL_INT32, count));
    rival *rivals = shoal_new_result(context, job->results, "rivals",
                                     shoal_matrix(NULL, SHOAL_INT32, part->rivals.room, 2));
    if (!member_rows || !labels || !rivals)
        return;
    for (int32_t i = 0, k = 0; k < count; i++) { /* without a branch: the next overwrites a miss */
        member_rows[k] = rows[i];
        labels[k] = part->coded_labels[i];
        k += is_member(part, all_core, i);
    }
    for (int32_t k = 0; k < part->rivals.room; k++) {
        const rival found = part->rivals.pairs[k];
        rivals[k] =
            (rival){(int32_t)first_at_least(member_rows, count, rows[found.row]), found.label};
    }
}

static void attempt(shoal_context *context, void *opaque) {
    const cluster_job *job = opaque;
    const shoal_array *points = job->given->points;
    whole_problem whole;
    if (!shoal_pose_stored(context, job->given, &whole) ||
        !shoal_check_stored(context, "rows", job->rows, SHOAL_INT64, points->shape[0], 0) ||
        !shoal_check_stored(context, "roles", job->roles, SHOAL_UINT8, points->shape[0], 0) ||
        !shoal_call_choose_device(context, shoal_estimate_dbscan_seconds(points)))
        return;
    job->results->device = context->computes_on;
    const copies held = copies_of(job, &whole.call);
    part_state part = shoal_cluster_part(context, &whole, &held);
    if (!bring_to_host(context, job, &part))
        return;
    give_links(context, job, &part, give_clusters(context, job, &part));
    give_members(context, job, &part, whole.all_core);
}

shoal_status shoal_private_cluster(shoal_context *context, const stored_points *part,
                                   const shoal_array *rows, const shoal_array *roles,
                                   stored_results *results) {
    return shoal_call_run(context, attempt, &(cluster_job){part, rows, roles, results});
}
