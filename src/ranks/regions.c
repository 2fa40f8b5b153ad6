#include "ranks/regions.h"

#include <float.h>

#include "core/context.h"

/* A region's count is then within a few percent of its share, up to 512 ranks. */
enum { SAMPLE_PER_RANK = 2048, MAX_SAMPLE = 1 << 20 };
/* The widest axis is cut, unless another leaves this much less work. */
#define WORTH_ANOTHER_AXIS 0.95

typedef struct sampled_point {
    double at[GRID_MAX_AXES];
} sampled_point;

typedef struct sample {
    sampled_point *points;
    double *spare;
    int64_t count;
} sample;

/* Every rank gives one point of each `stride`, and adds zero bits for the others'. */
static bool take_sample(rank_team *team, const input_points *points, sample *taken) {
    const int64_t *before = shoal_sum_before(team, points->count);
    if (!before)
        return false;
    const int64_t wanted = SHOAL_MIN((int64_t)SAMPLE_PER_RANK * team->size, MAX_SAMPLE);
    const int64_t stride = before[team->size] / wanted + 1;
    taken->count = before[team->size] / stride;
    taken->points = RESERVE_ON_HOST(team, sampled_point, taken->count);
    taken->spare = RESERVE_ON_HOST(team, double, taken->count);
    if (failed(team->context))
        return false;
    for (int64_t k = 0; k < taken->count; k++) {
        const int64_t row =
            k * stride + (int64_t)(mix_bits((uint64_t)k) % (uint64_t)stride) - before[team->rank];
        taken->points[k] = (sampled_point){0};
        for (int axis = 0; row >= 0 && row < points->count && axis < points->dimensions; axis++)
            taken->points[k].at[axis] = input_value(points, (int32_t)row, axis);
    }
    return shoal_reduce(team, TOTAL, (int64_t *)taken->points, (int)taken->count * GRID_MAX_AXES);
}

/* The value that sorting would bring to `place`, by Hoare's method. */
static double select_value(double *values, int64_t count, int64_t place) {
    for (int64_t first = 0, last = count - 1; first < last;) {
        const uint64_t random = mix_bits((uint64_t)(first * count + last));
        const double pivot = values[first + (int64_t)(random % (uint64_t)(last - first + 1))];
        int64_t up = first, down = last;
        while (up <= down) {
            while (values[up] < pivot)
                up++;
            while (values[down] > pivot)
                down--;
            if (up <= down) {
                const double held = values[up];
                values[up++] = values[down];
                values[down--] = held;
            }
        }
        first = down < place ? up : first;
        last = up > place ? down : last;
    }
    return values[place];
}

typedef struct trial_cut {
    int32_t axis;
    double at, width, load; /* the most sampled points that a rank would hold, its halo included */
} trial_cut;

static trial_cut try_axis(sample part, int axis, int ranks, double margin) {
    const int lower_ranks = ranks / 2;
    double least = DBL_MAX, greatest = -DBL_MAX, below = 0, above = 0;
    for (int64_t k = 0; k < part.count; k++)
        part.spare[k] = part.points[k].at[axis];
    const double at = select_value(part.spare, part.count, part.count * lower_ranks / ranks);
    for (int64_t k = 0; k < part.count; k++) {
        least = SHOAL_MIN(least, part.spare[k]);
        greatest = SHOAL_MAX(greatest, part.spare[k]);
        below += part.spare[k] - at <= margin;
        above += at - part.spare[k] <= margin;
    }
    return (trial_cut){axis, at, greatest - least,
                       fmax(below / lower_ranks, above / (ranks - lower_ranks))};
}

static trial_cut choose_cut(sample part, int axes, int ranks, double margin) {
    trial_cut widest = try_axis(part, 0, ranks, margin), lightest = widest;
    for (int axis = 1; axis < axes; axis++) {
        const trial_cut tried = try_axis(part, axis, ranks, margin);
        widest = tried.width > widest.width ? tried : widest;
        lightest = tried.load < lightest.load ? tried : lightest;
    }
    return lightest.load < WORTH_ANOTHER_AXIS * widest.load ? lightest : widest;
}

/* Returns the number of the points below the cut, which now come first. */
static int64_t split_sample(sample part, trial_cut chosen) {
    int64_t below = 0;
    for (int64_t k = 0; k < part.count; k++) {
        const sampled_point point = part.points[k];
        part.points[k] = part.points[below];
        part.points[below] = point;
        below += point.at[chosen.axis] < chosen.at;
    }
    return below;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the number of ranks
static void cut_region(const rank_team *team, region_map *map, int axes, region whole, sample part,
                       int first, int ranks) {
    if (ranks == 1) {
        map->own = first == team->rank ? whole : map->own;
        return;
    }
    const trial_cut chosen =
        part.count ? choose_cut(part, axes, ranks, map->margin) : (trial_cut){.at = whole.low[0]};
    const int half = ranks / 2, axis = chosen.axis;
    map->cuts[first + half] = (cut){axis, whole.low[axis], chosen.at, whole.high[axis]};
    const int64_t below = split_sample(part, chosen);
    region lower = whole, upper = whole;
    lower.high[axis] = upper.low[axis] = chosen.at;
    cut_region(team, map, axes, lower, (sample){part.points, part.spare, below}, first, half);
    cut_region(team, map, axes, upper,
               (sample){part.points + below, part.spare, part.count - below}, first + half,
               ranks - half);
}

bool shoal_cut_space(rank_team *team, const input_points *points, region_map *map) {
    map->ranks = team->size;
    map->cuts = RESERVE_ON_HOST(team, cut, team->size);
    const scratch_mark mark = shoal_mark_scratch(team->context);
    sample taken;
    if (!take_sample(team, points, &taken))
        return false;
    region whole = {0};
    for (int axis = 0; axis < points->dimensions; axis++) {
        const bool is_periodic = map->rule.periods && map->rule.periods[axis] < INFINITY;
        whole.low[axis] = is_periodic ? 0 : -DBL_MAX;
        whole.high[axis] = is_periodic ? map->rule.periods[axis] : DBL_MAX;
    }
    cut_region(team, map, points->dimensions, whole, taken, 0, team->size);
    shoal_rewind_scratch(team->context, mark);
    return true;
}

/* Rounding keeps order, so nothing in the span is nearer by the contract's test than its ends. */
static bool reaches(const region_map *map, int axis, double value, double low, double high) {
    return (value >= low && value <= high) ||
           fabs(difference_along(&map->rule, axis, value, low)) <= map->margin ||
           fabs(difference_along(&map->rule, axis, value, high)) <= map->margin;
}

int shoal_ranks_in_reach(const region_map *map, const input_points *points, int32_t row,
                         int32_t *ranks) {
    enum { MAX_DEPTH = 32 };
    range waiting[MAX_DEPTH] = {{0, map->ranks}};
    int found = 0;
    for (int depth = 1; depth > 0;) {
        const range part = waiting[--depth];
        const int32_t middle = part.begin + (part.end - part.begin) / 2;
        if (middle == part.begin) {
            ranks[found++] = middle;
            continue;
        }
        const cut *next = &map->cuts[middle];
        const double value = input_value(points, row, next->axis);
        if (reaches(map, next->axis, value, next->at, next->high))
            waiting[depth++] = (range){middle, part.end};
        if (reaches(map, next->axis, value, next->low, next->at))
            waiting[depth++] = (range){part.begin, middle};
    }
    return found;
}
