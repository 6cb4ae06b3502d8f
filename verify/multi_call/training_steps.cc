// An optimiser's loop, in place: unscale, update the loss scale, clip, LAMB. The case's operator
// runs on the backend and the references stand in for the others, so each of its steps starts from
// the state that it left itself, and a failure is its own.
#include <fmt/format.h>

#include "text/hash.h"
#include "verify/builtin_operators.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

constexpr int kSteps = 100;

/// Lone ones, and a run that is long enough to take the scale down to its floor.
bool overflows_at(int step) {
  return step % 11 == 0 || (step >= 60 && step < 82);
}

class Loop {
 public:
  Loop(const Case& description, std::uint64_t seed, MultiCallRun& calls)
      : case_(description),
        seed_(seed),
        calls_(calls),
        unscale_(start("check_finite_and_unscale", "")),
        update_(start("update_loss_scaling", "")),
        clip_(start("clip_by_norm", "")),
        lamb_(start("lamb", "first_step/learning_rate=0.01")) {}

  /// Returns whether to go on.
  bool step(int number) {
    step_ = fmt::format("at step {}", number);
    unscale_.tensors["xs"] = {scaled_gradient(number)};
    unscale_.tensors["scale"] = update_.tensors.at("loss_scaling");
    if (!run(unscale_)) return false;
    const std::vector<Tensor> found = outputs_.at("found_infinite");
    update_.tensors["xs"] = outputs_.at("ys");
    update_.tensors["found_infinite"] = found;
    if (!run(update_)) return false;
    clip_.tensors["x"] = outputs_.at("ys");
    if (!run(clip_)) return false;
    lamb_.tensors["grad"] = outputs_.at("y");
    lamb_.tensors["skip_update"] = found;
    return run(lamb_);
  }

 private:
  CaseInputs start(std::string_view op, std::string_view options) const {
    Case description = ordinary_case(builtin_operators().named(op), case_.dtype, case_.shape);
    add_options(description.options, options);
    if (description.op == case_.op) {
      for (const auto& [name, value] : case_.options) {
        description.options[name] = value;
      }
    }
    CaseInputs inputs = make_case_inputs(description, seed_);
    inputs.placement.in_place = true;
    return inputs;
  }

  /// Its norm is above max_norm at some steps, and below at others.
  Tensor scaled_gradient(int number) const {
    const std::uint64_t key = stable_hash(step_, seed_);
    const Tensor noise = generate({DType::f64, case_.shape}, [](double z) { return z; }, key);
    const double size = reference::read<double>(update_.tensors.at("loss_scaling").front(), 0) *
                        (number % 3 == 0 ? 0.01 : 0.2);
    const std::span<double> values = noise.values<double>();
    std::ranges::transform(values, values.begin(), [size](double z) { return z * size; });
    if (overflows_at(number) && !values.empty()) {
      using Limits = std::numeric_limits<double>;
      values[key % values.size()] = number % 2 == 0 ? Limits::infinity() : Limits::quiet_NaN();
    }
    return convert(noise, case_.dtype);
  }

  /// Leaves each output in place of the input that it replaces.
  bool run(CaseInputs& inputs) {
    outputs_.clear();
    bool lacks_outputs = true;
    if (inputs.op == case_.op) {
      std::optional<MultiCallRun::CallResult> result = calls_.call(inputs, step_);
      if (!result) return false;
      outputs_ = std::move(result->outputs);
      lacks_outputs = !calls_.judgement().unchecked.empty();
    }
    if (lacks_outputs) outputs_.merge(inputs.reference_outputs());
    for (const auto& [name, list] : outputs_) {
      const std::string_view input =
          inputs.schema().outputs[inputs.schema().output_index(name)].replaces;
      if (!input.empty()) inputs.tensors[std::string(input)] = list;
    }
    return true;
  }

  const Case& case_;
  std::uint64_t seed_;
  MultiCallRun& calls_;
  CaseInputs unscale_;
  CaseInputs update_;
  CaseInputs clip_;
  CaseInputs lamb_;
  std::string step_;
  Tensors outputs_;
};

void test_steps(const Case& description, std::uint64_t seed, MultiCallRun& calls) {
  Loop loop(description, seed, calls);
  for (int number = 1; number <= kSteps; ++number) {
    if (!loop.step(number)) return;
  }
}

}  // namespace

const MultiCallTest& training_steps_test() {
  static const MultiCallTest test{"training_steps", {7, 41}, test_steps, kSteps};
  return test;
}

}  // namespace kernelgate::verify
