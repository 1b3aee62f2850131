// For LD_PRELOAD: cuts socket buffers as a kernel with Ubuntu's net.core.rmem_max and wmem_max
// does. A network namespace cannot set those for itself.

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int setsockopt(int fd, int level, int name, const void *value, socklen_t length) {
  static const int limit = 212992;
  int is_buffer = level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF);
  if (is_buffer && *(const int *)value > limit) value = &limit;
  return syscall(SYS_setsockopt, fd, level, name, value, length);
}
