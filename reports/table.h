#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace kernelgate::reports {

using Table = std::vector<std::vector<std::string>>;

/// A share of a limit, in few characters however large it is.
std::string share(double value);

/// Prints aligned columns: the first `text_columns` to the left, and the rest to the right.
void print_table(std::ostream& out, const Table& table, std::size_t text_columns);

}  // namespace kernelgate::reports
