// shoal._native: the C API for Python. It converts arguments and errors, and computes nothing.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <stdexcept>
#include <utility>

#include "shoal.h"

namespace nb = nanobind;

namespace {

// A NumPy array or a DLPack capsule. Python makes sure that outputs may be written.
using any_array = nb::ndarray<nb::ro>;
using callback = std::optional<nb::callable>;
using nb::dlpack::dtype_code;

struct dtype_entry {
    const char *name;
    shoal_dtype dtype;
    dtype_code code;
    uint8_t bits;

    [[nodiscard]] nb::dlpack::dtype dlpack() const {
        return {static_cast<uint8_t>(code), bits, 1};
    }
};

constexpr dtype_entry dtypes[] = {
    {"bool", SHOAL_BOOL, dtype_code::Bool, 8},
    {"int8", SHOAL_INT8, dtype_code::Int, 8},
    {"uint8", SHOAL_UINT8, dtype_code::UInt, 8},
    {"int16", SHOAL_INT16, dtype_code::Int, 16},
    {"uint16", SHOAL_UINT16, dtype_code::UInt, 16},
    {"int32", SHOAL_INT32, dtype_code::Int, 32},
    {"uint32", SHOAL_UINT32, dtype_code::UInt, 32},
    {"int64", SHOAL_INT64, dtype_code::Int, 64},
    {"uint64", SHOAL_UINT64, dtype_code::UInt, 64},
    {"float32", SHOAL_FLOAT32, dtype_code::Float, 32},
    {"float64", SHOAL_FLOAT64, dtype_code::Float, 64},
    {"complex64", SHOAL_COMPLEX64, dtype_code::Complex, 64},
    {"complex128", SHOAL_COMPLEX128, dtype_code::Complex, 128},
};

template <typename Matches> const dtype_entry &find_dtype(Matches matches) {
    for (const dtype_entry &entry : dtypes)
        if (matches(entry))
            return entry;
    throw nb::type_error("shoal takes arrays of bool, integers, float32, float64 or complex");
}

shoal_dtype dtype_named(const std::string &name) {
    return find_dtype([&](auto &entry) { return name == entry.name; }).dtype;
}

shoal_array view_of(const any_array &array) {
    shoal_array view = {};
    view.data = const_cast<void *>(array.data());
    view.dtype = find_dtype([&](auto &entry) { return entry.dlpack() == array.dtype(); }).dtype;
    view.rank = static_cast<int32_t>(array.ndim()); // the library refuses a rank that is too high
    for (size_t axis = 0; axis < array.ndim() && axis < SHOAL_MAX_RANK; axis++) {
        view.shape[axis] = static_cast<int64_t>(array.shape(axis));
        view.strides[axis] = array.stride(axis) * static_cast<int64_t>(array.itemsize());
    }
    if (array.device_type() == nb::device::cuda::value ||
        array.device_type() == nb::device::cuda_managed::value)
        view.device = {SHOAL_DEVICE_CUDA, array.device_id()};
    return view;
}

shoal_device parse_device(const std::string &name) {
    shoal_device device = {};
    if (shoal_device_parse(name.c_str(), &device) != SHOAL_OK)
        throw nb::value_error(
            ("device is '" + name + "'; it must be auto, cpu, cuda or cuda:N").c_str());
    return device;
}

std::string name_of(shoal_device device) {
    return device.type == SHOAL_DEVICE_CUDA ? "cuda:" + std::to_string(device.index) : "cpu";
}

PyObject *exception_for(shoal_status status) {
    switch (status) {
    case SHOAL_ERROR_VALUE:
        return PyExc_ValueError;
    case SHOAL_ERROR_TYPE:
        return PyExc_TypeError;
    case SHOAL_ERROR_MEMORY:
        return PyExc_MemoryError;
    default:
        return PyExc_RuntimeError;
    }
}

class Buffer {
  public:
    explicit Buffer(shoal_buffer *buffer) : buffer_(buffer, shoal_buffer_destroy) {}

    // A DLPack capsule that keeps the buffer alive.
    nb::ndarray<> capsule() {
        const shoal_array &array = *shoal_buffer_array(buffer_.get());
        const std::vector<size_t> shape(array.shape, array.shape + array.rank);
        const bool on_gpu = array.device.type == SHOAL_DEVICE_CUDA;
        return {array.data,
                shape.size(),
                shape.data(),
                nb::find(this),
                nullptr,
                find_dtype([&](auto &entry) { return entry.dtype == array.dtype; }).dlpack(),
                on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
                array.device.index};
    }

  private:
    std::unique_ptr<shoal_buffer, void (*)(shoal_buffer *)> buffer_;
};

class Context {
  public:
    Context() {
        if (!context_)
            throw std::bad_alloc();
        shoal_context_set_progress(get(), report, this);
    }

    void configure(const std::string &device, int threads, uintptr_t stream) {
        check(shoal_context_set_device(get(), parse_device(device)));
        check(shoal_context_set_threads(get(), threads));
        // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds streams as integers
        check(shoal_context_set_stream(get(), reinterpret_cast<void *>(stream)));
    }

    void set_memory_limits(size_t host, size_t gpu) {
        check(shoal_context_set_memory_limit(get(), SHOAL_DEVICE_CPU, host));
        check(shoal_context_set_memory_limit(get(), SHOAL_DEVICE_CUDA, gpu));
    }

    Buffer allocate(const std::vector<int64_t> &shape, const std::string &dtype,
                    const std::string &device) {
        shoal_array like = {};
        like.dtype = dtype_named(dtype);
        like.device = parse_device(device);
        like.rank = static_cast<int32_t>(shape.size());
        std::copy_n(shape.begin(), std::min<size_t>(shape.size(), SHOAL_MAX_RANK), like.shape);
        shoal_buffer *buffer = nullptr;
        check(shoal_buffer_create(get(), &like, &buffer));
        return Buffer(buffer);
    }

    nb::tuple dbscan(const any_array &points, const any_array &labels, const any_array &core,
                     double eps, int64_t min_samples, int64_t min_cluster_size,
                     const callback &progress) {
        const shoal_array points_view = view_of(points), labels_view = view_of(labels),
                          core_view = view_of(core);
        shoal_dbscan_options options;
        shoal_dbscan_options_init(&options, sizeof options);
        options.eps = eps;
        options.min_samples = min_samples;
        options.min_cluster_size = min_cluster_size;
        options.core = &core_view;
        shoal_dbscan_info info = {};
        info.size = sizeof info;
        run(progress,
            [&] { return shoal_dbscan(get(), &points_view, &options, &labels_view, &info); });
        return nb::make_tuple(info.n_clusters, name_of(info.device));
    }

    int64_t count_nodes(const any_array &edges) {
        const shoal_array view = view_of(edges);
        int64_t nodes = 0;
        run({}, [&] { return shoal_count_nodes(get(), &view, &nodes); });
        return nodes;
    }

    nb::tuple connected_components(const any_array &edges, const any_array &labels,
                                   const callback &progress) {
        const shoal_array edges_view = view_of(edges), labels_view = view_of(labels);
        shoal_components_info info = {};
        info.size = sizeof info;
        run(progress,
            [&] { return shoal_connected_components(get(), &edges_view, &labels_view, &info); });
        return nb::make_tuple(info.n_components, name_of(info.device));
    }

    void scan(const any_array &values, const std::optional<any_array> &keys, const any_array &out,
              int op, int axis, bool exclusive, bool reverse, const callback &progress) {
        const shoal_array values_view = view_of(values), out_view = view_of(out);
        const shoal_array keys_view = keys ? view_of(*keys) : shoal_array{};
        shoal_scan_options options;
        shoal_scan_options_init(&options, sizeof options);
        options.op = static_cast<shoal_operator>(op);
        options.axis = axis;
        options.exclusive = exclusive;
        options.reverse = reverse;
        options.keys = keys ? &keys_view : nullptr;
        run(progress, [&] { return shoal_scan(get(), &values_view, &options, &out_view); });
    }

    int64_t count_runs(const any_array &keys) {
        const shoal_array view = view_of(keys);
        int64_t runs = 0;
        run({}, [&] { return shoal_count_runs(get(), &view, &runs); });
        return runs;
    }

    void reduce_by_key(const any_array &keys, const any_array &values, const any_array &run_keys,
                       const any_array &run_values, int op, int axis, const callback &progress) {
        const shoal_array in[] = {view_of(keys), view_of(values)};
        const shoal_array out[] = {view_of(run_keys), view_of(run_values)};
        shoal_reduce_options options;
        shoal_reduce_options_init(&options, sizeof options);
        options.op = static_cast<shoal_operator>(op);
        options.axis = axis;
        int64_t runs = 0;
        run(progress, [&] {
            return shoal_reduce_by_key(get(), &in[0], &in[1], &options, &out[0], &out[1], &runs);
        });
    }

  private:
    using clock = std::chrono::steady_clock;
    // Taking the GIL can cost milliseconds, so without a callback it is taken only this often.
    static constexpr std::chrono::milliseconds signal_interval{40};

    [[nodiscard]] shoal_context *get() const {
        return context_.get();
    }

    void check(shoal_status status) {
        if (interruption_)
            std::rethrow_exception(std::exchange(interruption_, nullptr));
        if (status != SHOAL_OK) {
            PyErr_SetString(exception_for(status), shoal_context_error(get()));
            throw nb::python_error();
        }
    }

    // Without the GIL, but open to Ctrl-C and to exceptions from the callback.
    template <typename Call> void run(const callback &progress, Call call) {
        progress_ = progress ? nb::handle(*progress) : nb::handle();
        last_signal_check_ = clock::now();
        shoal_status status = SHOAL_OK;
        {
            const nb::gil_scoped_release unlocked;
            status = call();
        }
        check(status);
        if (progress_)
            progress_(1.0);
    }

    static bool report(void *user, const char * /*phase*/, double fraction) {
        Context &self = *static_cast<Context *>(user);
        if (!self.progress_ && clock::now() - self.last_signal_check_ < signal_interval)
            return true;
        const nb::gil_scoped_acquire locked;
        try {
            if (PyErr_CheckSignals() != 0)
                throw nb::python_error();
            if (self.progress_)
                self.progress_(fraction);
        } catch (...) {
            self.interruption_ = std::current_exception();
        }
        self.last_signal_check_ = clock::now();
        return !self.interruption_;
    }

    std::unique_ptr<shoal_context, void (*)(shoal_context *)> context_{shoal_context_create(),
                                                                       shoal_context_destroy};
    nb::handle progress_;
    clock::time_point last_signal_check_;
    std::exception_ptr interruption_;
};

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
        shoal_gpu_info info = {};
        info.size = sizeof info;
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
    module.def("find_gpus", find_gpus);
    module.def("scan_dtype", scan_dtype);
    nb::class_<Buffer>(module, "Buffer").def("capsule", &Buffer::capsule, nb::rv_policy::reference);
    nb::class_<Context>(module, "Context")
        .def(nb::init<>())
        .def("configure", &Context::configure)
        .def("set_memory_limits", &Context::set_memory_limits)
        .def("allocate", &Context::allocate)
        .def("dbscan", &Context::dbscan)
        .def("count_nodes", &Context::count_nodes)
        .def("connected_components", &Context::connected_components)
        .def("scan", &Context::scan)
        .def("count_runs", &Context::count_runs)
        .def("reduce_by_key", &Context::reduce_by_key);
}
