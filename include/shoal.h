/* shoal: the connected groups in points, detector cells and graphs, and the scans beneath them, on
 * CPU threads and CUDA.
 *
 * This header is the whole C API and needs no CUDA header. docs/contract.md defines the results,
 * and shoal.hpp adds types for C++.
 *
 * - The library never prints, exits or aborts. A call that fails returns a status, leaves a message
 *   in its context and keeps that context usable. Its outputs are then unspecified.
 * - Inputs are never changed, unless one is also given as an output. A call returns when its
 *   outputs are complete, on the GPU too, unless its name ends in _async.
 * - Enumerations and structs grow only at the end. A struct that can grow begins with its size, so
 *   a program built against one release runs with every later one.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef SHOAL_H
#define SHOAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version of this header. For #if, 1.2.3 has the number 10203. */
#define SHOAL_VERSION_MAJOR 0
#define SHOAL_VERSION_MINOR 2
#define SHOAL_VERSION_PATCH 0
#define SHOAL_VERSION_NUMBER                                                                       \
    (SHOAL_VERSION_MAJOR * 10000 + SHOAL_VERSION_MINOR * 100 + SHOAL_VERSION_PATCH)
#define SHOAL_VERSION "0.2.0"
#ifdef _WIN32
#define SHOAL_API /* the DLL is linked with a list of these names */
#else
#define SHOAL_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---------------------------------------------------------------------------------- */

typedef enum shoal_status {
    SHOAL_OK = 0,
    SHOAL_ERROR_VALUE = 1,     /* an argument has a wrong value or shape */
    SHOAL_ERROR_TYPE = 2,      /* an array has a wrong dtype */
    SHOAL_ERROR_MEMORY = 3,    /* an allocation failed or would pass the memory limit */
    SHOAL_ERROR_DEVICE = 4,    /* the GPU is absent or failed */
    SHOAL_ERROR_CANCELLED = 5, /* the progress callback asked to stop */
    SHOAL_ERROR_INTERNAL = 6   /* a fault in shoal */
} shoal_status;

/* Its enumerator, such as "SHOAL_ERROR_VALUE", or "unknown" for any other number. */
SHOAL_API const char *shoal_status_name(shoal_status status);

/* ---- Devices --------------------------------------------------------------------------------- */

typedef enum shoal_device_type {
    SHOAL_DEVICE_CPU = 0,
    SHOAL_DEVICE_CUDA = 1,
    /* For contexts only: the GPU of GPU arrays, and for host arrays the thread's current GPU where
       that is faster. */
    SHOAL_DEVICE_AUTO = 2,
    /* For contexts only: shoal_dbscan deals parts of host arrays out to every GPU. Other work goes
       to the GPU of its arrays, or else to the thread's current one. */
    SHOAL_DEVICE_ALL_CUDA = 3
} shoal_device_type;

typedef struct shoal_device {
    shoal_device_type type;
    int32_t index; /* the CUDA device number; 0 for the other types */
} shoal_device;

/* Reads "auto", "cpu", "cuda", "cuda:N" or "cuda:all". Anything else is SHOAL_ERROR_VALUE. */
SHOAL_API shoal_status shoal_device_parse(const char *name, shoal_device *device);

/* The version of the library that is running, in the form of SHOAL_VERSION. */
SHOAL_API const char *shoal_version(void);

/* The CPU code in use: "baseline", "avx2" or "avx512". It is the best that the processor has,
 * unless the environment variable SHOAL_ISA names a lower one. */
SHOAL_API const char *shoal_instruction_set(void);

/* OMP_NUM_THREADS if that is set. Otherwise the number of CPUs that this process may run on, or
 * its control group's quota if that is lower. */
SHOAL_API int shoal_default_threads(void);

/* The number of usable GPUs. If there is none and `why_none` is not NULL, it receives the reason,
 * a string that lives as long as the library. */
SHOAL_API int shoal_gpu_count(const char **why_none);

typedef struct shoal_gpu_info {
    size_t size; /* set this to sizeof(shoal_gpu_info) */
    char name[256];
    uint64_t memory_bytes;
    int32_t compute_major, compute_minor;
} shoal_gpu_info;

SHOAL_API shoal_status shoal_gpu_describe(int index, shoal_gpu_info *info);

/* The GPU whose memory holds `address`, or for managed and pinned memory the thread's current GPU.
 * Any other address is on the CPU. */
SHOAL_API shoal_device shoal_device_of(const void *address);

/* ---- Arrays ---------------------------------------------------------------------------------- */

typedef enum shoal_dtype {
    SHOAL_BOOL = 1, /* one byte */
    SHOAL_INT8 = 2,
    SHOAL_UINT8 = 3,
    SHOAL_INT16 = 4,
    SHOAL_UINT16 = 5,
    SHOAL_INT32 = 6,
    SHOAL_UINT32 = 7,
    SHOAL_INT64 = 8,
    SHOAL_UINT64 = 9,
    SHOAL_FLOAT32 = 10,
    SHOAL_FLOAT64 = 11,
    SHOAL_COMPLEX64 = 12, /* two float32, the real part first */
    SHOAL_COMPLEX128 = 13
} shoal_dtype;

#define SHOAL_MAX_RANK 4

/* A borrowed view. Element (i, j, ...) is at data + i * strides[0] + j * strides[1] + ... bytes.
 * Strides may be negative, in an input also zero, and nothing need be aligned. An array may lie on
 * another device than the one that computes: it is then copied there, or back. */
typedef struct shoal_array {
    void *data;
    shoal_dtype dtype;
    int32_t rank; /* 1 to SHOAL_MAX_RANK */
    shoal_device device;
    int64_t shape[SHOAL_MAX_RANK];
    int64_t strides[SHOAL_MAX_RANK];
} shoal_array;

/* Views of packed host memory, the matrix row by row. For GPU memory, set `device` afterwards. */
SHOAL_API shoal_array shoal_vector(const void *data, shoal_dtype dtype, int64_t length);
SHOAL_API shoal_array shoal_matrix(const void *data, shoal_dtype dtype, int64_t rows,
                                   int64_t columns);

/* ---- Contexts -------------------------------------------------------------------------------- */

/* Holds settings and scratch memory, and has one caller at a time. All contexts share the process's
 * threads. The scratch is kept, so a repeated call allocates nothing. A context survives fork(),
 * but CUDA does not: in the child of a process that used it, a CUDA device is an error and
 * SHOAL_DEVICE_AUTO takes the CPU. */
typedef struct shoal_context shoal_context;

/* A context on SHOAL_DEVICE_AUTO with the default threads, or NULL if there is no memory for it. */
SHOAL_API shoal_context *shoal_context_create(void);
SHOAL_API void shoal_context_destroy(shoal_context *context);

/* Why the last call on this context failed, or "". Valid until the next call on it. */
SHOAL_API const char *shoal_context_error(const shoal_context *context);

/* What the last computing call on this context did that was not planned, or "". If
 * SHOAL_DEVICE_AUTO sends host arrays to a GPU and its memory, or the limit on that, runs out, or
 * that GPU cannot be used, the call frees its GPU scratch, runs on the CPU and says so here. Valid
 * until the next call. */
SHOAL_API const char *shoal_context_warning(const shoal_context *context);

/* Chooses where calls compute. A GPU that is not there is SHOAL_ERROR_DEVICE. */
SHOAL_API shoal_status shoal_context_set_device(shoal_context *context, shoal_device device);

/* The most CPU threads a call uses, the caller's included: 1 to 1024, or 0 for the default. */
SHOAL_API shoal_status shoal_context_set_threads(shoal_context *context, int threads);

/* The cudaStream_t that GPU work is queued on, behind earlier work. NULL: the default. */
SHOAL_API shoal_status shoal_context_set_stream(shoal_context *context, void *stream);

typedef struct shoal_allocator {
    /* Returns memory on `device`, aligned to 64 bytes (256 on a GPU), or NULL. */
    void *(*allocate)(void *user, shoal_device device, size_t bytes);
    void (*release)(void *user, shoal_device device, void *memory, size_t bytes);
    void *user;
} shoal_allocator;

/* Frees the scratch, and takes later scratch and buffers from `allocator` (NULL: the default). */
SHOAL_API shoal_status shoal_context_set_allocator(shoal_context *context,
                                                   const shoal_allocator *allocator);

/* An allocator that also gets a stream, as cudaMallocAsync and the pools of RMM and PyTorch want.
 * GPU memory need be ready only for work that is queued on that stream, and host memory at once.
 *
 * Scratch comes and goes with the stream that the context has at that moment. A buffer, or anything
 * else that may outlive its context, is released with the stream that it was allocated with. */
typedef struct shoal_stream_allocator {
    size_t size; /* set this to sizeof(shoal_stream_allocator) */
    void *(*allocate)(void *user, shoal_device device, size_t bytes, void *stream);
    void (*release)(void *user, shoal_device device, void *memory, size_t bytes, void *stream);
    void *user;
} shoal_stream_allocator;

/* As shoal_context_set_allocator. A context has one allocator, of either kind. */
SHOAL_API shoal_status shoal_context_set_stream_allocator(shoal_context *context,
                                                          const shoal_stream_allocator *allocator);

/* The most scratch to hold on the host (SHOAL_DEVICE_CPU) or on the GPU (SHOAL_DEVICE_CUDA). A call
 * that needs more fails and names its need, unless it can work in parts, as shoal_dbscan does.
 * SIZE_MAX, the default, is no limit. */
SHOAL_API shoal_status shoal_context_set_memory_limit(shoal_context *context,
                                                      shoal_device_type where, size_t bytes);

/* The scratch now held, on the host and the GPU together. */
SHOAL_API size_t shoal_context_scratch_bytes(const shoal_context *context);
SHOAL_API void shoal_context_release_memory(shoal_context *context);

/* Runs on the caller's thread as each phase begins, and about 20 times a second within a long one.
 * `fraction` estimates the share of the call that is done and never falls. Return false to cancel.
 * The callback must not use the context. */
typedef bool (*shoal_progress_fn)(void *user, const char *phase, double fraction);

SHOAL_API shoal_status shoal_context_set_progress(shoal_context *context, shoal_progress_fn report,
                                                  void *user);

typedef struct shoal_phase {
    const char *name; /* names and their number may change between releases */
    double seconds;
} shoal_phase;

/* Whether calls time their phases. Off by default, since on a GPU it waits after each phase. */
SHOAL_API shoal_status shoal_context_set_timing(shoal_context *context, bool enabled);

/* How many phases the last call timed. `phases` receives them, valid until the next call. */
SHOAL_API int shoal_context_phases(const shoal_context *context, const shoal_phase **phases);

/* ---- Buffers --------------------------------------------------------------------------------- */

/* Owns the memory of one array. It may outlive its context. */
typedef struct shoal_buffer shoal_buffer;

/* Allocates an uninitialised, packed, row-major array of the dtype, shape and device of `like`. */
SHOAL_API shoal_status shoal_buffer_create(shoal_context *context, const shoal_array *like,
                                           shoal_buffer **buffer);
SHOAL_API const shoal_array *shoal_buffer_array(const shoal_buffer *buffer);
SHOAL_API void shoal_buffer_destroy(shoal_buffer *buffer);

/* Copies between arrays of one dtype and shape, whatever their strides, host to GPU or back too. */
SHOAL_API shoal_status shoal_copy(shoal_context *context, const shoal_array *source,
                                  const shoal_array *destination);

/* ---- Event loops ----------------------------------------------------------------------------- */

/* A call whose name ends in _async only queues work on the context's stream. It allocates nothing,
 * waits for nothing and reports no progress, so a CUDA graph can capture it. On a CPU it does the
 * work at once.
 *
 * - Its scratch comes from a shoal_reserve_ function, which takes the context's device (not
 *   SHOAL_DEVICE_AUTO) and a capacity. That scratch stays where it is until a greater capacity is
 *   reserved, the allocator is changed or the memory is released. The calls that share it must not
 *   run at the same time.
 * - Its arrays must be aligned and on that device, and its outputs packed. Their shapes are
 *   capacities. The lengths are read from the device as the work runs; NULL means the capacity.
 * - Its status covers the arguments. What it finds in the data goes to a shoal_outcome. */

typedef enum shoal_fault {
    SHOAL_FAULT_NONE = 0,
    SHOAL_FAULT_LENGTH = 1,   /* a length on the device is negative, or above the capacity */
    SHOAL_FAULT_ROOM = 2,     /* an output is too short; `index` is the length that it needs */
    SHOAL_FAULT_NODE = 3,     /* edge `index` has a node id outside the graph */
    SHOAL_FAULT_VALUE = 4,    /* the activation of cell `index` is not finite, or is kept below 0 */
    SHOAL_FAULT_UNSORTED = 5, /* cell `index` is out of order, or its module came up before */
    SHOAL_FAULT_MODULE = 6,   /* the module of cell `index` is not in the detector */
    SHOAL_FAULT_CHANNEL = 7,  /* a channel of cell `index` is out of range */
    SHOAL_FAULT_TIME = 8      /* the time of cell `index` is not finite */
} shoal_fault;

/* Lies on the computing device, and never grows. */
typedef struct shoal_outcome {
    int64_t count;  /* what the call counts, or 0 after a fault: fit to be another call's length */
    int64_t index;  /* the first item at fault, or -1 */
    int32_t status; /* SHOAL_OK or SHOAL_ERROR_VALUE */
    int32_t fault;  /* a shoal_fault */
} shoal_outcome;

/* ---- Spaces ---------------------------------------------------------------------------------- */

typedef enum shoal_metric {
    SHOAL_METRIC_EUCLIDEAN = 0,
    SHOAL_METRIC_MANHATTAN = 1,
    SHOAL_METRIC_CHEBYSHEV = 2,
    SHOAL_METRIC_COSINE = 3,    /* 1 - the cosine. A zero vector neighbours only itself. */
    SHOAL_METRIC_GEO = 4,       /* great circles in metres, for (latitude, longitude) in degrees */
    SHOAL_METRIC_HAVERSINE = 5, /* the same, with all in radians */
    SHOAL_METRIC_SKY = 6        /* for (right ascension, declination), with all in degrees */
} shoal_metric;

typedef enum shoal_nan_rule {
    SHOAL_NAN_IS_ERROR = 0,
    /* A row with NaN or infinity is noise and nobody's neighbour. Not for radius graphs. */
    SHOAL_NAN_IS_NOISE = 1
} shoal_nan_rule;

/* What makes two points neighbours, beside their distance. Zeros are the defaults, and a NULL space
 * has them all. */
typedef struct shoal_space {
    size_t size; /* set this to sizeof(shoal_space) */
    shoal_metric metric;
    shoal_nan_rule on_nan;
    /* Optional, on the host: the periodic length of each axis, or 0 for an open one. Points outside
     * are wrapped. Only for the first three metrics. */
    const double *box;
    int64_t box_axes;
    /* Optional: any integer for each point. Points of different groups are never neighbours. A call
     * with queries then needs theirs too. */
    const shoal_array *groups, *query_groups;
    /* Optional: SHOAL_BOOL for each point. Where it is false, the point is not read, is nobody's
     * neighbour and has none. */
    const shoal_array *mask;
    /* Optional: a finite real number for each point. Neighbours then also differ by at most
     * `time_eps`, which integers do exactly. Only for shoal_dbscan, and for the radius graph or
     * degrees of points without queries. */
    const shoal_array *time;
    double time_eps;
} shoal_space;

/* ---- DBSCAN ---------------------------------------------------------------------------------- */

typedef struct shoal_dbscan_options {
    size_t size;
    /* The greatest distance between neighbours, from 1e-150 to 1e150. It has no default. */
    double eps;
    /* A point with this many neighbours, itself included, is core. Default 5; 1 gives
     * friends-of-friends. */
    int64_t min_samples;
    /* Clusters with fewer members become noise, and the rest are renumbered in order. Core flags
     * stay as they are. Default 1. */
    int64_t min_cluster_size;
    /* Optional output: SHOAL_BOOL of shape (n), true for core points. */
    const shoal_array *core;
    const shoal_space *space;
    /* Optional: a finite real number for each point, of any sign. A point is then core if its
     * neighbours' weights, its own included, add up to min_samples. */
    const shoal_array *weights;
} shoal_dbscan_options;

/* Fills in the defaults. Pass sizeof *options. */
SHOAL_API void shoal_dbscan_options_init(shoal_dbscan_options *options, size_t size);

typedef struct shoal_dbscan_info {
    size_t size; /* set this to sizeof(shoal_dbscan_info) */
    int64_t n_clusters;
    shoal_device device; /* where the work was done */
    /* Only over MPI: the points that this rank clustered, its halo included, and what it sent. */
    int64_t points_held, bytes_sent;
    int64_t n_parts; /* that space was cut into: 1 if all points were clustered at once */
} shoal_dbscan_info;

/* Clusters `points`: finite float32 or float64 values of shape (n, d), or (n) for one dimension,
 * with n below 2^31.
 *
 * `labels`, SHOAL_INT32 of shape (n), receives each point's cluster, or -1 for noise. Clusters are
 * numbered from 0 by their lowest core point, and a border point takes the lowest number in reach.
 * `info` may be NULL.
 *
 * Memory is O(n d) whatever eps is. docs/contract.md has the times. If the scratch would pass its
 * limit or a GPU's memory, points of up to three columns are clustered in parts, with the same
 * result. Other threads may then call the context's allocator, one at a time. */
SHOAL_API shoal_status shoal_dbscan(shoal_context *context, const shoal_array *points,
                                    const shoal_dbscan_options *options, const shoal_array *labels,
                                    shoal_dbscan_info *info);

/* The same for a graph in compressed rows: point i has the neighbours from neighbors[offsets[i]] up
 * to neighbors[offsets[i + 1]], in any order. Both are vectors of any integers, and `eps` and
 * `space` are not used.
 *
 * A point counts itself once, stored or not, and every other entry of its own row. A link that is
 * stored either way joins two core points, or a border point to a core point. */
SHOAL_API shoal_status shoal_dbscan_graph(shoal_context *context, const shoal_array *offsets,
                                          const shoal_array *neighbors,
                                          const shoal_dbscan_options *options,
                                          const shoal_array *labels, shoal_dbscan_info *info);

typedef struct shoal_predict_options {
    size_t size;
    double eps; /* these two as they were for the clustering */
    const shoal_space *space;
} shoal_predict_options;

SHOAL_API void shoal_predict_options_init(shoal_predict_options *options, size_t size);

/* Labels m new points as DBSCAN does its border points. `labels` and `core`, of any integers, are
 * the clustering of `points`. `predicted`, SHOAL_INT32 of shape (m), receives for each query the
 * lowest label among the core points in reach that have one, or -1. */
SHOAL_API shoal_status shoal_predict(shoal_context *context, const shoal_array *points,
                                     const shoal_array *labels, const shoal_array *core,
                                     const shoal_array *queries,
                                     const shoal_predict_options *options,
                                     const shoal_array *predicted);

/* ---- Choosing eps ---------------------------------------------------------------------------- */

typedef struct shoal_k_options {
    size_t size;
    int64_t k; /* from 1 to n, the point itself included, as min_samples is. Default 5. */
    const shoal_space *space;
} shoal_k_options;

SHOAL_API void shoal_k_options_init(shoal_k_options *options, size_t size);

/* `distances`, SHOAL_FLOAT64 of shape (n), receives each point's distance to its k-th nearest. It
 * is rounded up, to at least 1e-150, so that as eps it makes the point core. It is infinite if no
 * eps would, and NaN for a row that on_nan leaves out. */
SHOAL_API shoal_status shoal_k_distances(shoal_context *context, const shoal_array *points,
                                         const shoal_k_options *options,
                                         const shoal_array *distances);

#define SHOAL_EPS_SAMPLE 16384

typedef struct shoal_eps_info {
    size_t size; /* set this to sizeof(shoal_eps_info) */
    double eps;
    int64_t n_sampled;
    shoal_device device; /* where the work was done */
} shoal_eps_info;

/* The knee of the sorted k-distances of a fixed sample of the points, for a k of at least 2.
 * `curve`, unless NULL, is SHOAL_FLOAT64 of shape (SHOAL_EPS_SAMPLE), and receives the n_sampled
 * finite ones in ascending order. */
SHOAL_API shoal_status shoal_suggest_eps(shoal_context *context, const shoal_array *points,
                                         const shoal_k_options *options, const shoal_array *curve,
                                         shoal_eps_info *info);

/* ---- Describing clusters --------------------------------------------------------------------- */

typedef struct shoal_summary_options {
    size_t size;
    const shoal_space *space;   /* only its metric and box are used */
    const shoal_array *weights; /* optional, as for DBSCAN */
    /* Vectors with a real number for each point, to be summed up for each cluster. */
    const shoal_array *values;
    int64_t n_values;
    bool oriented; /* for up to 3 dimensions and the first three metrics */
    bool members;
} shoal_summary_options;

SHOAL_API void shoal_summary_options_init(shoal_summary_options *options, size_t size);

/* A row for each label, ascending, on the points' device. docs/points.md defines the columns. */
typedef struct shoal_summary {
    size_t size; /* set this to sizeof(shoal_summary) */
    int64_t n_clusters;
    shoal_device device;                    /* where the work was done */
    shoal_buffer *cluster, *sizes;          /* SHOAL_INT64 */
    shoal_buffer *weight;                   /* SHOAL_FLOAT64, as are the next four */
    shoal_buffer *centroid, *lower, *upper; /* of shape (n_clusters, d) */
    shoal_buffer *radius;
    shoal_buffer *representative; /* SHOAL_INT32 */
    /* The others are NULL unless they were asked for. */
    shoal_buffer *value_sums, *value_means, *value_stds; /* SHOAL_FLOAT64, (n_values, n_clusters) */
    /* SHOAL_FLOAT64: a box that holds the cluster. Its axes are the rows of a rotation, of shape
     * (n_clusters, d, d). Its centre and its full lengths, longest first, are (n_clusters, d). */
    shoal_buffer *axes, *box_centre, *extents;
    /* Row k has the points from members[offsets[k]] up to members[offsets[k + 1]], ascending. */
    shoal_buffer *offsets, *members; /* SHOAL_INT64 and SHOAL_INT32 */
} shoal_summary;

/* `labels` has any integer for each point. Points with a negative one are not read. After a failure
 * the buffers are NULL. */
SHOAL_API shoal_status shoal_summarize(shoal_context *context, const shoal_array *points,
                                       const shoal_array *labels,
                                       const shoal_summary_options *options,
                                       shoal_summary *summary);

/* Destroys its buffers. To keep one, take it out and leave NULL. */
SHOAL_API void shoal_summary_release(shoal_summary *summary);

/* ---- Radius graphs --------------------------------------------------------------------------- */

typedef struct shoal_radius_options {
    size_t size;
    /* As eps is for DBSCAN, or with max_neighbors also infinite. It has no default. */
    double radius;
    /* Optional: the rows are for these points, of as many columns, and not for the points
     * themselves. */
    const shoal_array *queries;
    /* A longer row keeps its nearest, and of equally near ones the lowest. Default INT64_MAX. */
    int64_t max_neighbors;
    /* Whether a point is in its own row, as the first of its max_neighbors. Not used
     * with queries. */
    bool include_self;
    const shoal_space *space; /* distances are then in its units too */
} shoal_radius_options;

SHOAL_API void shoal_radius_options_init(shoal_radius_options *options, size_t size);

typedef struct shoal_radius_info {
    size_t size; /* set this to sizeof(shoal_radius_info) */
    int64_t n_edges;
    shoal_device device; /* where the work was done */
} shoal_radius_info;

/* The points within the radius of each of m points or queries, which are as for shoal_dbscan.
 *
 * `offsets` is SHOAL_INT64 of shape (m + 1). `neighbors` receives a new buffer of SHOAL_INT32 on
 * the device of `offsets`, in which row i is offsets[i] up to offsets[i + 1], ascending.
 * `distances`, unless NULL, receives one of SHOAL_FLOAT64 beside it. The caller destroys them;
 * after a failure they are NULL. If they would pass the memory or its limit, the message names the
 * number of edges. `info` may be NULL. */
SHOAL_API shoal_status shoal_radius_graph(shoal_context *context, const shoal_array *points,
                                          const shoal_radius_options *options,
                                          const shoal_array *offsets, shoal_buffer **neighbors,
                                          shoal_buffer **distances, shoal_radius_info *info);

/* Only the lengths of those rows: SHOAL_INT32 of shape (m). */
SHOAL_API shoal_status shoal_radius_degrees(shoal_context *context, const shoal_array *points,
                                            const shoal_radius_options *options,
                                            const shoal_array *degrees, shoal_radius_info *info);

/* Compressed rows as an edge list: a new buffer of SHOAL_INT64 and shape (2, E), on the device of
 * `neighbors`, with (row, neighbour) for each entry.
 *
 * With `each_pair_once` it has (lower, higher) for every two points of which either stores the
 * other, sorted. For that the rows must ascend, and be those of the points themselves. */
SHOAL_API shoal_status shoal_graph_edges(shoal_context *context, const shoal_array *offsets,
                                         const shoal_array *neighbors, bool each_pair_once,
                                         shoal_buffer **edges);

/* ---- Nearest neighbours ---------------------------------------------------------------------- */

typedef struct shoal_knn_options {
    size_t size;
    int64_t k; /* the length of a row, from 1 to 2^31 - 1. It has no default. */
    /* Optional: the rows are for these points, of as many columns, and not for the points
     * themselves. */
    const shoal_array *queries;
    const shoal_space *space;
    bool include_self; /* whether a point leads its own row. Not used with queries. */
} shoal_knn_options;

SHOAL_API void shoal_knn_options_init(shoal_knn_options *options, size_t size);

typedef struct shoal_knn_info {
    size_t size;         /* set this to sizeof(shoal_knn_info) */
    shoal_device device; /* where the work was done */
} shoal_knn_info;

/* The k points nearest to each of m points or queries, which are as for shoal_dbscan.
 *
 * `indices`, SHOAL_INT32 of shape (m, k), receives them in ascending order of the contract's
 * measure, and of equals the lowest first. `distances`, unless NULL, is SHOAL_FLOAT64 of that
 * shape. A distance is the least eps that makes its pair neighbours, or 0 for copies. A row with
 * too few points in reach, or one that on_nan leaves out, is filled with -1 and infinity. `info`
 * may be NULL. */
SHOAL_API shoal_status shoal_knn(shoal_context *context, const shoal_array *points,
                                 const shoal_knn_options *options, const shoal_array *indices,
                                 const shoal_array *distances, shoal_knn_info *info);

/* Points that are ready to be searched. An index owns its memory and never changes, so it may serve
 * several contexts at once or outlive them; the allocator that it came from must last as long. */
typedef struct shoal_index shoal_index;

/* On the device that the context would search these points on. `space` may be NULL. After a failure
 * `index` is NULL. */
SHOAL_API shoal_status shoal_index_create(shoal_context *context, const shoal_array *points,
                                          const shoal_space *space, shoal_index **index);
SHOAL_API void shoal_index_destroy(shoal_index *index);

typedef struct shoal_index_info {
    size_t size; /* set this to sizeof(shoal_index_info) */
    /* The index's own packed copies of what it was made from, on its device. `groups` is NULL if it
     * has none. They last as long as it does. */
    const shoal_array *points, *groups;
    size_t bytes; /* of all that it holds */
} shoal_index_info;

SHOAL_API shoal_status shoal_index_describe(const shoal_index *index, shoal_index_info *info);

/* The calls of the same names, with an index in place of the points. They compute on its device,
 * whatever the context's, and in its space: of the options' space only query_groups is read. */
SHOAL_API shoal_status shoal_index_knn(shoal_context *context, const shoal_index *index,
                                       const shoal_knn_options *options, const shoal_array *indices,
                                       const shoal_array *distances, shoal_knn_info *info);
SHOAL_API shoal_status shoal_index_radius_graph(shoal_context *context, const shoal_index *index,
                                                const shoal_radius_options *options,
                                                const shoal_array *offsets,
                                                shoal_buffer **neighbors, shoal_buffer **distances,
                                                shoal_radius_info *info);
SHOAL_API shoal_status shoal_index_radius_degrees(shoal_context *context, const shoal_index *index,
                                                  const shoal_radius_options *options,
                                                  const shoal_array *degrees,
                                                  shoal_radius_info *info);
SHOAL_API shoal_status shoal_index_predict(shoal_context *context, const shoal_index *index,
                                           const shoal_array *labels, const shoal_array *core,
                                           const shoal_array *queries,
                                           const shoal_predict_options *options,
                                           const shoal_array *predicted);

/* ---- HDBSCAN --------------------------------------------------------------------------------- */

/* The clusters of some points at every eps. Like an index, it owns its memory, never changes, and
 * may serve several contexts at once. The calls that take one compute on its device. */
typedef struct shoal_hierarchy shoal_hierarchy;

typedef enum shoal_selection {
    SHOAL_SELECT_EOM = 0, /* the clusters of the greatest total stability */
    SHOAL_SELECT_LEAF = 1 /* those that do not split */
} shoal_selection;

typedef struct shoal_hdbscan_options {
    size_t size;
    /* For the hierarchy. A core distance is that to the min_samples-th nearest point, itself
     * included. The default, 0, stands for min_cluster_size, and 1 gives single linkage. */
    int64_t min_samples;
    const shoal_space *space; /* not used for a graph */
    double alpha;             /* only for a graph: what divides an edge's distance. Default 1. */

    /* For the selection. */
    int64_t min_cluster_size; /* at least 2. Default 5. */
    int64_t max_cluster_size; /* only for SHOAL_SELECT_EOM. Default INT64_MAX. */
    double epsilon;           /* splits below this height are undone. Default 0. */
    shoal_selection method;
    bool allow_single_cluster; /* whether a whole group may be one cluster */

    /* Optional outputs: SHOAL_FLOAT64 of shape (n). A core distance is infinite if no eps makes the
     * point core, and NaN for a row that on_nan leaves out. */
    const shoal_array *probabilities, *outlier_scores, *core_distances;
    /* Optional output, for predictions: SHOAL_FLOAT64 with room for each cluster, of which there
     * are at most n / min_cluster_size. The greatest height at which a new point joins it. */
    const shoal_array *limits;
} shoal_hdbscan_options;

SHOAL_API void shoal_hdbscan_options_init(shoal_hdbscan_options *options, size_t size);

typedef struct shoal_hdbscan_info {
    size_t size; /* set this to sizeof(shoal_hdbscan_info) */
    int64_t n_clusters;
    shoal_device device; /* where the work was done */
} shoal_hdbscan_info;

/* Clusters up to 10^9 `points`, which are as for shoal_dbscan. docs/contract.md has the rules.
 *
 * `labels`, SHOAL_INT32 of shape (n), receives each point's cluster, or -1 for noise. Clusters are
 * numbered from 0 by their lowest member. `hierarchy`, unless NULL, receives a new one, or NULL
 * after a failure. `info` may be NULL. */
SHOAL_API shoal_status shoal_hdbscan(shoal_context *context, const shoal_array *points,
                                     const shoal_hdbscan_options *options,
                                     const shoal_array *labels, shoal_hierarchy **hierarchy,
                                     shoal_hdbscan_info *info);

/* The same for a graph as shoal_dbscan_graph takes it, with a float for each entry in `distances`.
 * Without `offsets` and `neighbors`, `distances` is a whole matrix of shape (n, n).
 *
 * A distance is at least 0, or infinite for no edge. For its core distance a point counts itself
 * once, stored or not, and every other entry of its own row. An edge stored either way joins. */
SHOAL_API shoal_status shoal_hdbscan_graph(shoal_context *context, const shoal_array *offsets,
                                           const shoal_array *neighbors,
                                           const shoal_array *distances,
                                           const shoal_hdbscan_options *options,
                                           const shoal_array *labels, shoal_hierarchy **hierarchy,
                                           shoal_hdbscan_info *info);

SHOAL_API void shoal_hierarchy_destroy(shoal_hierarchy *hierarchy);

typedef struct shoal_hierarchy_info {
    size_t size; /* set this to sizeof(shoal_hierarchy_info) */
    int64_t n_points;
    shoal_device device;
    size_t bytes; /* of all that it holds */
} shoal_hierarchy_info;

SHOAL_API shoal_status shoal_hierarchy_describe(const shoal_hierarchy *hierarchy,
                                                shoal_hierarchy_info *info);

/* Selects again, with no new search. The options for the hierarchy are not used. */
SHOAL_API shoal_status shoal_hierarchy_select(shoal_context *context,
                                              const shoal_hierarchy *hierarchy,
                                              const shoal_hdbscan_options *options,
                                              const shoal_array *labels, shoal_hdbscan_info *info);

/* The labels of shoal_dbscan at this eps for the core points, and -1 for the others. Clusters with
 * fewer core points than `min_cluster_size` become noise, and the rest are renumbered in order. */
SHOAL_API shoal_status shoal_hierarchy_cut(shoal_context *context, const shoal_hierarchy *hierarchy,
                                           double eps, int64_t min_cluster_size,
                                           const shoal_array *labels, shoal_hdbscan_info *info);

/* A row for each eps at which the cut changes, ascending: its clusters, its noise and the size of
 * its largest cluster. `eps` is SHOAL_FLOAT64 and the others are SHOAL_INT32. Each needs room for
 * `n_rows`, which is at most 2 n. */
SHOAL_API shoal_status shoal_hierarchy_sweep(shoal_context *context,
                                             const shoal_hierarchy *hierarchy,
                                             const shoal_array *eps, const shoal_array *n_clusters,
                                             const shoal_array *noise, const shoal_array *largest,
                                             int64_t *n_rows);

/* SciPy's linkage matrix: SHOAL_FLOAT64 of shape (n - 1, 4). */
SHOAL_API shoal_status shoal_hierarchy_linkage(shoal_context *context,
                                               const shoal_hierarchy *hierarchy,
                                               const shoal_array *linkage);

/* The condensed tree: a row for each cluster or point that leaves a cluster, with the lambda at
 * which it does and its size. Points are numbered from 0 and clusters from n, parents first.
 * `lambda` is SHOAL_FLOAT64 and the others are SHOAL_INT32, with room as for a sweep. */
SHOAL_API shoal_status shoal_hierarchy_condensed(
    shoal_context *context, const shoal_hierarchy *hierarchy, int64_t min_cluster_size,
    const shoal_array *parent, const shoal_array *child, const shoal_array *lambda,
    const shoal_array *size, int64_t *n_rows);

/* A hierarchy as three vectors of shape (n), to store. At heights[i], point i ceases to be the
 * lowest of its cluster, and links[i] is. The lowest of a group has itself and infinity. `links`
 * is SHOAL_INT32, and the others are SHOAL_FLOAT64. */
SHOAL_API shoal_status shoal_hierarchy_export(shoal_context *context,
                                              const shoal_hierarchy *hierarchy,
                                              const shoal_array *links, const shoal_array *heights,
                                              const shoal_array *core_distances);
SHOAL_API shoal_status shoal_hierarchy_import(shoal_context *context, const shoal_array *links,
                                              const shoal_array *heights,
                                              const shoal_array *core_distances,
                                              shoal_hierarchy **hierarchy);

/* What shoal_hdbscan or shoal_hierarchy_select was given and gave. */
typedef struct shoal_hdbscan_fit {
    size_t size; /* set this to sizeof(shoal_hdbscan_fit) */
    int64_t min_samples;
    const shoal_space *space; /* with the queries' groups */
    const shoal_array *labels, *core_distances, *limits;
} shoal_hdbscan_fit;

/* Labels m new points without changing the clusters, and the points themselves as the fit did.
 * `predicted` is SHOAL_INT32 of shape (m). */
SHOAL_API shoal_status shoal_hdbscan_predict(shoal_context *context, const shoal_array *points,
                                             const shoal_hdbscan_fit *fit,
                                             const shoal_array *queries,
                                             const shoal_array *predicted);
SHOAL_API shoal_status shoal_index_hdbscan_predict(shoal_context *context, const shoal_index *index,
                                                   const shoal_hdbscan_fit *fit,
                                                   const shoal_array *queries,
                                                   const shoal_array *predicted);

/* ---- Graphs ---------------------------------------------------------------------------------- */

/* Edges are SHOAL_INT32 or SHOAL_INT64 node ids of shape (2, E), in any order. An id outside the
 * graph is SHOAL_ERROR_VALUE, and the message names the first edge that has one. */

/* One more than the greatest id, or 0 without edges. It must stay below 2^31. */
SHOAL_API shoal_status shoal_count_nodes(shoal_context *context, const shoal_array *edges,
                                         int64_t *n_nodes);

typedef struct shoal_components_info {
    size_t size; /* set this to sizeof(shoal_components_info) */
    int64_t n_components;
    shoal_device device; /* where the work was done */
} shoal_components_info;

/* `labels`, SHOAL_INT32 with one element for each node, receives the components, numbered from 0 by
 * their lowest node. Direction, repeats and self-loops do not matter, and an isolated node is a
 * component. `info` may be NULL. Scratch is about 4 bytes a node, and none for the edges. */
SHOAL_API shoal_status shoal_connected_components(shoal_context *context, const shoal_array *edges,
                                                  const shoal_array *labels,
                                                  shoal_components_info *info);

/* Arrays with a row for each node, or each edge, that follow their rows. Each `kept` array has the
 * dtype of its `given` one and the same shape but for its number of rows. Only bytes are copied, so
 * any type can go as integers of its size. Each array may be on any device. */
typedef struct shoal_features {
    size_t size; /* set this to sizeof(shoal_features) */
    int64_t count;
    const shoal_array *given, *kept; /* `count` of each */
} shoal_features;

typedef struct shoal_kept_info {
    size_t size; /* set this to sizeof(shoal_kept_info) */
    int64_t n_kept;
    shoal_device device; /* where the work was done */
} shoal_kept_info;

/* Keeps the nodes that an edge touches, and renumbers them from 0 in ascending order.
 *
 * `new_edges` has the dtype and shape of `edges`, and may be the very same view. `kept`, a vector
 * of that dtype, receives the kept nodes' old ids. It and the features need room for the kept
 * nodes, which are at most min(n_nodes, 2 E); later rows stay as they are. A bad id or too little
 * room changes no output. `kept`, `features` and `info` may be NULL. */
SHOAL_API shoal_status shoal_remove_unused_nodes(shoal_context *context, const shoal_array *edges,
                                                 int64_t n_nodes, const shoal_array *new_edges,
                                                 const shoal_array *kept,
                                                 const shoal_features *features,
                                                 shoal_kept_info *info);

/* Keeps the edges with score > cut, in order. NaN goes. `scores` is float32 or float64 of shape
 * (E), and `cut` is first rounded to that dtype.
 *
 * `kept_edges`, of shape (2, room), `kept_scores` and the features need room for the kept edges;
 * later places stay as they are. Each may be NULL, as may `info`: with none, the call counts. */
SHOAL_API shoal_status shoal_cut_edges(shoal_context *context, const shoal_array *edges,
                                       const shoal_array *scores, double cut,
                                       const shoal_array *kept_edges,
                                       const shoal_array *kept_scores,
                                       const shoal_features *features, shoal_kept_info *info);

/* docs/graphs.md defines each. */
typedef enum shoal_track_method {
    SHOAL_TRACKS_COMPONENTS = 0, /* the connected components */
    SHOAL_TRACKS_JUNCTIONS = 1,  /* those of the edges that are the best at both their ends */
    SHOAL_TRACKS_WALK = 2        /* the best-scoring path, then the best of the rest, and so on */
} shoal_track_method;

typedef struct shoal_track_options {
    size_t size;
    shoal_track_method method; /* default SHOAL_TRACKS_COMPONENTS */
    double cut;                /* as for shoal_cut_edges. Default 0.5. */
    int64_t min_size;          /* smaller candidates are dropped. Default 3. */
    /* In a branched component the walk uses an edge if its score is above walk_add (default 0.6),
     * or is the best at both ends and at least walk_min (default 0.1). */
    double walk_min, walk_add;
    /* A real number for each node, such as its radius. Edges point from lower to higher, and each
     * track's nodes ascend; ties go by index. The walk needs it. Without it, edges point as they
     * are stored and nodes ascend by index. */
    const shoal_array *order;
    /* Optional outputs, both or neither: track t is nodes[offsets[t]] up to nodes[offsets[t + 1]].
     * `offsets` is SHOAL_INT64, of which n / min_size + 1 are enough, and `nodes` SHOAL_INT32, of
     * which n are. Later places stay as they are. */
    const shoal_array *offsets, *nodes;
} shoal_track_options;

SHOAL_API void shoal_track_options_init(shoal_track_options *options, size_t size);

typedef struct shoal_track_info {
    size_t size; /* set this to sizeof(shoal_track_info) */
    int64_t n_tracks, n_nodes_in_tracks;
    shoal_device device; /* where the work was done */
} shoal_track_info;

/* `labels`, SHOAL_INT32 with one element for each of the n nodes, receives the tracks, numbered
 * from 0 by their lowest node, or -1. With NULL for `scores`, every edge scores 1. `info` may be
 * NULL. */
SHOAL_API shoal_status shoal_build_tracks(shoal_context *context, const shoal_array *edges,
                                          const shoal_array *scores,
                                          const shoal_track_options *options,
                                          const shoal_array *labels, shoal_track_info *info);

/* For the two calls below, on up to `max_nodes` nodes and any number of edges. */
SHOAL_API shoal_status shoal_reserve_graphs(shoal_context *context, int64_t max_nodes);

/* The outcome counts the components. */
SHOAL_API shoal_status shoal_connected_components_async(
    shoal_context *context, const shoal_array *edges, const shoal_array *labels,
    const int64_t *n_edges, const int64_t *n_nodes, shoal_outcome *outcome);

/* The outcome counts the kept nodes. */
SHOAL_API shoal_status shoal_remove_unused_nodes_async(
    shoal_context *context, const shoal_array *edges, int64_t max_nodes,
    const shoal_array *new_edges, const shoal_array *kept, const shoal_features *features,
    const int64_t *n_edges, const int64_t *n_nodes, shoal_outcome *outcome);

/* ---- Detector cells -------------------------------------------------------------------------- */

/* Where the channels of one axis lie. Channel c spans edges[c] to edges[c + 1], which ascend.
 * Without edges, the channels divide `low` to `high` evenly. */
typedef struct shoal_axis {
    int64_t channels;
    double low, high;
    const double *edges; /* NULL, or channels + 1 on the host */
} shoal_axis;

typedef struct shoal_design {
    shoal_axis axes[2]; /* of channel0 and channel1 */
} shoal_design;

typedef struct shoal_detector_description {
    size_t size; /* set this to sizeof(shoal_detector_description), and unused fields to zero */
    int64_t n_designs;
    const shoal_design *designs;
    /* Distinct integer ids, of shape (m). The other arrays are optional, with a row for each. */
    const shoal_array *modules;
    const shoal_array *design;      /* integers: an index into `designs`. Default 0. */
    const shoal_array *shift;       /* real, (m, 2): added to positions. Default 0. */
    const shoal_array *geometry_id; /* integers: the surface. Default: the cells' module id. */
    const shoal_array *dimensions;  /* 1 or 2. Default: 1 if an axis has one channel, else 2. */
    const shoal_array *subspace;    /* (m, 2): 0, 1 (default) or 1, 0 */
    /* Integers: a row stands for every module whose id, under this mask, is the row's. Of several
     * such rows the one with the greatest mask counts. At most 16 masks differ. Default:
     * all ones. */
    const shoal_array *mask;
} shoal_detector_description;

/* Never changes, and may serve several contexts at once or outlive them. A GPU gets its own copy
 * when it first needs one, and keeps it. That copy comes from CUDA, not from a context's allocator.
 */
typedef struct shoal_detector shoal_detector;

SHOAL_API shoal_status shoal_detector_create(shoal_context *context,
                                             const shoal_detector_description *description,
                                             shoal_detector **detector);
SHOAL_API void shoal_detector_destroy(shoal_detector *detector);

/* Vectors of one length n, below 2^31. Only channel0 is required. */
typedef struct shoal_cells {
    size_t size;                   /* set this to sizeof(shoal_cells) */
    const shoal_array *module;     /* integers. Default 0. */
    const shoal_array *channel0;   /* integers, between -2^31 and 2^31 - 1 and neither of those */
    const shoal_array *channel1;   /* the same. Default 0, as for strips. */
    const shoal_array *activation; /* real, finite as float32, and at least 0 if kept. Default 1. */
    const shoal_array *time;       /* real and finite */
    const shoal_array *event;      /* integers. Cells of different events never join. */
} shoal_cells;

/* The outputs that are wanted, and NULL for the others. Each needs a row for every cluster, so n
 * are enough; later rows may be overwritten. docs/cells.md has the formulas. */
typedef struct shoal_measurements {
    size_t size;                    /* set this to sizeof(shoal_measurements) */
    const shoal_array *geometry_id; /* SHOAL_UINT64 or SHOAL_INT64 */
    const shoal_array *local0, *local1, *var_local0, *var_local1, *diameter; /* SHOAL_FLOAT32 */
    const shoal_array *dimensions;                                           /* SHOAL_UINT8 */
    const shoal_array *subspace; /* SHOAL_UINT8, two columns */
    const shoal_array *charge;   /* SHOAL_FLOAT32 */
    const shoal_array *n_cells;  /* SHOAL_INT32 */
    const shoal_array *time;     /* the earliest, of the cells' time's dtype */
    const shoal_array *min_channel0, *min_channel1, *max_channel0, *max_channel1; /* SHOAL_INT32 */
    const shoal_array *event; /* SHOAL_INT64 or SHOAL_UINT64 */
} shoal_measurements;

/* From a cluster's widths along the two axes. */
typedef enum shoal_diameter {
    SHOAL_DIAMETER_CHANNEL0 = 0,
    SHOAL_DIAMETER_CHANNEL1 = 1,
    SHOAL_DIAMETER_MAXIMUM = 2,
    SHOAL_DIAMETER_DIAGONAL = 3
} shoal_diameter;

typedef struct shoal_cell_options {
    size_t size;
    int32_t connectivity;    /* 8 (default), or 4 to join no corners */
    shoal_diameter diameter; /* default SHOAL_DIAMETER_CHANNEL1 */
    /* Cells whose activation is at most this get the label -1. For float32 activations it is
     * rounded to float32. Default -INFINITY. */
    double threshold;
    /* Cells join only if their times differ by less than this. Default INFINITY, which
     * needs none. */
    double time_window;
    const shoal_detector *detector; /* without one, channel c spans c to c + 1 */
    /* Optional outputs, both or neither: cluster k is members[offsets[k]] up to
     * members[offsets[k + 1]], ascending. `offsets` is SHOAL_INT64, of which n + 1 are enough, and
     * `members` SHOAL_INT32 of shape (n), which ends with the dropped cells. */
    const shoal_array *offsets, *members;
} shoal_cell_options;

SHOAL_API void shoal_cell_options_init(shoal_cell_options *options, size_t size);

typedef struct shoal_cell_info {
    size_t size;                             /* set this to sizeof(shoal_cell_info) */
    int64_t n_clusters, n_cells_in_clusters; /* the latter only with `members`, or else -1 */
    shoal_device device;                     /* where the work was done */
} shoal_cell_info;

/* Joins the cells of a module that touch or are the same, and measures each cluster.
 *
 * `labels`, SHOAL_INT32 of shape (n), receives the clusters, numbered from 0 by their first cell.
 * Cells may come in any order. They are sorted, which is fastest, if those of each module and event
 * lie together and ascend by channel1 and then by channel0. A bad cell is SHOAL_ERROR_VALUE, and
 * the message names the first. `measurements` and `info` may be NULL. */
SHOAL_API shoal_status shoal_cluster_cells(shoal_context *context, const shoal_cells *cells,
                                           const shoal_cell_options *options,
                                           const shoal_array *labels,
                                           const shoal_measurements *measurements,
                                           shoal_cell_info *info);

/* For the call below, on up to `max_cells` cells. `detector`, unless NULL, is put on the device. */
SHOAL_API shoal_status shoal_reserve_cells(shoal_context *context, int64_t max_cells,
                                           const shoal_detector *detector);

/* For sorted cells, without a time window or members. The outcome counts the clusters. */
SHOAL_API shoal_status shoal_cluster_cells_async(shoal_context *context, const shoal_cells *cells,
                                                 const shoal_cell_options *options,
                                                 const shoal_array *labels,
                                                 const shoal_measurements *measurements,
                                                 const int64_t *n_cells, shoal_outcome *outcome);

/* ---- Streams of cells ------------------------------------------------------------------------ */

/* Clusters timed cells that arrive in chunks. However they are cut, the clusters are those of one
 * call of shoal_cluster_cells. A stream has one caller at a time, and may serve any context.
 *
 * It holds the cells of its open clusters, on the device that computed its first chunk. Of a
 * cluster that grows for long it holds only the sums and the cells that a later one could join. */
typedef struct shoal_cell_stream shoal_cell_stream;

/* `options` need a time window, and list no members. Their detector must outlive the stream.
 * `lateness` is how far a cell may lie behind the latest time of the earlier chunks. With
 * `gives_labels`, an open cluster also costs memory for each of its cells. */
SHOAL_API shoal_status shoal_cell_stream_create(shoal_context *context,
                                                const shoal_cell_options *options, double lateness,
                                                bool gives_labels, shoal_cell_stream **stream);
SHOAL_API void shoal_cell_stream_destroy(shoal_cell_stream *stream);

/* Where the clusters go that can no longer grow. Cells and clusters have running numbers from 0,
 * and the clusters of one call follow each other by their first cells. */
typedef struct shoal_stream_outputs {
    size_t size; /* set this to sizeof(shoal_stream_outputs), and unused fields to zero */
    /* Optional. A row for each new cell and each open cluster is enough. `n_cells` stops at
     * 2^31 - 1. */
    const shoal_measurements *measurements;
    /* SHOAL_INT64, exactly if the stream gives labels: the numbers of those clusters' cells, in no
     * promised order, and of each one's cluster. A dropped cell comes at once, with the label -1.
     * A place for each new and each held cell is enough. */
    const shoal_array *hits, *labels;
} shoal_stream_outputs;

typedef struct shoal_stream_info {
    size_t size;                           /* set this to sizeof(shoal_stream_info) */
    int64_t first_cluster, n_clusters;     /* the rows of the measurements */
    int64_t n_hits;                        /* the places of `hits` and `labels` */
    int64_t n_open_clusters, n_held_cells; /* after this call */
    shoal_device device;                   /* where the work was done */
} shoal_stream_info;

/* `cells` need times, of one dtype in all chunks, and have no events. A cell that is too late is
 * SHOAL_ERROR_VALUE, and the message gives the lateness that it needs. A call that fails leaves the
 * stream as it was. */
SHOAL_API shoal_status shoal_cell_stream_push(shoal_context *context, shoal_cell_stream *stream,
                                              const shoal_cells *cells,
                                              const shoal_stream_outputs *outputs,
                                              shoal_stream_info *info);

/* Gives the clusters that are still open. The stream then takes no more cells. */
SHOAL_API shoal_status shoal_cell_stream_finish(shoal_context *context, shoal_cell_stream *stream,
                                                const shoal_stream_outputs *outputs,
                                                shoal_stream_info *info);

/* ---- Raw Timepix3 data ----------------------------------------------------------------------- */

/* Where a chip's 256 x 256 pixels lie in a layout whose x runs to the right and whose y runs up. */
typedef struct shoal_tpx3_place {
    int32_t chip;     /* 0 to 255 */
    int32_t x, y;     /* the lowest that the chip covers, from -2^30 to 2^30 */
    int32_t rotation; /* anticlockwise: 0, 90, 180 or 270 degrees */
    bool mirrored;    /* the chip's own x is reversed before the rotation */
} shoal_tpx3_place;

typedef struct shoal_tpx3_options {
    size_t size; /* set this to sizeof(shoal_tpx3_options), and unused fields to zero */
    /* The layout, in which no two chips overlap. With no places, x and y are each chip's own. */
    int64_t n_places;
    const shoal_tpx3_place *places;
} shoal_tpx3_options;

/* Reads one stream of the SPIDR readout, as in a .tpx3 file, and has one caller at a time. */
typedef struct shoal_tpx3_decoder shoal_tpx3_decoder;

/* `options` may be NULL. */
SHOAL_API shoal_status shoal_tpx3_decoder_create(shoal_context *context,
                                                 const shoal_tpx3_options *options,
                                                 shoal_tpx3_decoder **decoder);
SHOAL_API void shoal_tpx3_decoder_destroy(shoal_tpx3_decoder *decoder);

/* Outputs, in the stream's order. All are required, and are packed, aligned vectors on the host.
 * Times are nanoseconds on one axis that never wraps; docs/timepix.md has the rule. */
typedef struct shoal_tpx3_hits {
    size_t size;              /* set this to sizeof(shoal_tpx3_hits) */
    const shoal_array *chip;  /* SHOAL_UINT8 */
    const shoal_array *x, *y; /* SHOAL_INT32 */
    const shoal_array *tot;   /* SHOAL_UINT16: the time over threshold, in counts of 25 ns */
    const shoal_array *time;  /* SHOAL_FLOAT64 */
} shoal_tpx3_hits;

typedef struct shoal_tpx3_triggers {
    size_t size;               /* set this to sizeof(shoal_tpx3_triggers) */
    const shoal_array *chip;   /* SHOAL_UINT8 */
    const shoal_array *input;  /* SHOAL_UINT8: 1 or 2 */
    const shoal_array *rising; /* SHOAL_BOOL: the edge */
    /* SHOAL_BOOL: it is no later than an earlier one of its input and edge. The board repeats each
     * trigger for every chip. */
    const shoal_array *repeated;
    const shoal_array *time; /* SHOAL_FLOAT64 */
} shoal_tpx3_triggers;

typedef struct shoal_tpx3_info {
    size_t size;                /* set this to sizeof(shoal_tpx3_info) */
    int64_t n_hits, n_triggers; /* of this call */
    int64_t n_damaged;          /* the places where the stream was damaged or cut, in all calls */
} shoal_tpx3_info;

/* The rows that each output needs if the next call has so many bytes. `decoder` may be NULL for a
 * stream's first call. */
SHOAL_API int64_t shoal_tpx3_room(const shoal_tpx3_decoder *decoder, size_t n_bytes);

/* Decodes the stream's next bytes, which may be cut anywhere, on the calling thread. The decoder
 * holds back up to 64 KiB, until it has seen what follows them or `is_last` ends the stream.
 *
 * Damage is skipped, and shoal_context_warning gives the byte offset of the first that the call
 * met. A hit on a chip that the layout lacks is SHOAL_ERROR_VALUE, and so are bytes among which
 * there was no chunk at all; either ends the stream. `triggers` may be NULL. */
SHOAL_API shoal_status shoal_tpx3_decode(shoal_context *context, shoal_tpx3_decoder *decoder,
                                         const void *bytes, size_t n_bytes, bool is_last,
                                         const shoal_tpx3_hits *hits,
                                         const shoal_tpx3_triggers *triggers,
                                         shoal_tpx3_info *info);

/* ---- Scans ----------------------------------------------------------------------------------- */

/* Integers wrap. Minimum and maximum skip NaN, compare complex values by magnitude, and keep the
 * earlier of equals. docs/scans.md lists the identities. */
typedef enum shoal_operator {
    SHOAL_OP_ADD = 0,
    SHOAL_OP_MUL = 1,
    SHOAL_OP_MIN = 2,
    SHOAL_OP_MAX = 3
} shoal_operator;

/* The dtype of a scan's or a reduction's results: int32 for int8 and int16, uint32 for bool, uint8
 * and uint16, and otherwise that of the values. */
SHOAL_API shoal_dtype shoal_scan_dtype(shoal_dtype values);

typedef struct shoal_scan_options {
    size_t size;
    shoal_operator op; /* default SHOAL_OP_ADD */
    int32_t axis;      /* 0 (default) to SHOAL_MAX_RANK - 1; past the rank, an axis has length 1 */
    bool exclusive;    /* leave each element out of its own result */
    bool reverse;      /* from the end of the axis to its start */
    /* Optional: 32-bit or 64-bit integers, of the values' shape or one vector along the axis. The
     * scan begins again at each run, a stretch of equal neighbouring keys. */
    const shoal_array *keys;
} shoal_scan_options;

SHOAL_API void shoal_scan_options_init(shoal_scan_options *options, size_t size);

/* Scans each line of `values` along one axis. `out` has their shape and shoal_scan_dtype, and may
 * be the very same view, but must not overlap them otherwise.
 *
 * Floats are not added from left to right. Their results repeat bit for bit for one layout, device
 * and machine, whatever the thread count. */
SHOAL_API shoal_status shoal_scan(shoal_context *context, const shoal_array *values,
                                  const shoal_scan_options *options, const shoal_array *out);

typedef struct shoal_reduce_options {
    size_t size;
    shoal_operator op; /* default SHOAL_OP_ADD */
    int32_t axis;      /* as for a scan */
} shoal_reduce_options;

SHOAL_API void shoal_reduce_options_init(shoal_reduce_options *options, size_t size);

/* The number of runs in a vector of keys, for sizing the outputs of shoal_reduce_by_key exactly. */
SHOAL_API shoal_status shoal_count_runs(shoal_context *context, const shoal_array *keys,
                                        int64_t *n_runs);

/* Reduces each run of `keys`, one vector along the axis, in every line of `values`.
 *
 * `run_keys` is a vector of the keys' dtype. `run_values` has shoal_scan_dtype and the values'
 * shape, but along the axis the length of `run_keys`. That length must hold all runs, as the keys'
 * own always does. The first `*n_runs` places are filled, and the others left as they are. */
SHOAL_API shoal_status shoal_reduce_by_key(shoal_context *context, const shoal_array *keys,
                                           const shoal_array *values,
                                           const shoal_reduce_options *options,
                                           const shoal_array *run_keys,
                                           const shoal_array *run_values, int64_t *n_runs);

#ifdef __cplusplus
}
#endif

#endif
