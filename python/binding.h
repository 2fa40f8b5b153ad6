// What the parts of shoal._native share. It converts arguments and errors, and computes nothing.
#pragma once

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

// A NumPy array or a DLPack capsule. Python makes sure that outputs may be written.
using any_array = nb::ndarray<nb::ro>;
using optional_array = std::optional<any_array>;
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

inline constexpr dtype_entry dtypes[] = {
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

inline const dtype_entry &entry_named(const std::string &name) {
    return find_dtype([&](auto &entry) { return name == entry.name; });
}

inline shoal_dtype dtype_named(const std::string &name) {
    return entry_named(name).dtype;
}

// Memory of any other kind of device would be read as the host's, and crash.
inline shoal_device device_of(const any_array &array) {
    switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value:
        return {SHOAL_DEVICE_CPU, 0};
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
        return {SHOAL_DEVICE_CUDA, array.device_id()};
    default:
        const std::string kind = array.device_type() == nb::device::rocm::value
                                     ? "ROCm"
                                     : "DLPack type " + std::to_string(array.device_type());
        throw nb::type_error(
            ("an array is on a device of " + kind + "; copy it to the host or a CUDA GPU").c_str());
    }
}

inline shoal_array view_of(const any_array &array) {
    shoal_array view = {};
    view.data = const_cast<void *>(array.data());
    view.dtype = find_dtype([&](auto &entry) { return entry.dlpack() == array.dtype(); }).dtype;
    view.rank = static_cast<int32_t>(array.ndim()); // the library refuses a rank that is too high
    for (size_t axis = 0; axis < array.ndim() && axis < SHOAL_MAX_RANK; axis++) {
        view.shape[axis] = static_cast<int64_t>(array.shape(axis));
        view.strides[axis] = array.stride(axis) * static_cast<int64_t>(array.itemsize());
    }
    view.device = device_of(array);
    return view;
}

// An array that may be None, as the pointer that the library takes.
class View {
  public:
    explicit View(const any_array &array) : view_(view_of(array)) {}
    explicit View(const optional_array &array) {
        if (array)
            view_ = view_of(*array);
    }

    operator const shoal_array *() const {
        return view_ ? &*view_ : nullptr;
    }

  private:
    std::optional<shoal_array> view_;
};

template <typename Sized> Sized sized() {
    Sized made = {};
    made.size = sizeof made;
    return made;
}

inline shoal_device parse_device(const std::string &name) {
    shoal_device device = {};
    if (shoal_device_parse(name.c_str(), &device) != SHOAL_OK)
        throw nb::value_error(
            ("device is '" + name + "'; it must be auto, cpu, cuda, cuda:N or cuda:all").c_str());
    return device;
}

inline std::string name_of(shoal_device device) {
    return device.type == SHOAL_DEVICE_CUDA ? "cuda:" + std::to_string(device.index) : "cpu";
}

inline PyObject *exception_for(shoal_status status) {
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

    [[nodiscard]] bool is_on_host() const {
        return shoal_buffer_array(buffer_.get())->device.type == SHOAL_DEVICE_CPU;
    }

    // A DLPack capsule, or an array of a framework, that keeps the buffer alive.
    template <typename... Framework> nb::ndarray<Framework...> view() {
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
    }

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

    // A call that has changed its object ends quietly: an exception would lose its results.
    enum class Ending : uint8_t { reported, quiet };

    // Without the GIL, but open to Ctrl-C and to exceptions from the callback.
    template <typename Call>
    void run(const callback &progress, Call call, Ending ending = Ending::reported) {
        progress_ = progress ? nb::handle(*progress) : nb::handle();
        last_signal_check_ = clock::now();
        shoal_context_set_progress(get(), progress || hears_signals ? report : nullptr, this);
        shoal_status status = SHOAL_OK;
        {
            const nb::gil_scoped_release unlocked;
            status = call();
        }
        check(status);
        const char *warning = shoal_context_warning(get());
        if (*warning && PyErr_WarnEx(PyExc_RuntimeWarning, warning, 1) != 0)
            throw nb::python_error();
        if (progress_ && ending == Ending::reported)
            progress_(1.0);
    }

    bool hears_signals = true; // only Python's main thread does

  private:
    using clock = std::chrono::steady_clock;
    // Taking the GIL can cost milliseconds, so without a callback it is taken only this often.
    static constexpr std::chrono::milliseconds signal_interval{40};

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

void bind_points(nb::class_<Context> &context);
void bind_parts(nb::module_ &module, nb::class_<Context> &context);
void bind_neighbors(nb::module_ &module, nb::class_<Context> &context);
void bind_hdbscan(nb::module_ &module, nb::class_<Context> &context);
void bind_cells(nb::module_ &module, nb::class_<Context> &context);
void bind_foreign(nb::module_ &module, nb::class_<Context> &context);
void bind_graphs(nb::class_<Context> &context);
void bind_scans(nb::class_<Context> &context);
void bind_text(nb::module_ &module);
void bind_timepix(nb::module_ &module, nb::class_<Context> &context);
void bind_timepix_columns(nb::module_ &module);
void bind_number_types(nb::module_ &module);
