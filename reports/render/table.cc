#include "reports/render/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kernelgate::reports {

std::string share(double value) {
  return value < 100 ? fmt::format("{:.2f}", value) : fmt::format("{:.2g}", value);
}

std::string percent(double fraction) {
  return fmt::format("{:.0f}%", 100 * fraction);
}

std::string small_percent(double fraction) {
  const double value = 100 * fraction;
  if (value >= 1e-4 || !(value >= 1e-7)) return fmt::format("{:.2g}%", value);
  return fmt::format("{:.{}f}%", value, 1 - static_cast<int>(std::floor(std::log10(value))));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  const auto continues_a_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (bytes > 0 && continues_a_character(text[bytes])) {
    --bytes;
  }
  return fmt::format("{}…", text.substr(0, bytes));
}

std::string duration(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  return fmt::format("{:.2f} ms", seconds * 1e3);
}

std::string interval(const Estimate& estimate) {
  return fmt::format("{:.3f} to {:.3f}", estimate.low, estimate.high);
}

std::string slowdown(const Estimate& time) {
  return fmt::format("it takes {:.3f} times as long ({})", time.ratio, interval(time));
}

std::string peers_of(const TimingResult& timing) {
  std::string text;
  for (const auto& [name, ratio, verdict, reaches] : timing.peers) {
    text += fmt::format("{}{:.2f}x {} ({})", text.empty() ? "" : ", ", ratio, name,
                        reaches ? name_of(*reaches) : name_of(verdict));
  }
  return text;
}

std::string shape_of(const Subject& subject) {
  return fmt::format("{}", fmt::join(subject.shape, "x"));
}

void print_table(std::ostream& out, const Table& table, std::size_t text_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const auto& row : table) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - row[column].size(), ' ');
      line += column < text_columns ? row[column] + padding : padding + row[column];
      line += "  ";
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace kernelgate::reports
