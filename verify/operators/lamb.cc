#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<OptionChoices> lamb_axes(DType dtype) {
  const bool narrow = dtype != compute_type(dtype);
  return {
      narrow ? OptionChoices{"multi_precision=true"} : OptionChoices{"", "multi_precision=true"},
      {"", "weight_decay=0", "weight_decay=0/always_adapt=true", "skip_update=1"},
      {"", "first_step/skip_update=0", "beta1=0.3f/beta2=0/epsilon=0", "first_step/epsilon=1e-44f"},
      {"", "data_in_weights"}};
}

void make_weights(InputMaker& make, std::string_view name, DType dtype) {
  if (make.has("data_in_weights")) {
    make.data(name, dtype);
  } else {
    make.random(name, {dtype, make.shape()}, [](double z) { return z / 4; });
  }
}

void make_lamb_inputs(InputMaker& make) {
  make.data("grad", make.storage());
  const Tensors& made = make.inputs().tensors;
  const auto copy_of = [&](std::string_view source, std::string_view name, DType dtype) {
    make.custom(name, dtype, [&](std::uint64_t /*key*/) {
      return convert(made.find(source)->second.front(), dtype);
    });
  };
  if (make.has("other_master")) {
    make_weights(make, "param", make.storage());
    make_weights(make, "master_param", make.compute());
  } else if (!make.inputs().call().flag("multi_precision")) {
    make_weights(make, "param", make.storage());
  } else if (make.has("param")) {
    make_weights(make, "param", make.storage());
    copy_of("param", "master_param", make.compute());
  } else {
    make_weights(make, "master_param", make.compute());
    copy_of("master_param", "param", make.storage());
  }

  const Call call = make.inputs().call();
  const TensorType state{make.compute(), make.shape()};
  const bool first_step = make.has("first_step");
  const auto zero = [](double /*z*/) { return 0.0; };
  make.random("moment1", state, first_step ? +zero : [](double z) { return z / 3; });
  make.random("moment2", state, first_step ? +zero : [](double z) { return (z * z + 0.1) / 200; });
  for (const std::string beta : {"beta1", "beta2"}) {
    const double value = call.real(beta);
    make.scalar(beta + "_pow", make.compute(), first_step ? value : value * value * value * value);
  }
  // Large enough that a wrong step shows against the weights, even in 16 bits.
  make.scalar("learning_rate", make.compute(), 0.1);
  if (make.has("skip_update")) make.scalar("skip_update", DType::boolean, 0);
}

}  // namespace

void add_lamb(Operators& operators) {
  operators.add(library_operator(
      lamb_schema(), {.storage = 1, .compute = 9, .narrow_copy = true},
      {.dimensions = element_dimensions(),
       .reference = reference::lamb_reference(),
       .cases = {.switches = {"first_step", "data_in_weights", "other_master"},
                 .axes = lamb_axes,
                 .corners = {"3x40/normal/learning_rate=0",
                             "3x40/normal/beta1_pow=1e-44/beta2_pow=0.004/weight_decay=0",
                             "3x40/normal/other_master", "3x40/normal/other_master/skip_update=1",
                             "2x131071/large_square_first/data_in_weights"},
                 .later_corners = {"3x40/normal/beta1=0", "3x40/normal/beta1_pow=0/beta2_pow=0",
                                   "3x40/normal/always_adapt=true",
                                   "3x40/normal/weight_decay=0.5/learning_rate=1",
                                   "3x40/small/first_step/epsilon=0.001f",
                                   "3x40/zeros/first_step/weight_decay=0/always_adapt=true",
                                   "3x40/normal/learning_rate=0.00001", "131x263/nan_middle"},
                 .make_inputs = make_lamb_inputs,
                 .multi_call_tests = {&rounding_bias_test(), &training_steps_test()},
                 .factors = {"learning_rate", "beta1_pow", "beta2_pow"}},
       // A small rate keeps the weights ordinary over many timed steps.
       .benchmark = {
           .probe = Probe::update, .options = "in_place/learning_rate=0.0001", .headline = true}}));
}

}  // namespace kernelgate::verify
