#include "hdbscan/hdbscan_twin.h"

#include <math.h>

#include "neighbors/nearest_twin.h"

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prim's order. A new point joins each earlier one through its own lightest edge. */
static void find_joins(const twin_hierarchy *twin, const double *distances, double alpha) {
    const int64_t n = twin->count;
    double *lightest = temporary((size_t)n, sizeof *lightest);
    int64_t *via = temporary((size_t)n, sizeof *via);
    bool *is_in = temporary((size_t)n, 1);
    for (int64_t i = 1; i < n; i++)
        lightest[i] = INFINITY;
    for (int64_t step = 0; step < n; step++) {
        int64_t next = -1;
        for (int64_t i = 0; i < n; i++)
            next = !is_in[i] && (next < 0 || lightest[i] < lightest[next]) ? i : next;
        for (int64_t i = 0; i < n; i++)
            if (is_in[i])
                twin->joins[next * n + i] = twin->joins[i * n + next] =
                    fmax(lightest[next], twin->joins[via[next] * n + i]);
        is_in[next] = true;
        for (int64_t i = 0; i < n; i++) {
            const double distance = fmin(distances[next * n + i], distances[i * n + next]) / alpha,
                         weight = fmax(distance, fmax(twin->cores[next], twin->cores[i]));
            via[i] = weight < lightest[i] ? next : via[i];
            lightest[i] = fmin(weight, lightest[i]);
        }
    }
}

twin_hierarchy join_by_brute_force(int64_t count, const double *distances, const bool *is_hole,
                                   int64_t min_samples, double alpha) {
    const twin_hierarchy twin = {count, NULL, temporary((size_t)count, sizeof(double)),
                                 temporary((size_t)(count * count), sizeof(double))};
    double *row = temporary((size_t)count, sizeof *row);
    for (int64_t i = 0; i < count; i++) {
        memcpy(row, distances + i * count, sizeof *row * (size_t)count);
        row[i] = 0;
        qsort(row, (size_t)count, sizeof *row, compare_doubles);
        twin.cores[i] = is_hole && is_hole[i] ? NAN
                        : min_samples > count ? INFINITY
                                              : row[min_samples - 1];
    }
    find_joins(&twin, distances, alpha);
    return twin;
}

twin_hierarchy twin_of_points(const problem *given) {
    bool *is_hole = temporary((size_t)given->count, 1);
    for (int64_t k = 0; k < given->count * given->dimensions; k++)
        is_hole[k / given->dimensions] |= !isfinite(given->values[k]);
    twin_hierarchy twin = join_by_brute_force(given->count, twin_distances(given, given), is_hole,
                                              given->min_samples, 1);
    twin.groups = given->groups;
    return twin;
}

/* ---- Exact sums, with a counter for each power of two ---- */

enum { POWERS = 1700, LEAST_POWER = -1080 };

typedef struct exact_sum {
    int64_t counts[POWERS];
} exact_sum;

static void add_exactly(exact_sum *sum, double value, int64_t times) {
    int power = 0;
    uint64_t mantissa = (uint64_t)ldexp(frexp(value, &power), 53);
    for (power -= 53 + LEAST_POWER; mantissa; mantissa >>= 1, power++)
        sum->counts[power] += mantissa & 1 ? times : 0;
}

static bool is_greater(const exact_sum *a, const exact_sum *b) {
    int64_t carried = 0;
    for (int power = 0; power < POWERS; power++)
        carried = (carried >> 1) + b->counts[power] - a->counts[power];
    return carried < 0;
}

/* ---- The condensed tree of one group ---- */

typedef struct twin_cluster {
    struct twin_cluster *parent, *first_child, *sibling;
    int64_t size, lowest;
    double birth, death_lambda, deepest_lambda, limit;
    exact_sum best;
    bool is_chosen;
} twin_cluster;

typedef struct twin_job {
    const twin_hierarchy *twin;
    const shoal_hdbscan_options *options;
    double stand_in; /* for a height of 0 */
    twin_cluster **unused, **left;
    double *heights; /* at which each point left that cluster */
} twin_job;

static double lambda_of(const twin_job *job, double height) {
    return 1 / (height > 0 ? height : job->stand_in);
}

/* Moves the points that join the first one below `height` to the front, and counts them. */
static int64_t gather_part(const twin_job *job, int64_t *points, int64_t count, double height) {
    int64_t size = 1;
    for (int64_t k = 1; k < count; k++)
        if (job->twin->joins[points[0] * job->twin->count + points[k]] < height) {
            const int64_t moved = points[k];
            points[k] = points[size];
            points[size++] = moved;
        }
    return size;
}

static twin_cluster *condense(const twin_job *job, int64_t *points, int64_t count,
                              twin_cluster *parent, double birth);

/* Takes the cluster through one height. Returns the points that stay, at the front. */
static int64_t go_down(const twin_job *job, twin_cluster *cluster, int64_t *points, int64_t count) {
    double height = 0;
    for (int64_t k = 1; k < count; k++)
        height = fmax(height, job->twin->joins[points[0] * job->twin->count + points[k]]);
    int64_t large = 0, staying = 0;
    for (int64_t at = 0, size = 0; at < count; at += size) {
        size = gather_part(job, points + at, count - at, height);
        large += size >= job->options->min_cluster_size;
    }
    for (int64_t at = 0, size = 0; at < count; at += size) {
        size = gather_part(job, points + at, count - at, height);
        if (size < job->options->min_cluster_size) {
            for (int64_t k = at; k < at + size; k++) {
                job->left[points[k]] = cluster;
                job->heights[points[k]] = height;
            }
        } else if (large == 1) {
            memmove(points, points + at, sizeof *points * (size_t)size);
            staying = size;
        } else {
            twin_cluster *child = condense(job, points + at, size, cluster, height);
            child->sibling = cluster->first_child;
            cluster->first_child = child;
        }
    }
    cluster->death_lambda = cluster->deepest_lambda = lambda_of(job, height);
    add_exactly(&cluster->best, cluster->death_lambda, count - staying);
    return staying;
}

static void judge(const twin_job *job, twin_cluster *cluster) {
    const shoal_hdbscan_options *options = job->options;
    exact_sum *children = calloc(1, sizeof *children);
    CHECK(children);
    int64_t in_children = 0;
    for (const twin_cluster *child = cluster->first_child; child; child = child->sibling) {
        in_children += child->size;
        cluster->deepest_lambda = fmax(cluster->deepest_lambda, child->deepest_lambda);
        for (int power = 0; power < POWERS; power++)
            children->counts[power] += child->best.counts[power];
    }
    if (options->method == SHOAL_SELECT_LEAF)
        cluster->is_chosen = cluster->parent && !cluster->first_child;
    else
        cluster->is_chosen =
            (cluster->parent || options->allow_single_cluster) &&
            (cluster->parent ? cluster->size : in_children) <= options->max_cluster_size &&
            !is_greater(children, &cluster->best);
    if (!cluster->is_chosen)
        cluster->best = *children;
    free(children);
}

static twin_cluster *condense(const twin_job *job, int64_t *points, int64_t count,
                              twin_cluster *parent, double birth) {
    twin_cluster *cluster = (*job->unused)++;
    cluster->parent = parent;
    cluster->size = count;
    cluster->lowest = -1;
    cluster->birth = birth;
    cluster->limit = parent ? nextafter(birth, 0) : 0;
    add_exactly(&cluster->best, 1 / birth, -count);
    while (count > 0)
        count = go_down(job, cluster, points, count);
    judge(job, cluster);
    return cluster;
}

static void undo_low_splits(const twin_job *job, twin_cluster *cluster) {
    const shoal_hdbscan_options *options = job->options;
    if (!cluster->is_chosen) {
        for (twin_cluster *child = cluster->first_child; child; child = child->sibling)
            undo_low_splits(job, child);
    } else if (cluster->birth < options->epsilon) {
        while (cluster->parent && cluster->birth <= options->epsilon &&
               (cluster->parent->parent || options->allow_single_cluster))
            cluster = cluster->parent;
        cluster->is_chosen = true;
    }
}

static bool is_in_group(const twin_hierarchy *twin, int64_t i, int64_t member) {
    return !isnan(twin->cores[i]) && (!twin->groups || twin->groups[i] == twin->groups[member]);
}

static void cluster_group(twin_job job, int64_t first, double *lambdas) {
    const twin_hierarchy *twin = job.twin;
    int64_t points[MOST_TWIN_POINTS], count = 0;
    CHECK(twin->count <= MOST_TWIN_POINTS);
    job.stand_in = INFINITY;
    for (int64_t i = first; i < twin->count; i++)
        if (is_in_group(twin, i, first)) {
            points[count++] = i;
            for (int64_t j = 0; j < twin->count; j++)
                if (twin->joins[i * twin->count + j] > 0)
                    job.stand_in = fmin(job.stand_in, twin->joins[i * twin->count + j]);
        }
    job.stand_in = isinf(job.stand_in) ? 1 : job.stand_in;
    if (count >= job.options->min_cluster_size)
        undo_low_splits(&job, condense(&job, points, count, NULL, INFINITY));
    for (int64_t i = first; i < twin->count; i++)
        if (is_in_group(twin, i, first))
            lambdas[i] = job.left[i] ? lambda_of(&job, job.heights[i]) : 0;
}

static twin_cluster *cluster_of_point(const twin_job *job, int64_t i, double lambda) {
    twin_cluster *chosen = NULL;
    for (twin_cluster *cluster = job->left[i]; cluster; cluster = cluster->parent)
        chosen = cluster->is_chosen ? cluster : chosen;
    if (!chosen || chosen->parent)
        return chosen;
    const double epsilon = job->options->epsilon;
    if (lambda == 0 || (epsilon > 0 ? job->heights[i] > epsilon : lambda < chosen->death_lambda))
        return NULL;
    chosen->limit = fmax(chosen->limit, job->heights[i]);
    return chosen;
}

selected select_by_brute_force(const twin_hierarchy *twin, const shoal_hdbscan_options *options) {
    const size_t n = (size_t)twin->count;
    twin_cluster *unused = temporary(2 * n / (size_t)options->min_cluster_size, sizeof *unused);
    const twin_job job = {twin,
                          options,
                          0,
                          &unused,
                          (twin_cluster **)temporary(n, sizeof(twin_cluster *)),
                          temporary(n, sizeof(double))};
    selected made = {temporary(n, sizeof(int32_t)), temporary(n, sizeof(double)),
                     temporary(n, sizeof(double)),  twin->cores,
                     temporary(n, sizeof(double)),  0};
    double *lambdas = temporary(n, sizeof *lambdas);
    for (int64_t i = 0; i < twin->count; i++)
        lambdas[i] = isnan(twin->cores[i]) ? 0 : -1;
    for (int64_t i = 0; i < twin->count; i++) {
        if (lambdas[i] < 0)
            cluster_group(job, i, lambdas);
        const double lambda = lambdas[i], deepest = lambda > 0 ? job.left[i]->deepest_lambda : 1;
        twin_cluster *cluster = cluster_of_point(&job, i, lambda);
        made.outlier_scores[i] = (deepest - lambda) / deepest;
        made.labels[i] = -1;
        if (!cluster)
            continue;
        if (cluster->lowest < 0)
            made.labels[cluster->lowest = i] = (int32_t)made.clusters++;
        made.labels[i] = made.labels[cluster->lowest];
        made.limits[made.labels[i]] = cluster->limit;
        made.probabilities[i] =
            lambda >= cluster->death_lambda ? 1 : lambda / cluster->death_lambda;
    }
    return made;
}

int32_t predict_by_brute_force(int64_t count, const double *distances, int64_t min_samples,
                               selected fit) {
    int64_t nearest[MOST_TWIN_POINTS], found = 0;
    CHECK(count <= MOST_TWIN_POINTS);
    for (int64_t j = 0; j < count; j++) {
        int64_t at = found;
        for (; isfinite(distances[j]) && at > 0 && distances[nearest[at - 1]] > distances[j]; at--)
            nearest[at] = nearest[at - 1];
        if (isfinite(distances[j])) {
            nearest[at] = j;
            found++;
        }
    }
    if (found > 0 && distances[nearest[0]] == 0)
        return fit.labels[nearest[0]];
    if (found < min_samples - 1)
        return -1;
    const double core = min_samples > 1 ? distances[nearest[min_samples - 2]] : 0;
    double least = INFINITY;
    int32_t label = -1;
    for (int64_t at = 0; at < found && at < min_samples; at++) {
        const int64_t j = nearest[at];
        const double height = fmax(distances[j], fmax(core, fit.core_distances[j]));
        label = height < least ? fit.labels[j] : label;
        least = fmin(least, height);
    }
    return label >= 0 && least <= fit.limits[label] ? label : -1;
}
