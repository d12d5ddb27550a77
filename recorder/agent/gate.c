/* Preloaded into each program that is recorded on a computer: holds it before main() until the
 * agent is in. scripts/build-gate compiles this file; the rest of the agent is compiled by Frida. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define LOW_DESCRIPTORS 64

/* Past libc, whose functions are rewritten while this thread waits, and are recorded afterwards. */
static long raw(long number, long a, long b, long c) {
#if defined(__x86_64__)
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
#else
  register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x8 __asm__("x8") = number;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
  return x0;
#endif
}

static long long read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The program sees the environment that it was given. The agent adds the gate again at an exec. */
static void leave_environment(const char *path) {
  char *list = getenv("LD_PRELOAD");
  size_t length = strlen(path);
  if (list == NULL || strncmp(list, path, length) != 0) return;
  if (list[length] == '\0') unsetenv("LD_PRELOAD");
  else memmove(list, list + length + 1, strlen(list + length));
}

/* The recorder's socket lies beside this library. */
static int reach_recorder(const char *path) {
  struct sockaddr_un address = {AF_UNIX, ""};
  if (strlen(path) + sizeof ".socket" > sizeof address.sun_path) return -1;
  strcat(strcpy(address.sun_path, path), ".socket");
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
  close(fd);
  return -1;
}

/* Under Yama only ancestors may attach, and an orphan has lost the recorder as one. */
static void permit_attach(int fd) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) prctl(PR_SET_PTRACER, peer.pid);
}

__attribute__((constructor)) static void hold(void) {
  long long arrival[] = {read_clock(CLOCK_BOOTTIME), read_clock(CLOCK_THREAD_CPUTIME_ID)};
  Dl_info self;
  if (!dladdr(hold, &self)) return;
  leave_environment(self.dli_fname);
  int fd = reach_recorder(self.dli_fname);
  if (fd < 0) return;
  permit_attach(fd);

  /* Frida's threads inherit this mask, so they never take a signal meant for the program. */
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGTRAP);
  sigprocmask(SIG_BLOCK, &blocked, &before);

  /* Scripts redirect onto low descriptors without asking, so Frida must not get those. */
  int taken[LOW_DESCRIPTORS], count = 0;
  while (count < LOW_DESCRIPTORS && (taken[count] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0) count++;

  if (send(fd, arrival, sizeof arrival, MSG_NOSIGNAL) > 0)
    while (raw(SYS_read, fd, (long)arrival, 1) == -EINTR) continue;

  while (count > 0) raw(SYS_close, taken[--count], 0, 0);
  close(fd); /* the first call that the agent sees */
  sigprocmask(SIG_SETMASK, &before, NULL);
}
