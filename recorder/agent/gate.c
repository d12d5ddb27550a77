/* Preloaded into each program that is recorded on a computer: holds it before main() until the
 * agent is in. scripts/build-gate compiles this file; the rest of the agent is compiled by Frida. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* Past libc, whose functions are rewritten while this thread waits. */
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

#pragma weak dladdr1
#pragma weak gnu_get_libc_version

typedef void (*Constructor)(int argc, char **argv, char **environment);

/* This library starts before all others, so that their constructors are recorded too. Frida needs
 * glibc's to have run, and they come to no harm from running again. */
static void start_libc(int argc, char **argv, char **environment) {
  Dl_info info;
  struct link_map *libc;
  if (!dladdr1 || !dladdr1(gnu_get_libc_version, &info, (void **)&libc, RTLD_DL_LINKMAP)) return;
  Constructor *constructors = NULL;
  size_t count = 0;
  for (ElfW(Dyn) *entry = libc->l_ld; entry->d_tag != DT_NULL; entry++) {
    void *address = (void *)(libc->l_addr + entry->d_un.d_ptr);
    if (entry->d_tag == DT_INIT) ((Constructor)address)(argc, argv, environment);
    if (entry->d_tag == DT_INIT_ARRAY) constructors = address;
    if (entry->d_tag == DT_INIT_ARRAYSZ) count = entry->d_un.d_val / sizeof(Constructor);
  }
  for (size_t i = 0; i < count; i++) constructors[i](argc, argv, environment);
}

/* The program sees the environment that it was given; the agent adds the gate again at an exec.
 * Not unsetenv(), which shells replace. */
static void leave_environment(char **environment, const char *path) {
  for (char **entry = environment; *entry != NULL; entry++) {
    char *list = *entry + strlen("LD_PRELOAD="), *rest = list + strlen(path);
    if (strncmp(*entry, "LD_PRELOAD=", list - *entry) != 0 || strncmp(list, path, rest - list) != 0) continue;
    if (*rest == ':') memmove(list, rest + 1, strlen(rest));
    else do entry[0] = entry[1]; while (*entry++ != NULL);
    return;
  }
}

/* The recorder writes its socket's path over this text, in its own copy of the library. */
static struct sockaddr_un recorder = {AF_UNIX, "@SOCKET@"};

static int reach_recorder(void) {
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || connect(fd, (struct sockaddr *)&recorder, sizeof recorder) == 0) return fd;
  close(fd);
  return -1;
}

static void bind_to_recorder(int fd) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  /* Under Yama only ancestors may attach, and an orphan has lost the recorder as one. */
  prctl(PR_SET_PTRACER, peer.pid);
  /* The command does not outlive a recorder that is killed. */
  if (getppid() == peer.pid) prctl(PR_SET_PDEATHSIG, SIGTERM);
}

__attribute__((constructor)) static void hold(int argc, char **argv, char **environment) {
  long long arrival[] = {read_clock(CLOCK_BOOTTIME), read_clock(CLOCK_THREAD_CPUTIME_ID)};
  Dl_info self;
  start_libc(argc, argv, environment);
  if (!dladdr1 || !dladdr(hold, &self)) return;
  leave_environment(environment, self.dli_fname);
  int fd = reach_recorder();
  if (fd < 0) return;
  bind_to_recorder(fd);

  /* Frida's threads inherit this mask, so they never take a signal meant for the program. */
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGTRAP);
  sigprocmask(SIG_BLOCK, &blocked, &before);

  if (send(fd, arrival, sizeof arrival, MSG_NOSIGNAL) > 0)
    while (raw(SYS_read, fd, (long)arrival, 1) == -EINTR) continue;

  close(fd); /* the first call that the agent sees */
  sigprocmask(SIG_SETMASK, &before, NULL);
}
