/* The carrier for arrays in memory: one device or several take the parts in turn.
 *
 * The arrays' home is the GPU if they are there, and otherwise the host. Rows are dealt and labels
 * joined at home. A worker is a thread with a context of its own, which gathers a part at home,
 * clusters it on its device and grafts it. With two to a GPU, one copies while the other computes.
 *
 * Dealing and joining cost a host many times what they cost a GPU. So if one GPU has room for the
 * labels, it is their home, and the host's points stream through it in chunks for each round.
 */
#pragma once

#include <stdatomic.h>

#include "parts/parts.h"
#include "parts/turns/state.h"

/* A checked call, whose device is chosen. */
typedef struct turn_request {
    shoal_context *context;
    const dbscan_call *call;
    const shoal_array *points;
} turn_request;

/* How the memory is divided. It is changed after each shortage. */
typedef struct turn_plan {
    shoal_device device, home;
    int gpus, workers;
    size_t device_bytes, home_bytes; /* all that may be used; the first is for each GPU */
    size_t point_bytes;              /* that a worker is expected to take on its device */
    int64_t rival_room;
    int32_t chunk_rows; /* 0 unless the points are streamed */
} turn_plan;

typedef struct turn_job {
    shoal_context *context;
    const dbscan_call *call;
    const shoal_array *points;
    turn_plan plan;

    whole_problem whole;
    deal_state deal;
    shoal_array labels, core; /* at home */
    forest_state forest;
    const cut *cuts;
    int32_t parts, *sizes, largest; /* 0 until they are counted */
    bool can_cut_finer, streams_in_vain;

    /* The parts that are listed, which the workers take one by one. */
    copies listed;
    range round;
    atomic_int next_part, parts_done;
    atomic_int_fast64_t rivals;
    atomic_bool has_stopped;
} turn_job;

typedef struct turn_outcome {
    int32_t clusters, parts, largest_part;
    size_t needed_bytes; /* roughly, if memory was too short */
} turn_outcome;

turn_outcome shoal_dbscan_in_turns(const turn_request *request);

/* ---- plan.c ---- */

/* Whether the work is for several GPUs, or sure not to fit. */
bool shoal_must_take_turns(const turn_request *job);

/* Whether turns could cure the failure of a call on all points at once. */
bool shoal_may_take_turns(const turn_request *job);

void shoal_plan_turns(turn_job *job);

/* What the parts that are listed together may take at home. */
size_t shoal_round_bytes(const turn_job *job);

/* The share of the home's memory that the tallies get, or with them a chunk. */
enum { TALLY_SHARE = 16 };

/* Cuts space until every part is expected to fit, and counts their copies. */
bool shoal_cut_to_fit(turn_job *job);

/* After a shortage. Returns whether to try again; if not, the call has failed. */
bool shoal_replan_turns(turn_job *job);
size_t shoal_estimate_need(const turn_job *job);

/* ---- chunks.c ---- */

/* Where the whole of the points can be read. */
static inline shoal_device source_of(const turn_plan *plan) {
    return plan->chunk_rows ? HOST_DEVICE : plan->home;
}

/* Each streams all points once: to fill the sizes, to plant the rows, and to fill all columns of
 * the round's parts. */
void shoal_count_chunks(turn_job *job);
void shoal_plant_chunks(turn_job *job);
void shoal_gather_chunks(turn_job *job);

/* ---- workers.c ---- */

typedef struct work_crew work_crew;

work_crew *shoal_hire_workers(turn_job *job);
void shoal_work_through_round(work_crew *crew);
void shoal_dismiss_workers(work_crew *crew);

/* ---- forest.c ---- */

void shoal_plant_forest(turn_job *job);

/* On a worker's context, which it leaves computing at home. `held` is there. */
void shoal_graft_part(shoal_context *context, turn_job *job, part_state part, const copies *held);

/* Returns the number of clusters. */
int32_t shoal_number_forest(turn_job *job);
