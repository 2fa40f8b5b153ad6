// shoal._native: the module, its contexts and buffers.
#include "binding.h"
#include "core/platform.h"

namespace {

void configure(Context &self, const std::string &device, int threads, uintptr_t stream,
               size_t host_limit, size_t gpu_limit, bool hears_signals) {
    self.hears_signals = hears_signals;
    self.check(shoal_context_set_device(self.get(), parse_device(device)));
    self.check(shoal_context_set_threads(self.get(), threads));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds streams as integers
    self.check(shoal_context_set_stream(self.get(), reinterpret_cast<void *>(stream)));
    self.check(shoal_context_set_memory_limit(self.get(), SHOAL_DEVICE_CPU, host_limit));
    self.check(shoal_context_set_memory_limit(self.get(), SHOAL_DEVICE_CUDA, gpu_limit));
}

Buffer allocate(Context &self, const std::vector<int64_t> &shape, const std::string &dtype,
                const std::string &device) {
    shoal_array like = {};
    like.dtype = dtype_named(dtype);
    like.device = parse_device(device);
    like.rank = static_cast<int32_t>(shape.size());
    std::copy_n(shape.begin(), std::min<size_t>(shape.size(), SHOAL_MAX_RANK), like.shape);
    shoal_buffer *buffer = nullptr;
    self.check(shoal_buffer_create(self.get(), &like, &buffer));
    return Buffer(buffer);
}

const char *scan_dtype(const std::string &name) {
    const shoal_dtype result = shoal_scan_dtype(dtype_named(name));
    return find_dtype([&](auto &entry) { return entry.dtype == result; }).name;
}

// The GPUs as (name, bytes, major, minor), and the reason if there are none.
nb::tuple find_gpus() {
    const char *why_none = "";
    const int count = shoal_gpu_count(&why_none);
    nb::list gpus;
    for (int index = 0; index < count; index++) {
        auto info = sized<shoal_gpu_info>();
        if (shoal_gpu_describe(index, &info) != SHOAL_OK)
            throw std::runtime_error("cuda:" + std::to_string(index) + " does not answer");
        gpus.append(nb::make_tuple(nb::str(info.name), info.memory_bytes, info.compute_major,
                                   info.compute_minor));
    }
    return nb::make_tuple(gpus, why_none);
}

} // namespace

NB_MODULE(_native, module) {
    nb::set_leak_warnings(false); // idle contexts and results may live until the process ends
    module.def("version", shoal_version);
    module.def("instruction_set", shoal_instruction_set);
    module.def("default_threads", shoal_default_threads);
    module.def("physical_memory", shoal_physical_memory);
    module.def("find_gpus", find_gpus);
    module.def("scan_dtype", scan_dtype);
    nb::class_<Buffer>(module, "Buffer")
        .def("is_on_host", &Buffer::is_on_host)
        .def("capsule", &Buffer::view<>, nb::rv_policy::reference)
        .def("numpy", &Buffer::view<nb::numpy>, nb::rv_policy::reference);
    nb::class_<Context> context(module, "Context");
    context.def(nb::init<>()).def("configure", configure).def("allocate", allocate);
    bind_neighbors(module, context);
    bind_points(context);
    bind_parts(module, context);
    bind_hdbscan(module, context);
    bind_cells(module, context);
    bind_foreign(module, context);
    bind_graphs(context);
    bind_scans(context);
    bind_text(module);
    bind_timepix(module, context);
    bind_timepix_columns(module);
    bind_number_types(module);
}
