/* Small programs whose use of resources is known. The first argument picks one. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char buffer[1 << 20];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int ready, pipe_ends[2];

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void *burn(void *ms) {
  for (double end = cpu_ms() + (long)ms; cpu_ms() < end;) continue;
  return NULL;
}

static void files(void) {
  int fd = open("a.db", O_CREAT | O_RDWR, 0600), copy = dup(fd);
  write(fd, buffer, 100);
  close(fd);
  write(copy, buffer, 20);
  pwrite(copy, buffer, 30, 1000);
  writev(copy, (struct iovec[]){{buffer, 1}, {buffer, 2}}, 2);
  fsync(copy);
  fdatasync(copy);
  lseek(copy, 10, SEEK_SET);
  read(copy, buffer, 5);
  pread(copy, buffer, 50, 1020);
  int other = open("b.txt", O_CREAT | O_WRONLY, 0600);
  off_t from = 7;
  sendfile(other, copy, &from, 40);
  copy_file_range(copy, NULL, other, NULL, 60, 0);
  close(other);
  close(copy);
  FILE *log = fopen("b.txt", "a");
  fputs("unflushed", log);
  unlink("a.db");
  close(open("c.txt", O_CREAT | O_WRONLY, 0600)); /* likely to get the deleted file's inode */
  pipe(pipe_ends);
  write(pipe_ends[1], buffer, 10);
  read(pipe_ends[0], buffer, 10);
  read(open("/dev/zero", O_RDONLY), buffer, 10);
  read(open("/proc/self/stat", O_RDONLY), buffer, 10);
}

static struct sockaddr_in bound(int fd) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  bind(fd, (void *)&address, size);
  getsockname(fd, (void *)&address, &size);
  return address;
}

static void *serve(void *listener) {
  int fd = accept((long)listener, NULL, NULL);
  recv(fd, buffer, 10, MSG_PEEK);
  read(fd, buffer, 10);
  usleep(200000);
  send(fd, buffer, 3000, 0);
  close(fd);
  return NULL;
}

static void sockets(int blocking) {
  long listener = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = bound(listener);
  int refused = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  connect(refused, (void *)&address, sizeof address);
  close(refused);
  listen(listener, 1);
  pthread_t server;
  pthread_create(&server, NULL, serve, (void *)listener);
  int fd = socket(AF_INET, SOCK_STREAM | (blocking ? 0 : SOCK_NONBLOCK), 0);
  connect(fd, (void *)&address, sizeof address);
  poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
  write(fd, buffer, 10);
  if (!blocking) poll(&(struct pollfd){fd, POLLIN}, 1, -1);
  recv(fd, buffer, 9000, 0);
  close(fd);
  pthread_join(server, NULL);
  close(listener);
}

static void datagrams(void) {
  int in = socket(AF_INET, SOCK_DGRAM, 0), out = socket(AF_INET, SOCK_DGRAM, 0), pair[2];
  struct sockaddr_in address = bound(in);
  connect(out, (void *)&address, sizeof address);
  struct iovec parts[] = {{buffer, 11}, {buffer, 22}};
  struct mmsghdr messages[] = {{{.msg_iov = parts, .msg_iovlen = 1}}, {{.msg_iov = parts + 1, .msg_iovlen = 1}}};
  sendmmsg(out, messages, 2, 0);
  recvfrom(in, buffer, 100, 0, NULL, NULL);
  recvmsg(in, &messages[1].msg_hdr, 0);
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  send(pair[0], buffer, 5, 0);
  recv(pair[1], buffer, 5, 0);
}

static void *await_condition(void *unused) {
  pthread_mutex_lock(&lock);
  while (!ready) pthread_cond_wait(&changed, &lock);
  pthread_mutex_unlock(&lock);
  return burn((void *)30);
}

static void *await_pipe(void *unused) {
  read(pipe_ends[0], buffer, 1);
  return burn((void *)30);
}

static void handover(int by_pipe) {
  pthread_t other;
  pipe(pipe_ends);
  pthread_create(&other, NULL, by_pipe ? await_pipe : await_condition, NULL);
  usleep(100000);
  burn((void *)50);
  ready = 1;
  if (by_pipe) write(pipe_ends[1], buffer, 1);
  else pthread_cond_signal(&changed);
  burn((void *)70);
  pthread_join(other, NULL);
}

/* A system call that no hook can see. */
static long raw(long number, long a, long b, long c) {
#ifdef __x86_64__
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
#else
  register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x8 __asm__("x8") = number;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
  return x0;
#endif
}

static void *burn_and_stay(void *ms) {
  burn(ms);
  for (;;) pause();
}

static void threads(void) {
  pthread_t short_lived, staying;
  pthread_create(&short_lived, NULL, burn, (void *)40);
  pthread_create(&staying, NULL, burn_and_stay, (void *)20);
  pthread_join(short_lived, NULL);
  usleep(300000);
  if (fork() == 0) burn((void *)60), _exit(0);
  wait(NULL);
}

static void mapped(void) {
  long size = 64 << 20, sum = 0;
  int fd = open("big", O_CREAT | O_RDWR, 0600);
  ftruncate(fd, size);
  volatile char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
  for (long at = 0; at < size; at += 4096) sum += bytes[at];
}

static void many_writes(long count) {
  int fd = open("many", O_CREAT | O_WRONLY, 0600);
  while (count--) pwrite(fd, buffer, 1, 0);
}

int main(int count, char **words) {
  const char *name = words[1];
  long number = count > 2 ? atol(words[2]) : 0;
  if (!strcmp(name, "files")) files();
  if (!strcmp(name, "sockets")) sockets(number);
  if (!strcmp(name, "datagrams")) datagrams();
  if (!strcmp(name, "handover")) handover(number);
  if (!strcmp(name, "threads")) threads();
  if (!strcmp(name, "main-leaves")) printf("flushed"), pthread_create(&(pthread_t){0}, NULL, burn, (void *)50), pthread_exit(NULL);
  if (!strcmp(name, "synchronous")) write(open("s", O_CREAT | O_WRONLY | O_DSYNC, 0600), buffer, sizeof buffer);
  if (!strcmp(name, "mapped")) mapped();
  if (!strcmp(name, "writes")) many_writes(number);
  if (!strcmp(name, "die")) many_writes(100), burn((void *)300), raise(number);
  if (!strcmp(name, "raw")) raw(SYS_write, open("raw", O_CREAT | O_WRONLY, 0600), (long)buffer, sizeof buffer);
  if (!strcmp(name, "hidden-sleep")) {
    burn((void *)50);
    raw(SYS_nanosleep, (long)&(struct timespec){0, 600000000}, 0, 0);
    burn((void *)50);
  }
  if (!strcmp(name, "close-all")) {
    closefrom(3);
    for (int fd = 3; fd < 100; fd += 2) pipe(pipe_ends), write(pipe_ends[1], "12345678", 8);
    usleep(300000);
    for (int fd = 3; fd < 100; fd += 2)
      if (poll(&(struct pollfd){fd, POLLIN}, 1, 0) != 1) return 1;
  }
  return 0;
}
