#include "neighbors/nearest_twin.h"

#include "space/reported.h"

enum { MOST_DIFFERENCES = 3000000, LEAST_ROWS = 150 }; /* of one check: its time, and its reach */

/* The contract defines the sphere's sines as shoal's own, so only those are the library's. */
static double twin_bound(shoal_metric metric, double eps) {
    if (metric >= SHOAL_METRIC_GEO)
        return bound_of(metric, eps);
    return metric == SHOAL_METRIC_EUCLIDEAN ? eps * eps
           : metric == SHOAL_METRIC_COSINE  ? 2 * eps
                                            : eps;
}

bool is_least_eps(shoal_metric metric, double measure, double distance) {
    if (measure == 0)
        return distance == 0;
    return distance >= MIN_EPS && measure <= twin_bound(metric, distance) &&
           (distance == MIN_EPS || measure > twin_bound(metric, nextafter(distance, 0)));
}

/* Points as the measure takes them: rounded and wrapped, or as unit vectors. */
typedef struct placed_points {
    const problem *given;
    int64_t axes;
    double *values;
    bool *is_hole, *is_zero_vector;
} placed_points;

static void turn_into_direction(shoal_metric metric, double *point) {
    direction (*const of)(double) =
        metric == SHOAL_METRIC_GEO ? direction_of_degrees : direction_of_radians;
    const direction up = of(point[0]), east = of(point[1]);
    point[0] = up.cosine * east.cosine;
    point[1] = up.cosine * east.sine;
    point[2] = up.sine;
}

/* False for a zero vector. */
static bool turn_into_unit_vector(double *point, int64_t axes) {
    double squares = 0;
    for (int64_t axis = 0; axis < axes; axis++)
        squares += point[axis] * point[axis];
    for (int64_t axis = 0; axis < axes && squares > 0; axis++)
        point[axis] /= sqrt(squares);
    return squares > 0;
}

static placed_points place_points(const problem *given) {
    const size_t count = (size_t)given->count;
    const int64_t axes = given->metric >= SHOAL_METRIC_GEO ? 3 : given->dimensions;
    const placed_points made = {given, axes, temporary(count * (size_t)axes, sizeof(double)),
                                temporary(count, 1), temporary(count, 1)};
    for (int64_t i = 0; i < given->count; i++) {
        double *point = made.values + i * axes;
        for (int64_t axis = 0; axis < given->dimensions; axis++) {
            point[axis] = twin_value(given, i, axis);
            made.is_hole[i] |= !isfinite(point[axis]);
        }
        if (!made.is_hole[i] && given->metric >= SHOAL_METRIC_GEO)
            turn_into_direction(given->metric, point);
        else if (!made.is_hole[i] && given->metric == SHOAL_METRIC_COSINE)
            made.is_zero_vector[i] = !turn_into_unit_vector(point, axes);
    }
    return made;
}

/* Infinite for a pair that no eps makes neighbours. */
static double measure_of(const placed_points *a, int64_t i, const placed_points *b, int64_t j) {
    const problem *space = b->given;
    if (a->is_hole[i] || b->is_hole[j] || a->is_zero_vector[i] || b->is_zero_vector[j] ||
        (space->groups && a->given->groups[i] != space->groups[j]))
        return INFINITY;
    double sum = 0;
    for (int64_t axis = 0; axis < a->axes; axis++) {
        const double x = a->values[i * a->axes + axis], y = b->values[j * a->axes + axis];
        double gap = fabs(x - y);
        if (space->box && space->box[axis] > 0 && gap > space->box[axis] / 2)
            gap = x < y ? x - (y - space->box[axis]) : y - (x - space->box[axis]);
        if (space->metric == SHOAL_METRIC_CHEBYSHEV)
            sum = gap > sum ? gap : sum;
        else
            sum += space->metric == SHOAL_METRIC_MANHATTAN ? gap : gap * gap;
    }
    return space->metric >= SHOAL_METRIC_COSINE || sum <= twin_bound(space->metric, MAX_EPS)
               ? sum
               : INFINITY;
}

static bool comes_before(const double *measures, int64_t a, int64_t b) {
    return measures[a] < measures[b] || (measures[a] == measures[b] && a < b);
}

/* A row is right if it ascends, and no other point comes before its end. That needs no sort. */
static void check_row(const problem *points, const double *measures, nearest_rows row) {
    int64_t length = 0;
    for (; length < row.k && row.indices[length] != -1; length++) {
        const int32_t point = row.indices[length];
        CHECK(point >= 0 && point < points->count && isfinite(measures[point]));
        CHECK(length == 0 || comes_before(measures, row.indices[length - 1], point));
        CHECK(is_least_eps(points->metric, fmax(measures[point], 0), row.distances[length]));
    }
    for (int64_t place = length; place < row.k; place++)
        CHECK(row.indices[place] == -1 && row.distances[place] == INFINITY);
    int64_t due = 0;
    for (int64_t point = 0; point < points->count; point++)
        due += length < row.k ? measures[point] < INFINITY
                              : !comes_before(measures, row.indices[length - 1], point);
    CHECK(due == length);
}

void check_nearest_rows(const problem *points, const problem *queries, bool include_self,
                        nearest_rows found) {
    const placed_points known = place_points(points),
                        asking = queries ? place_points(queries) : known;
    const int64_t rows = asking.given->count,
                  affordable = MOST_DIFFERENCES / (1 + points->count * (known.axes + 2)),
                  step = 1 + rows / SHOAL_MAX(affordable, LEAST_ROWS);
    double *measures = temporary((size_t)points->count, sizeof *measures);
    for (int64_t i = random_below(step); i < rows; i += step) {
        for (int64_t j = 0; j < points->count; j++)
            measures[j] = measure_of(&asking, i, &known, j);
        if (!queries) /* a point comes before its copies */
            measures[i] = include_self && !known.is_hole[i] ? -1 : INFINITY;
        check_row(
            points, measures,
            (nearest_rows){found.indices + i * found.k, found.distances + i * found.k, found.k});
    }
}

double *twin_distances(const problem *points, const problem *queries) {
    const placed_points known = place_points(points), asking = place_points(queries);
    double *distances = temporary((size_t)(points->count * queries->count), sizeof *distances);
    for (int64_t i = 0; i < queries->count; i++)
        for (int64_t j = 0; j < points->count; j++) {
            const double measure = measure_of(&asking, i, &known, j);
            double *distance = &distances[i * points->count + j];
            *distance = measure < INFINITY ? reported_distance(points->metric, measure) : INFINITY;
            CHECK(measure == INFINITY || is_least_eps(points->metric, measure, *distance));
        }
    return distances;
}
