// shoal._native: the calls on points.
#include "binding.h"

namespace {

nb::tuple dbscan(Context &self, const any_array &points, const any_array &labels,
                 const any_array &core, double eps, int64_t min_samples, int64_t min_cluster_size,
                 const callback &progress) {
    const shoal_array points_view = view_of(points), labels_view = view_of(labels),
                      core_view = view_of(core);
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = eps;
    options.min_samples = min_samples;
    options.min_cluster_size = min_cluster_size;
    options.core = &core_view;
    auto info = sized<shoal_dbscan_info>();
    self.run(progress,
             [&] { return shoal_dbscan(self.get(), &points_view, &options, &labels_view, &info); });
    return nb::make_tuple(info.n_clusters, name_of(info.device));
}

} // namespace

void bind_points(nb::class_<Context> &context) {
    context.def("dbscan", dbscan);
}
