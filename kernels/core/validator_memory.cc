// The Validator's checks of where tensors lie, and its allocation of outputs.
#include <algorithm>
#include <vector>

#include "kernels/core/validator.h"

namespace kernelgate {
namespace {

/// The bytes of one tensor argument.
struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::size_t member = 0;
  std::uint32_t argument = 0;
  bool is_output = false;

  bool operator==(const Extent&) const = default;
};

/// Two extents that share a byte, the first being an output.
using Overlap = std::optional<std::pair<Extent, Extent>>;

/// The outputs come first.
Overlap find_among_few(std::span<const Extent> extents) {
  for (auto output = extents.begin(); output != extents.end() && output->is_output; ++output) {
    for (auto other = output + 1; other != extents.end(); ++other) {
      if (output->begin < other->end && other->begin < output->end)
        return std::pair(*output, *other);
    }
  }
  return std::nullopt;
}

/// A training loop passes the same list at every step, and sorting it can take longer than its
/// kernel. So the last one that had no overlap is remembered.
Overlap find_among_many(const std::vector<Extent>& extents) {
  thread_local std::vector<Extent> cleared;
  if (extents == cleared) return std::nullopt;
  thread_local std::vector<Extent> sorted;
  sorted = extents;
  std::ranges::sort(sorted, {}, &Extent::begin);
  Extent furthest;
  Extent furthest_output;
  for (const Extent& extent : sorted) {
    if (extent.begin < furthest_output.end) return std::pair(furthest_output, extent);
    if (extent.is_output && extent.begin < furthest.end) return std::pair(extent, furthest);
    if (extent.end > furthest.end) furthest = extent;
    if (extent.is_output) furthest_output = extent;
  }
  cleared = extents;
  return std::nullopt;
}

}  // namespace

bool Validator::stays_on_host(const InputSpec& spec) const {
  return spec.may_be_on_host && call_.has_input(spec.name) &&
         call_.input(spec.name).device() == Device::host;
}

bool Validator::stays_on_host(const OutputSpec& spec) const {
  return !spec.replaces.empty() &&
         stays_on_host(schema_.inputs[schema_.input_index(spec.replaces)]);
}

void Validator::check_memory(Device device) const {
  thread_local std::vector<Extent> storage;
  std::vector<Extent>& extents = storage;
  extents.clear();
  const auto add = [&]<class Spec>(const Spec& spec, std::uint32_t argument, std::size_t member,
                                   const Tensor& tensor) {
    const Device expected = device == Device::host || stays_on_host(spec) ? Device::host : device;
    if (tensor.device() != expected) {
      refuse(spec, member,
             must_be("on " + std::string(name_of(expected)),
                     "on " + std::string(name_of(tensor.device()))));
    }
    if (tensor.elements() == 0) return;
    const auto begin = reinterpret_cast<std::uintptr_t>(tensor.data());
    extents.emplace_back() = {begin, begin + tensor.bytes(), member, argument,
                              std::is_same_v<Spec, OutputSpec>};
  };

  Call::Slots<std::span<const Tensor>> replacements;
  for (std::uint32_t output = 0; output < schema_.outputs.size(); ++output) {
    const OutputSpec& spec = schema_.outputs[output];
    const std::span<const Tensor> list = call_.outputs_[output];
    if (!spec.replaces.empty()) replacements.set(schema_.input_index(spec.replaces), list);
    for (std::size_t member = 0; member < list.size(); ++member) {
      if (list[member].defined()) add(spec, output, member, list[member]);
    }
  }
  for (std::uint32_t input = 0; input < schema_.inputs.size(); ++input) {
    const std::span<const Tensor> list = call_.inputs_[input];
    const std::span<const Tensor> replacing = replacements[input];
    for (std::size_t member = 0; member < list.size(); ++member) {
      // An input that is replaced in place is already there as its output.
      if (member < replacing.size() && replacing[member].data() == list[member].data()) continue;
      add(schema_.inputs[input], input, member, list[member]);
    }
  }

  constexpr std::size_t kFew = 24;
  if (const Overlap overlap =
          extents.size() <= kFew ? find_among_few(extents) : find_among_many(extents)) {
    const auto& [output, other] = *overlap;
    const std::string name = other.is_output
                                 ? member_name(schema_.outputs[other.argument], other.member)
                                 : member_name(schema_.inputs[other.argument], other.member);
    refuse(schema_.outputs[output.argument], output.member, "overlaps " + name);
  }
}

void Validator::allocate_undefined_outputs(const Backend& backend) const {
  std::vector<std::pair<Tensor*, Tensor>> fresh;
  for (std::size_t output = 0; output < schema_.outputs.size(); ++output) {
    const std::span<Tensor> list = call_.outputs_[output];
    for (std::size_t member = 0; member < list.size(); ++member) {
      if (list[member].defined()) continue;
      if (const auto type = output_type(output, member)) {
        fresh.emplace_back(&list[member], stays_on_host(schema_.outputs[output])
                                              ? Tensor(type->dtype, type->shape)
                                              : backend.allocate(*type));
      }
    }
  }
  for (auto& [slot, tensor] : fresh) {
    // Only now can one undefined Tensor that stands for two outputs be told from two.
    if (slot->defined()) throw Error(std::string(schema_.name) + ": two outputs are one Tensor");
    *slot = std::move(tensor);
  }
}

}  // namespace kernelgate
