#include "dbscan/bulk/bulk.h"

#include "dbscan/bulk/state.h"
#include "neighbors/tree/build.h"
#include "neighbors/walk/aim.h"

bool shoal_can_count_in_bulk(const search_state *search) {
    return search->tree.points.input.dimensions <= MOST_HELD_AXES && !search->tree.rule.periods &&
           !search->tree.times.of_places;
}

static void plan_totals(scratch_plan *plan, void *opaque) {
    bulk_state *state = opaque;
    const point_tree *tree = &state->search.tree;
    if (tree->points.input.weights.data)
        state->units = PLAN_ARRAY(plan, int32_t, whole_blocks(tree->points.input.count));
    state->totals = PLAN_ARRAY(plan, unit_totals, node_count(tree));
}

static void choose_unit(bulk_state *state) {
    const weight_rule *rule = &state->weighing;
    const int128 heaviest =
        SHOAL_MAX(fixed_weight(rule, rule->highest), -fixed_weight(rule, rule->lowest));
    while (heaviest >> state->unit_shift >= 1 << UNIT_BITS)
        state->unit_shift++;
    const int128 enough = ((rule->threshold - 1) >> state->unit_shift) + 1;
    state->enough = (int64_t)SHOAL_MIN(enough, INT64_MAX / 2);
}

void shoal_count_in_bulk(shoal_context *context, const dbscan_problem *problem,
                         const search_state *search, const bitmap_word *open, bitmap_word *core) {
    const bulk_kernels *kernels = KERNELS(context, bulk_kernels);
    const int32_t count = problem->input.count;
    bulk_state state = {*search, problem->weighing, .enough = problem->min_samples, .open = open,
                        .core = core};
    if (!shoal_reserve_planned(context, plan_totals, &state))
        return;
    if (state.units) {
        choose_unit(&state);
        kernels->round_weight(context, &state, whole_blocks(count));
    }
    for (; state.level < search->tree.levels; state.level++)
        kernels->total_node(context, &state, nodes_at(count, state.level));
    shoal_call_at_worst(context, (double)count * count);
    const bool is_usual =
        uses_squares(search->tree.rule.metric) && search->tree.points.input.dimensions <= FEW_AXES;
    (is_usual ? kernels->decide_usual_leaf : kernels->decide_leaf)(context, &state,
                                                                   nodes_at(count, 0));
}

typedef struct core_flags {
    int32_t count;
    bitmap_word *by_place;
    uint8_t *by_row;
} core_flags;

static void plan_flags(scratch_plan *plan, void *opaque) {
    core_flags *flags = opaque;
    flags->by_place = PLAN_ARRAY(plan, bitmap_word, bitmap_words(flags->count));
    flags->by_row = PLAN_ARRAY(plan, uint8_t, flags->count);
}

void shoal_find_cores_in_bulk(shoal_context *context, const dbscan_problem *problem,
                              bitmap_word *core, row_list rows) {
    const label_kernels *kernels = KERNELS(context, label_kernels);
    const scratch_mark mark = shoal_mark_scratch(context);
    search_state search = {
        .tree = {.points.input = problem->input, .rule.metric = problem->space->rule.metric}};
    core_flags flags = {.count = problem->input.count};
    if (!shoal_build_tree(context, &search.tree) || !shoal_aim_search(context, &search, NULL) ||
        !shoal_reserve_planned(context, plan_flags, &flags))
        return;
    shoal_search_within(&search, problem->bound);
    shoal_call_phase(context, "count", 0.2);
    shoal_count_in_bulk(context, problem, &search, NULL, flags.by_place);
    const seam_state told = {
        flags.by_place, {search.tree.points.rows, 1}, flags.by_row, .first_ghost = flags.count};
    kernels->tell_core(context, &told, flags.count);
    kernels->is_told_core(context, &(seam_state){.rows = rows, .core = flags.by_row}, flags.count,
                          core);
    shoal_rewind_scratch(context, mark);
}
