// For LD_PRELOAD. Halfway through the first write to a draft, the disk is full;
// or, with FAULTY_DISK=kill, the process is killed.

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

#include <sys/syscall.h>
#include <unistd.h>

static bool isDraft(int file) {
  std::string link = "/proc/self/fd/" + std::to_string(file);
  std::string path(4096, '\0');
  ssize_t length = readlink(link.c_str(), path.data(), path.size());
  return length > 0 && path.substr(0, length).ends_with(".part");
}

extern "C" ssize_t write(int file, const void *bytes, size_t count) {
  if (!isDraft(file))
    return syscall(SYS_write, file, bytes, count);
  if (lseek(file, 0, SEEK_CUR) == 0)
    return syscall(SYS_write, file, bytes, (count + 1) / 2);
  const char *fault = std::getenv("FAULTY_DISK");
  if (fault && std::string(fault) == "kill")
    raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}
