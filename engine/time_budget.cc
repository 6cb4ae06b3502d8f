#include "engine/time_budget.h"

#include <fmt/format.h>

#include <bit>
#include <numeric>
#include <set>

#include "text/text.h"

namespace kernelgate::engine {
namespace {

using Extents = std::vector<std::int64_t>;

/// Every feature should have its turn before pairs of them do.
constexpr double kWeightOfAPair = 0.1;
/// Cases that take less than this share of the budget count as equally cheap.
constexpr double kNegligibleShare = 1.0 / 200;
/// A case that is quicker than this may be all overhead, and says little about a larger one.
constexpr double kTellingSeconds = 0.25;
/// A kernel must not pass by being too slow to be tested.
constexpr std::size_t kFewestCases = 16;

std::map<std::string, double> features_of(const reports::Subject& subject) {
  std::vector<std::string> singles;
  for (std::size_t axis = 0; axis < subject.shape.size(); ++axis) {
    const auto size = static_cast<std::uint64_t>(subject.shape[axis]);
    singles.push_back(fmt::format("{} {} {}", subject.shape.size() - axis, std::bit_width(size),
                                  std::has_single_bit(size)));
  }
  // An id is the operator, the type and the shape; then the data, and the options.
  constexpr std::size_t kData = 3;
  const std::vector<std::string_view> parts = split(subject.id, "/");
  std::map<std::string, double> features{{subject.dtype, 1}};
  for (std::size_t part = kData; part < parts.size(); ++part) {
    singles.emplace_back(parts[part]);
    features[fmt::format("{}/{}", parts[kData], parts[part])] = kWeightOfAPair;
  }
  for (const std::string& single : singles) {
    features[single] = 1;
    features[subject.dtype + "/" + single] = kWeightOfAPair;
  }
  return features;
}

Extents as_rows(const Extents& shape) {
  if (shape.empty()) return {1, 1};
  return {std::accumulate(shape.begin(), shape.end() - 1, std::int64_t{1}, std::multiplies()),
          shape.back()};
}

double growth_by_axis(const Extents& from, const Extents& to) {
  if (from.size() != to.size()) return growth_by_axis(as_rows(from), as_rows(to));
  double growth = 1;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    growth *= std::max(1.0, static_cast<double>(to[axis]) / static_cast<double>(from[axis]));
  }
  return growth;
}

/// The most that the time can grow. No shorter axis makes up for a longer one, since a kernel may
/// pay by the row.
double growth(const Planned& from, const Planned& to) {
  return to.calls * std::max(growth_by_axis(from.on.subject.shape, to.on.subject.shape),
                             to.on.operations / std::max(from.on.operations, 1.0));
}

}  // namespace

TimeBudget::TimeBudget(std::span<const Planned> cases, double seconds) : seconds_(seconds) {
  std::map<std::string, std::size_t> positions;
  std::set<std::pair<std::string_view, std::string_view>> with_evidence;
  for (const Planned& planned : cases) {
    const reports::Subject& subject = planned.on.subject;
    const bool is_needed =
        subject.is_evidence && with_evidence.emplace(subject.op, subject.dtype).second;
    // A sweep's first case is its most ordinary one.
    if (is_needed || candidates_.empty()) required_.push_back(candidates_.size());
    Candidate candidate{&planned};
    for (const auto& [name, weight] : features_of(subject)) {
      const auto entry = positions.try_emplace(subject.op + name, positions.size()).first;
      candidate.features.emplace_back(entry->second, weight);
    }
    candidates_.push_back(std::move(candidate));
  }
  runs_.resize(positions.size());
}

void TimeBudget::update_expectation(Candidate& candidate) {
  const std::vector<Sample>& samples = samples_[candidate.planned->on.subject.op];
  for (; candidate.samples_seen < samples.size(); ++candidate.samples_seen) {
    const Sample& sample = samples[candidate.samples_seen];
    const double expected = sample.seconds * growth(*sample.planned, *candidate.planned);
    if (candidate.samples_seen > 0 && expected >= candidate.expected_seconds) continue;
    candidate.expected_seconds = expected;
    candidate.seconds_of_sample = sample.seconds;
  }
}

double TimeBudget::priority_of(std::size_t position) {
  Candidate& candidate = candidates_[position];
  update_expectation(candidate);
  double novelty = 0;
  for (const auto& [feature, weight] : candidate.features) {
    novelty += weight / ((1.0 + runs_[feature]) * (1.0 + runs_[feature]));
  }
  // Until its operator has been timed, the kernel may be as slow as an interpreter.
  constexpr double kSlowestOperation = 1e-3;
  const Planned& planned = *candidate.planned;
  const double seconds = candidate.samples_seen > 0
                             ? candidate.expected_seconds
                             : kSlowestOperation * planned.calls * planned.on.operations;
  return novelty / (seconds + kNegligibleShare * seconds_);
}

void TimeBudget::rank_all() {
  queue_ = {};
  for (std::size_t position = 0; position < candidates_.size(); ++position) {
    if (candidates_[position].is_taken) continue;
    queue_.emplace(priority_of(position), -static_cast<std::ptrdiff_t>(position));
  }
  next_ranking_ = taken_ + 1 + taken_ / 4;
}

bool TimeBudget::fits(const Candidate& candidate, double left) const {
  if (candidate.expected_seconds < left) return true;
  return taken_ < kFewestCases && growth(*candidates_[0].planned, *candidate.planned) <= 1;
}

std::optional<std::size_t> TimeBudget::best_that_fits(double left) {
  while (!queue_.empty()) {
    const std::ptrdiff_t key = queue_.top().second;
    const auto position = static_cast<std::size_t>(-key);
    queue_.pop();
    const double priority = priority_of(position);
    if (!fits(candidates_[position], left)) continue;
    if (queue_.empty() || priority >= queue_.top().first) return position;
    queue_.emplace(priority, key);
  }
  return std::nullopt;
}

/// Picks the quickest case that seems too slow only because nothing near its size has run.
std::optional<std::size_t> TimeBudget::least_doubtful() const {
  std::optional<std::size_t> best;
  for (std::size_t position = 0; position < candidates_.size(); ++position) {
    const Candidate& other = candidates_[position];
    if (other.is_taken || other.seconds_of_sample >= kTellingSeconds) continue;
    if (!best || other.expected_seconds < candidates_[*best].expected_seconds) best = position;
  }
  return best;
}

std::optional<std::size_t> TimeBudget::next(double spent) {
  const double left = seconds_ - spent;
  if (is_over_) return std::nullopt;
  std::optional<std::size_t> chosen;
  if (taken_ < required_.size()) chosen = required_[taken_];
  if (!chosen && taken_ < next_ranking_) chosen = best_that_fits(left);
  if (!chosen) {
    rank_all();
    chosen = best_that_fits(left);
  }
  if (!chosen && left > spent) chosen = least_doubtful();
  is_over_ = !chosen;
  if (!chosen) return std::nullopt;
  ++taken_;
  candidates_[*chosen].is_taken = true;
  for (const auto& [feature, weight] : candidates_[*chosen].features) {
    ++runs_[feature];
  }
  return chosen;
}

void TimeBudget::record(std::size_t position, double seconds) {
  const Candidate& candidate = candidates_[position];
  const Planned& planned = *candidate.planned;
  // A test ends at its first failure, and an empty tensor gives a kernel nothing to do.
  if (planned.calls > 1 || std::ranges::count(planned.on.subject.shape, 0) != 0) return;
  constexpr double kWorthKeeping = 0.8;
  if (candidate.samples_seen == 0 || seconds < kWorthKeeping * candidate.expected_seconds ||
      seconds >= kTellingSeconds) {
    samples_[planned.on.subject.op].push_back({&planned, seconds});
  }
}

std::vector<bool> cases_for_an_interpreter(std::span<const Planned> cases) {
  constexpr double kSecondsForAnOperator = 40;
  // Cases of a few rows are this quick, and between them have each width in each type.
  constexpr double kSecondsOfAFewRows = 0.08;
  const auto seconds_of = [](const Planned& planned) {
    const auto rows = static_cast<double>(as_rows(planned.on.subject.shape).front());
    return planned.calls * (0.02 + 0.008 * rows + 1e-7 * planned.on.operations);
  };
  std::set<std::string_view> operators;
  std::vector<bool> is_chosen;
  for (const Planned& planned : cases) {
    operators.insert(planned.on.subject.op);
    is_chosen.push_back(planned.on.subject.id.ends_with("/normal") &&
                        seconds_of(planned) < kSecondsOfAFewRows);
  }
  TimeBudget budget(cases, kSecondsForAnOperator * static_cast<double>(operators.size()));
  double spent = 0;
  while (const std::optional<std::size_t> index = budget.next(spent)) {
    is_chosen[*index] = true;
    spent += seconds_of(cases[*index]);
    budget.record(*index, seconds_of(cases[*index]));
  }
  return is_chosen;
}

}  // namespace kernelgate::engine
