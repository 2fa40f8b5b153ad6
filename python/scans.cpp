// shoal._native: scans and reductions.
#include "binding.h"

namespace {

void scan(Context &self, const any_array &values, const std::optional<any_array> &keys,
          const any_array &out, int op, int axis, bool exclusive, bool reverse,
          const callback &progress) {
    const shoal_array values_view = view_of(values), out_view = view_of(out);
    const shoal_array keys_view = keys ? view_of(*keys) : shoal_array{};
    shoal_scan_options options;
    shoal_scan_options_init(&options, sizeof options);
    options.op = static_cast<shoal_operator>(op);
    options.axis = axis;
    options.exclusive = exclusive;
    options.reverse = reverse;
    options.keys = keys ? &keys_view : nullptr;
    self.run(progress, [&] { return shoal_scan(self.get(), &values_view, &options, &out_view); });
}

int64_t count_runs(Context &self, const any_array &keys) {
    const shoal_array view = view_of(keys);
    int64_t runs = 0;
    self.run({}, [&] { return shoal_count_runs(self.get(), &view, &runs); });
    return runs;
}

void reduce_by_key(Context &self, const any_array &keys, const any_array &values,
                   const any_array &run_keys, const any_array &run_values, int op, int axis,
                   const callback &progress) {
    const shoal_array in[] = {view_of(keys), view_of(values)};
    const shoal_array out[] = {view_of(run_keys), view_of(run_values)};
    shoal_reduce_options options;
    shoal_reduce_options_init(&options, sizeof options);
    options.op = static_cast<shoal_operator>(op);
    options.axis = axis;
    int64_t runs = 0;
    self.run(progress, [&] {
        return shoal_reduce_by_key(self.get(), &in[0], &in[1], &options, &out[0], &out[1], &runs);
    });
}

} // namespace

void bind_scans(nb::class_<Context> &context) {
    context.def("scan", scan).def("count_runs", count_runs).def("reduce_by_key", reduce_by_key);
}
