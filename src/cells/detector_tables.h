/* A detector as kernels read it: a hash table of modules, and the designs that they share. */
#pragma once

#include "core/portable.h"

enum { MAX_MASKS = 16, EVEN_PITCH = -1, NO_DESIGN = -1 };

typedef struct sensor_axis {
    double low, pitch;
    int32_t channels;
    int32_t first_edge; /* in the detector's edges, or EVEN_PITCH */
} sensor_axis;

typedef struct __attribute__((aligned(16))) sensor_design {
    sensor_axis axes[2];
} sensor_design;

typedef struct module_entry {
    uint64_t id, geometry_id;
    double shift[2];
    int32_t design; /* NO_DESIGN in an empty slot */
    uint8_t mask;   /* an index */
    uint8_t dimensions, first_of_subspace;
} module_entry;

typedef struct detector_tables {
    const module_entry *slots; /* NULL without a detector */
    const sensor_design *designs;
    const double *edges;
    const uint64_t *masks; /* descending */
    uint64_t lowest_id, slot_count;
    int32_t mask_count;
    /* Then a module's slot is its id less the lowest. Otherwise slot_count is a power of two. */
    bool is_dense;
    bool has_geometry_ids, has_edges;
} detector_tables;

/* The slot that has this id under this mask, or the empty one where it would go. */
SHOAL_HOST_FN uint64_t probe_for_module(const detector_tables *detector, uint64_t id, int mask) {
    for (uint64_t slot = mix_bits(id + (uint64_t)mask);; slot++) {
        const module_entry *entry = &detector->slots[slot & (detector->slot_count - 1)];
        if (entry->design == NO_DESIGN || (entry->id == id && entry->mask == mask))
            return slot & (detector->slot_count - 1);
    }
}

/* NULL if the detector has no such module. */
SHOAL_FN const module_entry *find_module(const detector_tables *detector, uint64_t id) {
    if (detector->is_dense) {
        const uint64_t slot = id - detector->lowest_id;
        return slot < detector->slot_count && detector->slots[slot].design != NO_DESIGN
                   ? &detector->slots[slot]
                   : NULL;
    }
    for (int mask = 0; mask < detector->mask_count; mask++) {
        const module_entry *entry =
            &detector->slots[probe_for_module(detector, id & detector->masks[mask], mask)];
        if (entry->design != NO_DESIGN)
            return entry;
    }
    return NULL;
}

SHOAL_FN bool has_channel(const sensor_design *design, int axis, int32_t channel) {
    return (uint32_t)channel < (uint32_t)design->axes[axis].channels;
}
