#include "verify/judge/judge.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "kernels/core/validator.h"
#include "text/hash.h"
#include "text/text.h"
#include "verify/judge/screen.h"

namespace kernelgate::verify {
namespace {

using reference::Reference;
using reports::Judgement;

const reference::Formula& formula_for(const CaseInputs& inputs) {
  const Reference& reference = inputs.op->reference;
  if (inputs.cost().operations <= inputs.precise_operations) return reference.precise();
  return reference.fast(inputs.call().dtype());
}

/// It follows the seed through the inputs, so a case file is judged where its case was.
std::uint64_t sample_key_of(const CaseInputs& inputs) {
  constexpr std::int64_t kBytes = 64;
  std::uint64_t key = 0;
  for (const auto& [name, list] : inputs.tensors) {
    if (list.empty()) continue;
    const auto bytes = static_cast<std::size_t>(std::min(list.front().bytes(), kBytes));
    key = stable_hash({list.front().data<char>(), bytes}, key);
  }
  return key;
}

/// Hands each expected element to the judges of that tensor in several kernels' outputs.
class JudgeFanOut final : public reference::Expected {
 public:
  void add(std::int64_t index, const Expectation<double>& expected) override {
    pass_on(index, expected);
  }
  void add(std::int64_t index, const Expectation<Extended>& expected) override {
    pass_on(index, expected);
  }
  void skim(const reference::ExpectedBlock& block, std::int64_t* is_left) override {
    std::fill_n(is_left, block.count, 0);
    for (const OutputJudge* judge : judges) {
      judge->flag_remarkable(block, is_left);
    }
    const std::int64_t left = std::accumulate(is_left, is_left + block.count, std::int64_t{0});
    for (OutputJudge* judge : judges) {
      judge->add_unremarkable(block.count - left);
    }
  }
  std::unique_ptr<reference::Screen> screen(const reference::Tiling& cells) override {
    // An output whose size depends on values may have another than the reference's.
    const auto has_other_size = [&cells](const OutputJudge* judge) {
      return judge->tensor().elements() != reference::elements_in(cells.whole);
    };
    if (std::ranges::any_of(judges, has_other_size)) return nullptr;
    return std::make_unique<OutputScreen>(cells, judges, sample_key);
  }
  void drawn_with_chance(double chance) override {
    for (OutputJudge* judge : judges) {
      judge->drawn_with_chance(chance);
    }
  }

  std::vector<OutputJudge*> judges;
  std::uint64_t sample_key = 0;

 private:
  template <class Number>
  void pass_on(std::int64_t index, const Expectation<Number>& expected) {
    for (OutputJudge* judge : judges) {
      judge->add(index, expected);
    }
  }
};

/// One run of a reference. Every tensor of a result that is added gets a judge from the start, so
/// one that the reference forgets is an error and not a pass.
class ReferenceRun final : public reference::Expectations {
 public:
  explicit ReferenceRun(const CaseInputs& inputs)
      : inputs_(inputs), reference_(inputs.op->reference) {}

  void add_result(const KernelOutputs& result, Judgement& judgement) {
    const Schema& schema = inputs_.schema();
    levels_.insert(result.level);
    most_exact_work_ = std::max(most_exact_work_, result.most_exact_work);
    if (result.level == Level::strict && !result.is_for_comparison) is_strict_decisive_ = true;
    for (const auto& [name, list] : result.outputs) {
      const OutputSpec& spec = schema.outputs[schema.output_index(name)];
      SignedErrorSum* signed_error =
          result.signed_errors != nullptr ? &(*result.signed_errors)[name] : nullptr;
      for (std::size_t member = 0; member < list.size(); ++member) {
        OutputJudge& judge =
            judges_.emplace_back(member_name(spec, member), spec.name, list[member], result.level,
                                 inputs_.call().dtype(), reference_.is_graph, signed_error);
        if (result.is_for_comparison) judge.leave_out_sampled_limit();
        judgements_.push_back(&judgement);
        fan_outs_[{name, member}].judges.push_back(&judge);
      }
    }
  }

  /// `known` supplies the given outputs. The formula needs only the types of the others.
  void evaluate(const Tensors& known) {
    Tensors outputs = inputs_.make_outputs(
        [&](const OutputSpec& spec, std::size_t member, const TensorType& type) {
          const auto found = known.find(spec.name);
          return found != known.end() ? found->second[member] : Tensor(type.dtype, type.shape);
        });
    formula_for(inputs_)(inputs_.call(outputs), *this);
    for (std::size_t index = 0; index < judges_.size(); ++index) {
      judges_[index].conclude(*judgements_[index]);
    }
    for (const OutputSpec& spec : inputs_.schema().outputs) {
      for (std::size_t index = 0; index < judges_.size(); ++index) {
        if (judges_[index].argument() == spec.name)
          judges_[index].conclude_sampled(*judgements_[index]);
      }
    }
    for (std::size_t index = 0; index < judges_.size(); ++index) {
      judges_[index].conclude_pass(*judgements_[index]);
    }
  }

  bool is_data_random() const override { return inputs_.is_data_random; }
  bool is_data_patterned() const override { return inputs_.is_data_patterned; }
  bool has_views() const override { return !inputs_.placement.layouts.empty(); }
  bool needs_strict() const override { return levels_.contains(Level::strict); }
  bool is_strict_decisive() const override { return is_strict_decisive_; }
  bool needs_standard() const override { return levels_.contains(Level::standard); }
  double most_exact_work() const override { return most_exact_work_; }

  reference::Expected& output(std::string_view name, std::size_t member) override {
    JudgeFanOut& fan_out = fan_outs_[{std::string(name), member}];
    fan_out.sample_key = sample_key_;
    return fan_out;
  }

 private:
  const CaseInputs& inputs_;
  const Reference& reference_;
  std::set<Level> levels_;
  bool is_strict_decisive_ = false;
  double most_exact_work_ = 0;
  std::uint64_t sample_key_ = sample_key_of(inputs_);
  std::deque<OutputJudge> judges_;
  /// For each judge, where its findings go.
  std::vector<Judgement*> judgements_;
  std::map<std::pair<std::string, std::size_t>, JudgeFanOut> fan_outs_;
};

bool agree_on_given(const Reference& reference, const KernelOutputs& a, const KernelOutputs& b) {
  return std::ranges::all_of(reference.given, [&](std::string_view name) {
    const auto found = a.outputs.find(name);
    return found == a.outputs.end() ||
           std::ranges::equal(found->second, b.outputs.find(name)->second, same_bits);
  });
}

/// Kernels often agree to the bit, and then one judgement serves them all.
bool are_judged_alike(const KernelOutputs& a, const KernelOutputs& b) {
  const auto is_same = [](const auto& left, const auto& right) {
    return left.first == right.first && std::ranges::equal(left.second, right.second, same_bits);
  };
  return a.level == b.level && a.is_for_comparison == b.is_for_comparison &&
         a.signed_errors == nullptr && b.signed_errors == nullptr &&
         std::ranges::equal(a.outputs, b.outputs, is_same);
}

}  // namespace

std::vector<Judgement> judge(const CaseInputs& inputs, std::span<const KernelOutputs> results) {
  const Reference& reference = inputs.op->reference;
  std::vector<Judgement> judgements(results.size());
  std::vector<std::size_t> sources(results.size());
  std::vector<bool> judged(results.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const auto is_alike = [&](const KernelOutputs& earlier) {
      return are_judged_alike(earlier, results[index]);
    };
    sources[index] = std::ranges::find_if(results.first(index), is_alike) - results.begin();
    judged[index] = sources[index] != index;
  }
  for (std::size_t first = 0; first < results.size(); ++first) {
    if (judged[first]) continue;
    ReferenceRun run(inputs);
    for (std::size_t other = first; other < results.size(); ++other) {
      if (judged[other] || !agree_on_given(reference, results[first], results[other])) continue;
      run.add_result(results[other], judgements[other]);
      judged[other] = true;
    }
    run.evaluate(results[first].outputs);
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    judgements[index] = judgements[sources[index]];
  }
  return judgements;
}

std::optional<reports::LevelReached> level_reached(Level level, const Judgement& at_level,
                                                   const Judgement& other) {
  const Judgement& strict = level == Level::strict ? at_level : other;
  const Judgement& standard = level == Level::strict ? other : at_level;
  if (at_level.verdict == reports::Verdict::unsupported) return std::nullopt;
  if (is_failure(standard.verdict) || at_level.sampled_used > 1) return reports::LevelReached::none;
  // Where only the sampled limit judges an output, nothing shows that the kernel reaches `strict`.
  const bool is_shown = !at_level.sampled_used || strict.vacuous_outputs.empty();
  return is_failure(strict.verdict) || !is_shown ? reports::LevelReached::standard
                                                 : reports::LevelReached::strict;
}

Judgement judge_stored(const CaseInputs& inputs, const KernelOutputs& result) {
  const Reference& reference = inputs.op->reference;
  Tensors complete = inputs.make_outputs();
  std::vector<std::string> stand_ins = reference.given;
  std::erase_if(stand_ins, [&](std::string_view name) {
    return result.outputs.contains(name) || !complete.contains(name);
  });
  if (!stand_ins.empty()) write_outputs(inputs.call(complete), formula_for(inputs));

  Judgement judgement;
  KernelOutputs present{.level = result.level, .most_exact_work = result.most_exact_work};
  for (auto& [name, list] : complete) {
    if (result.outputs.contains(name)) {
      list = present.outputs[name] = result.outputs.at(name);
    } else {
      judgement.unchecked.push_back(name + " (absent)");
    }
  }
  for (const auto& [name, list] : result.outputs) {
    if (!complete.contains(name)) judgement.unchecked.push_back(name + " (not made by this call)");
  }
  const Call call = inputs.call(complete);
  Validator(call).check_outputs();
  if (present.outputs.empty()) {
    throw Error("it holds no output that can be checked: " + listed(judgement.unchecked));
  }

  ReferenceRun run(inputs);
  run.add_result(present, judgement);
  Judgement other;
  run.add_result(at_other_level(present), other);
  run.evaluate(complete);
  judgement.reaches = level_reached(result.level, judgement, other);
  explain(inputs, present, judgement);
  if (judgement.verdict == reports::Verdict::fail && !stand_ins.empty()) {
    judgement.message = "This was judged from the reference's " + listed(stand_ins) +
                        ". If the kernel's own may differ, store them too.";
  }
  return judgement;
}

}  // namespace kernelgate::verify
