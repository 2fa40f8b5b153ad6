#include "neighbors/source.h"

#include "core/sized.h"
#include "neighbors/index.h"
#include "neighbors/tree/build.h"
#include "neighbors/walk/aim.h"

static bool read_index(shoal_context *context, point_source *source, const shoal_space *space) {
    shoal_space given = {0};
    if (!source->index)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "index is NULL");
    if (space && !shoal_read_sized(context, "space", &given, sizeof given, space,
                                   SIZE_THROUGH(shoal_space, query_groups)))
        return false;
    if (given.time || given.mask)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "a search of an index takes no time or mask");
    source->points = &source->index->points;
    source->space = source->index->space;
    source->space.given.query_groups = given.query_groups;
    return shoal_check_input(context, "the index", source->points);
}

bool shoal_read_source(shoal_context *context, point_source *source, const shoal_space *space,
                       const shoal_array *queries) {
    source->queries = queries;
    return (source->is_index
                ? read_index(context, source, space)
                : shoal_read_space(context, &source->space, space, source->points,
                                   source->takes_times && !queries ? WITH_TIMES : WITHOUT_TIMES)) &&
           (!queries || shoal_check_queries(context, &source->space, source->points, queries));
}

bool shoal_check_apart_from_source(shoal_context *context, const point_source *source,
                                   const named_array *outputs, int count) {
    const shoal_space *space = &source->space.given;
    named_array arrays[MAX_NAMED_ARRAYS];
    const named_array inputs[] = {
        {"points", source->points},
        {"queries", source->queries},
        {"the queries' groups", source->queries && space->groups ? space->query_groups : NULL}};
    memcpy(arrays, outputs, sizeof *outputs * (size_t)count);
    memcpy(arrays + count, inputs, sizeof inputs);
    return shoal_check_apart_from_space(context, &source->space, arrays, count + COUNT_OF(inputs),
                                        count);
}

bool shoal_choose_source_device(shoal_context *context, const point_source *source) {
    const shoal_array *points = source->points;
    if (source->is_index)
        return shoal_call_on(context, points->device);
    return shoal_call_choose_device(context, shoal_estimate_search_seconds(points->shape[0],
                                                                           rows_of_source(source),
                                                                           dimensions_of(points)));
}

static bool prepare_set(shoal_context *context, const char *name, space_state state,
                        point_set *set) {
    if (!shoal_prepare_points(context, name, &state))
        return false;
    *set = (point_set){.input = state.given, .names = shoal_name_kept_rows(context, &state)};
    return !failed(context) && set->input.count > 0;
}

bool shoal_build_source(shoal_context *context, point_source *source, point_tree *tree) {
    if (source->is_index) {
        *tree = source->index->tree;
        return tree->points.input.count > 0;
    }
    shoal_open_space(context, &source->space);
    tree->rule = source->space.rule;
    if (source->points->shape[0] == 0)
        return false;
    space_state points = shoal_stage_in_space(context, &source->space, source->points, false);
    points.labels = source->labels;
    points.core = source->core;
    if (!prepare_set(context, "points", points, &tree->points))
        return false;
    const row_times times = {points.times, tree->points.names, source->space.given.time_eps};
    return shoal_build_timed_tree(context, tree, times);
}

bool shoal_open_source(shoal_context *context, point_source *source, search_state *search) {
    const bool has_tree = shoal_build_source(context, source, &search->tree);
    if (!source->queries)
        return has_tree && shoal_aim_search(context, search, NULL);
    if (failed(context) || source->points->shape[0] == 0)
        return false;
    space_state given = shoal_stage_in_space(context, &source->space, source->queries, true);
    if (!has_tree) { /* bad queries are still refused */
        shoal_survey_points(context, "queries", &given, &(space_counters){0});
        return false;
    }
    point_set queries;
    return prepare_set(context, "queries", given, &queries) &&
           shoal_aim_search(context, search, &queries);
}
