#include "text/hash.h"
#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

/// The new value of the input `state`, unless the step is skipped.
void expect_state(GraphBuilder& graph, const std::string& state, Value value) {
  if (!graph.call().has_input(state)) return;
  if (reference::is_set(graph.call(), "skip_update")) value = graph.flat(state);
  graph.expect(state + "_out", value);
}

void adamw_moments(GraphBuilder& graph) {
  const Value beta1 = graph.attribute("beta1");
  const Value beta2 = graph.attribute("beta2");
  Value g = graph.flat("grads");
  if (graph.call().has_input("grad_scale")) g = g * graph.flat("grad_scale");
  expect_state(graph, "moment1", beta1 * graph.flat("moment1") + (1 - beta1) * g);
  expect_state(graph, "moment2", beta2 * graph.flat("moment2") + (1 - beta2) * g * g);
}

void adamw_weights(GraphBuilder& graph) {
  const Value w = graph.flat(graph.call().has_input("master_params") ? "master_params" : "params");
  const Value rate = graph.flat("learning_rate");
  const Value m = graph.flat("moment1_out") / (1 - graph.flat("beta1_pow"));
  const Value v = graph.flat("moment2_out") / (1 - graph.flat("beta2_pow"));
  const Value moved = w * (1 - rate * graph.attribute("weight_decay")) -
                      rate * (m / (sqrt(v) + graph.attribute("epsilon")));
  expect_state(graph, "params", moved);
  expect_state(graph, "master_params", moved);
}

void adamw_powers(GraphBuilder& graph) {
  expect_state(graph, "beta1_pow", graph.flat("beta1_pow") * graph.attribute("beta1"));
  expect_state(graph, "beta2_pow", graph.flat("beta2_pow") * graph.attribute("beta2"));
}

std::vector<OptionChoices> adamw_axes(DType dtype) {
  return {dtype != compute_type(dtype) ? OptionChoices{"with_masters"}
                                       : OptionChoices{"", "with_masters"},
          {"", "grad_scale=0.001/skip_update=0", "weight_decay=0", "skip_update=1"},
          {"", "first_step", "beta1=0.3f/beta2=0/epsilon=0"},
          {"", "data_in_weights", "few_tensors"}};
}

/// A list with the members of `like`. member(type, key) makes each.
void make_like(InputMaker& make, std::string_view name, DType dtype, std::string_view like,
               const std::function<Tensor(const TensorType&, std::uint64_t)>& member) {
  const auto found = make.inputs().tensors.find(like);
  if (found == make.inputs().tensors.end()) return;
  const std::vector<Tensor>& list = found->second;
  for (std::size_t index = 0; index < (make.has(name) ? 1 : list.size()); ++index) {
    make.custom(name, dtype, [&](std::uint64_t key) {
      return member({dtype, list[index].shape()}, stable_hash(std::to_string(index), key));
    });
  }
}

void make_adamw_inputs(InputMaker& make) {
  const std::string_view lead =
      make.has("data_in_weights") || make.has("params") ? "params" : "grads";
  const auto random = [&](std::string_view name, DType dtype, double (*function)(double)) {
    make_like(make, name, dtype, lead, [=](const TensorType& type, std::uint64_t key) {
      return generate(type, function, key);
    });
  };
  make.data_list(lead);
  random(lead == "grads" ? "params" : "grads", make.storage(), [](double z) { return z / 4; });
  if (make.has("with_masters") || make.has("master_params")) {
    // They differ from `params`, which are then not read.
    make_like(make, "master_params", make.compute(), lead,
              [&](const TensorType& type, std::uint64_t key) {
                if (make.has("data_in_weights")) {
                  return generate(type, make.pattern(),
                                  {std::max<std::int64_t>(type.shape.elements(), 1)}, key);
                }
                return generate(type, [](double z) { return z / 4; }, key);
              });
  }
  const bool first_step = make.has("first_step");
  const auto zero = [](double /*z*/) { return 0.0; };
  random("moment1", make.compute(), first_step ? +zero : [](double z) { return z / 3; });
  random(
      "moment2", make.compute(), first_step ? +zero : [](double z) { return (z * z + 0.1) / 200; });

  // Large enough that a wrong step shows against the weights, even in 16 bits.
  make.scalar("learning_rate", make.compute(), 0.1);
  for (const std::string beta : {"beta1", "beta2"}) {
    const double value = make.inputs().call().real(beta);
    make.scalar(beta + "_pow", make.compute(), first_step ? value : value * value * value * value);
  }
  if (make.has("grad_scale")) make.scalar("grad_scale", make.compute(), 1);
  if (make.has("skip_update")) make.scalar("skip_update", DType::boolean, 0);
}

std::vector<std::string> adamw_switches() {
  std::vector<std::string> switches = kListSwitches;
  switches.insert(switches.end(), {"with_masters", "first_step", "data_in_weights"});
  return switches;
}

}  // namespace

void add_adamw(Operators& operators) {
  operators.add(library_operator(
      adamw_schema(), {.storage = 1, .compute = 6, .narrow_copy = true},
      {.dimensions = element_dimensions(),
       .reference = staged_reference({{adamw_moments, true}, {adamw_weights, true}, {adamw_powers}},
                                     {"moment1_out", "moment2_out"}),
       .cases = {.switches = adamw_switches(),
                 .axes = adamw_axes,
                 .rare = {"long_list", "long_list/skip_update=1", "no_tensors"},
                 .corners = {"3x40/normal/learning_rate=0", "3x40/normal/beta1=0",
                             "3x40/normal/beta1_pow=0/beta2_pow=0",
                             "3x40/normal/weight_decay=0.5/learning_rate=1",
                             "3x40/small/first_step/epsilon=0.001f",
                             "3x40/normal/first_step/epsilon=1e-44f",
                             "3x40/near_overflow/grad_scale=4", "3x40/normal/many_tensors/in_place",
                             "131x263/nan_middle"},
                 .later_corners = corners_at_each_batch("normal"),
                 .make_inputs = make_adamw_inputs,
                 .factors = {"learning_rate", "beta1_pow", "beta2_pow"},
                 .edition = 2},
       // A small rate keeps the weights ordinary over many timed steps.
       .benchmark = {.probe = Probe::update, .options = "in_place/learning_rate=0.0001"}}));
}

}  // namespace kernelgate::verify
