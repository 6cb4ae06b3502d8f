#include "reference/graph/reach.h"

#include <deque>

#include "reference/rules/ordering.h"
#include "reference/sampling/sampled_node.h"

namespace kernelgate::reference {
namespace {

class ReachWriter final : public Expected {
 public:
  explicit ReachWriter(ValuesWithReach into) : into_(std::move(into)) {}

  void add(std::int64_t index, const Expectation<double>& expected) override {
    double reach = expected.standard.error;
    // Twice the usual reach, since patterned data is sampled here too.
    if (expected.deviations != nullptr && reach > 0 && std::isfinite(expected.value))
      reach = std::fmin(reach, 2 * kReach * expected.deviations->root_mean_square());
    if (expected.standard.rule == Rule::advisory || std::isnan(expected.value))
      reach = static_cast<double>(
          radius_at_edge(expected.value, Bounded<double>(expected.value, reach).is_masked()));
    into_.values.data<double>()[index] = expected.value;
    into_.reach.data<double>()[index] = reach;
  }
  void add(std::int64_t /*index*/, const Expectation<Extended>& /*expected*/) override {
    throw std::logic_error("a reach is found in double");
  }

 private:
  ValuesWithReach into_;
};

class ReachWriters final : public Expectations {
 public:
  Expected& output(std::string_view name, std::size_t /*member*/) override {
    return writers_.emplace_back(outputs.find(name)->second);
  }
  bool is_data_patterned() const override { return !may_sample; }
  bool needs_strict() const override { return false; }

  std::map<std::string, ValuesWithReach, std::less<>> outputs;
  bool may_sample = true;

 private:
  std::deque<ReachWriter> writers_;
};

}  // namespace

std::map<std::string, ValuesWithReach, std::less<>> values_with_reach(const CallGraph& graph,
                                                                      DType storage,
                                                                      bool may_sample) {
  ReachWriters writers;
  writers.may_sample = may_sample;
  for (const GraphOutput& output : graph.plan->graph->outputs) {
    const Shape shape = graph.plan->type_of(output).shape;
    writers.outputs[output.name] = {{DType::f64, shape}, {DType::f64, shape}};
  }
  expect_in_double(graph, storage, writers);
  return writers.outputs;
}

}  // namespace kernelgate::reference
