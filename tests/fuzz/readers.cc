// Feeds the reader that KERNELGATE_FUZZ names: case, tensor or shape. Whatever the bytes are, it
// must give a result that holds together, or throw Error.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "text/text.h"
#include "verify/builtin_operators.h"
#include "verify/files/case_file.h"
#include "verify/files/tensor_file.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate {
namespace {

std::string file_of(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

void read_case(std::string_view bytes) {
  const verify::CaseFile contents =
      verify::read_case_file(verify::builtin_operators(), file_of(bytes));
  for (const auto& [name, list] : contents.inputs.tensors) {
    verify::fingerprint(list);
  }
}

void read_tensor(std::string_view bytes) {
  verify::fingerprint(std::array{verify::read_tensor(file_of(bytes))});
}

void read_shape(std::string_view text) {
  const Shape shape = parse_shape(text);
  if (parse_shape(to_string(shape)) != shape) std::abort();
}

}  // namespace
}  // namespace kernelgate

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using Reader = std::pair<std::string_view, void (*)(std::string_view)>;
  static constexpr std::array<Reader, 3> kReaders{{{"case", kernelgate::read_case},
                                                   {"tensor", kernelgate::read_tensor},
                                                   {"shape", kernelgate::read_shape}}};
  static const char* name = std::getenv("KERNELGATE_FUZZ");
  static const auto read =
      kernelgate::find_named(kReaders, "reader", name != nullptr ? name : "", &Reader::first)
          .second;
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const kernelgate::Error&) {
    // A refusal is a right answer.
    return 0;
  }
  return 0;
}
