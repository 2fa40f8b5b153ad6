/* The driver of state.h. */
#include "hdbscan/select/select.h"

#include "core/overlap.h"
#include "core/staging.h"
#include "core/values.h"
#include "primitives/bitmap_ranks.h"

/* ---- Checking -------------------------------------------------------------------------------- */

static bool check_settings(shoal_context *context, const shoal_hdbscan_options *options) {
    if ((unsigned)options->method > SHOAL_SELECT_LEAF)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "method is %d; it must be a shoal_selection",
                          (int)options->method);
    if (!(options->epsilon >= 0 && options->epsilon < INFINITY))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "epsilon is %g; it must be finite and at least 0", options->epsilon);
    return shoal_check_cluster_size(context, options->min_cluster_size) &&
           shoal_check_at_least_one(context, "max_cluster_size", options->max_cluster_size);
}

bool shoal_check_selection(shoal_context *context, const shoal_hdbscan_options *options,
                           const shoal_array *labels, int64_t count, const named_array *inputs,
                           int input_count) {
    enum { LIMITS = 4, OUTPUTS };
    named_array arrays[MAX_NAMED_ARRAYS] = {{"labels", labels},
                                            {"probabilities", options->probabilities},
                                            {"outlier_scores", options->outlier_scores},
                                            {"core_distances", options->core_distances},
                                            [LIMITS] = {"limits", options->limits}};
    for (int k = 0; k < input_count; k++)
        arrays[OUTPUTS + k] = inputs[k];
    if (!check_settings(context, options) || !shoal_check_hierarchy_points(context, count) ||
        !shoal_check_point_output(context, arrays[0], SHOAL_INT32, count))
        return false;
    for (int k = 1; k < LIMITS; k++)
        if (arrays[k].array && !shoal_check_point_output(context, arrays[k], SHOAL_FLOAT64, count))
            return false;
    return (!options->limits ||
            shoal_check_room(context, "limits", options->limits, SHOAL_FLOAT64)) &&
           shoal_check_all_apart(context, arrays, OUTPUTS + input_count, OUTPUTS);
}

/* ---- Choosing -------------------------------------------------------------------------------- */

typedef struct select_job {
    select_state state;
    cluster_levels levels;
} select_job;

static void plan_choice(scratch_plan *plan, void *opaque) {
    select_job *job = opaque;
    select_state *state = &job->state;
    const int64_t clusters = state->condensed.clusters;
    int64_t widest = 0;
    for (int level = 0; level < state->condensed.tree.levels; level++)
        widest = SHOAL_MAX(widest, length_of(level_of(job->levels.starts, level)));
    state->stabilities = PLAN_ARRAY(plan, uint64_t, clusters * state->limbs);
    state->beside = PLAN_ARRAY(plan, uint64_t, clusters * state->limbs);
    state->depths = PLAN_ARRAY(plan, uint64_t, clusters);
    state->child_sizes = PLAN_ARRAY(plan, int32_t, clusters);
    for (int side = 0; side < 2; side++) {
        state->spans[side].best = PLAN_ARRAY(plan, uint64_t, widest * state->limbs);
        state->spans[side].beside = PLAN_ARRAY(plan, uint64_t, widest * state->limbs);
        state->spans[side].depths = PLAN_ARRAY(plan, uint64_t, widest);
    }
    state->wins = PLAN_ARRAY(plan, bool, clusters);
    state->inverted_highest = PLAN_ARRAY(plan, uint32_t, clusters);
    state->choices = PLAN_ARRAY(plan, int32_t, clusters);
    state->inverted_reach = PLAN_ARRAY(plan, uint64_t, clusters);
    state->numbers.lowest = PLAN_ARRAY(plan, uint32_t, clusters);
    state->numbers.firsts =
        PLAN_ARRAY(plan, bitmap_word, bitmap_words(state->condensed.tree.points));
}

static void clear_clusters(shoal_context *context, const select_state *state) {
    const shoal_backend *backend = context->backend;
    const size_t clusters = (size_t)state->condensed.clusters,
                 number_bytes = sizeof(uint64_t) * (size_t)state->limbs;
    backend->fill(context, state->stabilities, 0, number_bytes * clusters);
    backend->fill(context, state->beside, 0, number_bytes * clusters);
    backend->fill(context, state->child_sizes, 0, sizeof(int32_t) * clusters);
    backend->fill(context, state->depths, 0xff, sizeof(uint64_t) * clusters);
    backend->fill(context, state->inverted_highest, 0xff, sizeof(uint32_t) * clusters);
    backend->fill(context, state->inverted_reach, 0xff, sizeof(uint64_t) * clusters);
    backend->fill(context, state->numbers.lowest, 0xff, sizeof(uint32_t) * clusters);
}

static int32_t biased_exponent(double lambda) {
    return ilogb(lambda) + DBL_MAX_EXP - 1;
}

static void judge_level(shoal_context *context, select_job *job, int level) {
    const select_kernels *kernels = KERNELS(context, select_kernels);
    select_state *state = &job->state;
    state->level = level_of(job->levels.starts, level);
    const int32_t clusters = length_of(state->level),
                  longest = (int32_t)~job->levels.inverted_longest[level];
    kernels->open_span(context, state, clusters);
    for (state->span = 1; state->span < longest && !failed(context); state->span *= 2) {
        kernels->double_span(context, state, clusters);
        const chain_spans doubled = state->spans[1];
        state->spans[1] = state->spans[0];
        state->spans[0] = doubled;
    }
    kernels->judge_cluster(context, state, clusters);
}

static void choose_highest_winners(shoal_context *context, const select_state *state) {
    const select_kernels *kernels = KERNELS(context, select_kernels);
    kernels->raise_winner(context, state, state->condensed.clusters);
    kernels->find_choice(context, state, state->condensed.clusters);
}

static void choose_clusters(shoal_context *context, select_job *job) {
    const select_kernels *kernels = KERNELS(context, select_kernels);
    select_state *state = &job->state;
    const dendrogram *tree = &state->condensed.tree;
    shoal_call_phase(context, "select", 0.01);
    state->least_exponent = biased_exponent(lambda_at(tree->greatest_height));
    state->limbs =
        LAMBDA_LIMBS +
        (biased_exponent(lambda_at(tree->least_height)) - state->least_exponent) / LIMB_BITS;
    shoal_reserve_planned(context, plan_choice, job);
    clear_clusters(context, state);
    if (state->method == SHOAL_SELECT_EOM)
        kernels->weigh_nodes(context, state, divide_up(tree->nodes, WEIGHED_NODES));
    if (state->allows_root)
        kernels->add_to_root(context, state, state->condensed.clusters);
    for (int level = 0; level < tree->levels; level++)
        judge_level(context, job, level);
    choose_highest_winners(context, state);
    if (state->epsilon > 0) {
        kernels->undo_low_split(context, state, state->condensed.clusters);
        choose_highest_winners(context, state);
    }
}

/* ---- Labelling ------------------------------------------------------------------------------- */

int32_t shoal_number_by_lowest(shoal_context *context, const numbering *numbers, int32_t count) {
    const select_kernels *kernels = KERNELS(context, select_kernels);
    kernels->is_first_member(context, numbers, count, numbers->firsts);
    const int32_t clusters = shoal_count_marks(context, numbers->firsts, count);
    shoal_launch_last(context, kernels->number_member, numbers, count, numbers->labels,
                      sizeof *numbers->labels);
    return clusters;
}

static void write_limits(shoal_context *context, select_state *state, const shoal_array *limits,
                         int32_t clusters) {
    const shoal_array staged = shoal_stage_rows(context, (named_array){"limits", limits}, clusters);
    state->limits = staged.data;
    KERNELS(context, select_kernels)->write_limit(context, state, state->condensed.clusters);
    shoal_deliver_rows(context, &staged, limits, staged.shape[0]);
}

static int32_t label_points(shoal_context *context, select_state *state,
                            const shoal_hdbscan_options *options, const shoal_array *labels) {
    const dendrogram *tree = &state->condensed.tree;
    const shoal_array *outputs[] = {labels, options->probabilities, options->outlier_scores};
    shoal_array staged[COUNT_OF(outputs)];
    shoal_call_phase(context, "label", 0.01);
    shoal_stage_outputs(context, outputs, COUNT_OF(outputs), staged);
    state->numbers.labels = staged[0].data;
    state->probabilities = staged[1].data;
    state->outlier_scores = staged[2].data;
    KERNELS(context, select_kernels)->score_point(context, state, tree->points);
    const int32_t clusters = shoal_number_by_lowest(context, &state->numbers, tree->points);
    shoal_deliver_columns(context, staged, outputs, COUNT_OF(outputs), tree->points);
    if (options->limits)
        write_limits(context, state, options->limits, clusters);
    const shoal_array cores =
        shoal_device_vector(context, tree->core_distances, SHOAL_FLOAT64, tree->points);
    shoal_deliver_rows(context, &cores, options->core_distances, tree->points);
    return clusters;
}

int32_t shoal_select(shoal_context *context, const dendrogram *tree,
                     const shoal_hdbscan_options *options, const shoal_array *labels) {
    if (failed(context) || tree->points == 0)
        return 0;
    select_job job = {
        .state = {.condensed = {*tree, .min_size = clamped_size(options->min_cluster_size)},
                  .method = options->method,
                  .allows_root = options->allow_single_cluster,
                  .max_size = clamped_size(options->max_cluster_size),
                  .epsilon = options->epsilon}};
    job.levels = shoal_condense(context, &job.state.condensed);
    if (failed(context))
        return 0;
    choose_clusters(context, &job);
    return label_points(context, &job.state, options, labels);
}
