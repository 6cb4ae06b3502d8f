#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "reports/model/sensitivity.h"
#include "reports/render/findings.h"
#include "reports/render/formats.h"

namespace kernelgate::reports {
namespace {

std::string as_text(std::string_view text) {
  // A spreadsheet would read such a cell as a formula. A leading apostrophe marks it as text.
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const bool is_like_formula =
      start != std::string_view::npos && text.find_first_of("=+-@") == start;
  std::string cell = is_like_formula ? "\"'" : "\"";
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell + '"';
}

class Sheet {
 public:
  /// The mark at the start tells Excel that it is UTF-8.
  explicit Sheet(std::string_view columns)
      : text_(fmt::format("\xEF\xBB\xBF"
                          "id,op,backend,dtype,shape,origin,{}\r\n",
                          columns)) {}

  template <class... Cells>
  void add(const Subject& subject, const Cells&... cells) {
    const std::array row{cell(subject.id),        cell(subject.op),
                         cell(subject.backend),   cell(subject.dtype),
                         cell(shape_of(subject)), cell(static_cast<double>(subject.origin)),
                         cell(cells)...};
    text_ += fmt::format("{}\r\n", fmt::join(row, ","));
  }

  const std::string& text() const { return text_; }

 private:
  static std::string cell(std::string_view text) { return text.empty() ? "" : as_text(text); }
  static std::string cell(double number) { return fmt::format("{}", number); }
  static std::string cell(std::optional<double> number) { return number ? cell(*number) : ""; }

  std::string text_;
};

/// Gives the member of an optional struct, if the struct is present.
template <class Whole, class Member>
std::optional<double> part_of(const std::optional<Whole>& whole, Member Whole::* member) {
  return whole ? std::optional<double>(*whole.*member) : std::nullopt;
}

std::string accuracy_sheet(const Results& results) {
  Sheet sheet("level,verdict,known,limit_used,max_ulp,message,replay,sensitivity");
  for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
    sheet.add(subject, level, name_of(judgement.verdict), known ? "true" : "false",
              judgement.limit_used, judgement.max_ulp,
              fmt::format("{}", fmt::join(details_of(judgement), "; ")), replay,
              sensitivity_of(judgement));
  }
  return sheet.text();
}

std::string timing_sheet(const Results& results) {
  Sheet sheet("seconds,bytes,roofline_fraction,emulated,dma_bytes,launches,peers,disturbed");
  for (const TimingResult& timing : results.timing) {
    sheet.add(timing.subject, timing.seconds, static_cast<double>(timing.bytes),
              timing.emulated ? std::nullopt : std::optional(timing.roofline_fraction),
              timing.emulated ? "true" : "false", part_of(timing.emulated, &DeviceCosts::dma_bytes),
              part_of(timing.emulated, &DeviceCosts::launches), peers_of(timing),
              timing.disturbed ? "true" : "false");
  }
  return sheet.text();
}

}  // namespace

std::map<std::string, std::string> csv_files(const Results& results) {
  Sheet comparisons("verdict,ratio,low,high,reason,replay");
  for (const auto& [subject, verdict, time, reason, replay] : results.comparisons) {
    comparisons.add(subject, name_of(verdict), part_of(time, &Estimate::ratio),
                    part_of(time, &Estimate::low), part_of(time, &Estimate::high), reason, replay);
  }
  Sheet changes("kind,detail,replay");
  for (const auto& [subject, kind, detail, replay] : results.changes) {
    changes.add(subject, name_of(kind), detail, replay);
  }
  return {{"accuracy.csv", accuracy_sheet(results)},
          {"timing.csv", timing_sheet(results)},
          {"comparisons.csv", comparisons.text()},
          {"changes.csv", changes.text()}};
}

}  // namespace kernelgate::reports
