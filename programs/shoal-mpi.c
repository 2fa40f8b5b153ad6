/* shoal-mpi: DBSCAN of a .npy file, of which each rank reads and writes only its slice. It uses
 * only the public API. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy.h"
#include "shoal_mpi.h"

static const char usage[] =
    "usage: mpiexec -n 4 shoal-mpi POINTS.npy --eps E -o LABELS.npy\n"
    "\n"
    "POINTS has float32 or float64 of shape (n, 1 to 3). LABELS gets int64, with -1 for noise.\n"
    "\n"
    "  --eps E               the greatest distance between neighbours\n"
    "  --min-samples M       neighbours of a core point (5)\n"
    "  --linking-length L    friends-of-friends, in their place\n"
    "  --min-cluster-size S  drop smaller clusters (1; 2 with L)\n"
    "  --metric NAME         euclidean, manhattan, chebyshev, geo or haversine (euclidean)\n"
    "  --box L[,L,L]         periodic lengths, 0 for an open axis\n"
    "  --weights FILE.npy    what each point counts for (1)\n"
    "  --on-nan error|noise  what a row with NaN or infinity is (error)\n"
    "  --device NAME         cpu, cuda:N, or cuda: a machine's GPUs, in turn (cpu)\n"
    "  --threads N           of each rank (its share of the machine)\n";

enum { MAX_AXES = 3, MAX_PROBLEM = 1024, EXIT_USAGE = 2 };

/* In the order of `flags`. */
typedef enum flag {
    EPS,
    MIN_SAMPLES,
    LINKING_LENGTH,
    MIN_CLUSTER_SIZE,
    METRIC,
    BOX,
    WEIGHTS,
    ON_NAN,
    DEVICE,
    THREADS,
    OUTPUT,
    HELP,
    FLAGS
} flag;

static const struct option flags[] = {
    {"eps", required_argument, NULL, EPS},
    {"min-samples", required_argument, NULL, MIN_SAMPLES},
    {"linking-length", required_argument, NULL, LINKING_LENGTH},
    {"min-cluster-size", required_argument, NULL, MIN_CLUSTER_SIZE},
    {"metric", required_argument, NULL, METRIC},
    {"box", required_argument, NULL, BOX},
    {"weights", required_argument, NULL, WEIGHTS},
    {"on-nan", required_argument, NULL, ON_NAN},
    {"device", required_argument, NULL, DEVICE},
    {"threads", required_argument, NULL, THREADS},
    {"output", required_argument, NULL, OUTPUT},
    {"help", no_argument, NULL, HELP},
    {0}};

typedef struct job {
    int rank, ranks;
    const char *input, *given[FLAGS];
    char problem[MAX_PROBLEM]; /* this rank's first */

    shoal_context *context;
    shoal_dbscan_options options;
    shoal_space space;
    double box[MAX_AXES];
    shoal_array points, weights, labels;
    int64_t first_row, rows;
} job;

__attribute__((format(printf, 2, 3))) static void complain(job *work, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!work->problem[0])
        (void)vsnprintf(work->problem, sizeof work->problem, format, arguments);
    va_end(arguments);
}

/* Collective. The first rank that has a problem prints it. */
static bool all_is_well(const job *work) {
    int first = work->problem[0] ? work->rank : work->ranks;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPICH's MPI_IN_PLACE
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == work->rank)
        (void)fprintf(stderr, "shoal-mpi: %s\n", work->problem);
    return first == work->ranks;
}

/* ---- Settings ---- */

static bool read_flags(job *work, int argc, char **argv) {
    opterr = work->rank == 0;
    for (int found = 0; (found = getopt_long(argc, argv, "o:h", flags, NULL)) != -1;) {
        found = found == 'o' ? OUTPUT : found == 'h' ? HELP : found;
        if (found >= FLAGS)
            return false;
        work->given[found] = optarg ? optarg : "";
    }
    work->input = argv[optind];
    return optind == argc - 1 && work->given[OUTPUT] && !work->given[HELP];
}

static double length_of(job *work, flag which) {
    char *end = NULL;
    const double value = strtod(work->given[which], &end);
    if (*end || !isfinite(value) || value <= 0)
        complain(work, "--%s is '%s'; it must be a finite number above 0", flags[which].name,
                 work->given[which]);
    return value;
}

static int64_t count_of(job *work, flag which, int64_t otherwise) {
    if (!work->given[which])
        return otherwise;
    char *end = NULL;
    const int64_t value = strtoll(work->given[which], &end, 10);
    if (*end || value < 1)
        complain(work, "--%s is '%s'; it must be a whole number from 1 up", flags[which].name,
                 work->given[which]);
    return value;
}

/* `names` ends with NULL, and the first is the default. */
static int choice_of(job *work, flag which, const char *const *names) {
    for (int k = 0; names[k]; k++)
        if (!work->given[which] || strcmp(work->given[which], names[k]) == 0)
            return k;
    complain(work, "--%s cannot be '%s'; see --help", flags[which].name, work->given[which]);
    return 0;
}

static void read_box(job *work) {
    char *end = NULL;
    const char *text = work->given[BOX];
    work->space.box = work->box;
    do {
        work->box[work->space.box_axes++] = strtod(text, &end);
        if (end == text || (*end && (*end != ',' || work->space.box_axes == MAX_AXES))) {
            complain(work, "--box is '%s'; it must be 1 to 3 lengths", work->given[BOX]);
            return;
        }
        text = end + 1;
    } while (*end);
}

static void read_settings(job *work) {
    static const char *const metrics[] = {"euclidean", "manhattan", "chebyshev", "cosine",
                                          "geo",       "haversine", NULL};
    static const char *const nan_rules[] = {"error", "noise", NULL};
    const char *const *given = work->given;
    shoal_dbscan_options *options = &work->options;
    shoal_dbscan_options_init(options, sizeof *options);
    const bool is_fof = given[LINKING_LENGTH];
    if (is_fof ? given[EPS] || given[MIN_SAMPLES] || given[WEIGHTS] : !given[EPS])
        complain(work, "give --eps, or else --linking-length without --min-samples and --weights");
    else
        options->eps = length_of(work, is_fof ? LINKING_LENGTH : EPS);
    options->min_samples = count_of(work, MIN_SAMPLES, is_fof ? 1 : options->min_samples);
    options->min_cluster_size = count_of(work, MIN_CLUSTER_SIZE, is_fof ? 2 : 1);
    options->space = &work->space;
    work->space = (shoal_space){.size = sizeof work->space,
                                .metric = (shoal_metric)choice_of(work, METRIC, metrics),
                                .on_nan = (shoal_nan_rule)choice_of(work, ON_NAN, nan_rules)};
    if (given[BOX])
        read_box(work);
}

/* Collective. The ranks of one machine divide its cores and its GPUs. */
static void choose_device(job *work) {
    MPI_Comm machine;
    int place = 0, neighbors = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_size(machine, &neighbors);
    MPI_Comm_free(&machine);
    const int64_t share = (sysconf(_SC_NPROCESSORS_ONLN) + neighbors - 1) / neighbors,
                  allowed = shoal_default_threads();
    const int64_t threads = count_of(work, THREADS, share < allowed ? share : allowed);

    const char *name = work->given[DEVICE] ? work->given[DEVICE] : "cpu";
    shoal_device device = {0};
    if (shoal_device_parse(name, &device) != SHOAL_OK)
        complain(work, "--device is '%s'; it must be cpu, cuda or cuda:N", name);
    const int gpus = strcmp(name, "cuda") == 0 ? shoal_gpu_count(NULL) : 0;
    device.index = gpus ? place % gpus : device.index;
    if (shoal_context_set_device(work->context, device) != SHOAL_OK ||
        shoal_context_set_threads(work->context, threads < INT_MAX ? (int)threads : INT_MAX) !=
            SHOAL_OK)
        complain(work, "%s", shoal_context_error(work->context));
}

/* ---- Files ---- */

static void read_slice(job *work, const char *path, shoal_array *slice, int64_t *rows) {
    const char *problem =
        npy_read_slice(path, work->rank, work->ranks, slice, &work->first_row, rows);
    if (problem)
        complain(work, "cannot read %s: %s", path, problem);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void read_input(job *work) {
    const char *output = work->given[OUTPUT], *weights = work->given[WEIGHTS];
    if (is_same_file(output, work->input) || is_same_file(output, weights))
        complain(work, "cannot write %s: that would lose the input", output);
    read_slice(work, work->input, &work->points, &work->rows);
    if (work->space.box_axes == 1 && work->points.shape[1] <= MAX_AXES) {
        work->box[1] = work->box[2] = work->box[0];
        work->space.box_axes = work->points.shape[1];
    }
    if (weights) {
        int64_t rows = 0;
        read_slice(work, weights, &work->weights, &rows);
        if (rows != work->rows || work->weights.shape[1] != 1)
            complain(work, "%s must have one weight for each of the %" PRId64 " points", weights,
                     work->rows);
        work->weights.rank = 1;
        work->options.weights = &work->weights;
    }
    const int64_t count = work->points.shape[0];
    work->labels = shoal_vector(NULL, SHOAL_INT64, count);
    work->labels.data = malloc(sizeof(int64_t) * (size_t)count + 1);
    if (!work->labels.data)
        complain(work, "there is no memory for %" PRId64 " labels; use more ranks", count);
}

static bool create_draft(const char *target, char draft[PATH_MAX]) {
    errno = ENAMETOOLONG;
    if (snprintf(draft, PATH_MAX, "%s.%ld.part", target, (long)getpid()) >= PATH_MAX)
        return false;
    const int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE);
    return file >= 0 && close(file) == 0;
}

/* Collective. The labels go beside their place and are renamed, so they are whole or absent. */
static void make_draft(job *work, char target[PATH_MAX], char draft[PATH_MAX]) {
    const char *output = work->given[OUTPUT];
    struct stat facts;
    if (work->rank == 0) {
        if (!realpath(output, target)) /* a link stays a link */
            (void)snprintf(target, PATH_MAX, "%s", output);
        if (stat(target, &facts) == 0 && !S_ISREG(facts.st_mode))
            complain(work, "cannot write %s: it is not an ordinary file", output);
        else if (!create_draft(target, draft))
            complain(work, "cannot write %s: %s", output, strerror(errno));
    }
    MPI_Bcast(draft, PATH_MAX, MPI_CHAR, 0, MPI_COMM_WORLD);
}

/* ---- The run ---- */

/* The library names a row among its rank's, and only that rank knows where those begin. */
static void complain_of_call(job *work) {
    const char *message = shoal_context_error(work->context);
    char own[32];
    const int length = snprintf(own, sizeof own, "on rank %d: ", work->rank);
    if (!strstr(message, " row "))
        complain(work, "%s", message);
    else if (strncmp(message, own, (size_t)length) == 0)
        complain(work, "%s (that rank's row 0 is the file's row %" PRId64 ")", message,
                 work->first_row);
}

static bool cluster(job *work) {
    const double began = MPI_Wtime();
    shoal_dbscan_info info = {.size = sizeof info};
    if (shoal_mpi_dbscan(work->context, MPI_COMM_WORLD, &work->points, &work->options,
                         &work->labels, &info) != SHOAL_OK)
        complain_of_call(work);
    const double seconds = MPI_Wtime() - began;
    if (!all_is_well(work))
        return false;
    int64_t own_noise = 0, noise = 0;
    for (int64_t row = 0; row < work->labels.shape[0]; row++)
        own_noise += ((const int64_t *)work->labels.data)[row] < 0;
    MPI_Reduce(&own_noise, &noise, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (work->rank == 0)
        (void)fprintf(stderr,
                      "%" PRId64 " points: %" PRId64 " clusters, %" PRId64
                      " noise (%d ranks, %s, %.3f s)\n",
                      work->rows, info.n_clusters, noise, work->ranks,
                      info.device.type == SHOAL_DEVICE_CUDA ? "cuda" : "cpu", seconds);
    return true;
}

static bool write_labels(job *work, const char *target, const char *draft) {
    const char *problem = npy_write_slice(draft, work->labels.data, work->labels.shape[0],
                                          work->first_row, work->rows);
    if (problem)
        complain(work, "cannot write %s: %s", work->given[OUTPUT], problem);
    if (!all_is_well(work))
        return false;
    if (work->rank == 0 && rename(draft, target) != 0)
        complain(work, "cannot write %s: %s", work->given[OUTPUT], strerror(errno));
    return all_is_well(work);
}

static bool run(job *work) {
    char target[PATH_MAX] = "", draft[PATH_MAX] = "";
    read_settings(work);
    choose_device(work);
    if (!all_is_well(work))
        return false;
    read_input(work);
    make_draft(work, target, draft);
    const bool is_done = all_is_well(work) && cluster(work) && write_labels(work, target, draft);
    if (!is_done && work->rank == 0)
        (void)remove(draft);
    return is_done;
}

int main(int argc, char **argv) {
    job work = {.context = shoal_context_create()};
    int threading = 0, status = EXIT_SUCCESS;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &work.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &work.ranks);
    if (read_flags(&work, argc, argv)) {
        status = run(&work) ? EXIT_SUCCESS : EXIT_FAILURE;
    } else {
        status = work.given[HELP] ? EXIT_SUCCESS : EXIT_USAGE;
        if (work.rank == 0)
            (void)fputs(usage, work.given[HELP] ? stdout : stderr);
    }
    free(work.points.data);
    free(work.weights.data);
    free(work.labels.data);
    shoal_context_destroy(work.context);
    MPI_Finalize();
    return status;
}
