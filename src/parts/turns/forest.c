/* The drivers of the forest of rows: see state.h. */
#include "core/overlap.h"
#include "core/staging.h"
#include "parts/turns/turns.h"
#include "primitives/bitmap_ranks.h"

enum { LEAST_BLOCK_ROWS = 4096, MOST_BLOCKS = 1 << 14 };

void shoal_plant_forest(turn_job *job) {
    shoal_context *context = job->context;
    const space_state *source = &job->deal.source;
    forest_state *forest = &job->forest;
    *forest = (forest_state){.count = source->given.count,
                             .labels = job->labels.data,
                             .core = job->core.data,
                             .all_core = job->whole.all_core,
                             .rivals.room = (int32_t)job->plan.rival_room};
    const bool leaves_rows = source->mask.data || source->skips_bad_rows;
    if (leaves_rows)
        forest->source = *source;
    if (job->whole.may_drop)
        forest->min_cluster_size =
            (int32_t)SHOAL_MIN(job->call->options.min_cluster_size, INT32_MAX);
    forest->rivals.pairs =
        shoal_reserve(context, job->plan.home, sizeof(rival) * (size_t)forest->rivals.room);
    job->rivals = 0;
    if (leaves_rows && job->plan.chunk_rows)
        shoal_plant_chunks(job);
    else
        KERNELS(context, forest_kernels)->plant_row(context, forest, forest->count);
}

/* Those that find no room are only counted, for the next plan. */
static void keep_rivals(shoal_context *context, turn_job *job, const rival_list *own,
                        shoal_device device) {
    const int64_t first = atomic_fetch_add(&job->rivals, own->room);
    if (first + own->room > job->forest.rivals.room)
        return;
    shoal_array from = shoal_matrix(own->pairs, SHOAL_INT32, own->room, 2);
    from.device = device;
    const shoal_array to =
        shoal_packed_like(&from, job->forest.rivals.pairs + first, job->plan.home);
    shoal_move(context, &from, &to);
}

void shoal_graft_part(shoal_context *context, turn_job *job, part_state part, const copies *held) {
    const shoal_device device = context->computes_on;
    forest_state forest = job->forest;
    forest.part = part;
    KERNELS(context, forest_kernels)->name_label(context, &forest, part.count);
    KERNELS(context, forest_kernels)->name_rival(context, &forest, part.rivals.room);

    /* The gathered points are done with, and have room for the names. */
    shoal_call_move_to(context, job->plan.home);
    shoal_array names = shoal_vector(part.coded_labels, SHOAL_INT32, part.count);
    names.device = device;
    if (!same_device(device, job->plan.home)) {
        forest.part.coded_labels = held->columns[COPY_POINTS].data;
        const shoal_array at_home =
            shoal_packed_like(&names, forest.part.coded_labels, job->plan.home);
        shoal_move(context, &names, &at_home);
    }
    forest.part.rows = held->columns[COPY_ROWS].data;
    forest.part.roles = held->columns[COPY_ROLES].data;
    KERNELS(context, forest_kernels)->graft_copy(context, &forest, part.count);
    keep_rivals(context, job, &part.rivals, device);
}

typedef struct root_census {
    forest_state *forest;
    int64_t blocks;
    int32_t *total;
    void *rank_workspace;
} root_census;

static void plan_census(scratch_plan *plan, void *opaque) {
    root_census *census = opaque;
    census->forest->roots = PLAN_ARRAY(plan, bitmap_word, census->blocks);
    census->total = PLAN_ARRAY(plan, int32_t, 1);
    census->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

int32_t shoal_number_forest(turn_job *job) {
    shoal_context *context = job->context;
    const forest_kernels *kernels = KERNELS(context, forest_kernels);
    forest_state *forest = &job->forest;
    kernels->weigh_rival(context, forest, job->rivals);
    if (forest->min_cluster_size) {
        kernels->begin_size(context, forest, forest->count);
        kernels->add_to_size(context, forest, forest->count);
    }
    forest->block_rows = SHOAL_MAX(forest->count / MOST_BLOCKS, LEAST_BLOCK_ROWS);
    root_census census = {forest, divide_up(forest->count, forest->block_rows), NULL, NULL};
    if (!shoal_reserve_planned(context, plan_census, &census))
        return 0;
    kernels->count_roots(context, forest, census.blocks);
    shoal_rank_words(context, forest->roots, census.blocks, WORD_IS_SIZE, census.total,
                     census.rank_workspace);
    kernels->number_roots(context, forest, census.blocks);
    kernels->inherit_number(context, forest, forest->count);
    int32_t clusters = 0;
    context->backend->fetch(context, &clusters, census.total, sizeof clusters);
    shoal_launch_last(context, kernels->decode_number, forest, forest->count, forest->labels,
                      sizeof *forest->labels);
    return clusters;
}
