// Where and by what a result was made.
#pragma once

#include <string>
#include <string_view>

namespace kernelgate::reports {

struct Build {
  std::string_view version;
  std::string_view commit;
  std::string_view compiler;
};

Build this_build();

/// The processor's model name, or `unknown`.
std::string cpu_name();

}  // namespace kernelgate::reports
