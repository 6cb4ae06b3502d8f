#include "engine/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <map>

#include "text/hash.h"
#include "text/shell.h"
#include "text/text.h"
#include "verify/files/binary_file.h"

namespace kernelgate::engine {
namespace {

/// Maps each dependency's name to the file that the loader would pick for this library alone.
std::map<std::string, std::string> dependencies_of(const std::string& path) {
  const std::string command = shell_command({"ldd", std::filesystem::absolute(path)});
  // NOLINTNEXTLINE(bugprone-command-processor): each word is quoted.
  const std::unique_ptr<FILE, int (*)(FILE*)> listing(popen(command.c_str(), "re"), pclose);
  if (!listing) throw Error("cannot run " + command);
  std::map<std::string, std::string> files;
  std::array<char, 8192> buffer{};
  // libm.so.6 => /lib/libm.so.6 (0x7f00)
  while (std::fgets(buffer.data(), buffer.size(), listing.get()) != nullptr) {
    const std::string_view line = trimmed(buffer.data());
    const std::size_t arrow = line.find(" => ");
    const std::size_t address = line.rfind(" (0x");
    if (arrow == std::string_view::npos || address == std::string_view::npos) continue;
    files.emplace(line.substr(0, arrow), line.substr(0, address).substr(arrow + 4));
  }
  return files;
}

/// Every plug-in gets the program's own copy of such a library, as of the C++ runtime.
bool is_loaded(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library != nullptr;
}

}  // namespace

bool is_library(const std::string& path) {
  // Reading the first bytes of a pipe would consume them.
  if (std::filesystem::is_other(path) || std::filesystem::is_directory(path)) return false;
  return verify::about_file(path, [&] { return verify::BinaryFile(path).starts_with("\177ELF"); });
}

std::uint64_t digest_of_library(const std::string& path) {
  return verify::about_file(path, [&] {
    verify::BinaryFile file(path);
    return stable_hash(file.read(0, file.size(), "its contents"));
  });
}

void require_compatible(std::span<const std::string> plugins) {
  if (plugins.size() < 2) return;
  std::map<std::string, std::string> loaded;
  for (const std::string& plugin : plugins) {
    for (const auto& [name, file] : dependencies_of(plugin)) {
      if (is_loaded(name)) continue;
      const std::string& first = loaded.try_emplace(name, file).first->second;
      if (first == file || digest_of_library(first) == digest_of_library(file)) continue;
      throw Error(fmt::format(
          "{} needs {}, and would get {} from an earlier plug-in. Link it statically, or give each "
          "build its own soname",
          plugin, file, first));
    }
  }
}

}  // namespace kernelgate::engine
