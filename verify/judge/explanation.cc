#include "verify/judge/judge.h"

#include <fmt/format.h>

#include "verify/model/definition.h"

namespace kernelgate::verify {
namespace {

using reference::Allow;

/// The largest shares of the limit, a line for each.
std::vector<std::string> shares_of_limit(const CaseInputs& inputs, const KernelOutputs& result,
                                         const reports::WorstElement& worst) {
  constexpr std::size_t kMostLines = 4;
  const Tensor& tensor = result.outputs.at(worst.output).front();
  const double expected = std::strtod(worst.expected.c_str(), nullptr);
  if (!std::isfinite(expected) || !std::isfinite(std::strtod(worst.got.c_str(), nullptr)))
    return {};
  if (std::isinf(worst.limit_used)) {
    return {"allowed: no error, as each step to it is exact or is clear of a rounding boundary"};
  }
  const Call call = inputs.call();
  const reference::CallGraph graph = inputs.op->definition->bind(call);
  const auto& outputs = graph.plan->graph->outputs;
  const auto output = std::ranges::find(outputs, worst.output, &reference::GraphOutput::name);
  auto shares = errors_by_step(
      graph, call.dtype(),
      result.level == Level::strict ? reference::Bound::strict : reference::Bound::standard,
      output - outputs.begin(), worst.index);
  if (size_of(tensor.dtype()) > 1 && is_float(tensor.dtype())) {
    shares.emplace_back(fmt::format("rounding {} to {}", worst.output, name_of(tensor.dtype())),
                        reference::format_of<double>(tensor.dtype()).spacing(expected) / 2);
  }
  std::ranges::sort(shares, {},
                    [](const auto& share) { return std::pair(-share.second, share.first); });
  std::vector<std::string> lines;
  for (const auto& [step, error] : std::span(shares).first(std::min(shares.size(), kMostLines))) {
    lines.push_back(
        fmt::format("{} {:.1e} for {}", lines.empty() ? "allowed:" : "        ", error, step));
  }
  return lines;
}

bool passes_with(Allow further, CaseInputs inputs, const KernelOutputs& failed) {
  Operator op = *inputs.op;
  op.reference = reference::graph_reference([&op, further](const Call& call, const auto& visit) {
    reference::CallGraph graph = op.definition->bind(call);
    graph.allow.push_back(further);
    visit(graph);
  });
  inputs.op = &op;
  const KernelOutputs result{.outputs = failed.outputs, .most_exact_work = failed.most_exact_work};
  return !is_failure(judge(inputs, {&result, 1}).front().verdict);
}

std::vector<std::string> ways_to_pass(const CaseInputs& inputs, const KernelOutputs& result,
                                      const reports::Judgement& judgement) {
  if (judgement.reaches == reports::LevelReached::standard)
    return {"this case passes at the level standard"};
  std::vector<std::string> lines;
  for (std::size_t index = 0; index < reference::kAllowNames.size(); ++index) {
    if (!passes_with(static_cast<Allow>(index), inputs, result)) continue;
    lines.push_back(fmt::format("this case passes at standard with allow=\"{}\"",
                                reference::kAllowNames[index]));
  }
  return lines;
}

}  // namespace

void explain(const CaseInputs& inputs, const KernelOutputs& result, reports::Judgement& judgement) {
  const bool is_of_values =
      judgement.check == reports::Check::values || judgement.check == reports::Check::rms_error;
  if (!inputs.op->definition || judgement.verdict != reports::Verdict::fail || !is_of_values)
    return;
  std::vector<std::string> lines;
  // The sampled limit is no sum of shares, and in a deep graph they would take long to find.
  if (judgement.worst && !judgement.sampled_used)
    lines = shares_of_limit(inputs, result, *judgement.worst);
  std::ranges::move(ways_to_pass(inputs, result, judgement), std::back_inserter(lines));
  for (const std::string& line : lines) {
    judgement.message.append(judgement.message.empty() ? "" : "\n").append(line);
  }
}

}  // namespace kernelgate::verify
