/* shoal_dbscan in parts: forced, against the twin, and under limits, against one call. */
#include <math.h>

#include "core/context.h"
#include "space/space_support.h"
#include "support/lender.h"

typedef struct outcome {
    shoal_status status;
    clustering found;
    int64_t parts;
} outcome;

/* On a GPU, the arrays' home is there or on the host. */
static outcome run(const problem *given, bool on_host) {
    const shoal_device computing = device;
    device = on_host ? host : device;
    shoal_dbscan_options options = options_of(given);
    options.core = poisoned(shoal_vector(NULL, SHOAL_BOOL, given->count));
    const shoal_array *points = upload(host_points(given)),
                      *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, given->count));
    device = computing;
    shoal_dbscan_info info = {.size = sizeof info};
    const shoal_status status = shoal_dbscan(context, points, &options, labels, &info);
    CHECK(status != SHOAL_OK || info.device.type == device.type);
    return (outcome){status,
                     {download(labels)->data, download(options.core)->data, info.n_clusters},
                     info.n_parts};
}

static void check_in_parts(const problem *given, int parts, clustering expected) {
    context->hooks.forced_parts = parts;
    context->hooks.forced_workers = one_in(20) ? 8 : (int)random_below(4);
    if (one_in(3))
        context->hooks.forced_chunk_rows = (int)(1 + given->count / (1 + random_below(9)));
    const outcome got = run(given, one_in(2));
    context->hooks = (test_hooks){0};
    CHECK_OK(got.status);
    CHECK(got.parts == parts);
    check_same(given, got.found, expected);
}

/* Returns the number of parts. */
static int64_t check_under_limit(const problem *given, size_t limit, bool on_host) {
    const clustering expected = solve(given);
    lender from;
    start_lending(&from);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, limit));
    const outcome got = run(given, on_host);
    CHECK_OK(got.status);
    CHECK(from.most_out[device.type] <= limit);
    stop_lending(&from);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, SIZE_MAX));
    check_same(given, got.found, expected);
    return got.parts;
}

static void random_problems(void) {
    static const int most_parts[] = {3, 12, 60};
    for (int k = 0; k < 900; k++) {
        problem given = random_problem(true);
        if (one_in(4))
            add_times_or_mask(&given);
        const int parts = 1 + (int)random_below(PICK(most_parts));
        describe_case("case %d in %d parts", k, parts);
        if (given.dimensions <= 3 && case_is_due())
            check_in_parts(&given, parts, solve_by_brute_force(&given));
        release_temporaries();
    }
}

/* Near percolation, where clusters of every size cross the cuts and the faces. */
static void hundreds_of_parts_under_a_limit(void) {
    enum { COUNT = 200000 };
    for (int k = 0; k < 6; k++) {
        problem given = new_problem(COUNT, 2 + k % 2, SHOAL_FLOAT32, k % 2 ? 0.9 : 1.2, 1 + k);
        const double side = pow(COUNT, 1.0 / (double)given.dimensions);
        fill_uniform(&given, side);
        given.box = k % 3 ? (double[]){side, side, side} : NULL;
        given.min_cluster_size = k < 4 ? 7 : 1;
        if (k == 2)
            add_weights(&given, -1);
        if (k == 3)
            add_groups(&given, 2, 1);
        describe_case("case %d", k);
        if (case_is_due())
            CHECK(check_under_limit(&given, k == 5 ? 600000 : 300000, k % 4 < 2) >= 100);
        release_temporaries();
    }
}

static void a_cluster_winds_through_every_part(void) {
    const problem snake = winding_line(150, 200);
    for (int shuffled = 0; shuffled < 2; shuffled++) {
        const clustering expected = solve(&snake);
        CHECK(expected.clusters == 1);
        if (case_is_due())
            check_in_parts(&snake, 301, expected);
        shuffle_points(&snake);
    }
}

static void borders_on_the_cuts(void) {
    for (int crowds = 2; crowds < 40; crowds++) {
        const problem line = contested_line(crowds);
        if (case_is_due())
            check_in_parts(&line, 2 + (int)random_below(2 * (int64_t)crowds),
                           solve_by_brute_force(&line));
    }
}

/* A sixth of its points are contested, which is more than the first plan has room for. */
static void many_rivals(void) {
    problem line = contested_line(3000);
    line.min_cluster_size = 1;
    if (case_is_due())
        check_in_parts(&line, 2500, solve(&line));
}

/* Frames that lie on top of each other, and on one spot. */
static void groups_are_cut_apart(void) {
    problem frames = new_problem(100000, 2, SHOAL_FLOAT32, 1, 5);
    add_groups(&frames, 200, 7);
    CHECK(check_under_limit(&frames, 1 << 20, false) > 1);
}

/* On a GPU, the labels fit and the host's points are streamed. */
static void a_limit_with_room_for_the_labels(void) {
    problem given = new_problem(1000000, 3, SHOAL_FLOAT32, 0.9, 4);
    fill_uniform(&given, 100);
    if (case_is_due())
        CHECK(check_under_limit(&given, 20 << 20, true) > 3);
}

static void a_crowd_names_its_need(void) {
    if (!case_is_due())
        return;
    problem given = new_problem(200000, 3, SHOAL_FLOAT32, 1, 5);
    fill_uniform(&given, 100);
    for (int64_t k = 0; k < given.count * 3 / 10; k++)
        given.values[k] = random_uniform(50, 50.5);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, 1 << 20));
    CHECK_FAILS(run(&given, false).status, SHOAL_ERROR_MEMORY, "but the memory limit is 1048576");
    const char *words = "In parts it would need about ",
               *need = strstr(shoal_context_error(context), words);
    CHECK(need);
    const size_t limit = strtoull(need + strlen(words), NULL, 10);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, SIZE_MAX));
    CHECK(check_under_limit(&given, limit, false) > 1);
}

static void a_bad_row_is_named(void) {
    problem given = new_problem(5000, 2, SHOAL_FLOAT64, 1, 3);
    fill_uniform(&given, 70);
    point_of(&given, 4321)[1] = point_of(&given, 4400)[0] = NAN;
    context->hooks.forced_parts = 9;
    CHECK_FAILS(run(&given, true).status, SHOAL_ERROR_VALUE, "NaN or infinity in row 4321;");
}

static bool count_down(void *left, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    return --*(int *)left != 0;
}

static void cancelled_or_refused_at_any_step(void) {
    problem given = new_problem(900, 2, SHOAL_FLOAT32, 1, 4);
    fill_uniform(&given, 25);
    const clustering expected = solve_by_brute_force(&given);
    context->hooks = (test_hooks){.reports_eagerly = true, .forced_parts = 4, .forced_workers = 2};
    outcome got = {.status = SHOAL_ERROR_CANCELLED};
    int turn = 0;
    for (int left = 0; got.status == SHOAL_ERROR_CANCELLED; got = run(&given, true)) {
        left = turn += 1 + turn / 8;
        shoal_context_set_progress(context, count_down, &left);
    }
    shoal_context_set_progress(context, NULL, NULL);
    CHECK(got.status == SHOAL_OK && turn > 10);
    check_same(&given, got.found, expected);

    for (turn = 1; turn < 30; turn++) { /* it then takes all points at once */
        lender from;
        start_lending(&from);
        from.failing_request = turn;
        got = run(&given, true);
        stop_lending(&from);
        CHECK_OK(got.status);
        check_same(&given, got.found, expected);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(random_problems),
        TEST(hundreds_of_parts_under_a_limit),
        TEST(a_cluster_winds_through_every_part),
        TEST(borders_on_the_cuts),
        TEST(many_rivals),
        TEST(groups_are_cut_apart),
        TEST(a_limit_with_room_for_the_labels),
        TEST(a_crowd_names_its_need),
        TEST(a_bad_row_is_named),
        TEST(cancelled_or_refused_at_any_step),
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
