// shoal._native: the steps of DBSCAN in parts, which parts/stored/stored.h describes.
#include "points.h"

#include "parts/stored/stored.h"

namespace {

// Points, weights, space, eps, min_samples, min_cluster_size and the weights' extents.
using problem_fields =
    std::tuple<any_array, optional_array, space_fields, double, int64_t, int64_t, optional_array>;

class Problem {
  public:
    explicit Problem(const problem_fields &fields)
        : points_(std::get<0>(fields)), weights_(std::get<1>(fields)),
          extents_(std::get<6>(fields)), space_(std::get<2>(fields)) {
        shoal_dbscan_options_init(&options_, sizeof options_);
        options_.eps = std::get<3>(fields);
        options_.min_samples = std::get<4>(fields);
        options_.min_cluster_size = std::get<5>(fields);
        options_.space = space_;
        options_.weights = weights_;
        given_ = {points_, &options_, extents_};
    }

    operator const stored_points *() const {
        return &given_;
    }

  private:
    View points_, weights_, extents_;
    Space space_;
    shoal_dbscan_options options_ = {};
    stored_points given_ = {};
};

void release(stored_results *results) {
    for (shoal_buffer *buffer : results->buffers)
        shoal_buffer_destroy(buffer);
}

// A step's results by their names, and the device that it computed on.
template <typename Step, typename... Arguments>
nb::tuple run_step(Context &self, Step step, const Arguments &...arguments) {
    stored_results results = {};
    const std::unique_ptr<stored_results, void (*)(stored_results *)> owner(&results, release);
    self.run({}, [&] { return step(self.get(), arguments..., &results); });
    nb::dict named;
    for (int k = 0; k < MAX_STORED_RESULTS && results.names[k]; k++)
        named[results.names[k]] = Buffer(std::exchange(results.buffers[k], nullptr));
    return nb::make_tuple(named, name_of(results.device));
}

nb::tuple sample(Context &self, const problem_fields &chunk, int32_t stride) {
    return run_step(self, shoal_private_sample, Problem(chunk), stride);
}

nb::tuple cut(Context &self, const problem_fields &like, const any_array &spots, int32_t parts) {
    return run_step(self, shoal_private_cut, Problem(like), View(spots), parts);
}

nb::tuple deal(Context &self, const problem_fields &chunk, int64_t first_row, const any_array &cuts,
               bool only_counts) {
    return run_step(self, shoal_private_deal, Problem(chunk), first_row, View(cuts), only_counts);
}

nb::tuple cluster(Context &self, const problem_fields &part, const any_array &rows,
                  const any_array &roles) {
    return run_step(self, shoal_private_cluster, Problem(part), View(rows), View(roles));
}

nb::tuple join(Context &self, const any_array &rows, const any_array &names) {
    const View rows_view(rows), names_view(names);
    const stored_links links = {rows_view, names_view};
    return run_step(self, shoal_private_join, &links);
}

nb::tuple settle(Context &self, const any_array &labels, const any_array &names,
                 const any_array &is_open, const any_array &rivals, const any_array &roots,
                 const any_array &joined_names, int64_t min_cluster_size) {
    const View labels_view(labels), names_view(names), open_view(is_open), rivals_view(rivals),
        roots_view(roots), joined_view(joined_names);
    const stored_part part = {labels_view, names_view, open_view, rivals_view};
    const stored_links joined = {roots_view, joined_view};
    return run_step(self, shoal_private_settle, &part, &joined, min_cluster_size);
}

nb::tuple mark(Context &self, const any_array &roots, const any_array &sizes,
               int64_t min_cluster_size, int64_t first_row, const any_array &blocks) {
    return run_step(self, shoal_private_mark, View(roots), View(sizes), min_cluster_size, first_row,
                    View(blocks));
}

void rank(Context &self, const any_array &numbering) {
    const View blocks(numbering);
    self.run({}, [&] { return shoal_private_rank(self.get(), blocks); });
}

void collect(Context &self, const any_array &rows, const any_array &coded,
             const any_array &numbering, int64_t first_row, const any_array &labels,
             const any_array &core) {
    const View rows_view(rows), coded_view(coded), blocks(numbering), labels_view(labels),
        core_view(core);
    self.run({}, [&] {
        return shoal_private_collect(self.get(), rows_view, coded_view, blocks, first_row,
                                     labels_view, core_view);
    });
}

nb::tuple batch(Context &self, const any_array &labels, const any_array &firsts) {
    return run_step(self, shoal_private_batch, View(labels), View(firsts));
}

} // namespace

void bind_parts(nb::module_ &module, nb::class_<Context> &context) {
    module.attr("NUMBERING_WORDS") = static_cast<int>(NUMBERING_WORDS);
    module.attr("NUMBERING_ROWS") = static_cast<int>(NUMBERING_ROWS);
    context.def("sample_chunk", sample)
        .def("cut_space", cut)
        .def("deal_chunk", deal)
        .def("cluster_part", cluster)
        .def("join_links", join)
        .def("settle_part", settle)
        .def("mark_roots", mark)
        .def("rank_roots", rank)
        .def("collect_chunk", collect)
        .def("batch_members", batch);
}
