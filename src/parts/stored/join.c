/* Joining the parts' clusters: a union-find of the distinct names, in their order. */
#include "parts/stored/step.h"
#include "primitives/union_find.h"

typedef struct join_job {
    const stored_links *links;
    stored_results *results;
    int32_t count, nodes;
    int32_t *node_of_link, *link_of_node, *parent;
    bool *has_joined;
} join_job;

static void plan_join(scratch_plan *plan, void *opaque) {
    join_job *job = opaque;
    job->node_of_link = PLAN_ARRAY(plan, int32_t, job->count);
    job->link_of_node = PLAN_ARRAY(plan, int32_t, job->count);
    job->parent = PLAN_ARRAY(plan, int32_t, job->count);
    job->has_joined = PLAN_ARRAY(plan, bool, job->count);
}

static void number_names(join_job *job, const sort_job *by_name) {
    const uint64_t *names = by_name->keys[0];
    job->nodes = 0;
    for (int32_t k = 0; k < job->count; k++) {
        const int32_t link = by_name->values[0][k];
        if (k == 0 || names[k] != names[k - 1]) {
            const int32_t node = job->nodes++;
            job->link_of_node[node] = link;
            job->parent[node] = node;
            job->has_joined[node] = false;
        }
        job->node_of_link[link] = job->nodes - 1;
    }
}

static void unite_equal_rows(const join_job *job, const sort_job *by_row) {
    const uint64_t *rows = by_row->keys[0];
    for (int32_t k = 1; k < job->count; k++) {
        if (rows[k] != rows[k - 1])
            continue;
        const int32_t a = job->node_of_link[by_row->values[0][k - 1]],
                      b = job->node_of_link[by_row->values[0][k]];
        if (a != b) {
            unite(job->parent, a, b);
            job->has_joined[a] = job->has_joined[b] = true;
        }
    }
}

static void give_roots(shoal_context *context, const join_job *job) {
    const int64_t *given = job->links->names->data;
    int32_t count = 0;
    for (int32_t node = 0; node < job->nodes; node++)
        count += job->has_joined[node];
    int64_t *roots = new_int64s(context, job->results, "rows", count),
            *names = new_int64s(context, job->results, "names", count);
    for (int32_t node = 0, k = 0; roots && names && k < count; node++)
        if (job->has_joined[node]) {
            roots[k] = given[job->link_of_node[find_root(job->parent, node)]];
            names[k++] = given[job->link_of_node[node]];
        }
}

static void attempt(shoal_context *context, void *opaque) {
    join_job *job = opaque;
    const shoal_array *rows = job->links->rows, *names = job->links->names;
    if (!shoal_check_stored(context, "links", rows, SHOAL_INT64, ANY_LENGTH, 0) ||
        !shoal_check_stored(context, "names", names, SHOAL_INT64, rows->shape[0], 0) ||
        !shoal_call_on(context, HOST_DEVICE))
        return;
    job->count = (int32_t)rows->shape[0];
    sort_job sort;
    if (!shoal_reserve_row_sort(context, &sort, job->count) ||
        !shoal_reserve_planned(context, plan_join, job) ||
        !shoal_sort_rows(context, &sort, names->data))
        return;
    number_names(job, &sort);
    if (!shoal_sort_rows(context, &sort, rows->data))
        return;
    unite_equal_rows(job, &sort);
    give_roots(context, job);
}

shoal_status shoal_private_join(shoal_context *context, const stored_links *links,
                                stored_results *results) {
    return shoal_call_run(context, attempt, &(join_job){.links = links, .results = results});
}
