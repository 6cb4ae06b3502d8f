// A run's results, as the fields of kernelgate.Case, Timing and Comparison.
#include "python/core/results.h"

#include "engine/output_files.h"
#include "reports/model/atomic_file.h"
#include "reports/model/result_file.h"
#include "reports/model/run_status.h"
#include "reports/model/shards.h"
#include "reports/render/findings.h"
#include "reports/render/formats.h"
#include "text/text.h"

namespace kernelgate::python {
namespace {

/// A file's name or a kernel's message need not be UTF-8.
nb::object decoded(const std::string& text) {
  return bytes_of(text).attr("decode")("utf-8", "replace");
}

nb::dict fields_of(const reports::Subject& subject) {
  nb::dict fields;
  fields["id"] = decoded(subject.id);
  fields["op"] = subject.op;
  fields["dtype"] = subject.dtype;
  fields["shape"] = nb::tuple(nb::cast(subject.shape));
  return fields;
}

std::string message_of(const reports::Judgement& judgement) {
  if (!judgement.worst) return judgement.message;
  const reports::WorstElement& worst = *judgement.worst;
  const auto spelled = [](std::int64_t position) { return std::to_string(position); };
  return judgement.message + (judgement.message.empty() ? "" : "\n") + worst.output + "[" +
         (worst.index.empty() ? "" : listed(worst.index, spelled)) + "] is " + worst.got +
         ", expected " + worst.expected;
}

nb::list cases_of(const Outcome& outcome) {
  nb::list cases;
  for (const reports::AccuracyResult& result : outcome.results.accuracy) {
    nb::dict fields = fields_of(result.subject);
    fields["backend"] = result.subject.backend;
    fields["level"] = result.level;
    fields["verdict"] = name_of(result.judgement.verdict);
    fields["limit_used"] = result.judgement.limit_used;
    fields["max_ulp"] = result.judgement.max_ulp;
    fields["unchecked"] = nb::tuple(nb::cast(result.judgement.unchecked));
    fields["message"] = decoded(message_of(result.judgement));
    fields["replay"] = decoded(result.replay);
    cases.append(fields);
  }
  return cases;
}

nb::list timings_of(const Outcome& outcome) {
  nb::list timings;
  for (const reports::TimingResult& timing : outcome.results.timing) {
    nb::dict peers;
    for (const reports::Peer& peer : timing.peers) {
      peers[peer.name.c_str()] = peer.ratio;
    }
    nb::dict fields = fields_of(timing.subject);
    fields["seconds"] = timing.seconds;
    fields["roofline_fraction"] = timing.roofline_fraction;
    fields["peers"] = peers;
    fields["disturbed"] = timing.disturbed;
    timings.append(fields);
  }
  return timings;
}

nb::list comparisons_of(const Outcome& outcome) {
  nb::list comparisons;
  for (const reports::Comparison& comparison : outcome.results.comparisons) {
    nb::dict fields = fields_of(comparison.subject);
    fields["verdict"] = name_of(comparison.verdict);
    fields["reason"] = comparison.reason;
    if (const std::optional<reports::Estimate>& time = comparison.time) {
      fields["ratio"] = time->ratio;
      fields["interval"] = nb::make_tuple(time->low, time->high);
    }
    comparisons.append(fields);
  }
  return comparisons;
}

/// Merges result files, writes every report, and returns the summary. `is_complete` says whether
/// all the runs that there should have been are among them.
nb::object report(const std::vector<nb::bytes>& files, const nb::bytes& folder, bool is_complete) {
  std::vector<reports::Results> runs(files.size());
  std::ranges::transform(files, runs.begin(), [](const nb::bytes& file) {
    return reports::read_result_file(string_of(file));
  });
  reports::Results results = runs.empty() ? reports::Results() : side_by_side(std::move(runs));
  results.complete = results.complete && is_complete;
  std::string summary;
  for (const std::string& line : tallies(results)) {
    summary += line + '\n';
  }
  return decoded(summary + "The report is " +
                 write_reports(string_of(folder), results, {}).string());
}

void save_results(std::string_view file_text, const nb::bytes& path) {
  engine::require_free_for_results("saving", string_of(path));
  reports::write_atomically(string_of(path), file_text);
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome")
      .def_ro("passed", &Outcome::passed)
      .def_prop_ro("text", [](const Outcome& self) { return decoded(self.text); })
      .def_prop_ro("title", [](const Outcome& self) { return title_of(status_of(self.results)); })
      .def("cases", cases_of)
      .def("timings", timings_of)
      .def("comparisons", comparisons_of)
      .def("file_text", [](const Outcome& self) { return result_json(self.results); });
  module.def("save_results", save_results);
  module.def("report", report);
}

}  // namespace kernelgate::python
