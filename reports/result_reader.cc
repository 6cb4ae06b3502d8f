#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "reports/result_file.h"
#include "reports/shards.h"

namespace kernelgate::reports {
namespace {

using Json = nlohmann::json;

/// Reading takes about seven times a file's size in memory.
constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;

/// A value, and the way to it from the top of the file, which a message names.
class Field {
 public:
  Field(const Json& value, std::string place) : value_(value), place_(std::move(place)) {}

  [[noreturn]] void refuse(std::string_view expected) const {
    throw std::runtime_error(value_.is_null() ? fmt::format("{} is missing", place_)
                                              : fmt::format("{} is not {}", place_, expected));
  }

  /// False for a key that is absent or null.
  explicit operator bool() const { return !value_.is_null(); }

  Field operator[](const std::string& key) const {
    static const Json absent;
    if (!value_.is_object()) refuse("an object");
    const auto found = value_.find(key);
    return {found == value_.end() ? absent : *found, place_.empty() ? key : place_ + "." + key};
  }

  std::string text() const {
    if (!value_.is_string()) refuse("text");
    return value_;
  }
  std::string text_if_any() const { return *this ? text() : ""; }

  bool flag(bool otherwise) const {
    if (*this && !value_.is_boolean()) refuse("true or false");
    return *this ? value_.get<bool>() : otherwise;
  }

  template <class Integer = std::int64_t>
  Integer whole(Integer most = std::numeric_limits<Integer>::max()) const {
    if (!value_.is_number_unsigned() || std::cmp_greater(value_.get<std::uint64_t>(), most)) {
      refuse(fmt::format("a whole number from 0 to {}", most));
    }
    return value_;
  }

  double number() const {
    if (value_ == "inf" || value_ == "-inf" || value_ == "nan") return std::stod(text());
    if (!value_.is_number()) refuse("a number");
    return value_;
  }
  double positive() const {
    const double value = number();
    if (!std::isfinite(value) || value <= 0) refuse("a positive number");
    return value;
  }

  template <class Enum>
  Enum choice(std::span<const std::string_view> names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) refuse(fmt::format("one of {}", fmt::join(names, ", ")));
    return static_cast<Enum>(found - names.begin());
  }

  /// read(item) for each item of a list. An absent list is empty.
  template <class Read>
  auto each(const Read& read) const {
    if (*this && !value_.is_array()) refuse("a list");
    std::vector<std::invoke_result_t<Read, Field>> items;
    for (const Json& item : value_) {
      items.push_back(std::invoke(read, Field(item, fmt::format("{}[{}]", place_, items.size()))));
    }
    return items;
  }
  std::vector<std::int64_t> wholes() const {
    return each([](const Field& item) { return item.whole(); });
  }

  std::vector<std::string> keys() const {
    if (*this && !value_.is_object()) refuse("an object");
    std::vector<std::string> names;
    for (const auto& item : value_.items()) {
      names.push_back(item.key());
    }
    return names;
  }

 private:
  const Json& value_;
  std::string place_;
};

Origin read_origin(const Field& json) {
  const Field machine = json["machine"];
  const Field build = json["build"];
  return {json["seed"].whole<std::uint64_t>(),
          json["profile"].text(),
          json["sweep"].text_if_any(),
          {machine["cpu"].text(), machine["simd"].text(), machine["threads"].whole<int>(),
           machine["gpu"].text_if_any(), machine["xpu"].text_if_any()},
          {build["version"].text(), build["commit"].text(), build["compiler"].text()}};
}

Judgement read_judgement(const Field& json) {
  Judgement judgement{.verdict = json["verdict"].choice<Verdict>(kVerdictNames),
                      .repeatable = json["repeatable"].flag(true),
                      .limit_used = json["limit_used"].number(),
                      .max_ulp = json["max_ulp"].number(),
                      .unchecked = json["unchecked"].each(&Field::text),
                      .message = json["message"].text_if_any()};
  if (const Field check = json["check"]) judgement.check = check.choice<Check>(kCheckNames);
  if (const Field reach = json["reaches"]) judgement.reaches = reach.choice<Reach>(kReachNames);
  for (const std::string& output : json["k_needed"].keys()) {
    judgement.k_needed[output] = json["k_needed"][output].number();
  }
  if (const Field worst = json["worst"]) {
    judgement.wrong_elements = json["wrong_elements"].whole();
    judgement.worst = {worst["output"].text(), worst["index"].wholes(),
                       worst["got"].text(),    worst["expected"].text(),
                       worst["ulps"].number(), worst["limit_used"].number(),
                       worst["pattern"].text()};
  }
  return judgement;
}

/// Reads the entries that are about one case.
struct Entries {
  std::size_t origins;

  Subject subject(const Field& json) const {
    const Field origin = json["origin"];
    return {json["id"].text(),    json["op"].text(),      json["backend"].text(),
            json["dtype"].text(), json["shape"].wholes(), origin ? origin.whole(origins - 1) : 0};
  }

  AccuracyResult accuracy(const Field& json) const {
    return {subject(json), json["level"].text(), read_judgement(json), json["replay"].text(),
            json["known"].flag(false)};
  }

  FailureGroup failures(const Field& json) const {
    return {json["cases"].whole(), json["in_common"].text(), json["patterns"].text(),
            accuracy(json["example"]), json["case_file"].text_if_any()};
  }

  TimingResult timing(const Field& json) const {
    TimingResult result{.subject = subject(json),
                        .samples = json["samples"].each(&Field::positive),
                        .seconds = json["seconds"].positive(),
                        .bytes = json["bytes"].whole(),
                        .cold_cache = json["cold_cache"].flag(false)};
    if (json["emulated"].flag(false)) {
      DeviceCosts& costs = result.emulated.emplace();
      for (const auto& [name, cost] : kCostNames) {
        if (json["costs"]) costs.*cost = json["costs"][std::string(name)].whole();
      }
    } else {
      result.roofline_fraction = json["roofline_fraction"].positive();
    }
    for (const std::string& name : json["peers"].keys()) {
      const Field verdicts = json["peer_verdicts"];
      Peer& peer = result.peers.emplace_back(
          Peer{name, json["peers"][name].positive(),
               verdicts ? verdicts[name].choice<Verdict>(kVerdictNames) : Verdict::unavailable});
      if (const Field levels = json["peer_levels"]; levels && levels[name]) {
        peer.reaches = levels[name].choice<Reach>(kReachNames);
      }
    }
    return result;
  }

  Comparison comparison(const Field& json) const {
    Comparison result{.subject = subject(json),
                      .pace = json["verdict"].choice<Pace>(kPaceNames),
                      .reason = json["reason"].text_if_any(),
                      .replay = json["replay"].text_if_any()};
    if (const Field ratio = json["ratio"]) {
      result.time = {ratio.number(), json["low"].number(), json["high"].number()};
    }
    return result;
  }

  Change change(const Field& json) const {
    return {subject(json), json["kind"].choice<ChangeKind>(kChangeNames), json["detail"].text(),
            json["replay"].text_if_any()};
  }
};

Results read_results(const Json& document) {
  if (!document.contains("format")) {
    throw std::runtime_error("it is not a result file, such as --json writes");
  }
  const Field json(document, "");
  if (const std::int64_t format = json["format"].whole(); format != kResultFormat) {
    throw std::runtime_error(
        fmt::format("it has format {}, and this kernelgate reads format {}{}", format,
                    kResultFormat, format > kResultFormat ? ". It takes a newer kernelgate" : ""));
  }
  for (const char* key : {"complete", "accuracy", "timing"}) {
    if (!json[key]) json[key].refuse("there");
  }
  Results results{.origins = json["other_origins"].each(read_origin),
                  .complete = json["complete"].flag(false)};
  results.origins.insert(results.origins.begin(), read_origin(json));
  const std::optional<Shard> shard = parse_shard(json["shard"].text());
  if (!shard) json["shard"].refuse("of the form I/N");
  results.shard = *shard;

  const Entries entries{results.origins.size()};
  results.accuracy = json["accuracy"].each(std::bind_front(&Entries::accuracy, entries));
  results.failures = json["failures"].each(std::bind_front(&Entries::failures, entries));
  results.timing = json["timing"].each(std::bind_front(&Entries::timing, entries));
  results.call_costs = json["call_costs"].each(
      [](const Field& cost) { return CallCost{cost["path"].text(), cost["seconds"].number()}; });
  results.comparisons = json["comparisons"].each(std::bind_front(&Entries::comparison, entries));
  results.changes = json["changes"].each(std::bind_front(&Entries::change, entries));
  return results;
}

Json parse(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) throw std::runtime_error("it is a folder");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error(std::strerror(errno));
  if (is_regular_file(path) && file_size(path) > kMostBytes) {
    throw std::runtime_error("it is over 1 GiB, the limit for a result file");
  }
  if (stream.peek() == EOF) throw std::runtime_error("the file is empty");
  try {
    return Json::parse(stream);
  } catch (const Json::parse_error& error) {
    throw std::runtime_error(
        stream.eof()
            ? fmt::format("the file is cut off after {} bytes", error.byte - 1)
            : fmt::format("it is not a result file: byte {} is not JSON in UTF-8", error.byte));
  }
}

}  // namespace

Results read_result_file(const std::filesystem::path& path) {
  try {
    return read_results(parse(path));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(path.string() + ": " + error.what());
  }
}

}  // namespace kernelgate::reports
