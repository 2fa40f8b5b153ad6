/* The inside of a hierarchy, and what the calls on one share. */
#pragma once

#include "core/array.h"
#include "core/call.h"
#include "hdbscan/dendrogram.h"

struct shoal_hierarchy {
    dendrogram tree;
    shoal_buffer *buffer; /* of all its arrays */
};

/* Gives the dendrogram, which has its numbers of points and nodes, its arrays. */
bool shoal_allocate_hierarchy(shoal_context *context, shoal_hierarchy *hierarchy);

/* Runs a call whose attempts build `*building`, and hands that over if `made` is not NULL. */
void shoal_attempt_hierarchy(shoal_context *context, shoal_attempt *attempt, void *job,
                             shoal_hierarchy **building, shoal_hierarchy **made);

/* Each attempt begins with this. */
void shoal_empty_hierarchy(shoal_hierarchy *hierarchy);

/* For the start of an attempt on a hierarchy, and for the end of its checks. */
bool shoal_check_hierarchy(shoal_context *context, const shoal_hierarchy *hierarchy);
bool shoal_call_on_hierarchy(shoal_context *context, const shoal_hierarchy *hierarchy);

bool shoal_check_hierarchy_points(shoal_context *context, int64_t count);
bool shoal_check_cluster_size(shoal_context *context, int64_t min_cluster_size);

/* An output with a value for each point. */
bool shoal_check_point_output(shoal_context *context, named_array output, shoal_dtype dtype,
                              int64_t count);

/* Stages the first rows of an output that was checked as room, or fails if it has fewer. */
shoal_array shoal_stage_rows(shoal_context *context, named_array output, int64_t rows);

/* A view of memory on the computing device. */
shoal_array shoal_device_vector(const shoal_context *context, const void *data, shoal_dtype dtype,
                                int64_t length);
