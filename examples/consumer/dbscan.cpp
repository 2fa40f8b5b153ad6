// DBSCAN from C++.
#include <shoal.hpp>

#include <cstdio>
#include <vector>

struct Point {
    float x, y;
};

int main() try {
    const std::vector<Point> points{{0, 0}, {0, 1}, {1, 1}, {8, 8}, {8, 9}, {30, 0}};
    shoal::Context context;
    const shoal::Clustering found = shoal::dbscan(context, points, {/*eps*/ 1, /*min_samples*/ 2});
    for (const int32_t cluster : found.labels)
        std::printf("%d ", cluster); // 0 0 0 1 1 -1
    std::puts("");
} catch (const std::exception &error) {
    std::puts(error.what());
    return 1;
}
