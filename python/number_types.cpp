// shoal._native: which types hold a column of text without loss. A leading zero, a bare plus or a
// sixteenth digit marks an id, which a number would change.
#include <string_view>

#include "binding.h"

namespace {

enum : uint8_t { FITS_INT64 = 1, FITS_UINT64 = 2, FITS_FLOAT64 = 4 };

constexpr size_t FLOAT64_DIGITS = 15;

using type_bits = nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <typename T>
using vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::string_view take_digits(std::string_view &text) {
    size_t count = 0;
    while (count < text.size() && text[count] >= '0' && text[count] <= '9')
        count++;
    const std::string_view digits = text.substr(0, count);
    text.remove_prefix(count);
    return digits;
}

bool take(std::string_view &text, char one, char other) {
    const bool is_next = !text.empty() && (text[0] == one || text[0] == other);
    text.remove_prefix(is_next);
    return is_next;
}

bool is_at_most(std::string_view digits, std::string_view limit) {
    return digits.size() < limit.size() || (digits.size() == limit.size() && digits <= limit);
}

uint8_t fit_integer(std::string_view digits, bool is_negative) {
    const uint8_t as_float = digits.size() <= FLOAT64_DIGITS ? FITS_FLOAT64 : 0;
    if (is_negative)
        return as_float |
               (digits != "0" && is_at_most(digits, "9223372036854775808") ? FITS_INT64 : 0);
    return as_float | (is_at_most(digits, "9223372036854775807") ? FITS_INT64 : 0) |
           (is_at_most(digits, "18446744073709551615") ? FITS_UINT64 : 0);
}

bool is_word(std::string_view text, std::string_view lower) {
    return std::equal(text.begin(), text.end(), lower.begin(), lower.end(),
                      [](char own, char wanted) { return (own | ' ') == wanted; });
}

// Reads the number at the start of `text`, as far as it goes.
uint8_t take_number(std::string_view &text) {
    const bool is_negative = take(text, '-', '-'), has_plus = !is_negative && take(text, '+', '+');
    const std::string_view whole = take_digits(text);
    if (whole.size() > 1 && whole[0] == '0')
        return 0;
    const bool has_point = take(text, '.', '.');
    const bool has_fraction = has_point && !take_digits(text).empty();
    if (whole.empty() && !has_fraction) {
        const std::string_view word = text.substr(0, 3);
        if (has_point || !(is_word(word, "nan") || is_word(word, "inf")))
            return 0;
        text.remove_prefix(word.size());
        return FITS_FLOAT64;
    }
    if (take(text, 'e', 'E')) {
        // 12e3 is likelier a code than a number, but 1e-05 is how programs print one.
        const bool has_sign = take(text, '-', '+');
        if (take_digits(text).empty() || !(has_point || (has_sign && whole.size() == 1)))
            return 0;
    } else if (!has_point)
        return has_plus ? 0 : fit_integer(whole, is_negative);
    return whole.size() <= FLOAT64_DIGITS ? FITS_FLOAT64 : 0;
}

// Narrows each column's types by whole lines of unquoted cells. A cell with spaces counts as text.
void fit_lines(const nb::bytes &lines, const type_bits &fits) {
    std::string_view text(lines.c_str(), lines.size());
    uint8_t *own = fits.data();
    const size_t width = fits.size();
    const nb::gil_scoped_release others_may_run;
    for (size_t column = 0; !text.empty(); column = column + 1 == width ? 0 : column + 1) {
        if (take(text, ',', '\n')) {
            if (column == 0) // the whole row may be empty, and then is no row
                own[column] = 0;
            continue;
        }
        own[column] &= take_number(text);
        while (!text.empty() && !take(text, ',', '\n')) {
            own[column] = 0;
            text.remove_prefix(1);
        }
    }
}

// The same for one column, whose cell k lies from ends[k] to ends[k + 1], and may have spaces.
void fit_cells(const vector<uint8_t> &text, const vector<int32_t> &ends, const type_bits &fits) {
    const char *first = reinterpret_cast<const char *>(text.data());
    for (size_t k = 0; k + 1 < ends.size() && fits(0); k++) {
        std::string_view cell(first + ends(k), ends(k + 1) - ends(k));
        cell.remove_prefix(std::min(cell.find_first_not_of(' '), cell.size()));
        if (cell.empty())
            continue;
        fits(0) &= take_number(cell);
        if (cell.find_first_not_of(' ') != cell.npos)
            fits(0) = 0;
    }
}

} // namespace

void bind_number_types(nb::module_ &module) {
    module.def("fit_lines", fit_lines).def("fit_cells", fit_cells);
}
