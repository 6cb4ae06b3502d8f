// Prints digests of what users' stored results depend on: each sweep's case ids, their inputs, and
// the verdicts on outputs that are a little off. tests/stored/README.md says how it is used.
//
// Usage: kernelgate_sweep_digest ONE_IN [DEFINITION...]
#include <fmt/format.h>

#include "text/hash.h"
#include "verify/builtin_operators.h"
#include "verify/files/definition_file.h"
#include "verify/judge/judge.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/selection.h"

namespace kernelgate::verify {
namespace {

/// Cases of later editions are not in the digests.
constexpr int kLastEdition = 3;
/// Of a larger case, only the id is.
constexpr double kMostOperations = 1 << 21;

/// The reference's outputs, each too large by so many roundings of its type.
Tensors nudged(const Tensors& right, double roundings) {
  Tensors outputs;
  for (const auto& [name, list] : right) {
    for (const Tensor& tensor : list) {
      const bool is_rounded = is_float(tensor.dtype());
      const Tensor& copy = outputs[name].emplace_back(tensor.dtype(), tensor.shape());
      const Extended factor =
          1 + (is_rounded ? roundings * reference::format_of(tensor.dtype()).unit_roundoff : 0);
      for (std::int64_t index = 0; index < tensor.elements(); ++index) {
        reference::write(copy, index, reference::read(tensor, index) * factor);
      }
    }
  }
  return outputs;
}

std::string verdicts_on(const CaseInputs& inputs) {
  const Tensors right = inputs.reference_outputs();
  std::vector<KernelOutputs> results;
  for (const double roundings : {2, 24, 400}) {
    results.push_back({nudged(right, roundings), Level::strict});
    results.push_back({results.back().outputs, Level::standard});
  }
  std::string verdicts;
  for (const reports::Judgement& judgement : judge(inputs, results)) {
    verdicts += std::to_string(static_cast<int>(judgement.verdict));
  }
  return verdicts;
}

struct Digest {
  void add(const Case& description, std::uint64_t one_in) {
    const std::string id = description.id();
    ids = stable_hash(fmt::format("{} {} {}", id, description.edition, description.is_seeded), ids);
    ++cases;
    // A graph's f64 values come from the long double functions, which differ between processors.
    const bool is_portable = description.dtype != DType::f64 || !description.op->reference.is_graph;
    if (!is_portable || stable_hash(id) % one_in != 0) return;
    if (cost_of(description).operations > kMostOperations) return;
    const CaseInputs made = make_case_inputs(description, 0);
    for (const auto& [name, list] : made.tensors) {
      inputs = stable_hash(name + fingerprint(list), inputs);
    }
    verdicts = stable_hash(verdicts_on(made), verdicts);
    ++sampled;
  }

  int cases = 0;
  int sampled = 0;
  std::uint64_t ids = 0;
  std::uint64_t inputs = 0;
  std::uint64_t verdicts = 0;
};

void print_digests(const Operators& known, const Operator& op, std::uint64_t one_in) {
  const std::vector shapes{op.dimensions->nearest({6, 50}), op.dimensions->nearest({700, 1024})};
  for (const Profile profile : {Profile::smoke, Profile::quick, Profile::full, Profile::huge}) {
    Digest digest;
    Selection selection{.operators = {&op}, .sweep = {profile, 0, Layouts::any_strides, true}};
    for (const auto& own_shapes : {std::vector<Shape>(), shapes}) {
      selection.shapes = own_shapes;
      for (const CaseGroup& group : select_cases(known, selection)) {
        for (const Case& description : group.cases) {
          if (description.edition <= kLastEdition) digest.add(description, one_in);
        }
      }
    }
    fmt::print("{} {}: {} ids {:016x}, {} inputs {:016x} verdicts {:016x}\n", op.name(),
               name_of(profile), digest.cases, digest.ids, digest.sampled, digest.inputs,
               digest.verdicts);
  }
}

}  // namespace
}  // namespace kernelgate::verify

int main(int count, char** words) try {
  using namespace kernelgate::verify;
  if (count < 2) return 2;
  Operators known = builtin_operators();
  for (const char* file : std::span(words, count).subspan(2)) {
    known.add(read_definition_file(file));
  }
  for (const auto& op : known) {
    print_digests(known, *op, std::stoull(words[1]));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
