#include "verify/sweep/named_sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "text/hash.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/layout_switches.h"
#include "verify/sweep/named_inputs.h"
#include "verify/sweep/named_shapes.h"
#include "verify/sweep/seeded_extents.h"

namespace kernelgate::verify {
namespace {

// In Cost::operations. A size is halved until its case fits, where the dimension allows that.
constexpr double kOrdinaryCase = 1 << 18;
constexpr double kLongCase = 1 << 21;
constexpr double kLargestCase = 1 << 23;
/// For one that must pass a limit of the hardware, and so is of no use halved.
constexpr double kCasePastALimit = 1 << 26;
/// For each of the sweep's parts. Only large fixed sizes come to it.
constexpr double kQuickPart = 1 << 29;
constexpr double kFullPart = 32 * kQuickPart;
constexpr int kFewestInAPart = 4;

constexpr std::int64_t kRagged = 131;
constexpr std::int64_t kWhole = 1544;
constexpr std::int64_t kPastABlock = 4099;
constexpr std::int64_t kPast16Bits = 65537;
/// 4,096 blocks of 1,024 threads.
constexpr std::int64_t kCappedGrid = 1 << 22;
constexpr std::int64_t kPastALaunch = 8388609;

/// The option, which may be empty, that lays an input's pattern along a dimension, if it has that.
std::optional<std::string> laid_along(const Argument& input, const Dimension& dimension) {
  const auto has_it = [&](const Expression& one) { return one.names().contains(dimension.name); };
  if (!input.is_inferred && std::ranges::none_of(input.axes, has_it)) return std::nullopt;
  return input.is_inferred || has_it(input.axes.back()) ? "" : along_switch(dimension);
}

class NamedSweep {
 public:
  NamedSweep(const Operator& op, DType dtype, Profile profile, const std::optional<Shape>& shape)
      : op_(op),
        dtype_(dtype),
        is_full_(profile == Profile::full),
        has_own_shape_(shape.has_value()),
        axes_(op.cases.axes(dtype)),
        shapes_(op, dtype, shape) {}

  void add_ordinary() {
    if (std::ranges::count(op_.cases.switches, kOwnValues) != 0)
      add(medium(), normal(), kOwnValues);
    add(medium(), normal());
  }

  void add_each_alternative() {
    for (const OptionChoices& axis : axes_) {
      for (const std::string& alternative : std::span(axis).subspan(1)) {
        add(medium(), normal(), alternative);
      }
    }
  }

  void add_placements() {
    add(medium(), normal(), "misaligned");
    const auto replaces = [](const OutputSpec& output) { return !output.replaces.empty(); };
    if (std::ranges::any_of(op_.schema->outputs, replaces)) add(medium(), normal(), "in_place");
  }

  /// On either side of each vector, tile and block size; and every size of a short list.
  void add_sizes() {
    constexpr std::size_t kShortList = 32;
    start_part();
    add(shapes_.each(1), normal());
    for (std::size_t axis = 0; axis < shapes_.dimensions().size(); ++axis) {
      const std::vector<std::int64_t>& own = shapes_.dimensions()[axis].sizes;
      const bool is_listed = !own.empty() && own.size() <= kShortList;
      std::vector<std::int64_t> sizes = around({2, 4, 8, 16, 32, 64, 128, 256, 1024, 2048});
      sizes.insert(sizes.end(), {0, kPastABlock});
      for (const std::int64_t size : is_listed ? own : sizes) {
        const Shape shape =
            is_listed ? shapes_.with(axis, size) : fitted(shapes_.with(axis, size), kLongCase);
        add(shape, normal());
        add_varied(shape);
      }
    }
  }

  void add_large() {
    start_part();
    for (const std::int64_t size : {kRagged, std::int64_t{768}, kPastABlock}) {
      add(fitted(shapes_.each(size), size == kRagged ? kLongCase : kLargestCase), normal());
    }
    for (std::size_t axis = 0; axis < shapes_.dimensions().size(); ++axis) {
      const Shape shape = fitted(shapes_.with(axis, kPast16Bits), kLargestCase);
      add(shape, normal());
      const auto along = laid_along(op_.signature->inputs.front(), shapes_.dimensions()[axis]);
      if (!along || !is_float(dtype_)) continue;
      // These show one running sum over the whole axis.
      add(shape, pattern_named(dtype_, "large_first"), *along);
      add(shape, pattern_named(dtype_, "large_square_first"), *along);
    }
  }

  /// For a kernel that caps its grid, and has no loop over the rest. One type is enough.
  void add_past_a_grid() {
    if (dtype_ != DType::f32) return;
    start_part();
    Shape shape = medium();
    for (std::int64_t before = 0; before < shape.elements();) {
      before = shape.elements();
      for (std::size_t axis = 0; axis < shape.rank() && shape.elements() <= kCappedGrid; ++axis) {
        const std::int64_t enough = kCappedGrid / (shape.elements() / shape[axis]) + 1;
        shape = shapes_.with(axis, std::min(2 * shape[axis] + 1, enough), shape);
      }
    }
    add_if_affordable(shape);
    for (std::size_t axis = 0; axis < shapes_.dimensions().size(); ++axis) {
      add_if_affordable(shapes_.with(axis, kPast16Bits));
    }
  }

  void add_hard_data() {
    start_part();
    const std::vector<const Pattern*> patterns = hard_and_corner_patterns(dtype_);
    const std::vector<Argument>& inputs = op_.signature->inputs;
    for (const Pattern* data : patterns) {
      add_along_each_axis(inputs.front(), *data, "");
    }
    start_part();
    for (const Pattern* data : patterns) {
      for (const Argument& input : std::span(inputs).subspan(1)) {
        if (takes(input, *data)) add_along_each_axis(input, *data, data_switch(input));
      }
      if (inputs.size() > 1) add(medium(), *data, kDataInAll);
      for (const OptionChoices& axis : axes_) {
        for (const std::string& alternative : std::span(axis).subspan(1)) {
          add(medium(), *data, alternative);
        }
      }
    }
  }

  void add_multi_call_tests() {
    constexpr double kMostInOneCall = 1 << 23;
    for (const MultiCallTest* test : op_.cases.multi_call_tests) {
      if (!is_worth_running(*test, op_, dtype_)) continue;
      const Shape shape = op_.dimensions->nearest(test->shape);
      if (!shapes_.refusal_of(shape).empty()) continue;
      if (shapes_.work(shape) > kMostInOneCall) {
        ++left_out_;
      } else {
        add_options(cases_.emplace_back(ordinary_case(op_, dtype_, shape)).options, test->name);
      }
    }
  }

  void add_calls_in_a_row() {
    start_part();
    add(medium(), normal(), same_buffers_test().name);
    if (!has_own_shape_) add(medium(), normal(), changing_shapes_test().name);
  }

  void add_layouts(Layouts layouts) {
    start_part();
    for (const std::string& layout : layout_switches(op_, dtype_, medium(), layouts)) {
      add(medium(), normal(), layout);
    }
  }

  void add_real_sizes() {
    start_part();
    const std::vector<std::string> variants = every_pair(axes_);
    for (std::size_t axis = 0; axis < shapes_.dimensions().size(); ++axis) {
      for (const std::int64_t width : kModelWidths) {
        const Shape shape = shapes_.with(axis, width);
        if (shapes_.work(shape) <= affordable(kOrdinaryCase)) add(shape, normal());
      }
      for (const std::int64_t width : {64, 128, 191, 1024}) {
        for (const std::string& variant : variants) {
          add(fitted(shapes_.with(axis, width), kOrdinaryCase), normal(), variant);
        }
      }
      if (is_full_) add(fitted(shapes_.with(axis, kPastALaunch), kLargestCase), normal());
    }
  }

  void add_seeded_shapes(std::uint64_t seed) {
    constexpr int kBits = 18;
    start_part();
    const std::size_t fixed = cases_.size();
    std::uint64_t key = stable_hash(name_of(dtype_), seed);
    for (int count = 0; count < kSeededShapes; ++count) {
      key = stable_hash("shape", key);
      std::vector<std::int64_t> extents = seeded_extents(shapes_.dimensions().size(), kBits, key);
      // The first axes get what the last ones leave, so each has its turn at being last.
      if (!extents.empty())
        std::ranges::rotate(extents, extents.begin() + count % std::ssize(extents));
      const Shape shape = fitted(op_.dimensions->nearest(Shape(extents)), kOrdinaryCase);
      if (shapes_.refusal_of(shape).empty()) add(shape, normal());
    }
    for (Case& one : std::span(cases_).subspan(fixed)) {
      one.is_seeded = true;
    }
  }

  void start_edition(int edition) { edition_ = edition; }

  /// A first input of millions of elements, since a kernel may have a path for those in one type.
  void add_millions() {
    // Its reference takes several times as long, and few kernels have that type.
    if (dtype_ == DType::f64 && !is_full_) return;
    start_part();
    for (const std::int64_t elements : {kCappedGrid, kCappedGrid / 2}) {
      const Shape shape = shapes_.grown_past(medium(), elements);
      const double most = elements == kCappedGrid ? kCasePastALimit : 4 * kCasePastALimit;
      if (!shapes_.refusal_of(shape).empty() || shapes_.work(shape) > affordable(most)) continue;
      add(shape, normal());
      return;
    }
    ++left_out_;
  }

  void add_ties() {
    start_part();
    for (const Pattern& data : tie_patterns(dtype_)) {
      add(medium(), data);
      if (op_.signature->inputs.size() > 1) add(medium(), data, kDataInAll);
    }
  }

  void add_structured_data() {
    start_part();
    for (const Pattern& data : structured_patterns(dtype_)) {
      for (const Argument& input : op_.signature->inputs) {
        if (takes(input, data)) add_along_each_axis(input, data, data_switch(input));
      }
    }
  }

  /// −∞ in two inputs of one rank at once, as in a merge of two states that are both empty.
  void add_masked_pairs() {
    const std::vector<Argument>& inputs = op_.signature->inputs;
    if (!is_float(dtype_) || inputs.size() < 3) return;
    start_part();
    const Pattern& masked = pattern_named(dtype_, "leading_inf");
    for (const Argument& first : inputs) {
      for (const Argument& second : std::span(&first + 1, inputs.data() + inputs.size())) {
        if (first.is_inferred || second.is_inferred || !takes(first, masked) ||
            !takes(second, masked) || first.axes.size() != second.axes.size()) {
          continue;
        }
        add(medium(), masked, data_switch(first) + "/" + data_switch(second));
      }
    }
  }

  void add_other_indices() {
    if (std::ranges::count(op_.cases.switches, kOtherIndices) == 0) return;
    start_part();
    add(medium(), normal(), kOtherIndices);
    // The indices are drawn anew for each pattern.
    for (const char* name : {"offset", "outliers", "far_below"}) {
      if (!is_float(dtype_)) return;
      add(medium(), pattern_named(dtype_, name), kOtherIndices);
      add(medium(), pattern_named(dtype_, name), fmt::format("{}/{}", kOtherIndices, kDataInAll));
    }
  }

  void add_manners(const SweepOptions& options) {
    std::ranges::move(manner_cases(op_, dtype_, medium(), options), std::back_inserter(cases_));
  }

  CaseGroup finish() {
    std::vector<std::string> notes;
    if (left_out_ > 0) {
      notes.push_back(fmt::format("note: {} in {} is large, so {} cases were left out for time{}",
                                  op_.name(), name_of(dtype_), left_out_,
                                  is_full_ ? "" : "; the full profile runs more"));
    }
    if (refused_ > 0) {
      notes.push_back(fmt::format("note: {} cases were left out for their shapes. The first: {}",
                                  refused_, first_refusal_));
    }
    return {.cases = std::move(cases_), .note = fmt::format("{}", fmt::join(notes, "\n"))};
  }

 private:
  const Pattern& normal() const { return patterns_for(dtype_).front(); }

  bool takes(const Argument& input, const Pattern& data) const {
    if (input.is_inferred || is_float(input.dtype.value_or(dtype_))) return true;
    const bool suits_integers = data.name == "zeros" || data.name == "zero_rows" ||
                                data.name == "constant" || data.name == "sorted";
    return suits_integers && !input.example.defined();
  }

  /// The full profile affords eight times the work.
  double affordable(double work) const { return is_full_ ? 8 * work : work; }
  Shape fitted(const Shape& shape, double most) const {
    return shapes_.halved_to(shape, affordable(most));
  }
  Shape medium() const { return fitted(shapes_.medium(), kOrdinaryCase); }

  void add_if_affordable(const Shape& shape) {
    if (shapes_.refusal_of(shape).empty() && shapes_.work(shape) <= affordable(kCasePastALimit)) {
      add(shape, normal());
    }
  }

  void add_along_each_axis(const Argument& input, const Pattern& data, const std::string& options) {
    add(medium(), data, options);
    for (std::size_t axis = 0; axis < shapes_.dimensions().size(); ++axis) {
      const auto laid = laid_along(input, shapes_.dimensions()[axis]);
      if (!laid) continue;
      const std::string along = options + "/" + *laid;
      add(fitted(shapes_.with(axis, kRagged), kOrdinaryCase), data, along);
      // A lost term shows only beside many others.
      if (data.name.starts_with("spike")) {
        add(fitted(shapes_.with(axis, kPastABlock), kLongCase), data, along);
      } else if (options.empty() || is_full_) {
        add(fitted(shapes_.with(axis, kWhole), kOrdinaryCase), data, along);
      }
    }
  }

  /// With some data in some input, and some alternative on each axis. The full profile has each
  /// pattern.
  void add_varied(const Shape& shape) {
    const std::vector<const Pattern*> patterns = hard_patterns(dtype_);
    const std::string stem = ordinary_case(op_, dtype_, shape).stem();
    for (std::size_t index = 0; index < patterns.size(); ++index) {
      if (!is_full_ && index != stable_hash(stem) % patterns.size()) continue;
      std::string options = stable_hash(stem, index) % 2 == 0 ? "misaligned" : "";
      for (const OptionChoices& axis : axes_) {
        options += "/" + axis[stable_hash(stem + options, index) % axis.size()];
      }
      add(shape, *patterns[index], options);
    }
  }

  void start_part() {
    spent_ = 0;
    in_part_ = 0;
  }

  void add(const Shape& shape, const Pattern& data, std::string_view options = {}) {
    Case one = ordinary_case(op_, dtype_, shape);
    one.data = &data;
    one.edition = std::max(one.edition, edition_);
    add_options(one.options, options);
    if (!ids_.insert(one.id()).second) return;
    // The first case stays, and stops the run with its cause.
    if (const std::string refusal = shapes_.refusal_of(shape);
        !refusal.empty() && !cases_.empty()) {
      if (refused_++ == 0) first_refusal_ = refusal;
      return;
    }
    spent_ += shapes_.work(shape);
    if (++in_part_ > kFewestInAPart && spent_ > (is_full_ ? kFullPart : kQuickPart)) {
      ++left_out_;
    } else {
      cases_.push_back(std::move(one));
    }
  }

  const Operator& op_;
  DType dtype_;
  bool is_full_;
  bool has_own_shape_;
  std::vector<OptionChoices> axes_;
  NamedShapes shapes_;
  std::vector<Case> cases_;
  std::set<std::string> ids_;
  int edition_ = 1;
  double spent_ = 0;
  int in_part_ = 0;
  int left_out_ = 0;
  int refused_ = 0;
  std::string first_refusal_;
};

}  // namespace

CaseGroup named_sweep(const Operator& op, DType dtype, const SweepOptions& options,
                      const std::optional<Shape>& shape) {
  const Profile profile = options.profile;
  if (profile == Profile::huge) return {};
  NamedSweep sweep(op, dtype, profile, shape);
  sweep.add_ordinary();
  sweep.add_each_alternative();
  if (profile == Profile::smoke) return sweep.finish();
  sweep.add_placements();
  sweep.add_sizes();
  sweep.add_hard_data();
  sweep.add_large();
  sweep.add_past_a_grid();
  if (!shape) sweep.add_multi_call_tests();
  sweep.add_calls_in_a_row();
  sweep.add_layouts(options.layouts);
  sweep.add_real_sizes();
  sweep.add_seeded_shapes(options.seed);
  sweep.start_edition(3);
  sweep.add_millions();
  sweep.add_ties();
  sweep.add_structured_data();
  sweep.add_masked_pairs();
  sweep.add_other_indices();
  sweep.add_manners(options);
  return sweep.finish();
}

}  // namespace kernelgate::verify
