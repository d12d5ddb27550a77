/* Frida's own threads and descriptors. The threads are never recorded, and on a computer they
 * end before the program begins: they would keep it from ending, fail its checks that it has one
 * thread, and spin or steal its data once it closed their descriptors. */

extern int libc_thread_count;

#define SIGCANCEL 32 /* glibc lets no thread block it */
#define SA_RESTORER 0x04000000
#define PATIENCE 100000

void ignore_thread(int tid) {
  int index = g_atomic_int_add(&agent.ignored_count, 1);
  if (index < FRIDA_SLOTS) agent.ignored[index] = tid;
  emit(OP_IGNORE, tid, 0, 0, 0, 0, 0, 0);
}

void note_alone(void) { agent.alone = 1; }

static int is_ignored(int tid) {
  for (int i = 0; i < smaller(agent.ignored_count, FRIDA_SLOTS); i++)
    if (agent.ignored[i] == tid) return 1;
  return 0;
}

/* Frida starts threads at any time, also just before the hook on pthread_create() is in. */
static int ignore_if_fridas(int tid, int unused) {
  if (agent.alone && tid != agent.pid && !is_ignored(tid)) ignore_thread(tid);
  return is_ignored(tid);
}

void close_later(int fd) {
  if (agent.frida_fd_count < FRIDA_SLOTS) agent.frida_fds[agent.frida_fd_count++] = fd;
}

/* Adds up what `visit` returns for each thread of the process. */
static int each_thread(int (*visit)(int tid, int value), int value) {
  char entries[1024];
  long size, sum = 0, folder = sys(openat, AT_FDCWD, "/proc/self/task", O_CLOEXEC, 0);
  while ((size = sys(getdents64, folder, entries, sizeof entries, 0)) > 0)
    for (char *entry = entries; entry < entries + size; entry += *(unsigned short *)(entry + 16))
      if (entry[19] != '.') sum += visit(parse_number(entry + 19), value);
  sys(close, folder, 0, 0, 0);
  return sum;
}

static int is_awake(int tid, int unused) {
  char path[48], text[96];
  if (tid == agent.pid) return 0;
  append(append_number(append(path, "/proc/self/task/"), tid), "/stat");
  int at = read_proc(path, text, sizeof text);
  while (at > 0 && text[at] != ')') at--;
  return at == 0 || text[at + 2] != 'S';
}

/* Twice, since one thread may wake another between the looks at the two. */
static int all_asleep(void) { return !each_thread(is_awake, 0) && !each_thread(is_awake, 0); }

/* By the list, as /proc skips threads while others end. */
static int all_ended(void) {
  int living = 0;
  for (int i = 0; i < smaller(agent.ignored_count, FRIDA_SLOTS); i++)
    living += sys(tgkill, agent.pid, agent.ignored[i], SIGCANCEL, 0) == 0;
  return living == 0;
}

/* Frida learns that its host has gone, and closes its sockets once it has said that it stays loaded.
 * Without that word the host would later seize the process, and take its exit status or unmap
 * memory of the program that it has exec'd. */
static int has_hung_up(void) {
  int sockets = 0;
  for (int i = 0; i < agent.frida_fd_count; i++)
    sockets += sys(shutdown, agent.frida_fds[i], 0 /* reading */, 0, 0) == 0;
  return sockets == 0;
}

static int await(int (*condition)(void)) {
  i64 pause[2] = {0, 50000};
  for (int round = 0; round < PATIENCE; round++) {
    if (condition()) return 1;
    sys(nanosleep, pause, 0, 0, 0);
  }
  return 0;
}

static void end_thread(void) {
  g_atomic_int_add(&libc_thread_count, -1);
  sys(exit, 0, 0, 0, 0);
}

/* While all of the threads sleep, none holds a lock that the program could need. */
static void dismiss_frida(void) {
  long action[4] = {(long)end_thread, SA_RESTORER, (long)end_thread, 0}, before[4];
  if (await(has_hung_up) && await(all_asleep) && sys(rt_sigaction, SIGCANCEL, action, before, 8) == 0) {
    each_thread(ignore_if_fridas, 0);
    if (await(all_ended)) sys(rt_sigaction, SIGCANCEL, before, 0, 8);
    for (int i = 0; i < agent.frida_fd_count; i++) sys(close, agent.frida_fds[i], 0, 0, 0);
  }
  agent.ignored_count = agent.alone = 0;
}
