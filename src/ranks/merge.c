/* Making one clustering of the ranks' own: the two seams of the local method, and the numbering. */
#include "core/staging.h"
#include "primitives/sort/sort.h"
#include "ranks/share.h"

#define NO_OWNED_CORE INT64_MAX

static shoal_array on_device(const rank_share *share, void *data, shoal_dtype dtype,
                             int64_t count) {
    shoal_array array = shoal_vector(data, dtype, count);
    array.device = share->device;
    return array;
}

/* Returns, for each ghost, what its owner has in `values`. */
static shoal_array ask_owners(rank_share *share, const shoal_array *values) {
    rank_team *team = &share->team;
    const size_t bytes = shoal_dtype_bytes(values->dtype);
    const int64_t count = share->to_halos.sent[team->size];
    char *answers = RESERVE_ON_HOST(team, char, (size_t)share->ghosts *bytes);
    char *told = RESERVE_ON_HOST(team, char, (size_t)count *bytes);
    for (int64_t i = 0; told && i < count; i++)
        memcpy(told + (size_t)i * bytes, (char *)values->data + (size_t)share->halo_rows[i] * bytes,
               bytes);
    shoal_carry(team, share->to_halos, told, answers, bytes);
    return shoal_vector(answers, values->dtype, share->ghosts);
}

static void settle_cores(shoal_context *context, void *opaque, uint8_t *core) {
    rank_share *share = opaque;
    if (failed(context))
        return;
    const scratch_mark mark = shoal_mark_scratch(context);
    const shoal_array own = on_device(share, core, SHOAL_UINT8, share->owned);
    shoal_call_move_to(context, HOST_DEVICE);
    const shoal_array flags = shoal_stage_input(context, &own), told = ask_owners(share, &flags);
    shoal_call_move_to(context, share->device);
    if (share->ghosts > 0) {
        const shoal_array ghosts =
            on_device(share, core + share->owned, SHOAL_UINT8, share->ghosts);
        shoal_move(context, &told, &ghosts);
    }
    shoal_rewind_scratch(context, mark);
}

/* ---- Connected components of the local clusters, in a table of their parents' addresses ---- */

typedef struct cluster_graph {
    int64_t *parent;
    int64_t *ends[2]; /* of the links that are left */
    int32_t links;
    int32_t *hooked; /* the local clusters that are not roots */
    int32_t hooked_count;
    int64_t *roots, *values; /* of each of those */
    int32_t clusters;
} cluster_graph;

static void plan_graph(scratch_plan *plan, void *opaque) {
    cluster_graph *graph = opaque;
    graph->parent = PLAN_ARRAY(plan, int64_t, graph->clusters);
    graph->hooked = PLAN_ARRAY(plan, int32_t, graph->clusters);
    graph->roots = PLAN_ARRAY(plan, int64_t, graph->clusters);
    graph->values = PLAN_ARRAY(plan, int64_t, graph->clusters);
    for (int side = 0; side < 2; side++)
        graph->ends[side] = PLAN_ARRAY(plan, int64_t, graph->links);
}

/* Of two ends, the higher comes first. */
static void add_link(cluster_graph *graph, int64_t a, int64_t b) {
    graph->ends[0][graph->links] = SHOAL_MAX(a, b);
    graph->ends[1][graph->links] = SHOAL_MIN(a, b);
    graph->links += a != b;
}

/* A core ghost links its cluster here to its cluster on its owner. */
static void link_ghosts(const rank_share *share, cluster_graph *graph, const int32_t *here,
                        const int32_t *there) {
    const rank_team *team = &share->team;
    const int64_t *from = share->to_halos.received;
    for (int32_t label = 0; label < graph->clusters; label++)
        graph->parent[label] = address_of(team->rank, label);
    graph->links = 0;
    for (int rank = 0; rank < team->size; rank++)
        for (int64_t ghost = from[rank]; ghost < from[rank + 1]; ghost++)
            if (here[share->owned + ghost] != NOISE)
                add_link(graph, graph->parent[here[share->owned + ghost]],
                         address_of(rank, there[ghost]));
}

static bool on_any_rank(rank_team *team, bool condition) {
    int64_t count = condition;
    return shoal_reduce(team, TOTAL, &count, 1) && count > 0;
}

/* Each round halves every path, until all clusters point at their roots. */
static void flatten(rank_team *team, cluster_graph *graph) {
    graph->hooked_count = 0;
    for (int32_t label = 0; label < graph->clusters; label++)
        if (graph->parent[label] != address_of(team->rank, label)) {
            graph->roots[graph->hooked_count] = graph->parent[label];
            graph->hooked[graph->hooked_count++] = label;
        }
    bool has_moved = true;
    while (on_any_rank(team, has_moved) &&
           shoal_access_table(team, graph->parent, READ_ENTRY, graph->roots, graph->roots,
                              graph->hooked_count)) {
        has_moved = false;
        for (int32_t k = 0; k < graph->hooked_count; k++) {
            has_moved |= graph->parent[graph->hooked[k]] != graph->roots[k];
            graph->parent[graph->hooked[k]] = graph->roots[k];
        }
    }
}

/* Each root hooks onto the lowest root that it has a link to. Two rounds at least halve the roots
 * that have links, however often a cluster winds across the cuts. */
static void join_clusters(rank_team *team, cluster_graph *graph) {
    int64_t **ends = graph->ends;
    while (on_any_rank(team, graph->links > 0) &&
           shoal_access_table(team, graph->parent, LOWER_ENTRY, ends[0], ends[1], graph->links)) {
        flatten(team, graph);
        for (int side = 0; side < 2; side++)
            shoal_access_table(team, graph->parent, READ_ENTRY, ends[side], ends[side],
                               graph->links);
        const int32_t links = graph->links;
        graph->links = 0;
        for (int32_t k = 0; k < links; k++)
            add_link(graph, ends[0][k], ends[1][k]);
    }
}

/* Local labels ascend with their lowest core rows, and the ghosts' rows come last. */
static void find_local_first_cores(rank_share *share, const int32_t *labels) {
    const int64_t *from = share->to_owners.received;
    int32_t next = 0;
    for (int rank = 0; rank < share->team.size; rank++)
        for (int64_t row = from[rank]; row < from[rank + 1]; row++)
            if (labels[row] == next)
                share->first_cores[next++] = address_of(rank, share->source_rows[row]);
    while (next < share->clusters)
        share->first_cores[next++] = NO_OWNED_CORE;
}

static bool share_first_cores(rank_share *share, cluster_graph *graph) {
    const int32_t count = graph->hooked_count;
    for (int32_t k = 0; k < count; k++)
        graph->values[k] = share->first_cores[graph->hooked[k]];
    rank_team *team = &share->team;
    if (!shoal_access_table(team, share->first_cores, LOWER_ENTRY, graph->roots, graph->values,
                            count) ||
        !shoal_access_table(team, share->first_cores, READ_ENTRY, graph->roots, graph->values,
                            count))
        return false;
    for (int32_t k = 0; k < count; k++)
        share->first_cores[graph->hooked[k]] = graph->values[k];
    return true;
}

/* Labels in the order of the first_cores let a border point choose as it would in one process. */
static void relabel_by_first_cores(rank_share *share, int32_t *new_labels) {
    const sort_job sort = shoal_sort_addresses(&share->team, share->first_cores, share->clusters);
    if (failed(share->team.context))
        return;
    const int64_t *sorted = sort.keys[0];
    share->clusters = 0;
    for (int32_t i = 0; i < sort.count; i++) {
        if (i == 0 || sorted[i] != sorted[i - 1])
            share->first_cores[share->clusters++] = sorted[i];
        new_labels[sort.values[0][i]] = share->clusters - 1;
    }
}

static void merge(rank_share *share, const shoal_array *labels, int32_t *new_labels) {
    shoal_context *context = share->team.context;
    const shoal_array here = shoal_stage_input(context, labels), there = ask_owners(share, &here);
    cluster_graph graph = {.clusters = share->clusters, .links = share->ghosts};
    if (!shoal_reserve_planned(context, plan_graph, &graph))
        return;
    link_ghosts(share, &graph, here.data, there.data);
    join_clusters(&share->team, &graph);
    find_local_first_cores(share, here.data);
    if (share_first_cores(share, &graph))
        relabel_by_first_cores(share, new_labels);
}

static const int32_t *settle_labels(shoal_context *context, void *opaque, int32_t *labels,
                                    int32_t *clusters) {
    rank_share *share = opaque;
    share->clusters = *clusters;
    share->first_cores = RESERVE_ON_HOST(&share->team, int64_t, *clusters);
    int32_t *new_labels = RESERVE_ON_HOST(&share->team, int32_t, *clusters);
    const scratch_mark mark = shoal_mark_scratch(context);
    const shoal_array held = on_device(share, labels, SHOAL_INT32, share->owned + share->ghosts);
    shoal_call_move_to(context, HOST_DEVICE);
    merge(share, &held, new_labels);
    shoal_call_move_to(context, share->device);
    shoal_rewind_scratch(context, mark);
    const shoal_array on_host = shoal_vector(new_labels, SHOAL_INT32, *clusters);
    *clusters = share->clusters;
    return shoal_stage_input(context, &on_host).data;
}

dbscan_seam shoal_seam_of_ranks(rank_share *share) {
    return (dbscan_seam){settle_cores, settle_labels, share, share->owned, NULL};
}

/* ---- Numbering ---- */

/* Each first_core's source rank adds up its cluster's size, and numbers those that are large
 * enough.
 */
const int64_t *shoal_number_clusters(rank_share *share, const int32_t *coded_labels,
                                     int64_t min_cluster_size, int64_t *total) {
    rank_team *team = &share->team;
    const int32_t given = share->given.count;
    int64_t *table = share->table, *entries = RESERVE_ON_HOST(team, int64_t, share->clusters + 1LL);
    if (!entries)
        return NULL;
    int64_t *sizes = entries + 1; /* NOISE has an entry too */
    memset(entries, 0, sizeof *entries * ((size_t)share->clusters + 1));
    for (int32_t row = 0; row < share->owned; row++)
        sizes[decoded_label(coded_labels[row])]++;
    team->context->backend->fill(team->context, table, 0, sizeof *table * (size_t)given);
    if (!shoal_access_table(team, table, ADD_TO_ENTRY, share->first_cores, sizes, share->clusters))
        return NULL;

    int64_t founded = 0;
    for (int32_t row = 0; row < given; row++)
        founded += table[row] >= min_cluster_size;
    const int64_t *before = shoal_sum_before(team, founded);
    if (!before)
        return NULL;
    for (int64_t row = 0, next = before[team->rank]; row < given; row++) {
        const int64_t is_kept = table[row] >= min_cluster_size;
        table[row] = next | (is_kept - 1);
        next += is_kept;
    }
    *total = before[team->size];
    int64_t *numbers = sizes;
    numbers[NOISE] = NOISE;
    shoal_access_table(team, table, READ_ENTRY, share->first_cores, numbers, share->clusters);
    return numbers;
}
