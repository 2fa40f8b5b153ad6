#include "space/space_support.h"

#include <math.h>

bool one_in(int64_t cases) {
    return random_below(cases) == 0;
}

bool is_on_sphere(const problem *given) {
    return given->metric >= SHOAL_METRIC_GEO;
}

/* Around a pole, the date line, or anywhere. */
static void scatter_on_sphere(problem *made) {
    const double unit = made->metric == SHOAL_METRIC_GEO ? 1 : M_PI / 180;
    const int64_t region = random_below(3);
    const double reach = region == 2 ? 90 : 1;
    for (int64_t i = 0; i < made->count; i++) {
        const double north = random_uniform(-reach, reach);
        point_of(made, i)[0] = unit * (region == 0 ? 90 - fabs(north) : north);
        point_of(made, i)[1] = unit * (region == 1 ? 180 + random_uniform(-1, 1) - 360.0 * one_in(2)
                                                   : random_uniform(-180, 540));
    }
    made->eps = random_uniform(0.03, 0.12) * reach * (unit == 1 ? 111e3 : unit);
}

/* On a lattice, many pairs are exactly at eps, across the faces too. */
static void scatter_in_space(problem *made) {
    const double axes = (double)made->dimensions;
    const bool is_cosine = made->metric == SHOAL_METRIC_COSINE,
               on_lattice = !is_cosine && one_in(3);
    const double side = ceil(pow((double)made->count, 1 / axes) * random_uniform(0.4, 2));
    for (int64_t k = 0; k < made->count * made->dimensions; k++) {
        const double value = random_uniform(is_cosine || one_in(300) ? -side : 0, side);
        made->values[k] = on_lattice ? round(2 * value) / 2 : value;
    }
    made->eps = on_lattice ? 0.5 * (double)(1 + random_below(3)) : random_uniform(0.5, 1.5);
    if (is_cosine) {
        made->eps = one_in(20) ? 3 : random_uniform(0.2, 1) * 2e-4 * pow(fmin(axes, 6), 4);
        for (int k = 0; k < 3; k++)
            memset(point_of(made, random_below(made->count)), 0,
                   sizeof(double) * (size_t)made->dimensions);
    } else if (one_in(2)) {
        made->box = temporary((size_t)made->dimensions, sizeof(double));
        const double periods[] = {side, side, side, side + 0.1, 0, 4.5 * made->eps, 1.5, 1e9};
        for (int64_t axis = 0; axis < made->dimensions; axis++)
            made->box[axis] = periods[random_below(one_in(2) ? 3 : COUNT_OF(periods))];
    }
    if (!is_cosine && one_in(8))
        point_of(made, 0)[0] = 1e25;
}

void add_groups(problem *made, int64_t kinds, int64_t spacing) {
    const bool in_runs = one_in(2);
    made->groups = temporary((size_t)made->count, sizeof *made->groups);
    for (int64_t i = 0; i < made->count; i++)
        made->groups[i] = ((in_runs ? i * kinds / made->count : random_below(kinds)) - 1) * spacing;
}

void add_weights(problem *made, int64_t least) {
    made->weights = temporary((size_t)made->count, sizeof *made->weights);
    for (int64_t i = 0; i < made->count; i++)
        made->weights[i] = (double)(least + random_below(10 - least)) / 4;
}

problem random_problem(bool may_have_holes) {
    static const int64_t dimensions[] = {1, 2, 2, 2, 3, 3, 3, 4, 7}, most[] = {80, 600, 900};
    const shoal_metric metric = one_in(3) ? SHOAL_METRIC_EUCLIDEAN : (shoal_metric)random_below(6);
    const int64_t count = random_count(PICK(most));
    problem made = new_problem(count, metric >= SHOAL_METRIC_GEO ? 2 : PICK(dimensions),
                               one_in(2) ? SHOAL_FLOAT32 : SHOAL_FLOAT64, 0, 1 + random_below(6));
    made.metric = metric;
    made.min_cluster_size = one_in(3) ? 2 + random_below(4) : 1;
    (is_on_sphere(&made) ? scatter_on_sphere : scatter_in_space)(&made);
    if (one_in(3))
        add_groups(&made, one_in(4) ? 40 : 3, one_in(2) ? 1 : INT64_MAX / 50);
    if (one_in(3))
        add_weights(&made, one_in(2) ? 1 : -random_below(4));
    made.on_nan = may_have_holes && one_in(4) ? SHOAL_NAN_IS_NOISE : SHOAL_NAN_IS_ERROR;
    for (int k = 0; k < 9 && made.on_nan; k++)
        made.values[random_below(made.count * made.dimensions)] = k % 3 ? NAN : INFINITY;
    return made;
}

void add_mask(problem *given) {
    const int64_t kept_of_eight = random_below(9);
    given->mask = temporary((size_t)given->count, sizeof *given->mask);
    for (int64_t i = 0; i < given->count; i++) {
        given->mask[i] = random_below(8) < kept_of_eight;
        point_of(given, i)[0] = given->mask[i] || one_in(2) ? point_of(given, i)[0] : NAN;
    }
}

/* From one slab to more than there are points, with many pairs exactly at time_eps. */
static void add_times(problem *given) {
    static const double spans[] = {1, 6, 20, 3000}, reaches[] = {0, 0.3, 1, 2, 2.5, 1e9};
    const double span = PICK(spans), unit = one_in(2) ? 1 : 0.1;
    given->has_whole_times = unit == 1 && one_in(2);
    given->time_eps = unit * PICK(reaches);
    given->times = temporary((size_t)given->count, sizeof *given->times);
    for (int64_t i = 0; i < given->count; i++)
        given->times[i] = unit * floor(random_uniform(-span, span));
    if (one_in(5))
        given->times[0] = given->has_whole_times ? -0x1p60 : -1.7e308;
    if (given->on_nan && !given->has_whole_times)
        given->times[given->count / 2] = NAN;
    given->eps *= one_in(2) && !given->box ? 3 : 1;
}

void add_times_or_mask(problem *given) {
    const int64_t kind = random_below(4);
    if (kind > 0)
        add_times(given);
    if (kind < 2)
        add_mask(given);
}

problem winding_line(int64_t length, int64_t rows) {
    const problem snake = new_problem((length + 1) * rows, 2, SHOAL_FLOAT64, 1, 2);
    for (int64_t i = 0; i < snake.count; i++) {
        const int64_t row = i / (length + 1), step = i % (length + 1),
                      along = step - (step == length);
        point_of(&snake, i)[0] = (double)(2 * row + (step == length));
        point_of(&snake, i)[1] = (double)(row % 2 ? length - 1 - along : along);
    }
    return snake;
}

problem contested_line(int crowds) {
    static const double offsets[] = {0, 1, 1.5, 1.5, 1.5, 2};
    problem line = new_problem((int64_t)crowds * COUNT_OF(offsets), 1, SHOAL_FLOAT32, 1, 4);
    for (int64_t i = 0; i < line.count; i++) {
        const int64_t crowd = i / COUNT_OF(offsets);
        line.values[i] = 3 * (double)crowd + offsets[i % COUNT_OF(offsets)];
    }
    if (crowds % 2) {
        line.box = temporary(1, sizeof(double));
        line.box[0] = 3.0 * crowds;
    }
    line.min_cluster_size = crowds % 3 ? 1 : COUNT_OF(offsets);
    shuffle_points(&line);
    return line;
}
