/* From the parts of the rounds to the chains of the dendrogram: see state.h. */
#include "hdbscan/rounds/rounds.h"

#include "primitives/bitmap_ranks.h"
#include "primitives/scan/arrays.h"

static void plan_chains(scratch_plan *plan, void *opaque) {
    chain_state *chains = opaque;
    const int64_t parts = chains->sort.count;
    shoal_plan_sort(plan, &chains->sort);
    chains->are_members = PLAN_ARRAY(plan, bitmap_word, bitmap_words(parts));
    chains->heads = PLAN_ARRAY(plan, bitmap_word, bitmap_words(parts));
    chains->last_members = PLAN_ARRAY(plan, int32_t, parts);
    chains->survey = PLAN_ARRAY(plan, height_survey, 1);
    chains->level_bounds = PLAN_ARRAY(plan, int32_t, 2 * MAX_LEVELS);
}

static height_survey sort_members(shoal_context *context, chain_state *chains) {
    const round_kernels *kernels = KERNELS(context, round_kernels);
    const range groups = chains->rounds.active;
    sort_job *sort = &chains->sort;
    context->backend->fill(context, chains->last_members, 0xff,
                           sizeof(int32_t) * (size_t)groups.end);
    kernels->find_host(context, chains, groups.begin);
    kernels->is_member(context, chains, groups.begin, chains->are_members);
    sort->count = shoal_count_marks(context, chains->are_members, groups.begin);
    sort->key_bytes = sizeof(uint64_t);
    sort->key_bits = 63; /* the last is set in all */
    kernels->key_by_height(context, chains, groups.begin);
    if (!failed(context))
        shoal_sort(context, sort);
    kernels->survey_heights(context, chains, 1);
    shoal_sort_by(context, sort, kernels->key_by_host, chains,
                  bit_width((uint64_t)(groups.end - 1 - chains->rounds.count)));
    height_survey survey = {0};
    context->backend->fetch(context, &survey, chains->survey, sizeof survey);
    return survey;
}

/* Sets the dendrogram's levels and its number of nodes. */
static void sum_sizes(shoal_context *context, chain_state *chains) {
    const round_kernels *kernels = KERNELS(context, round_kernels);
    dendrogram *tree = &chains->tree;
    kernels->begins_node(context, chains, chains->sort.count, chains->heads);
    tree->nodes = shoal_count_marks(context, chains->heads, chains->sort.count);
    tree->levels = chains->rounds.levels - 1;
    int32_t bounds[MAX_LEVELS][2] = {{0}};
    kernels->bound_level(context, chains, tree->levels + 1);
    context->backend->fetch(context, bounds, chains->level_bounds,
                            sizeof *bounds * (size_t)(tree->levels + 1));
    chains->sums = chains->sort.values[1];
    for (int level = 0; level < tree->levels; level++) {
        const range members = {bounds[level][0], bounds[level + 1][0]};
        tree->level_starts[level + 1] = bounds[level + 1][1];
        chains->first = members.begin;
        kernels->take_size(context, chains, length_of(members));
        shoal_scan_in_place(context, SHOAL_OP_ADD, chains->sums, chains->sort.keys[0], members);
    }
}

static void set_height_range(dendrogram *tree, height_survey survey) {
    const bool has_any = survey.least != NO_EDGE;
    const double least = has_any ? from_ordered_bits(survey.least) : 1,
                 greatest = has_any ? from_ordered_bits(survey.greatest) : 1;
    tree->least_height = survey.zeros > 0 ? fmin(least, 1) : least;
    tree->greatest_height = survey.zeros > 0 ? fmax(greatest, 1) : greatest;
}

static void lift_zeros(shoal_context *context, chain_state *chains) {
    const round_kernels *kernels = KERNELS(context, round_kernels);
    const dendrogram *tree = &chains->tree;
    chains->floors = chains->sort.keys[1];
    context->backend->fill(context, chains->floors, 0xff,
                           sizeof(uint64_t) *
                               (size_t)length_of(level_of(tree->level_starts, tree->levels - 1)));
    kernels->lower_floor(context, chains, tree->nodes);
    kernels->lift_zero(context, chains, tree->nodes);
}

void shoal_build_dendrogram(shoal_context *context, const round_state *rounds,
                            shoal_hierarchy *hierarchy) {
    const round_kernels *kernels = KERNELS(context, round_kernels);
    const scratch_mark mark = shoal_mark_scratch(context);
    chain_state chains = {*rounds, .tree = {.points = rounds->all_rows, .levels = 1}};
    height_survey survey = {NO_EDGE, NO_EDGE, 0};
    shoal_call_phase(context, "hierarchy", 0.06);
    if (rounds->levels > 0) {
        const int32_t room = (int32_t)most_parts(rounds);
        chains.sort =
            (sort_job){.count = room, .workspace_bytes = shoal_sort_workspace_bytes(context, room)};
        if (!shoal_reserve_planned(context, plan_chains, &chains))
            return;
        survey = sort_members(context, &chains);
        sum_sizes(context, &chains);
    }
    set_height_range(&chains.tree, survey);
    hierarchy->tree = chains.tree;
    if (!shoal_allocate_hierarchy(context, hierarchy))
        return;
    chains.tree = hierarchy->tree;
    if (rounds->count < rounds->all_rows)
        kernels->clear_point(context, &chains, rounds->all_rows);
    chains.records = chains.sort.keys[1]; /* which has room for two keys a point */
    kernels->write_member(context, &chains, chains.sort.count);
    kernels->write_record(context, &chains, rounds->count);
    kernels->write_point(context, &chains, rounds->count);
    if (survey.zeros > 0)
        lift_zeros(context, &chains);
    shoal_rewind_scratch(context, mark);
}
