#include "tests/support/program.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "kernelgate/error.h"
#include "tests/support/tensors.h"
#include "text/shell.h"

namespace kernelgate::testing {
namespace {

std::string little_endian(std::uint64_t value, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

Outcome outcome_of(std::vector<std::string> arguments, const engine::RunEnvironment& environment) {
  arguments.insert(arguments.begin(), "kernelgate");
  std::ostringstream out;
  std::ostringstream errors;
  const int status = cli::run_command_line(arguments, {out, errors}, environment);
  return {status, out.str(), errors.str()};
}

}  // namespace

Outcome kernelgate_with(std::vector<std::string> arguments,
                        const std::shared_ptr<const Backend>& extra) {
  engine::RunEnvironment environment;
  if (extra) environment.backends = {extra};
  return outcome_of(std::move(arguments), environment);
}

Outcome kernelgate_with_workers(std::vector<std::string> arguments) {
  return outcome_of(std::move(arguments), {.worker = KERNELGATE_PROGRAM});
}

Outcome run_program(const std::vector<std::string>& words) {
  const ScratchFolder folder;
  // NOLINTNEXTLINE(bugprone-command-processor): each word is quoted.
  const int status = std::system(
      (shell_command(words) + " >" + folder.path("out") + " 2>" + folder.path("errors")).c_str());
  return {WEXITSTATUS(status), contents_of(folder.path("out")), contents_of(folder.path("errors"))};
}

std::string program() {
  return KERNELGATE_PROGRAM;
}

std::string plugin(const std::string& target) {
  return KERNELGATE_LIBRARIES "/lib" + target + ".so";
}

std::shared_ptr<Backend> altered_backend(
    const std::function<void(const Kernel&, Context&, const Call&)>& change) {
  auto backend = std::make_shared<Backend>(Backend::Traits{.name = "mine"});
  for (const verify::Operator* op : library_operators()) {
    for (const DType dtype : op->schema->dtypes) {
      const Kernel& sound = registry().kernel(op->name(), "cpu", dtype);
      backend->add_kernel(*op->schema, dtype, [&sound, change](Context& context, const Call& call) {
        change(sound, context, call);
      });
    }
  }
  return backend;
}

std::string field_case(const std::string& name) {
  return std::string(KERNELGATE_FIELD_CASES) + "/" + name + ".safetensors";
}

std::vector<std::string> field_case_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(KERNELGATE_FIELD_CASES)) {
    if (entry.path().extension() == ".safetensors") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string test_name(std::string text) {
  std::ranges::replace(text, '-', '_');
  return text;
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "kernelgate-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make " + pattern);
  root_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string npy_file(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\x01\x00", 8) + little_endian(header.size() + 1, 2) + header + "\n" +
         data;
}

std::string safetensors_file(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

}  // namespace kernelgate::testing
