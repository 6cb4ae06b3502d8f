#include "reports/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace kernelgate::reports {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

/// Returns errno's value, or 0.
int write_all(const fs::path& path, std::span<const std::string_view> pieces) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  int error = 0;
  for (std::string_view rest : pieces) {
    while (error == 0 && !rest.empty()) {
      const ssize_t written = write(file, rest.data(), rest.size());
      if (written >= 0) rest.remove_prefix(written);
      if (written < 0 && errno != EINTR) error = errno;
    }
  }
  // A pipe or a device cannot be synchronised, and says so with EINVAL.
  if (error == 0 && fsync(file) != 0 && errno != EINVAL) error = errno;
  if (close(file) != 0 && error == 0) error = errno;
  return error;
}

}  // namespace

void require_writable(const fs::path& path) {
  if (fs::is_directory(path)) refuse(path, EISDIR);
  const fs::path target = fs::exists(path) ? path : fs::absolute(path).parent_path() / ".";
  if (access(target.c_str(), W_OK) != 0) refuse(path, errno);
}

void write_atomically(const fs::path& path, std::span<const std::string_view> pieces) {
  // Renaming over /dev/stdout or a pipe would replace it, not write to it.
  if (fs::is_other(path)) {
    if (const int error = write_all(path, pieces)) refuse(path, error);
    return;
  }
  const fs::path target = fs::weakly_canonical(path);
  const fs::path temporary = target.string() + ".tmp" + std::to_string(getpid());
  int error = write_all(temporary, pieces);
  if (error == 0 && rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) {
    unlink(temporary.c_str());
    refuse(path, error);
  }
}

}  // namespace kernelgate::reports
