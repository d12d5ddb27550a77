/* The log, and the state that all of a process's threads share. The C files of the agent are
 * joined in the order that source.py gives, and compiled by Frida inside the recorded process. */
#include <glib.h>

typedef long long i64;

/* Makes a system call without libc, so that no hook fires and errno stays as it is. */
extern long raw(long number, long a, long b, long c, long d, long e, long f);
#define sys(name, a, b, c, d) raw(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), 0, 0)
#define AT_FDCWD -100
#define O_CLOEXEC 0x80000
#define O_PATH 0x200000
#define PATH_BYTES 4096

typedef struct {
  int op, tid;
  i64 t, resource, dur, amount, offset, clock;
} Record;

/* On a computer all processes append to one log. On a phone each has a ring, which is drained. */
typedef struct {
  volatile gssize head, tail, capacity, lost, read, written, execs;
} Log;

#define KNOWN_SLOTS 4096
#define FRIDA_SLOTS 64

typedef struct {
  Log *log;
  unsigned thread_key;
  int pid;
  int alone; /* the program has not begun, and every thread but the first is Frida's */
  i64 mapped_at_start;
  i64 hook_ns; /* from a hook's last reading of the clock to the next hook's first, with nothing between */
  int ignored_count, ignored[FRIDA_SLOTS];
  int frida_fd_count, frida_fds[FRIDA_SLOTS];
  i64 known[KNOWN_SLOTS];
  char gate[PATH_BYTES];
} Agent;

extern Agent agent;

static i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
static i64 larger(i64 a, i64 b) { return a > b ? a : b; }

static int length_of(const char *text) {
  int length = 0;
  while (text[length]) length++;
  return length;
}

static int starts_with(const char *text, const char *start) {
  while (*start && *text == *start) text++, start++;
  return *start == 0;
}

static char *append(char *to, const char *text) {
  while ((*to = *text++)) to++;
  return to;
}

static char *append_number(char *to, int number) {
  if (number >= 10) to = append_number(to, number / 10);
  *to++ = '0' + number % 10;
  *to = 0;
  return to;
}

static i64 parse_number(const char *text) {
  i64 number = 0;
  while (*text == ' ' || *text == '\t') text++;
  while (*text >= '0' && *text <= '9') number = number * 10 + *text++ - '0';
  return number;
}

/* Reads a small file of /proc as text. What the agent reads is no gap in the recording. */
static int read_proc(const char *path, char *text, int size) {
  long fd = sys(openat, AT_FDCWD, path, O_CLOEXEC, 0);
  if (fd < 0) return 0;
  long length = larger(0, sys(read, fd, text, size - 1, 0));
  sys(close, fd, 0, 0, 0);
  text[length] = 0;
  g_atomic_pointer_add(&agent.log->read, length);
  return length;
}

static Record *slot(i64 index) {
  return (Record *)((char *)agent.log + HEADER_BYTES) + (index & (agent.log->capacity - 1));
}

/* The margin is for threads that pass the check at the same moment. */
static i64 reserve(int count) {
  Log *log = agent.log;
  if (log->head - log->tail < log->capacity - 8192) return g_atomic_pointer_add(&log->head, count);
  g_atomic_pointer_add(&log->lost, 1);
  return -1;
}

/* The op is written last and with a barrier: a record that has one is whole. */
static void commit(Record *record, int op) { g_atomic_int_add(&record->op, op); }

static void emit(int op, int tid, i64 t, i64 dur, i64 resource, i64 amount, i64 offset, i64 clock) {
  i64 index = reserve(1);
  if (index < 0) return;
  Record *record = slot(index);
  record->tid = tid;
  record->t = t;
  record->resource = resource;
  record->dur = dur;
  record->amount = amount;
  record->offset = offset;
  record->clock = clock;
  commit(record, op);
}

static void emit_name(i64 t, i64 resource, const char *text, int length) {
  int room = sizeof(Record) - TEXT_START, count = length / room + 1;
  i64 index = reserve(count);
  if (index < 0) return;
  for (int part = count - 1; part >= 0; part--) {
    Record *record = slot(index + part);
    char *to = (char *)record + TEXT_START;
    for (int at = part * room; at < length && at < (part + 1) * room; at++) *to++ = text[at];
    record->t = t;
    record->resource = resource;
    commit(record, part == 0 ? OP_NAME : OP_MORE);
  }
}

/* Moves whole records out of the ring, and returns how many. */
int drain(Record *to, int room) {
  Log *log = agent.log;
  int count = 0;
  for (; count < room && log->tail + count < log->head; count++) {
    Record *record = slot(log->tail + count);
    if (g_atomic_int_add(&record->op, 0) == 0) break;
    for (int word = 0; word < sizeof(Record) / 8; word++) {
      ((i64 *)&to[count])[word] = ((i64 *)record)[word];
      ((i64 *)record)[word] = 0;
    }
  }
  g_atomic_pointer_add(&log->tail, count);
  return count;
}
