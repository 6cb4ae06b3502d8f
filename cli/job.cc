// CBOR, unlike JSON text, holds infinities, NaN and a path that is not UTF-8.
#include "cli/job.h"

#include <nlohmann/json.hpp>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& encoded, const std::optional<T>& value) {
    encoded = value ? json(*value) : json();
  }
  static void from_json(const json& encoded, std::optional<T>& value) {
    value = encoded.is_null() ? std::nullopt : std::optional(encoded.get<T>());
  }
};

namespace kernelgate {
namespace reports {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Subject, id, op, backend, dtype, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorstElement, output, index, got, expected, ulps, limit_used,
                                   pattern)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Judgement, verdict, check, reaches, repeatable, limit_used,
                                   max_ulp, k_needed, wrong_elements, worst, unchecked, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peer, name, ratio, verdict, reaches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceCosts, dma_bytes, launches, peak_l3_bytes,
                                   peak_global_scratch_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimingResult, subject, samples, seconds, bytes,
                                   roofline_fraction, emulated, cold_cache, peers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Estimate, ratio, low, high)
}  // namespace reports

namespace bench {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DuelRules, width, risk)
}  // namespace bench

namespace verify {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PluginOffer, name, path, target, kernels)
}  // namespace verify

namespace cli {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entrant, backend, level)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, task, subject, entrants, path, rules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, judgements, refusal, notes, timing, ratio, plugins)

namespace {

std::string to_bytes(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

}  // namespace

std::string encode(const Job& job) {
  return to_bytes(job);
}

std::string encode(const Reply& reply) {
  return to_bytes(reply);
}

Job decode_job(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes);
}

Reply decode_reply(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes);
}

}  // namespace cli
}  // namespace kernelgate
