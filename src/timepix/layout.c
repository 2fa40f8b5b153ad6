#include "timepix/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/context.h"

enum { CHIP_SIDE = 256, QUARTER_TURN = 90, FULL_TURN = 360, MAX_OFFSET = 1 << 30 };

static axis_map reversed(axis_map axis) {
    return (axis_map){CHIP_SIDE - 1 - axis.origin, -axis.per_column, -axis.per_row};
}

static chip_map map_of(shoal_tpx3_place place) {
    axis_map x = {.per_column = 1}, y = {.per_row = 1};
    if (place.mirrored)
        x = reversed(x);
    for (int turned = 0; turned < place.rotation; turned += QUARTER_TURN) {
        const axis_map old_x = x;
        x = reversed(y);
        y = old_x;
    }
    x.origin += place.x;
    y.origin += place.y;
    return (chip_map){x, y, true};
}

static const char *fault_of(shoal_tpx3_place place, const chip_map *maps) {
    if (place.chip < 0 || place.chip >= MAX_CHIPS)
        return "chips are numbered from 0 to 255";
    if (maps[place.chip].is_placed)
        return "it has two places";
    if (llabs(place.x) > MAX_OFFSET || llabs(place.y) > MAX_OFFSET)
        return "x and y must be from -2^30 to 2^30";
    if (place.rotation < 0 || place.rotation >= FULL_TURN || place.rotation % QUARTER_TURN)
        return "the rotation must be 0, 90, 180 or 270";
    return NULL;
}

static bool overlap(shoal_tpx3_place a, shoal_tpx3_place b) {
    return llabs((int64_t)a.x - b.x) < CHIP_SIDE && llabs((int64_t)a.y - b.y) < CHIP_SIDE;
}

bool shoal_tpx3_map_chips(shoal_context *context, const shoal_tpx3_options *options,
                          chip_map maps[MAX_CHIPS]) {
    const shoal_tpx3_place *places = options->places;
    if (options->n_places < 0 || (options->n_places > 0 && !places))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "n_places is %" PRId64 "; it must be 0, or the length of places",
                          options->n_places);
    for (int chip = 0; chip < MAX_CHIPS && options->n_places == 0; chip++)
        maps[chip] = map_of((shoal_tpx3_place){0});
    for (int64_t k = 0; k < options->n_places; k++) {
        const char *fault = fault_of(places[k], maps);
        if (fault)
            return shoal_fail(context, SHOAL_ERROR_VALUE, "chip %d of the layout: %s",
                              places[k].chip, fault);
        for (int64_t earlier = 0; earlier < k; earlier++)
            if (overlap(places[earlier], places[k]))
                return shoal_fail(context, SHOAL_ERROR_VALUE,
                                  "chips %d and %d of the layout overlap; each is %d pixels wide",
                                  places[earlier].chip, places[k].chip, CHIP_SIDE);
        maps[places[k].chip] = map_of(places[k]);
    }
    return true;
}
