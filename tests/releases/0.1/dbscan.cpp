// DBSCAN from C++, with the context in a smart pointer.
#include <shoal.h>

#include <cstdio>
#include <memory>
#include <vector>

int main() {
    const std::vector<float> xy{0, 0, 0, 1, 1, 1, 8, 8, 8, 9, 30, 0};
    const auto count = static_cast<int64_t>(xy.size() / 2);
    std::vector<int32_t> clusters(xy.size() / 2);
    const shoal_array points = shoal_matrix(xy.data(), SHOAL_FLOAT32, count, 2);
    const shoal_array labels = shoal_vector(clusters.data(), SHOAL_INT32, count);

    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = 1;
    options.min_samples = 2;

    const std::unique_ptr<shoal_context, decltype(&shoal_context_destroy)> context(
        shoal_context_create(), shoal_context_destroy);
    const shoal_status status = shoal_dbscan(context.get(), &points, &options, &labels, nullptr);
    if (status == SHOAL_OK)
        for (const int32_t cluster : clusters)
            std::printf("%d ", cluster); // 0 0 0 1 1 -1
    std::puts(shoal_context_error(context.get()));
    return status;
}
