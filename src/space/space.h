/* The caller's shoal_space, and the points that a method gets for it. */
#pragma once

#include "space/points.h"
#include "space/state.h"
#include "space/weights.h"

typedef struct point_space {
    shoal_space given;
    bool is_periodic;
    distance_rule rule;  /* complete once the space is open */
    column_state groups; /* the points' groups, sorted */
} point_space;

typedef enum time_use { WITHOUT_TIMES, WITH_TIMES } time_use;

/* Checks `given`, which may be NULL, and the points. */
bool shoal_read_space(shoal_context *context, point_space *space, const shoal_space *given,
                      const shoal_array *points, time_use times);

/* shoal_check_all_apart, with the space's columns as further inputs. */
bool shoal_check_apart_from_space(shoal_context *context, const point_space *space,
                                  const named_array *arrays, int count, int outputs);

/* Checks the queries and their groups, for checked points. */
bool shoal_check_queries(shoal_context *context, const point_space *space,
                         const shoal_array *points, const shoal_array *queries);

/* Puts the periods on the computing device. */
void shoal_open_space(shoal_context *context, point_space *space);

/* The three steps of preparing points, which callers can take apart or add to.
 *
 * Staging takes the points or, afterwards, the queries with their groups. Surveying finds the rows
 * to use and refuses bad ones; it returns whether to go on. Placing then makes `given` those rows,
 * wrapped or as unit vectors, and copies only if it must. */
space_state shoal_stage_in_space(shoal_context *context, point_space *space,
                                 const shoal_array *array, bool are_queries);
bool shoal_survey_points(shoal_context *context, const char *name, space_state *state,
                         space_counters *found);
void shoal_place_points(shoal_context *context, space_state *state, const space_counters *found);

/* Refuses the first bad row that a survey found. */
bool shoal_check_rows(shoal_context *context, const char *name, shoal_metric metric,
                      const space_counters *found);

/* The last two, or neither if a method can take the points as they are. Afterwards `kept` is NULL
 * unless rows were left out. */
bool shoal_prepare_points(shoal_context *context, const char *name, space_state *state);

/* Where to write a result for each prepared point, and spreading those over all rows of `output`,
 * a staged vector of labels or distances. */
void *shoal_room_for_results(shoal_context *context, space_state *state, const shoal_array *output);
void shoal_spread_results(shoal_context *context, const space_state *state,
                          const shoal_array *output);

/* For each prepared point its row in the caller's array, or NULL if none was left out. */
const int32_t *shoal_name_kept_rows(shoal_context *context, space_state *state);

/* Reserves packed copies of `like`'s points, with its groups and weights if `with_columns`. */
point_store shoal_reserve_points(shoal_context *context, input_points *like, bool with_columns);

/* ---- Columns ---- */

/* Of integers by survey_integers, or of weights by survey_weights. */
column_extent shoal_survey_column(shoal_context *context, shoal_kernel *survey, column values,
                                  int32_t count);

/* Negative if there is none. */
int64_t shoal_greatest_label(shoal_context *context, column labels, int32_t count);

/* Numbers the distinct values from 0, in ascending order; and other values by those numbers. */
void shoal_number_groups(shoal_context *context, column_state *groups);
const int32_t *shoal_look_up_groups(shoal_context *context, const column_state *groups,
                                    column values, int32_t count);

typedef struct weight_extent {
    double least, greatest, finest;
    double count, negatives;
} weight_extent;

/* Fails the call if one is not finite. */
weight_extent shoal_survey_weights(shoal_context *context, column weights, int32_t count);
weight_extent shoal_join_weights(weight_extent a, weight_extent b);
weight_rule shoal_weight_rule(shoal_context *context, weight_extent extent, int64_t min_samples);
