/* Cutting space so that each box, with its halo, gets as much of a sample as any other. */
#include "parts/parts.h"

/* The widest axis is cut, unless another leaves this much less work. */
#define WORTH_ANOTHER_AXIS 0.95

typedef struct sample {
    spot *spots;
    double *spare;
    int64_t count;
} sample;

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
    int axis;
    double at, load; /* the most spots that a part would hold, its halo included */
} trial_cut;

static region bound_sample(sample some) {
    region box = {{DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX}, {-DBL_MAX, -DBL_MAX, -DBL_MAX, -DBL_MAX}};
    for (int64_t k = 0; k < some.count; k++)
        for (int axis = 0; axis < MAP_AXES; axis++) {
            box.low[axis] = SHOAL_MIN(box.low[axis], some.spots[k].at[axis]);
            box.high[axis] = SHOAL_MAX(box.high[axis], some.spots[k].at[axis]);
        }
    return box;
}

/* Its load is infinite if all spots have one value. */
static trial_cut try_axis(sample some, const region *box, int axis, int32_t parts, double halo) {
    const double least = box->low[axis], greatest = box->high[axis];
    if (least >= greatest)
        return (trial_cut){.load = INFINITY};
    for (int64_t k = 0; k < some.count; k++)
        some.spare[k] = some.spots[k].at[axis];
    const int32_t lower_parts = parts / 2;
    double at = select_value(some.spare, some.count, some.count * lower_parts / parts);
    if (at == least) { /* which would leave the lower parts nothing */
        at = greatest;
        for (int64_t k = 0; k < some.count; k++)
            at = some.spare[k] > least ? SHOAL_MIN(at, some.spare[k]) : at;
    }
    int64_t below = 0, above = 0;
    for (int64_t k = 0; k < some.count; k++) {
        below += (some.spare[k] < at) | (some.spare[k] - at <= halo);
        above += (some.spare[k] >= at) | (at - some.spare[k] <= halo);
    }
    return (trial_cut){axis, at,
                       fmax((double)below / lower_parts, (double)above / (parts - lower_parts))};
}

static trial_cut choose_cut(const part_map *map, sample some, int32_t parts) {
    const region box = bound_sample(some);
    int widest_axis = 0;
    for (int axis = 1; axis < SPACE_AXES; axis++)
        if (box.high[axis] - box.low[axis] > box.high[widest_axis] - box.low[widest_axis])
            widest_axis = axis;
    const trial_cut widest = try_axis(some, &box, widest_axis, parts, map->halos[widest_axis]);
    const double worthwhile = WORTH_ANOTHER_AXIS * widest.load;
    if (worthwhile <= (double)some.count / parts) /* no load is below an even share */
        return widest;
    trial_cut lightest = {.load = INFINITY};
    for (int axis = 0; axis < MAP_AXES; axis++) {
        const trial_cut tried =
            axis == widest_axis ? widest : try_axis(some, &box, axis, parts, map->halos[axis]);
        lightest = tried.load < lightest.load ? tried : lightest;
    }
    return lightest.load < worthwhile ? lightest : widest;
}

/* Returns the number of the spots below the cut, which now come first. NaN is not below. */
static int64_t split_sample(sample some, trial_cut chosen) {
    int64_t below = 0;
    for (int64_t k = 0; k < some.count; k++) {
        const spot p = some.spots[k];
        some.spots[k] = some.spots[below];
        some.spots[below] = p;
        below += p.at[chosen.axis] < chosen.at;
    }
    return below;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the number of parts
static void cut_region(const part_map *map, region whole, sample some, cut *cuts, int32_t parts) {
    if (parts == 1)
        return;
    trial_cut chosen = choose_cut(map, some, parts);
    if (chosen.load == INFINITY) /* the lower parts stay empty */
        chosen.at = whole.low[chosen.axis];
    const int32_t half = parts / 2;
    const int axis = chosen.axis;
    cuts[half] = (cut){axis, whole.low[axis], chosen.at, whole.high[axis]};
    const int64_t below = split_sample(some, chosen);
    region lower = whole, upper = whole;
    lower.high[axis] = upper.low[axis] = chosen.at;
    cut_region(map, lower, (sample){some.spots, some.spare, below}, cuts, half);
    cut_region(map, upper, (sample){some.spots + below, some.spare, some.count - below},
               cuts + half, parts - half);
}

static region all_of_space(const part_map *map) {
    region whole;
    for (int axis = 0; axis < MAP_AXES; axis++) {
        whole.low[axis] = map->periods[axis] < INFINITY ? 0 : -DBL_MAX;
        whole.high[axis] = fmin(map->periods[axis], DBL_MAX);
    }
    return whole;
}

static region box_of_part(const part_map *map, const cut *cuts, int32_t part) {
    region box = all_of_space(map);
    for (int32_t first = 0, count = map->parts; count > 1;) {
        const int32_t half = count / 2;
        const cut *next = &cuts[first + half];
        const bool is_above = part >= first + half;
        (is_above ? box.low : box.high)[next->axis] = next->at;
        first += is_above ? half : 0;
        count = is_above ? count - half : half;
    }
    return box;
}

region shoal_bound_parts(const part_map *map, const cut *cuts, range parts) {
    region all = box_of_part(map, cuts, parts.begin);
    for (int32_t part = parts.begin + 1; part < parts.end; part++) {
        const region box = box_of_part(map, cuts, part);
        for (int axis = 0; axis < MAP_AXES; axis++) {
            all.low[axis] = fmin(all.low[axis], box.low[axis]);
            all.high[axis] = fmax(all.high[axis], box.high[axis]);
        }
    }
    return all;
}

void shoal_cut_map(shoal_context *context, const part_map *map, spot *spots, int64_t count,
                   cut *cuts, int32_t parts) {
    const scratch_mark mark = shoal_mark_scratch(context);
    sample all = {spots, shoal_reserve(context, HOST_DEVICE, sizeof(double) * (size_t)count),
                  count};
    if (failed(context))
        return;
    all.count = split_sample(all, (trial_cut){.at = INFINITY});
    cuts[0] = (cut){.axis = GROUP_AXIS};
    cut_region(map, all_of_space(map), all, cuts, parts);
    shoal_rewind_scratch(context, mark);
}
