/* shoal for C++17 and later: a thin layer of types over shoal.h, all of it inline.
 *
 * - A view takes its dtype, shape and strides from the type of what it shows. What has no certain
 *   reading does not compile.
 * - A call that fails throws shoal::Error, and every owner frees what it holds.
 * - Options are the structs of shoal.h, which defines each field and each result.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef SHOAL_HPP
#define SHOAL_HPP

#include <array>
#include <complex>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shoal.h"

namespace shoal {

/* ---- Errors ---------------------------------------------------------------------------------- */

/* Its what() names the cause. The context that threw it stays usable. */
class Error : public std::runtime_error {
  public:
    Error(shoal_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}

    shoal_status status() const noexcept {
        return status_;
    }

  private:
    shoal_status status_;
};

/* ---- Views ----------------------------------------------------------------------------------- */

/* The host, as a device. */
inline constexpr shoal_device cpu = {SHOAL_DEVICE_CPU, 0};

/* A GPU, by its CUDA device number. */
constexpr shoal_device cuda(int32_t index = 0) {
    return {SHOAL_DEVICE_CUDA, index};
}

/* The dtype of bool, an integer of up to 64 bits, float, double, or a std::complex of those two. */
template <typename Number> constexpr shoal_dtype dtype_of() {
    using T = std::remove_cv_t<Number>;
    if constexpr (std::is_same_v<T, bool>) {
        return SHOAL_BOOL;
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(int64_t)) {
        constexpr shoal_dtype dtypes[][2] = {{SHOAL_UINT8, SHOAL_INT8},
                                             {SHOAL_UINT16, SHOAL_INT16},
                                             {SHOAL_UINT32, SHOAL_INT32},
                                             {SHOAL_UINT64, SHOAL_INT64}};
        return dtypes[sizeof(T) == 8 ? 3 : sizeof(T) / 2][std::is_signed_v<T>];
    } else if constexpr (std::is_same_v<T, float>) {
        return SHOAL_FLOAT32;
    } else if constexpr (std::is_same_v<T, double>) {
        return SHOAL_FLOAT64;
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
        return SHOAL_COMPLEX64;
    } else {
        static_assert(std::is_same_v<T, std::complex<double>>, "shoal has no dtype for this type");
        return SHOAL_COMPLEX128;
    }
}

/* A borrowed array of `Rank` axes. An input's T may be const, and an output's is not. */
template <typename T, int Rank> class View {
    static_assert(Rank >= 1 && Rank <= SHOAL_MAX_RANK, "a view has one to four axes");

  public:
    /* Strides are in bytes, and may be negative. */
    View(T *data, const std::array<int64_t, Rank> &shape, const std::array<int64_t, Rank> &strides,
         shoal_device device = cpu) {
        array_.data = const_cast<std::remove_cv_t<T> *>(data);
        array_.dtype = dtype_of<T>();
        array_.rank = Rank;
        array_.device = device;
        for (size_t axis = 0; axis < shape.size(); axis++) {
            array_.shape[axis] = shape[axis];
            array_.strides[axis] = strides[axis];
        }
    }

    T *data() const {
        return static_cast<T *>(array_.data);
    }
    int64_t extent(int axis) const {
        return array_.shape[axis];
    }
    shoal_device device() const {
        return array_.device;
    }

    /* The same view, of memory that lies on this device. */
    View on(shoal_device device) const {
        View moved = *this;
        moved.array_.device = device;
        return moved;
    }

    /* A matrix with its columns as the rows. */
    View transposed() const {
        static_assert(Rank == 2, "only a matrix is transposed");
        return {data(), {extent(1), extent(0)}, {array_.strides[1], array_.strides[0]}, device()};
    }

    /* For the fields of options. They point into the view, so it must not be a temporary. */
    operator const shoal_array *() const & {
        return &array_;
    }
    operator const shoal_array *() const && = delete;

  private:
    shoal_array array_ = {};
};

/* Packed memory that is known only by its address. */
template <typename T> View<T, 1> vector(T *data, int64_t length, shoal_device device = cpu) {
    return {data, {length}, {int64_t{sizeof(T)}}, device};
}

/* The same, row by row. */
template <typename T>
View<T, 2> matrix(T *data, int64_t rows, int64_t columns, shoal_device device = cpu) {
    constexpr int64_t step = sizeof(T);
    return {data, {rows, columns}, {columns * step, step}, device};
}

template <typename T, int Rank> class Array;

namespace detail {

template <typename T> using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
template <typename T> T &any();
template <typename> inline constexpr bool never = false;

template <template <typename> class Probe, typename T, typename = void>
inline constexpr bool has = false;
template <template <typename> class Probe, typename T>
inline constexpr bool has<Probe, T, std::void_t<Probe<T>>> = true;

inline constexpr unsigned eigen_direct_access = 0x40; /* the flag of what lies in memory */
template <typename T>
using EigenStrides =
    std::enable_if_t<(T::Flags & eigen_direct_access) != 0, typename T::PlainObject>;
template <typename T> using EigenColumns = decltype(T::ColsAtCompileTime);
template <typename T> using Shape = decltype(any<T>().shape());
template <typename T> using Extent = decltype(any<T>().extent(0));
template <typename T> using Rows = decltype(any<T>().rows());
template <typename T> using Span = typename T::element_type;
template <typename T> using XY = decltype(void(&any<T>().x), void(&any<T>().y));
template <typename T> using Z = decltype(any<T>().z);
template <typename T> using W = decltype(any<T>().w);
template <typename T>
using Element =
    std::enable_if_t<std::is_pointer_v<decltype(void(std::size(any<T>())), std::data(any<T>()))>,
                     std::remove_pointer_t<decltype(std::data(any<T>()))>>;

template <typename> inline constexpr bool is_view = false;
template <typename T, int Rank> inline constexpr bool is_view<View<T, Rank>> = true;
template <typename> inline constexpr bool is_array = false;
template <typename T, int Rank> inline constexpr bool is_array<Array<T, Rank>> = true;
template <typename T> inline constexpr bool is_number = std::is_arithmetic_v<T>;
template <typename T> inline constexpr bool is_number<std::complex<T>> = true;

/* The length of a row that holds its numbers within itself, or else 0. */
template <typename Row, typename = void> inline constexpr int64_t row_length = 0;
template <typename T, size_t Length> inline constexpr int64_t row_length<T[Length]> = Length;
template <typename T, size_t Length>
inline constexpr int64_t row_length<std::array<T, Length>> = Length;
template <typename Row>
inline constexpr int64_t
    row_length<Row, std::enable_if_t<std::is_same_v<Row, typename Row::PlainObject> &&
                                     Row::IsVectorAtCompileTime && (Row::SizeAtCompileTime > 0)>> =
        Row::SizeAtCompileTime;

/* Whether a view of it may outlive it, because the numbers are another object's. */
template <typename T> constexpr bool is_borrowed() {
    if constexpr (has<EigenStrides, T>)
        return !std::is_same_v<T, typename T::PlainObject>;
    else
        return is_view<T> || has<Span, T>;
}

template <typename Given> constexpr void check_lifetime() {
    static_assert(std::is_lvalue_reference_v<Given> || is_borrowed<Plain<Given>>(),
                  "a view of a temporary would dangle; give the container a name");
}

/* Such as Eigen::Matrix3Xf, which by custom has a point in each column. */
template <typename T> constexpr bool grows_by_columns() {
    if constexpr (has<EigenColumns, T>)
        return T::RowsAtCompileTime > 1 && T::ColsAtCompileTime < 0;
    else
        return false;
}

template <typename Range> int64_t length_of(Range &range) {
    return static_cast<int64_t>(std::size(range));
}

template <typename Matrix> auto view_of_eigen(Matrix &matrix) {
    using T = std::remove_pointer_t<decltype(matrix.data())>;
    constexpr int64_t step = sizeof(T);
    if constexpr (Matrix::IsVectorAtCompileTime)
        return View<T, 1>(matrix.data(), {matrix.size()}, {matrix.innerStride() * step});
    else
        return View<T, 2>(matrix.data(), {matrix.rows(), matrix.cols()},
                          {matrix.rowStride() * step, matrix.colStride() * step});
}

/* A function of its own, since nvcc cannot expand a pack into a lambda's captures. */
template <typename Member> auto pick(Member member) {
    return [member](auto &item) { return &(item.*member); };
}

/* Each of `picks` gives the address of one column's number in an element. */
template <typename Range, typename... Picks> auto view_of_members(Range &range, Picks... picks) {
    using Pointer = std::tuple_element_t<0, std::tuple<decltype(picks(*std::data(range)))...>>;
    static_assert((std::is_same_v<Pointer, decltype(picks(*std::data(range)))> && ...),
                  "the members must be of one type");
    using T = std::remove_pointer_t<Pointer>;
    constexpr int64_t columns = sizeof...(picks), stride = sizeof(Element<Range>);
    if (std::size(range) == 0)
        return View<T, 2>(nullptr, {0, columns}, {stride, int64_t{sizeof(T)}});
    const Pointer members[] = {picks(*std::data(range))...};
    const auto offset = [&](int64_t column) -> int64_t {
        return reinterpret_cast<const char *>(members[column]) -
               reinterpret_cast<const char *>(members[0]);
    };
    const int64_t step = columns > 1 ? offset(1) : int64_t{sizeof(T)};
    for (int64_t column = 2; column < columns; column++)
        if (offset(column) != column * step)
            throw Error(SHOAL_ERROR_VALUE, "the members are not evenly spaced in their struct; "
                                           "name them in the order of their declaration");
    return View<T, 2>(members[0], {length_of(range), columns}, {stride, step});
}

template <typename Range> auto view_of_points(Range &range) {
    using Point = Element<Range>;
    static_assert(!has<W, Point>, "these points have a w too; choose members with shoal::fields");
    const auto x = [](Point &point) { return &point.x; };
    const auto y = [](Point &point) { return &point.y; };
    if constexpr (has<Z, Point>)
        return view_of_members(range, x, y, [](Point &point) { return &point.z; });
    else
        return view_of_members(range, x, y);
}

template <typename Range> auto view_of_range(Range &range) {
    using Item = Element<Range>;
    constexpr int64_t columns = row_length<Plain<Item>>;
    if constexpr (is_number<Plain<Item>>) {
        return vector(std::data(range), length_of(range));
    } else if constexpr (columns > 0) {
        using T = Element<Item>;
        return View<T, 2>(std::size(range) ? std::data(*std::data(range)) : nullptr,
                          {length_of(range), columns}, {int64_t{sizeof(Item)}, int64_t{sizeof(T)}});
    } else {
        static_assert(has<XY, Item>, "the elements must be numbers, rows of a fixed length, or "
                                     "structs with x and y; for other structs use shoal::fields");
        return view_of_points(range);
    }
}

template <typename Given> auto view_of(Given &given) {
    using T = Plain<Given>;
    if constexpr (is_view<T>)
        return given;
    else if constexpr (is_array<T>)
        return given.view();
    else if constexpr (has<EigenStrides, T>)
        return view_of_eigen(given);
    else if constexpr (has<Shape, T> || has<Extent, T> || has<Rows, T>)
        static_assert(never<T>, "this has a shape, but no strides that shoal knows; evaluate an "
                                "Eigen expression, or else make a shoal::View");
    else if constexpr (has<Element, Given>)
        return view_of_range(given);
    else
        static_assert(never<T>, "this is not contiguous memory; see shoal::view for what is taken");
}

template <typename T, int Rank> const shoal_array &described(const View<T, Rank> &view) {
    return *static_cast<const shoal_array *>(view);
}

} // namespace detail

/* A view of host memory, with nothing copied. It is const if `given` is.
 *
 * - A contiguous container of numbers, such as a std::vector, is a vector.
 * - An Eigen matrix, array, block, map or transpose has its own shape and strides.
 * - A container of rows that are C arrays, std::array or Eigen vectors of a fixed size is a matrix.
 * - So is a container of structs with the members x, y and perhaps z, such as a PCL cloud. */
template <typename Given> auto view(Given &&given) {
    detail::check_lifetime<Given>();
    return detail::view_of(given);
}

/* A matrix of these members of each struct, as in `fields(cloud, &Point::x, &Point::y)`. They have
 * one type and are evenly spaced. */
template <typename Range, typename... Members> auto fields(Range &&range, Members... members) {
    detail::check_lifetime<Range>();
    return detail::view_of_members(range, detail::pick(members)...);
}

/* A vector of one member of each struct, which may also be an output. */
template <typename Range, typename Member> auto field(Range &&range, Member member) {
    const auto column = fields(std::forward<Range>(range), member);
    using T = std::remove_pointer_t<decltype(column.data())>;
    return View<T, 1>(column.data(), {column.extent(0)}, {detail::described(column).strides[0]});
}

/* An argument that is read: whatever view() takes, a View or an Array. */
class Input {
  public:
    template <typename Given>
    Input(const Given &given) : array_(detail::described(detail::view_of(given))) {}

    operator const shoal_array *() const {
        return &array_;
    }

  private:
    shoal_array array_;
};

/* An input of float or double, with a point in each row. A vector is points in one dimension. */
class Points : public Input {
  public:
    template <typename Given> Points(const Given &given) : Input(given) {
        using T = detail::Plain<decltype(*detail::view_of(given).data())>;
        static_assert(std::is_floating_point_v<T>, "points must be float or double");
        static_assert(!detail::grows_by_columns<Given>(),
                      "this matrix seems to have a point in each column; pass its transpose()");
    }
};

/* An argument that is written, whose numbers must be T. */
template <typename T> class Output {
  public:
    template <typename Given,
              std::enable_if_t<!std::is_same_v<detail::Plain<Given>, Output>, int> = 0>
    Output(Given &&given) : array_(detail::described(view(std::forward<Given>(given)))) {
        using Own = std::remove_pointer_t<decltype(detail::view_of(given).data())>;
        static_assert(!std::is_const_v<Own>, "an output must not be const");
        static_assert(dtype_of<Own>() == dtype_of<T>(), "this output has the wrong type of number");
    }

    operator const shoal_array *() const {
        return &array_;
    }

  private:
    shoal_array array_;
};

/* ---- Contexts -------------------------------------------------------------------------------- */

namespace detail {

struct Destroy {
    void operator()(shoal_context *own) const {
        shoal_context_destroy(own);
    }
    void operator()(shoal_buffer *own) const {
        shoal_buffer_destroy(own);
    }
    void operator()(shoal_index *own) const {
        shoal_index_destroy(own);
    }
    void operator()(shoal_hierarchy *own) const {
        shoal_hierarchy_destroy(own);
    }
    void operator()(shoal_detector *own) const {
        shoal_detector_destroy(own);
    }
    void operator()(shoal_cell_stream *own) const {
        shoal_cell_stream_destroy(own);
    }
    void operator()(shoal_tpx3_decoder *own) const {
        shoal_tpx3_decoder_destroy(own);
    }
};

template <typename Given> Given &as_argument(Given &given) {
    return given; // NOLINT(bugprone-return-const-ref-from-parameter): used within one call
}

template <typename Handle> Handle *as_argument(const std::unique_ptr<Handle, Destroy> &owner) {
    return owner.get();
}

} // namespace detail

/* Destroys a context, buffer, index, hierarchy, detector, cell stream or decoder of shoal.h. */
template <typename Handle> using Owner = std::unique_ptr<Handle, detail::Destroy>;

/* A struct of shoal.h that begins with its size, with that set and all else zero. */
template <typename Struct> Struct sized() {
    Struct made = {};
    made.size = sizeof made;
    return made;
}

/* Options with their defaults, as in `defaults(shoal_scan_options_init)`. */
template <typename Options> Options defaults(void (*init)(Options *, size_t)) {
    Options made;
    init(&made, sizeof made);
    return made;
}

/* Owns a shoal_context. It has one caller at a time, and keeps its scratch between calls. */
class Context {
  public:
    using Progress = std::function<bool(const char *phase, double fraction)>;

    Context() : context_(shoal_context_create()) {
        if (!context_)
            throw std::bad_alloc();
    }
    explicit Context(shoal_device device) : Context() {
        set_device(device);
    }
    /* On "auto", "cpu", "cuda", "cuda:N" or "cuda:all". */
    explicit Context(const std::string &device) : Context() {
        shoal_device parsed = {};
        if (shoal_device_parse(device.c_str(), &parsed) != SHOAL_OK)
            throw Error(SHOAL_ERROR_VALUE, "the device is '" + device +
                                               "'; it must be auto, cpu, cuda, cuda:N or cuda:all");
        set_device(parsed);
    }

    shoal_context *get() const noexcept {
        return context_.get();
    }

    /* Runs any function of shoal.h that takes a context first, and throws if it fails. Views,
     * arrays and owners stand for their pointers. */
    template <typename Function, typename... Arguments>
    void call(Function function, const Arguments &...arguments) {
        const shoal_status status = function(get(), detail::as_argument(arguments)...);
        if (watcher_ && watcher_->thrown)
            std::rethrow_exception(std::exchange(watcher_->thrown, nullptr));
        if (status != SHOAL_OK)
            throw Error(status, shoal_context_error(get()));
    }

    /* The same for a function whose last argument receives a new handle. */
    template <typename Handle, typename Function, typename... Arguments>
    Owner<Handle> create(Function function, const Arguments &...arguments) {
        Handle *made = nullptr;
        call(function, arguments..., &made);
        return Owner<Handle>(made);
    }

    void set_device(shoal_device device) {
        call(shoal_context_set_device, device);
    }
    void set_threads(int threads) {
        call(shoal_context_set_threads, threads);
    }
    void set_stream(void *stream) {
        call(shoal_context_set_stream, stream);
    }
    void set_allocator(const shoal_allocator &allocator) {
        call(shoal_context_set_allocator, &allocator);
    }
    void set_allocator(const shoal_stream_allocator &allocator) {
        call(shoal_context_set_stream_allocator, &allocator);
    }
    void set_memory_limit(shoal_device_type where, size_t bytes) {
        call(shoal_context_set_memory_limit, where, bytes);
    }

    /* If `progress` returns false, the call is cancelled. If it throws, so does the call. */
    void set_progress(Progress progress) {
        std::unique_ptr<Watcher> watcher;
        if (progress)
            watcher = std::make_unique<Watcher>(Watcher{std::move(progress), nullptr});
        call(shoal_context_set_progress, watcher ? &report : nullptr, watcher.get());
        watcher_ = std::move(watcher);
    }

    std::string warning() const {
        return shoal_context_warning(get());
    }
    size_t scratch_bytes() const {
        return shoal_context_scratch_bytes(get());
    }
    void release_memory() {
        shoal_context_release_memory(get());
    }

  private:
    /* It has a place of its own, so that a Context can move. */
    struct Watcher {
        Progress progress;
        std::exception_ptr thrown;
    };

    /* No exception may pass through the library's C. */
    static bool report(void *user, const char *phase, double fraction) {
        Watcher &watcher = *static_cast<Watcher *>(user);
        try {
            return watcher.progress(phase, fraction);
        } catch (...) {
            watcher.thrown = std::current_exception();
            return false;
        }
    }

    Owner<shoal_context> context_;
    std::unique_ptr<Watcher> watcher_;
};

/* ---- Arrays ---------------------------------------------------------------------------------- */

/* Owns a packed, row-major array on the host or a GPU. It can move, and outlive its context. */
template <typename T, int Rank = 1> class Array {
  public:
    /* It holds nothing, and converts to a null pointer. */
    Array() = default;

    /* Its numbers are not initialised. */
    Array(Context &context, const std::array<int64_t, Rank> &shape, shoal_device device = cpu)
        : buffer_(context.create<shoal_buffer>(shoal_buffer_create,
                                               View<T, Rank>(nullptr, shape, {}, device))) {}

    /* Takes over a buffer of this dtype and rank. */
    explicit Array(Owner<shoal_buffer> buffer) : buffer_(std::move(buffer)) {
        if (buffer_ && (described().dtype != dtype_of<T>() || described().rank != Rank))
            throw Error(SHOAL_ERROR_TYPE, "the buffer has another dtype or rank than this Array");
    }

    T *data() {
        return static_cast<T *>(described().data);
    }
    const T *data() const {
        return static_cast<const T *>(described().data);
    }
    int64_t extent(int axis) const {
        return described().shape[axis];
    }
    /* The number of all its elements. */
    size_t size() const {
        int64_t count = 1;
        for (int axis = 0; axis < Rank; axis++)
            count *= extent(axis);
        return static_cast<size_t>(count);
    }
    shoal_device device() const {
        return described().device;
    }

    View<T, Rank> view() {
        return view_from(data());
    }
    View<const T, Rank> view() const {
        return view_from(data());
    }

    /* For the fields of options. */
    operator const shoal_array *() const & {
        return shoal_buffer_array(buffer_.get());
    }
    operator const shoal_array *() const && = delete;

    /* These go through all elements, row by row. They throw if the array is on a GPU. */
    T *begin() {
        return on_host(data());
    }
    const T *begin() const {
        return on_host(data());
    }
    T *end() {
        return begin() + size();
    }
    const T *end() const {
        return begin() + size();
    }
    template <typename Integer> T &operator[](Integer place) {
        return begin()[place];
    }
    template <typename Integer> const T &operator[](Integer place) const {
        return begin()[place];
    }

    /* A copy on the host or a GPU. */
    Array to(Context &context, shoal_device device) const {
        Array copy(context, first_of(described().shape), device);
        context.call(shoal_copy, view(), copy);
        return copy;
    }

  private:
    const shoal_array &described() const {
        static constexpr shoal_array nothing = {};
        return buffer_ ? *shoal_buffer_array(buffer_.get()) : nothing;
    }

    static std::array<int64_t, Rank> first_of(const int64_t *numbers) {
        std::array<int64_t, Rank> first = {};
        for (size_t axis = 0; axis < first.size(); axis++)
            first[axis] = numbers[axis];
        return first;
    }

    template <typename Own> View<Own, Rank> view_from(Own *start) const {
        return {start, first_of(described().shape), first_of(described().strides), device()};
    }

    template <typename Own> Own *on_host(Own *start) const {
        if (device().type != SHOAL_DEVICE_CPU)
            throw Error(SHOAL_ERROR_VALUE,
                        "the array is on a GPU; copy it with to(context, shoal::cpu)");
        return start;
    }

    Owner<shoal_buffer> buffer_;
};

/* Copies between arrays of one dtype and shape, whatever their strides and devices. */
template <typename Destination>
void copy(Context &context, Input source, Destination &&destination) {
    using T = detail::Plain<decltype(*detail::view_of(destination).data())>;
    context.call(shoal_copy, source, Output<T>(std::forward<Destination>(destination)));
}

namespace detail {

/* A result with a row for each of `rows`, on its device. */
template <typename T, typename... Columns>
Array<T, 1 + sizeof...(Columns)> rows_like(Context &context, const shoal_array *rows,
                                           Columns... columns) {
    return {context, {rows->shape[0], columns...}, rows->device};
}

template <typename T, int Rank> void take(Array<T, Rank> &array, shoal_buffer *&buffer) {
    array = Array<T, Rank>(Owner<shoal_buffer>(std::exchange(buffer, nullptr)));
}

} // namespace detail

/* ---- Clustering ------------------------------------------------------------------------------ */

/* shoal_dbscan_options with its defaults. `{eps}` or `{eps, min_samples}` makes one. */
struct DbscanOptions : shoal_dbscan_options {
    DbscanOptions(double its_eps) : shoal_dbscan_options(defaults(shoal_dbscan_options_init)) {
        eps = its_eps;
    }
    DbscanOptions(double its_eps, int64_t its_min_samples) : DbscanOptions(its_eps) {
        min_samples = its_min_samples;
    }
};

/* Like every result, its arrays lie on the device of the points. */
struct Clustering {
    Array<int32_t> labels; /* -1 is noise */
    int64_t n_clusters = 0;
};

/* DBSCAN into the caller's memory, such as a std::vector or a field of the points. */
inline shoal_dbscan_info dbscan(Context &context, Points points, const DbscanOptions &options,
                                Output<int32_t> labels) {
    auto info = sized<shoal_dbscan_info>();
    context.call(shoal_dbscan, points, &options, labels, &info);
    return info;
}

/* DBSCAN into a new array. */
inline Clustering dbscan(Context &context, Points points, const DbscanOptions &options) {
    Clustering found{detail::rows_like<int32_t>(context, points)};
    found.n_clusters = dbscan(context, points, options, found.labels).n_clusters;
    return found;
}

/* shoal_hdbscan_options with its defaults. `{}` or `{min_cluster_size}` makes one. */
struct HdbscanOptions : shoal_hdbscan_options {
    HdbscanOptions() : shoal_hdbscan_options(defaults(shoal_hdbscan_options_init)) {}
    HdbscanOptions(int64_t its_min_cluster_size) : HdbscanOptions() {
        min_cluster_size = its_min_cluster_size;
    }
};

/* The clusters of some points at every eps. Its results lie on its own device. */
class Hierarchy {
  public:
    Hierarchy() = default;
    explicit Hierarchy(Owner<shoal_hierarchy> hierarchy) : hierarchy_(std::move(hierarchy)) {}

    const shoal_hierarchy *get() const noexcept {
        return hierarchy_.get();
    }

    /* Selects again, with no new search. */
    Clustering select(Context &context, const HdbscanOptions &options) const {
        return labelled(context, shoal_hierarchy_select, &options);
    }

    /* DBSCAN's labels of the core points at this eps. */
    Clustering cut(Context &context, double eps, int64_t min_cluster_size = 1) const {
        return labelled(context, shoal_hierarchy_cut, eps, min_cluster_size);
    }

  private:
    template <typename Function, typename... Settings>
    Clustering labelled(Context &context, Function function, Settings... settings) const {
        auto own = sized<shoal_hierarchy_info>();
        if (shoal_hierarchy_describe(get(), &own) != SHOAL_OK)
            throw Error(SHOAL_ERROR_VALUE, "the hierarchy is empty, or was moved from");
        Clustering found{{context, {own.n_points}, own.device}};
        auto info = sized<shoal_hdbscan_info>();
        context.call(function, hierarchy_, settings..., found.labels, &info);
        found.n_clusters = info.n_clusters;
        return found;
    }

    Owner<shoal_hierarchy> hierarchy_;
};

/* The selected clusters, and the hierarchy that they were selected from. */
struct HdbscanClustering : Clustering {
    Hierarchy hierarchy;
};

/* Clusters of mixed density, with no eps. */
inline HdbscanClustering hdbscan(Context &context, Points points,
                                 const HdbscanOptions &options = {}) {
    auto labels = detail::rows_like<int32_t>(context, points);
    auto info = sized<shoal_hdbscan_info>();
    shoal_hierarchy *made = nullptr;
    context.call(shoal_hdbscan, points, &options, labels, &made, &info);
    return {{std::move(labels), info.n_clusters}, Hierarchy(Owner<shoal_hierarchy>(made))};
}

/* The components of `n_nodes` nodes, whose edges are 32-bit or 64-bit ids of shape (2, E). */
inline Clustering connected_components(Context &context, Input edges, int64_t n_nodes) {
    const shoal_array *given = edges;
    Clustering found{{context, {n_nodes}, given->device}};
    auto info = sized<shoal_components_info>();
    context.call(shoal_connected_components, edges, found.labels, &info);
    found.n_clusters = info.n_components;
    return found;
}

/* shoal_summary_options with its defaults. */
struct SummaryOptions : shoal_summary_options {
    SummaryOptions() : shoal_summary_options(defaults(shoal_summary_options_init)) {}
};

/* The columns of shoal_summary. Those that were not asked for hold nothing. */
struct Summary {
    int64_t n_clusters = 0;
    Array<int64_t> cluster, sizes, offsets;
    Array<int32_t> representative, members;
    Array<double> weight, radius;
    Array<double, 2> centroid, lower, upper, box_centre, extents;
    Array<double, 2> value_sums, value_means, value_stds;
    Array<double, 3> axes;
};

/* A row for each label that is not negative. */
inline Summary summarize(Context &context, Points points, Input labels,
                         const SummaryOptions &options = {}) {
    auto made = sized<shoal_summary>();
    const std::unique_ptr<shoal_summary, void (*)(shoal_summary *)> rest(&made,
                                                                         shoal_summary_release);
    context.call(shoal_summarize, points, labels, &options, &made);
    Summary summary;
    summary.n_clusters = made.n_clusters;
    detail::take(summary.cluster, made.cluster);
    detail::take(summary.sizes, made.sizes);
    detail::take(summary.offsets, made.offsets);
    detail::take(summary.representative, made.representative);
    detail::take(summary.members, made.members);
    detail::take(summary.weight, made.weight);
    detail::take(summary.radius, made.radius);
    detail::take(summary.centroid, made.centroid);
    detail::take(summary.lower, made.lower);
    detail::take(summary.upper, made.upper);
    detail::take(summary.box_centre, made.box_centre);
    detail::take(summary.extents, made.extents);
    detail::take(summary.value_sums, made.value_sums);
    detail::take(summary.value_means, made.value_means);
    detail::take(summary.value_stds, made.value_stds);
    detail::take(summary.axes, made.axes);
    return summary;
}

/* ---- Neighbours ------------------------------------------------------------------------------ */

/* shoal_knn_options with its defaults. A k makes one. */
struct KnnOptions : shoal_knn_options {
    KnnOptions(int64_t its_k) : shoal_knn_options(defaults(shoal_knn_options_init)) {
        k = its_k;
    }
};

/* shoal_radius_options with its defaults. A radius makes one. */
struct RadiusOptions : shoal_radius_options {
    RadiusOptions(double its_radius) : shoal_radius_options(defaults(shoal_radius_options_init)) {
        radius = its_radius;
    }
};

/* A row of k for each point or query, on its device. A short one ends in -1 and infinity. */
struct Neighbors {
    Array<int32_t, 2> indices;
    Array<double, 2> distances;
};

/* Row i is from offsets[i] up to offsets[i + 1], in both of the others. */
struct RadiusGraph {
    Array<int64_t> offsets;
    Array<int32_t> neighbors;
    Array<double> distances; /* if they were asked for */
};

namespace detail {

/* `source` is points or an index, and `rows` is what gets a row each if there are no queries. */
template <typename Function, typename Source>
Neighbors nearest(Context &context, Function function, const Source &source,
                  const shoal_array *rows, const KnnOptions &options) {
    rows = options.queries ? options.queries : rows;
    const int64_t k = options.k < 0 ? 0 : options.k; /* so that the call names a wrong one */
    Neighbors found{rows_like<int32_t>(context, rows, k), rows_like<double>(context, rows, k)};
    context.call(function, source, &options, found.indices, found.distances, nullptr);
    return found;
}

template <typename Function, typename Source>
RadiusGraph within(Context &context, Function function, const Source &source,
                   const shoal_array *rows, const RadiusOptions &options, bool with_distances) {
    rows = options.queries ? options.queries : rows;
    RadiusGraph graph{{context, {rows->shape[0] + 1}, rows->device}, {}, {}};
    shoal_buffer *neighbors = nullptr, *distances = nullptr;
    context.call(function, source, &options, graph.offsets, &neighbors,
                 with_distances ? &distances : nullptr, nullptr);
    take(graph.neighbors, neighbors);
    take(graph.distances, distances);
    return graph;
}

} // namespace detail

/* The k nearest to each point, or to each of the options' queries. */
inline Neighbors knn(Context &context, Points points, const KnnOptions &options) {
    return detail::nearest(context, shoal_knn, points, points, options);
}

/* The points within a radius of each point, or of each of the options' queries. */
inline RadiusGraph radius_graph(Context &context, Points points, const RadiusOptions &options,
                                bool with_distances = false) {
    return detail::within(context, shoal_radius_graph, points, points, options, with_distances);
}

/* Points that are ready for many searches. It has its own copy of them, and never changes. */
class Index {
  public:
    Index(Context &context, Points points, const shoal_space *space = nullptr)
        : index_(context.create<shoal_index>(shoal_index_create, points, space)) {}

    const shoal_index *get() const noexcept {
        return index_.get();
    }

    Neighbors knn(Context &context, Points queries, KnnOptions options) const {
        options.queries = queries;
        return detail::nearest(context, shoal_index_knn, index_, queries, options);
    }

    RadiusGraph radius_graph(Context &context, Points queries, RadiusOptions options,
                             bool with_distances = false) const {
        options.queries = queries;
        return detail::within(context, shoal_index_radius_graph, index_, queries, options,
                              with_distances);
    }

  private:
    Owner<shoal_index> index_;
};

} // namespace shoal

#endif
