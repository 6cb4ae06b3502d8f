#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "reports/render/findings.h"
#include "reports/render/formats.h"
#include "reports/render/tables.h"

namespace kernelgate::reports {
namespace {

/// GitHub takes a comment of up to 65,536 characters, and there are at most eight sections.
constexpr std::size_t kMostBytesInSection = 7000;
constexpr std::size_t kMostBytesInLine = 500;

/// More backticks than any run of them in `text`.
std::string fence_for(std::string_view text, std::size_t fewest) {
  std::string fence(fewest, '`');
  while (text.find(fence) != std::string_view::npos) {
    fence += '`';
  }
  return fence;
}

std::string one_line(std::string_view text) {
  std::string line = shortened(text, kMostBytesInLine);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

/// Whether nothing in it can be markup, a link or a mention.
bool is_plain(std::string_view text) {
  unsigned char before = ' ';
  return std::ranges::all_of(text, [&before](unsigned char c) {
    const bool plain =
        std::isalnum(c) != 0 ||
        std::string_view(" ,%()+-/").find(static_cast<char>(c)) != std::string_view::npos ||
        (c == '_' && std::isalnum(before) != 0) || (c == '.' && std::isdigit(before) != 0);
    before = c;
    return plain;
  });
}

std::string cell_for(std::string_view text) {
  std::string line = one_line(text);
  if (is_plain(line)) return line;
  std::string escaped;
  for (const char c : line) {
    escaped += c == '|' ? "\\|" : std::string(1, c);
  }
  return fmt::format("{0} {1} {0}", fence_for(line, 1), escaped);
}

/// As many of the pieces as fit in a section.
std::string as_many_as_fit(std::span<const std::string> pieces) {
  std::string text;
  while (!pieces.empty() && text.size() + pieces.front().size() <= kMostBytesInSection) {
    text += pieces.front();
    pieces = pieces.subspan(1);
  }
  if (!pieces.empty()) text += fmt::format("\nThe full report has {} more.\n", pieces.size());
  return text + "\n";
}

std::string section_for(std::string_view title, const Table& table) {
  if (table.size() == 1) return {};
  std::vector<std::string> lines;
  for (std::vector<std::string> row : table) {
    std::ranges::transform(row, row.begin(), cell_for);
    lines.push_back(fmt::format("| {} |\n", fmt::join(row, " | ")));
  }
  lines[0] +=
      fmt::format("|{}\n", fmt::join(std::vector<std::string>(table[0].size(), "---|"), ""));
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title,
                     as_many_as_fit(lines));
}

std::string block_for(const Finding& finding) {
  constexpr std::size_t kMostDetails = 8;
  std::string text = one_line(finding.title) + "\n";
  for (const std::string& line :
       std::span(finding.details).first(std::min(finding.details.size(), kMostDetails))) {
    text += "  " + one_line(line) + "\n";
  }
  if (!finding.replay.empty()) text += "  replay: " + one_line(finding.replay) + "\n";
  return fmt::format("{0}text\n{1}{0}\n", fence_for(text, 3), text);
}

}  // namespace

std::string markdown_summary(const Results& results, const std::vector<Trend>& trends) {
  std::string text = fmt::format("## kernelgate: {}\n\n- {}\n\n", title_of(status_of(results)),
                                 fmt::join(tallies(results), "\n- "));
  if (const std::vector<Finding> findings = findings_of(results); !findings.empty()) {
    std::vector<std::string> blocks(findings.size());
    std::ranges::transform(findings, blocks.begin(), block_for);
    text += "### What to look at\n\n" + as_many_as_fit(blocks);
  }
  return text + section_for("Modules", model_table(results)) +
         section_for("Accuracy, and the largest share of a limit used", accuracy_table(results)) +
         section_for("Time against BASE", comparison_table(results)) +
         section_for("Throughput", hardware_table(results)) +
         section_for("Emulated device", emulated_table(results)) +
         section_for("Steps in the history", step_table(trends)) +
         section_for("Runs", origin_table(results));
}

}  // namespace kernelgate::reports
