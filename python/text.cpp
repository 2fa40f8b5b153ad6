// shoal._native: labels appended to lines of text, which is too slow in Python.
#include <algorithm>
#include <charconv>
#include <memory>
#include <string_view>

#include "binding.h"

namespace {

constexpr size_t LONGEST_TAIL = sizeof ",-2147483648\n";

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Such as 1.5e-7. Apple's C++ library has no from_chars for doubles, and strtod follows the locale.
bool is_scientific(std::string_view number) {
    const size_t mark = number.find_first_of("eE");
    if (mark == number.npos)
        return false;
    const std::string_view mantissa = number.substr(0, mark);
    std::string_view exponent = number.substr(mark + 1);
    exponent.remove_prefix(!exponent.empty() && (exponent[0] == '-' || exponent[0] == '+'));
    const auto digits = std::count_if(mantissa.begin(), mantissa.end(), is_digit);
    const bool has_point = mantissa.find('.') != mantissa.npos;
    return digits > 0 && static_cast<size_t>(digits + has_point) == mantissa.size() &&
           !exponent.empty() && std::all_of(exponent.begin(), exponent.end(), is_digit);
}

bool is_signed_number(std::string_view cell) {
    const auto is_plain = [](char c) { return c == '.' || is_digit(c); };
    return (cell[0] == '-' || cell[0] == '+') &&
           (std::all_of(cell.begin() + 1, cell.end(), is_plain) || is_scientific(cell.substr(1)));
}

// Stricter than the writer's own rule, which takes over whenever this is true.
bool may_have_formula(std::string_view text) {
    const auto ends_cell = [](char c) { return c == ',' || c == '\n'; };
    for (const char mark : std::string_view("=@\t\r+-"))
        for (size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
            const std::string_view rest = text.substr(at);
            const size_t before = at == 0 ? text.npos : text.find_last_not_of(" \f\r", at - 1);
            if ((before == text.npos || ends_cell(text[before])) &&
                !is_signed_number(rest.substr(0, std::find_if(rest.begin(), rest.end(), ends_cell) -
                                                     rest.begin())))
                return true;
        }
    return false;
}

// Whole lines of unquoted cells, each with the next label as one more cell, and their number. No
// bytes if a cell may be a formula.
nb::tuple append_labels(const nb::bytes &lines,
                        const nb::ndarray<const int32_t, nb::ndim<1>, nb::device::cpu> &labels) {
    std::string_view text(lines.c_str(), lines.size());
    if (may_have_formula(text))
        return nb::make_tuple(nb::bytes(""), 0);
    const size_t room = text.size() + LONGEST_TAIL * std::min(text.size(), labels.size());
    const std::unique_ptr<char[]> labelled(new char[room]);
    char *end = labelled.get();
    size_t rows = 0;
    for (size_t length; rows < labels.size() && (length = text.find('\n')) != text.npos; rows++) {
        end = std::copy_n(text.begin(), length, end);
        *end++ = ',';
        end = std::to_chars(end, end + LONGEST_TAIL, labels(rows)).ptr;
        *end++ = '\n';
        text.remove_prefix(length + 1);
    }
    return nb::make_tuple(nb::bytes(labelled.get(), end - labelled.get()), rows);
}

} // namespace

void bind_text(nb::module_ &module) {
    module.def("append_labels", append_labels);
}
