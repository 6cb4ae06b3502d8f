#include "reports/result_file.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/shards.h"
#include "reports/summary.h"

namespace kernelgate::reports {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no spelling for these as numbers.
Json number(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json describe(const Subject& subject) {
  Json json{{"id", subject.id},
            {"op", subject.op},
            {"backend", subject.backend},
            {"dtype", subject.dtype},
            {"shape", subject.shape}};
  if (subject.origin != 0) json["origin"] = subject.origin;
  return json;
}

Json describe(const Origin& origin) {
  const auto& [seed, profile, sweep, machine, build] = origin;
  return {{"seed", seed},
          {"profile", profile},
          {"sweep", sweep},
          {"machine",
           {{"cpu", machine.cpu},
            {"simd", machine.simd},
            {"threads", machine.threads},
            {"gpu", text_or_null(machine.gpu)},
            {"xpu", text_or_null(machine.xpu)}}},
          {"build",
           {{"version", build.version}, {"commit", build.commit}, {"compiler", build.compiler}}}};
}

Json describe(const AccuracyResult& result) {
  const Judgement& judgement = result.judgement;
  Json json = describe(result.subject);
  json["level"] = result.level;
  json["verdict"] = name_of(judgement.verdict);
  json["limit_used"] = number(judgement.limit_used);
  json["max_ulp"] = number(judgement.max_ulp);
  json["replay"] = result.replay;
  if (judgement.verdict == Verdict::fail) json["check"] = name_of(judgement.check);
  if (result.known) json["known"] = true;
  if (judgement.reaches) json["reaches"] = name_of(*judgement.reaches);
  if (!judgement.repeatable) json["repeatable"] = false;
  for (const auto& [output, k] : judgement.k_needed) {
    json["k_needed"][output] = number(k);
  }
  if (const auto& worst = judgement.worst) {
    json["wrong_elements"] = judgement.wrong_elements;
    json["worst"] = {{"output", worst->output},     {"index", worst->index},
                     {"got", worst->got},           {"expected", worst->expected},
                     {"ulps", number(worst->ulps)}, {"limit_used", number(worst->limit_used)},
                     {"pattern", worst->pattern}};
  }
  if (!judgement.unchecked.empty()) json["unchecked"] = judgement.unchecked;
  if (!judgement.message.empty()) json["message"] = judgement.message;
  return json;
}

Json describe(const FailureGroup& group) {
  return {{"cases", group.cases},
          {"in_common", group.in_common},
          {"patterns", group.patterns},
          {"example", describe(group.example)},
          {"case_file", text_or_null(group.case_file)}};
}

Json describe(const KernelLevel& level) {
  return {{"op", level.op},
          {"backend", level.backend},
          {"dtype", level.dtype},
          {"reaches", name_of(level.reaches)}};
}

Json describe(const TimingResult& result) {
  Json json = describe(result.subject);
  json["seconds"] = number(result.seconds);
  json["samples"] = result.samples;
  json["bytes"] = result.bytes;
  json["roofline_fraction"] = result.emulated ? Json() : number(result.roofline_fraction);
  json["emulated"] = result.emulated.has_value();
  if (const auto& costs = result.emulated) {
    for (const auto& [name, cost] : kCostNames) {
      json["costs"][name] = *costs.*cost;
    }
  }
  json["cold_cache"] = result.cold_cache;
  json["peers"] = Json::object();
  for (const Peer& peer : result.peers) {
    json["peers"][peer.name] = number(peer.ratio);
    json["peer_verdicts"][peer.name] = name_of(peer.verdict);
    if (peer.reaches) json["peer_levels"][peer.name] = name_of(*peer.reaches);
  }
  return json;
}

Json describe(const CallCost& cost) {
  return {{"path", cost.path}, {"seconds", number(cost.seconds)}};
}

Json describe(const Comparison& comparison) {
  Json json = describe(comparison.subject);
  json["verdict"] = name_of(comparison.pace);
  if (const auto& time = comparison.time) {
    json["ratio"] = number(time->ratio);
    json["low"] = number(time->low);
    json["high"] = number(time->high);
  }
  if (!comparison.reason.empty()) json["reason"] = comparison.reason;
  if (!comparison.replay.empty()) json["replay"] = comparison.replay;
  return json;
}

Json describe(const Change& change) {
  Json json = describe(change.subject);
  json["kind"] = name_of(change.kind);
  json["detail"] = change.detail;
  if (!change.replay.empty()) json["replay"] = change.replay;
  return json;
}

template <class Item>
Json describe(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) {
    list.push_back(describe(item));
  }
  return list;
}

}  // namespace

std::string result_json(const Results& results) {
  Json json{{"format", kResultFormat}};
  json.update(describe(results.origin()));
  json["other_origins"] = describe(std::vector(results.origins.begin() + 1, results.origins.end()));
  json["shard"] = to_string(results.shard);
  json["complete"] = results.complete;
  json["accuracy"] = describe(results.accuracy);
  json["failures"] = describe(results.failures);
  json["levels"] = describe(kernel_levels(results.accuracy));
  json["timing"] = describe(results.timing);
  json["call_costs"] = describe(results.call_costs);
  json["comparisons"] = describe(results.comparisons);
  json["changes"] = describe(results.changes);
  // A file's name need not be UTF-8, and that is no reason to lose a run.
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace kernelgate::reports
