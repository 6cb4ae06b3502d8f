#include "reports/result_file.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/atomic_file.h"
#include "reports/provenance.h"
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
  return {{"id", subject.id},
          {"op", subject.op},
          {"backend", subject.backend},
          {"dtype", subject.dtype},
          {"shape", subject.shape}};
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
    json["costs"] = {{"dma_bytes", costs->dma_bytes},
                     {"launches", costs->launches},
                     {"peak_l3_bytes", costs->peak_l3_bytes},
                     {"peak_global_scratch_bytes", costs->peak_global_scratch_bytes}};
  }
  json["cold_cache"] = result.cold_cache;
  json["peers"] = Json::object();
  for (const Peer& peer : result.peers) {
    json["peers"][peer.name] = number(peer.ratio);
    json["peer_verdicts"][peer.name] = name_of(peer.verdict);
  }
  return json;
}

Json describe(const CallCost& cost) {
  return {{"path", cost.path}, {"seconds", number(cost.seconds)}};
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

void write_result_file(const Results& results, const std::filesystem::path& path) {
  const Build build = this_build();
  const Json json{
      {"format", 1},
      {"seed", results.seed},
      {"profile", results.profile},
      {"shard", "1/1"},
      {"complete", results.complete},
      {"machine",
       {{"cpu", results.machine.cpu},
        {"simd", results.machine.simd},
        {"threads", results.machine.threads},
        {"gpu", text_or_null(results.machine.gpu)},
        {"xpu", text_or_null(results.machine.xpu)}}},
      {"build",
       {{"version", build.version}, {"commit", build.commit}, {"compiler", build.compiler}}},
      {"accuracy", describe(results.accuracy)},
      {"failures", describe(results.failures)},
      {"levels", describe(kernel_levels(results.accuracy))},
      {"timing", describe(results.timing)},
      {"call_costs", describe(results.call_costs)},
  };
  // A file's name need not be UTF-8, and that is no reason to lose a run.
  const std::string text = json.dump(1, ' ', false, Json::error_handler_t::replace);
  write_atomically(path, std::array<std::string_view, 2>{text, "\n"});
}

}  // namespace kernelgate::reports
