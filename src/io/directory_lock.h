#pragma once

#include <string>

#include "io/directory.h"

namespace qrush {

/// The sole right to write a directory. It ends with this object or with the process, and does not
/// pass to a forked child.
///
/// Some file systems have no locks, or ones that other machines do not see. So a writer also puts
/// a claim in the directory, a file whose name tells who it is, and gives way to any live one.
class DirectoryLock {
 public:
  /// Throws UsageError if there is another writer, in this process or any other.
  explicit DirectoryLock(const Directory& directory);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

  /// Shows other machines that the writer lives; they take ten seconds of silence for its death.
  /// Throws Error if one has done so.
  void renew() const;

 private:
  bool claim() const;
  bool is_live(const std::string& other_claim) const;
  bool is_being_renewed(const std::string& other_claim) const;

  const Directory& directory_;
  int process_;
  std::string claim_;
  os::FileLock file_lock_;
};

}  // namespace qrush
