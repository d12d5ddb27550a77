/* Makes COUNT calls of one sort, and prints the microseconds that each took: calls LOOP COUNT */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int socket_to_itself(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int fd = socket(AF_INET, SOCK_DGRAM, 0);
  bind(fd, (void *)&address, size);
  getsockname(fd, (void *)&address, &size);
  connect(fd, (void *)&address, size);
  return fd;
}

/* Long enough that the recorder has to read the thread's CPU clock. */
static void work(void) {
  for (double end = now_us() + 20; now_us() < end;) continue;
}

int main(int count, char **words) {
  char bytes[512] = {0}, loop = words[1][0];
  long calls = atol(words[2]), moved = 0;
  int fd = loop == 'u' ? socket_to_itself() : open("data", O_CREAT | O_RDWR | O_TRUNC, 0600);
  double start = now_us();
  for (long i = 0; i < calls; i += 2) {
    if (loop == 'o') {
      close(open("data", O_RDONLY));
    } else if (loop == 'n') {
      sprintf(bytes, "%ld", i);
      close(open(bytes, O_CREAT | O_RDONLY, 0600));
    } else if (loop == 'u') {
      moved += write(fd, bytes, sizeof bytes) + read(fd, bytes, sizeof bytes);
    } else {
      if (loop == 's') work();
      moved += pwrite(fd, bytes, sizeof bytes, 0);
      if (loop == 's') work();
      moved += read(fd, bytes, 1) ?: lseek(fd, 0, SEEK_SET);
    }
  }
  printf("%f\n", (now_us() - start) / calls);
  return moved < 0;
}
