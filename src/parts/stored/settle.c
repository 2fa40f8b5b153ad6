/* Giving a part's members the roots of their clusters, and counting them. */
#include "parts/stored/step.h"

typedef struct settle_job {
    const stored_part *part;
    const stored_links *joined;
    int64_t min_cluster_size;
    stored_results *results;
    int32_t members, clusters;
    int32_t *labels, *sizes;
    int64_t *roots;
} settle_job;

static bool check_part(shoal_context *context, const stored_part *part,
                       const stored_links *joined) {
    return shoal_check_stored(context, "labels", part->labels, SHOAL_INT32, ANY_LENGTH, 0) &&
           shoal_check_stored(context, "names", part->names, SHOAL_INT64, ANY_LENGTH, 0) &&
           shoal_check_stored(context, "is_open", part->is_open, SHOAL_UINT8, part->names->shape[0],
                              0) &&
           shoal_check_stored(context, "rivals", part->rivals, SHOAL_INT32, ANY_LENGTH, 2) &&
           shoal_check_stored(context, "roots", joined->rows, SHOAL_INT64, ANY_LENGTH, 0) &&
           shoal_check_stored(context, "joined names", joined->names, SHOAL_INT64,
                              joined->rows->shape[0], 0);
}

static void plan_settling(scratch_plan *plan, void *opaque) {
    settle_job *job = opaque;
    job->labels = PLAN_ARRAY(plan, int32_t, job->members);
    job->sizes = PLAN_ARRAY(plan, int32_t, job->clusters);
    job->roots = PLAN_ARRAY(plan, int64_t, job->clusters);
}

static void find_roots(const settle_job *job) {
    const int64_t *names = job->part->names->data, *known = job->joined->names->data,
                  *roots = job->joined->rows->data, count = job->joined->names->shape[0];
    const uint8_t *is_open = job->part->is_open->data;
    for (int32_t k = 0; k < job->clusters; k++) {
        const int64_t place = is_open[k] ? first_at_least(known, count, names[k]) : count;
        job->roots[k] = place < count && known[place] == names[k] ? roots[place] : names[k];
        job->sizes[k] = 0;
    }
}

static void choose_among_rivals(const settle_job *job) {
    const rival *rivals = job->part->rivals->data;
    if (job->members > 0)
        memcpy(job->labels, job->part->labels->data, sizeof *job->labels * (size_t)job->members);
    for (int64_t k = 0; k < job->part->rivals->shape[0]; k++) {
        int32_t *coded = &job->labels[rivals[k].row];
        if (job->roots[rivals[k].label] < job->roots[decoded_label(*coded)])
            *coded = flip_border(rivals[k].label);
    }
}

static void code_and_count(const settle_job *job, int64_t *coded) {
    for (int32_t i = 0; i < job->members; i++) {
        const int32_t label = decoded_label(job->labels[i]);
        const int64_t root = label == NOISE ? NOISE : job->roots[label];
        coded[i] = job->labels[i] >= 0 ? root : flip_root(root);
        if (label != NOISE)
            job->sizes[label]++;
    }
}

/* A cluster that is not open has all its members here. */
static void give_tallies(shoal_context *context, const settle_job *job) {
    const uint8_t *is_open = job->part->is_open->data;
    int32_t count = 0;
    for (int32_t k = 0; k < job->clusters; k++)
        if (job->sizes[k] >= (is_open[k] ? 1 : job->min_cluster_size)) {
            job->roots[count] = job->roots[k];
            job->sizes[count++] = job->sizes[k];
        }
    int64_t *roots = new_int64s(context, job->results, "roots", count),
            *sizes = new_int64s(context, job->results, "sizes", count);
    sort_job sort;
    if (!roots || !sizes || !shoal_reserve_row_sort(context, &sort, count) ||
        !shoal_sort_rows(context, &sort, job->roots))
        return;
    for (int32_t k = 0; k < count; k++) {
        roots[k] = job->roots[sort.values[0][k]];
        sizes[k] = job->sizes[sort.values[0][k]];
    }
}

static void attempt(shoal_context *context, void *opaque) {
    settle_job *job = opaque;
    if (!check_part(context, job->part, job->joined) || !shoal_call_on(context, HOST_DEVICE))
        return;
    job->members = (int32_t)job->part->labels->shape[0];
    job->clusters = (int32_t)job->part->names->shape[0];
    int64_t *coded = new_int64s(context, job->results, "coded", job->members);
    if (!coded || !shoal_reserve_planned(context, plan_settling, job))
        return;
    find_roots(job);
    choose_among_rivals(job);
    code_and_count(job, coded);
    give_tallies(context, job);
}

shoal_status shoal_private_settle(shoal_context *context, const stored_part *part,
                                  const stored_links *joined, int64_t min_cluster_size,
                                  stored_results *results) {
    settle_job job = {
        .part = part, .joined = joined, .min_cluster_size = min_cluster_size, .results = results};
    return shoal_call_run(context, attempt, &job);
}
