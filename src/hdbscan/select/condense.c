#include "hdbscan/select/select.h"

#include "primitives/bitmap_ranks.h"

static void plan_nodes(scratch_plan *plan, void *opaque) {
    condensed_tree *condensed = opaque;
    const int32_t nodes = condensed->tree.nodes;
    condensed->large_children = PLAN_ARRAY(plan, int32_t, nodes);
    condensed->is_top = PLAN_ARRAY(plan, bitmap_word, bitmap_words(nodes));
    condensed->fates = PLAN_ARRAY(plan, node_fate, nodes);
    /* The most that there can be: each leaf has points of its own. */
    const int64_t clusters = 2 * (int64_t)(condensed->tree.points / condensed->min_size);
    condensed->tops = PLAN_ARRAY(plan, int32_t, clusters);
    condensed->bottoms = PLAN_ARRAY(plan, int32_t, clusters);
    condensed->parents = PLAN_ARRAY(plan, int32_t, clusters);
    condensed->chain_ends = PLAN_ARRAY(plan, int32_t, clusters);
    condensed->levels = PLAN_ARRAY(plan, cluster_levels, 1);
}

cluster_levels shoal_condense(shoal_context *context, condensed_tree *condensed) {
    const select_kernels *kernels = KERNELS(context, select_kernels);
    const int32_t nodes = condensed->tree.nodes;
    cluster_levels levels = {0};
    shoal_call_phase(context, "condense", 0.02);
    if (!shoal_reserve_planned(context, plan_nodes, condensed))
        return levels;
    context->backend->fill(context, condensed->large_children, 0, sizeof(int32_t) * (size_t)nodes);
    context->backend->fill(context, condensed->levels, 0xff, sizeof levels);
    kernels->count_large_child(context, condensed, nodes);
    kernels->is_cluster_top(context, condensed, nodes, condensed->is_top);
    condensed->clusters = shoal_count_marks(context, condensed->is_top, nodes);
    kernels->open_cluster(context, condensed, nodes);
    kernels->find_fate(context, condensed, nodes);
    kernels->link_cluster(context, condensed, condensed->clusters);
    kernels->start_level(context, condensed, condensed->tree.levels + 1);
    context->backend->fetch(context, &levels, condensed->levels, sizeof levels);
    return levels;
}
