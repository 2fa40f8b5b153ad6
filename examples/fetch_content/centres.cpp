// The centres of the clusters in an Eigen matrix that has a point in each column.
#include <Eigen/Core>
#include <shoal.hpp>

#include <cstdio>

int main() try {
    Eigen::Matrix3Xd cloud(3, 6);
    cloud.row(0) << 0, 0, 0, 8, 8, 30;
    cloud.row(1) << 0, 1, 2, 8, 9, 0;
    cloud.row(2) << 5, 5, 5, 1, 1, 0;

    shoal::Context context;
    Eigen::VectorXi labels(cloud.cols());
    shoal::dbscan(context, cloud.transpose(), {/*eps*/ 1, /*min_samples*/ 2}, labels);

    const shoal::Summary table = shoal::summarize(context, cloud.transpose(), labels);
    const Eigen::Map<const Eigen::Matrix3Xd> centres(table.centroid.data(), 3, table.n_clusters);
    for (Eigen::Index k = 0; k < centres.cols(); k++)
        std::printf("(%g, %g, %g) ", centres(0, k), centres(1, k), centres(2, k));
    std::puts(""); // (0, 1, 5) (8, 8.5, 1)
} catch (const std::exception &error) {
    std::puts(error.what());
    return 1;
}
