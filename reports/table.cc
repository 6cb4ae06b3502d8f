#include "reports/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace kernelgate::reports {

std::string share(double value) {
  return value < 100 ? fmt::format("{:.2f}", value) : fmt::format("{:.2g}", value);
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
