// shoal._native: detectors and the clustering of their cells.
#include "binding.h"

#include <nanobind/stl/tuple.h>

namespace {

using optional_arrays = std::vector<optional_array>;
using axis_tuple = std::tuple<int64_t, double, double, std::vector<double>>; // as shoal_axis

struct Detector {
    std::shared_ptr<shoal_detector> tables;
};

// Points the fields at the arrays, in order. The result must outlive their use.
std::vector<View> assign(const optional_arrays &arrays,
                         std::initializer_list<const shoal_array **> fields) {
    std::vector<View> views(arrays.begin(), arrays.end());
    size_t next = 0;
    for (const shoal_array **field : fields)
        *field = views.at(next++);
    return views;
}

// Where a result's columns lie in its blocks.
class Layout {
  public:
    // Of each: its field, its block, its offset in bytes for each row of room, its dtype and its
    // width.
    using place = std::tuple<size_t, size_t, int64_t, std::string, int64_t>;

    explicit Layout(const std::vector<place> &places) {
        for (const auto &[field, block, offset, name, width] : places) {
            const dtype_entry &entry = entry_named(name);
            const int64_t bytes = entry.bits / 8;
            shoal_array view = {};
            view.dtype = entry.dtype;
            view.rank = width == 1 ? 1 : 2;
            view.shape[1] = width;
            view.strides[0] = width * bytes;
            view.strides[1] = bytes;
            columns_.push_back({field, block, offset, view});
        }
    }

    // Points the fields at the columns. The result must outlive their use.
    [[nodiscard]] std::vector<shoal_array>
    assign(const std::vector<any_array> &blocks, int64_t room,
           std::initializer_list<const shoal_array **> fields) const {
        std::vector<shoal_array> views;
        views.reserve(columns_.size());
        for (const column &own : columns_) {
            const shoal_array block = view_of(blocks.at(own.block));
            shoal_array &view = views.emplace_back(own.view);
            view.data = static_cast<char *>(block.data) + own.offset * room;
            view.device = block.device;
            view.shape[0] = room;
            *std::data(fields)[own.field] = &view;
        }
        return views;
    }

  private:
    struct column {
        size_t field, block;
        int64_t offset;
        shoal_array view;
    };
    std::vector<column> columns_;
};

// Two axes make a design.
Detector create_detector(Context &self, const std::vector<axis_tuple> &axes,
                         const optional_arrays &arrays) {
    std::vector<shoal_design> designs(axes.size() / 2);
    for (size_t k = 0; k < 2 * designs.size(); k++) {
        const auto &[channels, low, high, edges] = axes[k];
        designs[k / 2].axes[k % 2] = {channels, low, high, edges.empty() ? nullptr : edges.data()};
    }
    auto given = sized<shoal_detector_description>();
    given.n_designs = static_cast<int64_t>(designs.size());
    given.designs = designs.data();
    const auto views =
        assign(arrays, {&given.modules, &given.design, &given.shift, &given.geometry_id,
                        &given.dimensions, &given.subspace, &given.mask});
    shoal_detector *made = nullptr;
    self.run({}, [&] { return shoal_detector_create(self.get(), &given, &made); });
    return {{made, shoal_detector_destroy}};
}

// The detector, the connectivity, the diameter, the threshold and the time window.
using cell_settings = std::tuple<std::optional<Detector>, int, int, double, double>;

shoal_cell_options options_of(const cell_settings &settings) {
    const auto &[detector, connectivity, diameter, threshold, time_window] = settings;
    shoal_cell_options options;
    shoal_cell_options_init(&options, sizeof options);
    options.connectivity = connectivity;
    options.diameter = static_cast<shoal_diameter>(diameter);
    options.threshold = threshold;
    options.time_window = time_window;
    options.detector = detector ? detector->tables.get() : nullptr;
    return options;
}

std::vector<View> assign_cells(const optional_arrays &inputs, shoal_cells &cells) {
    return assign(inputs, {&cells.module, &cells.channel0, &cells.channel1, &cells.activation,
                           &cells.time, &cells.event});
}

std::vector<shoal_array> assign_columns(const std::vector<any_array> &blocks, const Layout &layout,
                                        int64_t room, shoal_measurements &out) {
    return layout.assign(blocks, room,
                         {&out.geometry_id, &out.local0, &out.local1, &out.var_local0,
                          &out.var_local1, &out.diameter, &out.dimensions, &out.subspace,
                          &out.charge, &out.n_cells, &out.time, &out.min_channel0,
                          &out.min_channel1, &out.max_channel0, &out.max_channel1, &out.event});
}

nb::tuple cluster_cells(Context &self, const optional_arrays &inputs,
                        const optional_arrays &outputs, const std::vector<any_array> &blocks,
                        const Layout &layout, int64_t room, const cell_settings &settings,
                        const callback &progress) {
    auto cells = sized<shoal_cells>();
    auto out = sized<shoal_measurements>();
    const shoal_array *labels = nullptr;
    shoal_cell_options options = options_of(settings);
    const auto input_views = assign_cells(inputs, cells);
    const auto output_views = assign(outputs, {&labels, &options.offsets, &options.members});
    const auto column_views = assign_columns(blocks, layout, room, out);
    auto info = sized<shoal_cell_info>();
    self.run(progress, [&] {
        return shoal_cluster_cells(self.get(), &cells, &options, labels, &out, &info);
    });
    return nb::make_tuple(info.n_clusters, info.n_cells_in_clusters, name_of(info.device));
}

struct CellStream {
    std::optional<Detector> detector; // which must outlive it
    std::shared_ptr<shoal_cell_stream> made;
    shoal_stream_info last = sized<shoal_stream_info>();
};

CellStream create_stream(Context &self, const cell_settings &settings, double lateness,
                         bool gives_labels) {
    const shoal_cell_options options = options_of(settings);
    shoal_cell_stream *made = nullptr;
    self.check(shoal_cell_stream_create(self.get(), &options, lateness, gives_labels, &made));
    return {std::get<0>(settings), {made, shoal_cell_stream_destroy}};
}

// Without inputs it finishes the stream.
nb::tuple push_cells(Context &self, CellStream &stream,
                     const std::optional<optional_arrays> &inputs, const optional_arrays &lists,
                     const std::vector<any_array> &blocks, const Layout &layout, int64_t room,
                     const callback &progress) {
    auto cells = sized<shoal_cells>();
    auto measurements = sized<shoal_measurements>();
    auto outputs = sized<shoal_stream_outputs>();
    outputs.measurements = &measurements;
    const auto input_views = inputs ? assign_cells(*inputs, cells) : std::vector<View>();
    const auto list_views = assign(lists, {&outputs.hits, &outputs.labels});
    const auto column_views = assign_columns(blocks, layout, room, measurements);
    shoal_stream_info &info = stream.last;
    self.run(
        progress,
        [&] {
            return inputs
                       ? shoal_cell_stream_push(self.get(), stream.made.get(), &cells, &outputs,
                                                &info)
                       : shoal_cell_stream_finish(self.get(), stream.made.get(), &outputs, &info);
        },
        Context::Ending::quiet);
    return nb::make_tuple(info.first_cluster, info.n_clusters, info.n_hits, name_of(info.device));
}

} // namespace

void bind_cells(nb::module_ &module, nb::class_<Context> &context) {
    const nb::class_<Detector> opaque(module, "Detector");
    nb::class_<Layout>(module, "Layout").def(nb::init<const std::vector<Layout::place> &>());
    nb::class_<CellStream>(module, "CellStream")
        .def_prop_ro("open_clusters",
                     [](const CellStream &own) { return own.last.n_open_clusters; })
        .def_prop_ro("held_cells", [](const CellStream &own) { return own.last.n_held_cells; });
    context.def("create_detector", create_detector)
        .def("cluster_cells", cluster_cells)
        .def("create_stream", create_stream)
        .def("push_cells", push_cells);
}
