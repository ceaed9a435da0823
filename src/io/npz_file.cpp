#include "io/npz_file.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <ranges>

#include "base/resources.h"
#include "base/text.h"
#include "io/zip_file.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kNpySuffix = ".npy";
constexpr uint32_t kMaxNpyHeaderBytes = 1 << 16;

/// IEEE 754's binary16, which not every compiler has. It is only read.
struct HalfFloat {
  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double finite =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    const double special = fraction == 0 ? INFINITY : NAN;
    return (bits >> 15 == 0 ? 1 : -1) * (exponent == 31 ? special : finite);
  }

  uint16_t bits;
};

/// Calls `use` with a value of the type that NumPy spells `type`, if there is one.
template <class Use>
bool with_element(std::string_view type, const Use& use) {
  const auto is = [&](std::string_view name, auto value) {
    if (type == name) use(value);
    return type == name;
  };
  return is("f4", float{}) || is("u1", uint8_t{}) || is("b1", uint8_t{}) || is("i8", int64_t{}) ||
         is("f8", double{}) || is("f2", HalfFloat{}) || is("i1", int8_t{}) || is("i2", int16_t{}) ||
         is("i4", int32_t{}) || is("u2", uint16_t{}) || is("u4", uint32_t{}) ||
         is("u8", uint64_t{});
}

void require_npy(bool holds) {
  if (!holds) throw Error("its header is not that of a NumPy array");
}

struct NpyHeader {
  std::vector<int64_t> shape;
  std::string type;
  size_t element_bytes = 0;
  bool big_endian = false;
  bool column_major = false;
};

// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
NpyHeader parse_npy_header(std::string text) {
  std::erase(text, ' ');
  const auto value_of = [&](std::string_view start, char end) {
    const size_t found = text.find(start);
    require_npy(found != std::string::npos);
    const std::string_view rest = std::string_view(text).substr(found + start.size());
    return rest.substr(0, rest.find(end));
  };
  NpyHeader header;
  const std::string_view type =
      text.contains("'descr':[") ? "|record" : value_of("'descr':'", '\'');
  require_npy(!type.empty());
  header.type = type.substr(1);
  if (!with_element(header.type, [&](auto value) { header.element_bytes = sizeof(value); })) {
    throw Error(header.type == "O" ? "it holds Python objects, which are never unpickled"
                                   : formatted("it holds {}, and not plain numbers", header.type));
  }
  header.big_endian = type[0] == '>';
  header.column_major = text.contains("'fortran_order':True");
  for (const auto digits : std::views::split(value_of("'shape':(", ')'), ',')) {
    if (digits.empty()) continue;
    int64_t& extent = header.shape.emplace_back(-1);
    std::from_chars(digits.data(), digits.data() + digits.size(), extent);
    require_npy(extent >= 0);
  }
  return header;
}

// Gives the elements of a column-major array in row-major order.
ByteSource transposed(const ByteSource& source, const NpyHeader& header, uint64_t size_bytes) {
  if (size_bytes > available_memory_bytes()) {
    throw Error("it is in Fortran's order, and too large to reorder in memory");
  }
  const auto whole = std::make_shared<std::vector<std::byte>>(size_bytes);
  source(*whole);
  return [whole, header,
          index = std::vector<int64_t>(header.shape.size())](std::span<std::byte> data) mutable {
    for (; !data.empty(); data = data.subspan(header.element_bytes)) {
      int64_t place = 0;
      for (size_t axis = index.size(); axis-- > 0;)
        place = place * header.shape[axis] + index[axis];
      std::memcpy(data.data(), &(*whole)[place * header.element_bytes], header.element_bytes);
      for (size_t axis = index.size(); axis-- > 0;) {
        if (++index[axis] < header.shape[axis]) break;
        index[axis] = 0;
      }
    }
  };
}

ArrayStream open_npy(ByteSource source, uint64_t size_bytes) {
  const auto next = [&](size_t count) {
    require_npy(count <= size_bytes);
    std::string bytes(count, '\0');
    source(std::as_writable_bytes(std::span(bytes)));
    size_bytes -= count;
    return bytes;
  };
  require_npy(next(kNpyMagic.size()) == kNpyMagic);
  const std::string length = next(next(2)[0] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, length.data(), length.size());
  require_npy(header_bytes <= kMaxNpyHeaderBytes);
  const NpyHeader header = parse_npy_header(next(header_bytes));
  // In floating point, where no product overflows.
  require_npy(std::accumulate(header.shape.begin(), header.shape.end(),
                              static_cast<double>(header.element_bytes),
                              std::multiplies<double>()) == static_cast<double>(size_bytes));
  if (header.column_major) source = transposed(source, header, size_bytes);

  auto read = [source, header,
               bytes = std::vector<std::byte>()](std::span<double> numbers) mutable {
    bytes.resize(numbers.size() * header.element_bytes);
    source(bytes);
    with_element(header.type, [&](auto element) {
      for (std::byte* at = bytes.data(); double& number : numbers) {
        if (header.big_endian) std::reverse(at, at + sizeof(element));
        std::memcpy(&element, std::exchange(at, at + sizeof(element)), sizeof(element));
        number = static_cast<double>(element);
      }
    });
  };
  return {header.shape, std::move(read), header.type};
}

std::string npy_header(const ArrayStream& array) {
  constexpr size_t kAlignmentBytes = 64;
  constexpr size_t kPreambleBytes = kNpyMagic.size() + 4;
  std::string text =
      formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                array.type.ends_with('1') ? '|' : '<', array.type, shape_as_tuple(array.shape));
  text.append(kAlignmentBytes - 1 - (kPreambleBytes + text.size()) % kAlignmentBytes, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 255),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(kNpyMagic) + version_and_length + text;
}

void write_npy(const std::string& name, const ArrayStream& array, ZipWriter& zip) {
  constexpr int64_t kElementsPerPiece = 1 << 16;
  int64_t left = std::reduce(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
  std::string pending = npy_header(array);
  std::string piece;
  std::vector<double> numbers;
  zip.add(name + std::string(kNpySuffix), [&] {
    piece = std::exchange(pending, {});
    numbers.resize(std::min(left, kElementsPerPiece));
    left -= std::ssize(numbers);
    array.read(numbers);
    with_element(array.type, [&]<class Element>(Element element) {
      if constexpr (std::is_arithmetic_v<Element>) {
        size_t at = piece.size();
        piece.resize(at + numbers.size() * sizeof(element));
        for (const double number : numbers) {
          element = static_cast<Element>(number);
          std::memcpy(&piece[std::exchange(at, at + sizeof(element))], &element, sizeof(element));
        }
      }
    });
    return std::as_bytes(std::span(piece));
  });
}

}  // namespace

std::string shape_as_tuple(std::span<const int64_t> shape) {
  return formatted("({}{})", join(shape, ", "), shape.size() == 1 ? "," : "");
}

Arrays open_npz(const std::filesystem::path& path) {
  Arrays arrays;
  for (const ZipMember& member : list_zip(path)) {
    if (!member.name.ends_with(kNpySuffix)) continue;
    arrays[member.name.substr(0, member.name.size() - kNpySuffix.size())] = [path, member] {
      return open_npy(open_zip_member(path, member), member.size_bytes);
    };
  }
  return arrays;
}

void write_npz(const Arrays& arrays, File& file) {
  ZipWriter zip(file);
  for (const auto& [name, open] : arrays) write_npy(name, open(), zip);
  zip.finish();
}

}  // namespace qrush
