// Running the command line within a test, on files in a folder of its own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace kernelgate::testing {

struct Outcome {
  int status;
  std::string out;
  std::string errors;
};

/// Kernels run in the test's own process. `extra`, if given, joins the usual backends.
Outcome kernelgate_with(std::vector<std::string> arguments,
                        const std::shared_ptr<const Backend>& extra = nullptr);

/// Kernels run in workers, as they do for a user.
Outcome kernelgate_with_workers(std::vector<std::string> arguments);

/// Another program. The status is 127 if there is none of that name.
Outcome run_program(const std::vector<std::string>& words);

/// The path of `kernelgate`.
std::string program();

/// The path of a library that this build makes.
std::string plugin(const std::string& target);

/// A backend called `mine` whose kernel for each operator and type is change(the cpu's kernel).
std::shared_ptr<Backend> altered_backend(
    const std::function<void(const Kernel&, Context&, const Call&)>& change);

/// The path of one of the field cases.
std::string field_case(const std::string& name);
std::vector<std::string> field_case_names();

/// GoogleTest takes no hyphen in a name.
std::string test_name(std::string text);

std::string contents_of(const std::filesystem::path& path);

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name) const { return root_ / name; }
  /// Writes a file, and returns its path.
  std::string write(const std::string& name, const std::string& bytes) const;

 private:
  std::filesystem::path root_;
};

/// A .npy file of version 1 with this header dictionary and data.
std::string npy_file(const std::string& header, const std::string& data);
std::string safetensors_file(const std::string& header, const std::string& data);

}  // namespace kernelgate::testing
