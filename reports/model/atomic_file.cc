#include "reports/model/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <deque>
#include <optional>
#include <string>
#include <system_error>

namespace kernelgate::reports {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

/// The descriptor of this process that a path such as /dev/stdout names, if it names one.
std::optional<int> descriptor_named_by(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links) {
    const fs::path folder = fs::absolute(path).parent_path();
    if (fs::equivalent(folder, "/proc/self/fd", ignored)) return std::stoi(path.filename());
    path = folder / fs::read_symlink(path);
  }
  return std::nullopt;
}

/// Returns errno's value, or 0.
int write_to(int file, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = write(file, rest.data(), rest.size());
      if (written >= 0) rest.remove_prefix(written);
      if (written < 0 && errno != EINTR) return errno;
    }
  }
  return 0;
}

int write_all(const fs::path& path, std::span<const std::string_view> pieces) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  int error = write_to(file, pieces);
  // A pipe or a device cannot be synchronised, and says so with EINVAL.
  if (error == 0 && fsync(file) != 0 && errno != EINVAL) error = errno;
  if (close(file) != 0 && error == 0) error = errno;
  return error;
}

/// A file's next contents, on the disk under another name until commit().
class Replacement {
 public:
  Replacement(fs::path path, std::span<const std::string_view> pieces)
      : path_(std::move(path)),
        target_(fs::weakly_canonical(path_)),
        temporary_(target_.string() + ".tmp" + std::to_string(getpid())) {
    if (const int error = write_all(temporary_, pieces)) {
      unlink(temporary_.c_str());
      refuse(path_, error);
    }
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { unlink(temporary_.c_str()); }

  void commit() const {
    if (rename(temporary_.c_str(), target_.c_str()) != 0) refuse(path_, errno);
  }

 private:
  fs::path path_;
  fs::path target_;
  fs::path temporary_;
};

}  // namespace

void require_writable(const fs::path& path) {
  if (fs::is_directory(path)) refuse(path, EISDIR);
  const fs::path target = fs::exists(path) ? path : fs::absolute(path).parent_path() / ".";
  if (access(target.c_str(), W_OK) != 0) refuse(path, errno);
}

void write_atomically(const fs::path& path, std::span<const std::string_view> pieces) {
  // The descriptor may be a log, so the text goes after what has already been printed.
  if (const std::optional<int> descriptor = descriptor_named_by(path)) {
    std::fflush(nullptr);
    if (const int error = write_to(*descriptor, pieces)) refuse(path, error);
    return;
  }
  // Renaming over a device or a pipe would replace it, not write to it.
  if (fs::is_other(path)) {
    if (const int error = write_all(path, pieces)) refuse(path, error);
    return;
  }
  Replacement(path, pieces).commit();
}

void write_atomically(const fs::path& path, std::string_view text) {
  write_atomically(path, std::span(&text, 1));
}

void write_together(const fs::path& folder, const std::map<std::string, std::string>& files) {
  std::deque<Replacement> replacements;
  for (const auto& [name, text] : files) {
    require_writable(folder / name);
    replacements.emplace_back(folder / name, std::array<std::string_view, 1>{text});
  }
  for (const Replacement& replacement : replacements) {
    replacement.commit();
  }
}

}  // namespace kernelgate::reports
