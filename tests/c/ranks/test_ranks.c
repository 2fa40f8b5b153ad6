/* shoal_mpi_dbscan, under mpiexec. Every rank makes the same whole problem, and passes its part. */
#include <math.h>

#include "shoal_mpi.h"
#include "space/space_support.h"
#include "support/lender.h"

static int rank, ranks;

typedef struct share {
    int64_t first, count;
} share;

/* Even, uneven with empty ones, or all on one rank. */
static share random_share(int64_t count) {
    const int64_t kind = random_below(4), holder = random_below(ranks);
    share own = {0, 0};
    for (int64_t k = 0, first = 0; k < ranks; k++) {
        const int64_t left = count - first;
        int64_t length = kind == 0 ? left * (k == holder) : left / (ranks - k);
        if (kind == 1 && k < ranks - 1)
            length = one_in(3) ? 0 : random_below(left + 1);
        own = k == rank ? (share){first, length} : own;
        first += length;
    }
    return own;
}

typedef struct part {
    share own;
    const shoal_array *points, *labels;
    shoal_dbscan_options options;
    shoal_dbscan_info info;
} part;

static part part_of(const problem *whole) {
    part made = {.own = random_share(whole->count), .info.size = sizeof made.info};
    problem given = *whole;
    given.values = point_of(whole, made.own.first);
    given.weights = whole->weights ? whole->weights + made.own.first : NULL;
    given.groups = whole->groups ? whole->groups + made.own.first : NULL;
    given.mask = whole->mask ? whole->mask + made.own.first : NULL;
    given.count = made.own.count;
    made.points = upload(host_points(&given));
    made.labels = poisoned(shoal_vector(NULL, SHOAL_INT64, given.count));
    made.options = options_of(&given);
    made.options.core = poisoned(shoal_vector(NULL, SHOAL_BOOL, given.count));
    return made;
}

static shoal_status run(part *own) {
    return shoal_mpi_dbscan(context, MPI_COMM_WORLD, own->points, &own->options, own->labels,
                            &own->info);
}

static void check_part(part *own, clustering expected) {
    CHECK_OK(run(own));
    const int64_t *labels = download(own->labels)->data;
    const bool *core = download(own->options.core)->data;
    CHECK(own->info.n_clusters == expected.clusters && own->info.device.type == device.type);
    for (int64_t i = 0; i < own->own.count; i++)
        CHECK(labels[i] == expected.labels[own->own.first + i] &&
              core[i] == expected.core[own->own.first + i]);
}

/* Beside one process, or if that is quick enough the twin. */
static shoal_dbscan_info check_whole(const problem *whole) {
    part own = part_of(whole);
    check_part(&own, whole->count <= 1000 ? solve_by_brute_force(whole) : solve(whole));
    return own.info;
}

static void random_problems(void) {
    for (int k = 0; k < 600; k++) {
        problem whole = random_problem(true);
        if (one_in(6))
            add_mask(&whole);
        describe_case("case %d on rank %d of %d", k, rank, ranks);
        if (whole.dimensions <= 3 && case_is_due())
            check_whole(&whole);
        release_temporaries();
    }
}

/* Near percolation, where clusters of every size cross the cuts. */
static void regions_are_even_and_halos_thin(void) {
    for (int k = 0; k < 4; k++) {
        problem whole = new_problem(60000, 2 + k % 2, SHOAL_FLOAT32, 1.2 - 0.2 * (k % 2), 1 + k);
        const double side = pow(60000, 1.0 / (double)whole.dimensions);
        double box[] = {side, side, side};
        fill_uniform(&whole, side);
        whole.box = k < 2 ? box : NULL;
        whole.min_cluster_size = 30;
        CHECK(check_whole(&whole).points_held < 1.5 * 60000 / ranks);
    }
}

static void a_cluster_winds_through_every_rank(void) {
    const problem snake = winding_line(150, 200);
    CHECK(check_whole(&snake).n_clusters == 1);
    shuffle_points(&snake);
    CHECK(check_whole(&snake).n_clusters == 1);
}

static void borders_across_cuts(void) {
    for (int crowds = 2; crowds < 20; crowds++) {
        const problem line = contested_line(crowds);
        CHECK(check_whole(&line).n_clusters > 0);
    }
}

static void one_spot_a_wide_eps_and_nothing(void) {
    problem spot = new_problem(20000, 3, SHOAL_FLOAT32, 1, 20000);
    CHECK(check_whole(&spot).n_clusters == 1);
    fill_uniform(&spot, 1);
    spot.eps = 0.8;
    spot.count = 3000;
    spot.min_samples = 2500;
    CHECK(check_whole(&spot).n_clusters == 1);
    spot.count = 0;
    CHECK(check_whole(&spot).n_clusters == 0);
}

static problem small_cloud(void) {
    problem whole = new_problem(600, 2, SHOAL_FLOAT64, 1, 4);
    fill_uniform(&whole, 20);
    add_weights(&whole, 1);
    whole.box = temporary(2, sizeof(double));
    whole.box[0] = 20;
    return whole;
}

static void messages_go_in_chunks(void) {
    CHECK(rank > 0 || setenv("SHOAL_MPI_CHUNK_BYTES", "37", 1) == 0);
    const problem whole = small_cloud();
    check_whole(&whole);
    CHECK(unsetenv("SHOAL_MPI_CHUNK_BYTES") == 0);
}

static void an_error_comes_back_on_all(void) {
    const problem whole = small_cloud();
    const bool is_last = rank == ranks - 1;
    part good = part_of(&whole), bad = good;
    bad.options.eps = is_last ? -1 : 1;
    CHECK_FAILS(run(&bad), SHOAL_ERROR_VALUE, "eps is -1");
    bad = good;
    bad.labels = is_last ? NULL : good.labels;
    CHECK_FAILS(run(&bad), SHOAL_ERROR_VALUE, "labels");
    CHECK(shoal_mpi_dbscan(is_last ? NULL : context, MPI_COMM_WORLD, good.points, &good.options,
                           good.labels, NULL) == SHOAL_ERROR_VALUE);
    CHECK_FAILS(shoal_mpi_dbscan(context, MPI_COMM_NULL, NULL, NULL, NULL, NULL), SHOAL_ERROR_VALUE,
                "MPI_COMM_NULL");
    if (ranks > 1) {
        bad = good;
        bad.options.min_samples += is_last;
        CHECK_FAILS(run(&bad), SHOAL_ERROR_VALUE, "min_samples differs between the ranks");
    }
    check_part(&good, solve_by_brute_force(&whole));
    whole.values[0] = NAN;
    bad = part_of(&whole);
    CHECK_FAILS(run(&bad), SHOAL_ERROR_VALUE, "NaN or infinity in row 0");
}

static bool count_down(void *left, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    return --*(int *)left != 0;
}

static void one_rank_is_cancelled_or_out_of_memory(void) {
    const problem whole = small_cloud();
    const clustering expected = solve_by_brute_force(&whole);
    part own = part_of(&whole);
    shoal_status status = SHOAL_ERROR_CANCELLED;
    int turn = 0;
    for (int left = 0; status == SHOAL_ERROR_CANCELLED; status = run(&own)) {
        left = ++turn;
        shoal_context_set_progress(context, rank == turn % ranks ? count_down : NULL, &left);
    }
    shoal_context_set_progress(context, NULL, NULL);
    CHECK(status == SHOAL_OK && turn > 10);

    status = SHOAL_ERROR_MEMORY;
    for (turn = 0; status == SHOAL_ERROR_MEMORY; turn++) {
        lender from;
        start_lending(&from);
        from.failing_request = rank == turn % ranks ? turn + 1 : 0;
        status = run(&own);
        stop_lending(&from);
    }
    CHECK(status == SHOAL_OK && turn > 20);
    check_part(&own, expected);
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(random_problems),
        TEST(regions_are_even_and_halos_thin),
        TEST(a_cluster_winds_through_every_rank),
        TEST(borders_across_cuts),
        TEST(one_spot_a_wide_eps_and_nothing),
        TEST(messages_go_in_chunks),
        TEST(an_error_comes_back_on_all),
        TEST(one_rank_is_cancelled_or_out_of_memory),
    };
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int status = run_tests(argc, argv, tests, COUNT_OF(tests));
    MPI_Finalize();
    return status;
}
