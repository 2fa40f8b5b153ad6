/* How a driver starts a kernel.
 *
 * A kernel is an inline function of a state struct and an item number. cpu/launch.h wraps it in a
 * parallel loop and cuda/launch.cuh in a CUDA kernel, by the same macros:
 *
 *   SHOAL_EACH(name, type)   void name(const type *, int32_t item)
 *   SHOAL_BRIEF(name, type)  the same, for items of a few loads, of which a thread takes several
 *   SHOAL_MARK(name, type)   bool name(const type *, int32_t item), the answers making a bitmap
 *   SHOAL_TEAM(name, type)   void name(const type *, int32_t item, int lane), on TEAM_SIZE lanes
 *   SHOAL_WARP(name, type)   void name(const type *, int32_t item), on LANES lanes in step
 *   SHOAL_HEAVY(name, type)  the same, for long items that need many registers, or WARP_MEMORY
 *   SHOAL_WORD(name, type)   void name(const type *, int32_t first, int count), on LANES lanes, for
 *                            the items of one word of a bitmap
 *
 * Each defines launch_<name>, of a type below. The launch headers also give lanes_in_step, any_lane
 * and team_min64, which do nothing special on a CPU.
 *
 * All lanes of a warp must reach least_of_lanes (for a double, least_of_all), sum_of_lanes (for 64
 * bits, wide_sum_of_lanes), union_of_lanes, lanes_where, value_of_lane and gather_lanes, which
 * orders their writes. */
#pragma once

#include "core/bitmap.h"
#include "core/builds.h"
#include "shoal.h"

typedef struct range {
    int32_t begin, end;
} range;

typedef void shoal_kernel(shoal_context *context, const void *state, int64_t items);
typedef void shoal_mark_kernel(shoal_context *context, const void *state, int64_t items,
                               bitmap_word *marks);

/* A method lists its kernels once, as X(EACH, name) and so on. These make its table from that. */
#define SHOAL_TYPE_EACH shoal_kernel
#define SHOAL_TYPE_BRIEF shoal_kernel
#define SHOAL_TYPE_TEAM shoal_kernel
#define SHOAL_TYPE_WARP shoal_kernel
#define SHOAL_TYPE_HEAVY shoal_kernel
#define SHOAL_TYPE_WORD shoal_kernel
#define SHOAL_TYPE_PROGRAM shoal_kernel /* see primitives/program.h */
#define SHOAL_TYPE_MARK shoal_mark_kernel
#define SHOAL_KERNEL_FIELD(kind, name) SHOAL_TYPE_##kind *(name);
#define SHOAL_KERNEL_ENTRY(kind, name) launch_##name,
/* For a table with further members, which are then given by name too. */
#define SHOAL_NAMED_ENTRY(kind, name) .name = launch_##name,

/* The same for a list whose kernels take different states, as X(EACH, name, type). */
#define SHOAL_TYPED_FIELD(kind, name, type) SHOAL_KERNEL_FIELD(kind, name)
#define SHOAL_TYPED_ENTRY(kind, name, type) SHOAL_KERNEL_ENTRY(kind, name)
#define SHOAL_TYPED_LAUNCHER(kind, name, type) SHOAL_##kind(name, type)
