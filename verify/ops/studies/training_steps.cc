// An optimiser's loop, in place: unscale, update the loss scale, clip, LAMB. The case's operator
// runs on the backend and the references stand in for the others, so each of its steps starts from
// the state that it left itself, and a failure is its own.
#include <fmt/format.h>

#include "text/hash.h"
#include "verify/builtin_operators.h"
#include "verify/cases/input_maker.h"
#include "verify/cases/sweep.h"
#include "verify/ops/studies/studies.h"

namespace kernelgate::verify {
namespace {

constexpr int kSteps = 100;

/// Lone ones, and a run that is long enough to take the scale down to its floor.
bool overflows_at(int step) {
  return step % 11 == 0 || (step >= 60 && step < 82);
}

class Loop {
 public:
  Loop(const Case& description, std::uint64_t seed, StudyRun& study_run)
      : case_(description),
        seed_(seed),
        study_run_(study_run),
        unscale_(start("check_finite_and_unscale", "")),
        update_(start("update_loss_scaling", "")),
        clip_(start("clip_by_norm", "")),
        lamb_(start("lamb", "first_step/learning_rate=0.01")) {}

  /// Returns whether to go on.
  bool step(int number) {
    step_ = fmt::format("at step {}", number);
    unscale_.inputs["xs"] = {scaled_gradient(number)};
    unscale_.inputs["scale"] = update_.inputs.at("loss_scaling");
    if (!run(unscale_)) return false;
    const std::vector<Tensor> found = outputs_.at("found_infinite");
    update_.inputs["xs"] = outputs_.at("ys");
    update_.inputs["found_infinite"] = found;
    if (!run(update_)) return false;
    clip_.inputs["x"] = outputs_.at("ys");
    if (!run(clip_)) return false;
    lamb_.inputs["grad"] = outputs_.at("y");
    lamb_.inputs["skip_update"] = found;
    return run(lamb_);
  }

 private:
  Problem start(std::string_view op, std::string_view options) const {
    Case one = ordinary_case(builtin_operators().named(op), case_.dtype, case_.shape);
    add_options(one.options, options);
    if (one.op == case_.op) {
      for (const auto& [name, value] : case_.options) {
        one.options[name] = value;
      }
    }
    Problem problem = make_problem(one, seed_);
    problem.placement.in_place = true;
    return problem;
  }

  /// Its norm is above max_norm at some steps, and below at others.
  Tensor scaled_gradient(int number) const {
    const std::uint64_t key = stable_hash(step_, seed_);
    const Tensor noise = generate({DType::f64, case_.shape}, [](double z) { return z; }, key);
    const double size = reference::read<double>(update_.inputs.at("loss_scaling").front(), 0) *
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
  bool run(Problem& problem) {
    outputs_.clear();
    bool lacks_outputs = true;
    if (problem.op == case_.op) {
      std::optional<StudyRun::CallResult> result = study_run_.call(problem, step_);
      if (!result) return false;
      outputs_ = std::move(result->outputs);
      lacks_outputs = !study_run_.judgement().unchecked.empty();
    }
    if (lacks_outputs) {
      Tensors exact = problem.make_outputs();
      write_outputs(problem.call(exact), problem.op->reference.fast(case_.dtype));
      outputs_.merge(exact);
    }
    for (const auto& [name, list] : outputs_) {
      const std::string_view input =
          problem.schema().outputs[problem.schema().output_index(name)].replaces;
      if (!input.empty()) problem.inputs[std::string(input)] = list;
    }
    return true;
  }

  const Case& case_;
  std::uint64_t seed_;
  StudyRun& study_run_;
  Problem unscale_;
  Problem update_;
  Problem clip_;
  Problem lamb_;
  std::string step_;
  Tensors outputs_;
};

void study_steps(const Case& description, std::uint64_t seed, StudyRun& study_run) {
  Loop loop(description, seed, study_run);
  for (int number = 1; number <= kSteps; ++number) {
    if (!loop.step(number)) return;
  }
}

}  // namespace

const Study& training_steps_study() {
  static const Study study{"training_steps", {7, 41}, study_steps, kSteps};
  return study;
}

}  // namespace kernelgate::verify
