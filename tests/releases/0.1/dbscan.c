/* DBSCAN from C, on host arrays. */
#include <shoal.h>
#include <stdio.h>

int main(void) {
    enum { COUNT = 6 };
    const float xy[COUNT][2] = {{0, 0}, {0, 1}, {1, 1}, {8, 8}, {8, 9}, {30, 0}};
    int32_t clusters[COUNT] = {0};
    const shoal_array points = shoal_matrix(xy, SHOAL_FLOAT32, COUNT, 2);
    const shoal_array labels = shoal_vector(clusters, SHOAL_INT32, COUNT);

    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = 1;
    options.min_samples = 2;

    shoal_context *context = shoal_context_create();
    const shoal_status status = shoal_dbscan(context, &points, &options, &labels, NULL);
    if (status == SHOAL_OK)
        for (int i = 0; i < COUNT; i++)
            printf("%d ", clusters[i]); /* 0 0 0 1 1 -1 */
    puts(shoal_context_error(context));
    shoal_context_destroy(context);
    return status;
}
