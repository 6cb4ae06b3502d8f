#include "verify/judge.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "kernels/core/text.h"
#include "kernels/core/validator.h"
#include "verify/output_judge.h"

namespace kernelgate::verify {
namespace {

using reference::Allowance;
using reference::Reference;
using reports::Judgement;

reference::Formula formula_for(const Problem& problem) {
  const Reference& reference = reference::reference_for(*problem.schema);
  if (problem.elements() <= problem.precise_elements) return reference.precise();
  return reference.fast(problem.call().dtype());
}

/// Hands each expected element to the judges of that tensor in several answers.
class Jury final : public reference::Expected {
 public:
  void add(double value, const Allowance<double>& allowance) override { pass_on(value, allowance); }
  void add(Extended value, const Allowance<Extended>& allowance) override {
    pass_on(value, allowance);
  }
  void drawn_with_chance(double chance) override {
    for (OutputJudge* judge : judges) {
      judge->drawn_with_chance(chance);
    }
  }

  std::vector<OutputJudge*> judges;

 private:
  template <class Number>
  void pass_on(Number value, const Allowance<Number>& allowance) {
    for (OutputJudge* judge : judges) {
      judge->add(value, allowance);
    }
  }
};

/// One run of a reference. Every tensor of an admitted answer gets a judge from the start, so one
/// that the reference forgets is an error and not a pass.
class Trial final : public reference::Expectations {
 public:
  explicit Trial(const Problem& problem)
      : problem_(problem), reference_(reference::reference_for(*problem.schema)) {}

  void admit(const Answer& answer, Judgement& judgement) {
    const Schema& schema = *problem_.schema;
    const DType storage = problem_.call().dtype();
    for (const auto& [name, list] : answer.outputs) {
      const OutputSpec& spec = schema.outputs[schema.output_index(name)];
      Lean* lean = answer.leans != nullptr ? &(*answer.leans)[name] : nullptr;
      for (std::size_t member = 0; member < list.size(); ++member) {
        auto& seat =
            seats_.emplace_back(OutputJudge(member_name(spec, member), list[member],
                                            reference_.limit(name), storage, answer.level, lean),
                                &judgement);
        juries_[{spec.name, member}].judges.push_back(&seat.first);
      }
    }
  }

  /// `known` supplies the given outputs. The formula needs only the types of the others.
  void hold(const Tensors& known) {
    Tensors outputs = problem_.make_outputs(
        [&](const OutputSpec& spec, std::size_t member, const TensorType& type) {
          const auto own = known.find(spec.name);
          return own != known.end() ? own->second[member] : Tensor(type.dtype, type.shape);
        });
    formula_for(problem_)(problem_.call(outputs), *this);
    for (const auto& [judge, judgement] : seats_) {
      judge.conclude(*judgement);
    }
  }

  reference::Expected& output(std::string_view name, std::size_t member) override {
    return juries_[{name, member}];
  }

 private:
  const Problem& problem_;
  const Reference& reference_;
  std::deque<std::pair<OutputJudge, Judgement*>> seats_;
  std::map<std::pair<std::string_view, std::size_t>, Jury> juries_;
};

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() || std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

bool agree_on_given(const Reference& reference, const Answer& a, const Answer& b) {
  return std::ranges::all_of(reference.given, [&](std::string_view name) {
    const auto own = a.outputs.find(name);
    return own == a.outputs.end() ||
           std::ranges::equal(own->second, b.outputs.find(name)->second, same_bits);
  });
}

}  // namespace

std::vector<Judgement> judge(const Problem& problem, std::span<const Answer> answers) {
  const Reference& reference = reference::reference_for(*problem.schema);
  std::vector<Judgement> judgements(answers.size());
  std::vector<bool> judged(answers.size());
  for (std::size_t first = 0; first < answers.size(); ++first) {
    if (judged[first]) continue;
    Trial trial(problem);
    for (std::size_t other = first; other < answers.size(); ++other) {
      if (other != first && !agree_on_given(reference, answers[first], answers[other])) continue;
      trial.admit(answers[other], judgements[other]);
      judged[other] = true;
    }
    trial.hold(answers[first].outputs);
  }
  return judgements;
}

reports::Reach reach_of(Level level, const Judgement& own, const Judgement& other) {
  const Judgement& strict = level == Level::strict ? own : other;
  const Judgement& standard = level == Level::strict ? other : own;
  if (is_failure(standard.verdict)) return reports::Reach::none;
  return is_failure(strict.verdict) ? reports::Reach::standard : reports::Reach::strict;
}

Judgement judge_stored(const Problem& problem, const Answer& answer) {
  const Reference& reference = reference::reference_for(*problem.schema);
  Tensors complete = problem.make_outputs();
  std::vector<std::string_view> stand_ins = reference.given;
  std::erase_if(stand_ins, [&](std::string_view name) {
    return answer.outputs.contains(name) || !complete.contains(name);
  });
  if (!stand_ins.empty()) write_outputs(problem.call(complete), formula_for(problem));

  Judgement judgement;
  Answer present{.level = answer.level};
  for (auto& [name, list] : complete) {
    if (answer.outputs.contains(name)) {
      list = present.outputs[name] = answer.outputs.at(name);
    } else {
      judgement.unchecked.push_back(name + " (absent)");
    }
  }
  for (const auto& [name, list] : answer.outputs) {
    if (!complete.contains(name)) judgement.unchecked.push_back(name + " (not made by this call)");
  }
  const Call call = problem.call(complete);
  Validator(call).check_outputs();
  if (present.outputs.empty()) {
    throw Error("it holds no output that can be checked: " + listed(judgement.unchecked));
  }

  Trial trial(problem);
  trial.admit(present, judgement);
  Judgement other;
  trial.admit({present.outputs, other_level(answer.level)}, other);
  trial.hold(complete);
  judgement.reaches = reach_of(answer.level, judgement, other);
  if (judgement.verdict == reports::Verdict::fail && !stand_ins.empty()) {
    judgement.message = "This was judged from the reference's " + listed(stand_ins) +
                        ". If the kernel's own may differ, store them too.";
  }
  return judgement;
}

}  // namespace kernelgate::verify
