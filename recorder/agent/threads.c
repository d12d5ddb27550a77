/* Each thread's clocks, and how its time is cut into bursts. */

extern int clock_gettime(int clock, i64 *time);
extern void *pthread_getspecific(unsigned key);
extern int pthread_setspecific(unsigned key, void *value);

#define CLOCK_THREAD_CPUTIME_ID 3
#define CLOCK_BOOTTIME 7
#define RUSAGE_THREAD 1

/* The CPU clock costs a microsecond to read. A stretch too short to hold a sleep ran throughout. */
#define TOO_SHORT_TO_SLEEP_NS 8000
#define RESYNC_NS 1000000
/* The wait for a core costs several microseconds to read, so it is read after long absences only. */
#define LONG_ABSENCE_NS 60000
#define SHORTEST_SLEEP_NS 4000

/* `clock` is all of the thread's CPU, `work` leaves out the agent's, `queued` is waiting for a core. */
typedef struct {
  i64 t, clock, work, queued;
} Moment;

typedef struct {
  int tid, pid;
  int polled; /* the open burst began when poll() or its like returned */
  Moment now, start;
  i64 synced, kernel_queued, sleeps;
  char *path;
  void *open_hook; /* the hook that the thread is in, and its first argument */
  int open_argument;
} Thread;

#define ENVIRONMENT_SLOTS 8192

/* A vfork child runs on its parent's memory, so a block has room for the state of two. */
typedef struct {
  int ignored, farewells;
  Thread threads[2];
  void *(*routine)(void *), *argument;
  char path[PATH_BYTES], preload[2 * PATH_BYTES], *environment[ENVIRONMENT_SLOTS];
} Block;

enum { IN_PROGRAM, IN_CALL, IN_AGENT };

static i64 read_clock(int clock) {
  i64 time[2];
  clock_gettime(clock, time);
  return time[0] * 1000000000 + time[1];
}

i64 boot_time(void) { return read_clock(CLOCK_BOOTTIME); }
static i64 cpu_time(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

static i64 kernel_queued(void) {
  char text[80], *field = text;
  if (!read_proc("/proc/thread-self/schedstat", text, sizeof text)) return 0;
  while (*field > ' ') field++;
  return parse_number(field);
}

/* The thread's voluntary context switches so far, or 0 where the system does not count them. */
static i64 count_sleeps(void) {
  i64 usage[18];
  return sys(getrusage, RUSAGE_THREAD, usage, 0, 0) == 0 ? usage[16] : 0;
}

/* How much of an absence from the CPU was spent waiting for a core. That is all of it for a thread that has not slept,
 * though the kernel's figure lacks the time that interrupts or a hypervisor took. */
static i64 queued_part(Thread *thread, i64 absent, int where) {
  if (absent < LONG_ABSENCE_NS) {
    thread->kernel_queued += absent;
    return where == IN_CALL ? 0 : absent;
  }
  i64 total = kernel_queued(), queued = smaller(absent, larger(0, total - thread->kernel_queued));
  thread->kernel_queued = smaller(total, thread->kernel_queued + queued);
  i64 sleeps = thread->sleeps;
  thread->sleeps = count_sleeps();
  return sleeps > 0 && thread->sleeps == sleeps ? absent : queued;
}

/* Books the stretch that ended at `t` as spent `where`, and returns that moment. */
static Moment tick(Thread *thread, i64 t, int where) {
  Moment *now = &thread->now, moment;
  i64 passed = t - now->t, used = passed;
  if (passed > TOO_SHORT_TO_SLEEP_NS || t - thread->synced > RESYNC_NS) {
    used = cpu_time() - now->clock;
    thread->synced = t;
    if (passed > used) now->queued += queued_part(thread, passed - used, where);
  }
  now->t = t;
  now->clock += used;
  if (where != IN_AGENT) now->work += used;
  if (where == IN_PROGRAM) now->work -= smaller(agent.hook_ns, larger(0, used - 1));
  moment = *now;
  i64 cost = boot_time() - t;
  if (cost > TOO_SHORT_TO_SLEEP_NS) cost = smaller(cost, larger(0, cpu_time() - now->clock));
  now->t += cost;
  now->clock += cost;
  return moment;
}

static i64 slept_between(Moment *from, Moment *to) {
  return (to->t - from->t) - (to->clock - from->clock) - (to->queued - from->queued);
}

/* Writes the open burst, `shift` later than it ran, and opens the next. */
static void cut_shifted(Thread *thread, Moment *end, Moment *next, i64 shift) {
  Moment *start = &thread->start;
  i64 work = end->work - start->work;
  if (work > 0)
    emit(OP_CPU, thread->tid, start->t + shift, end->t - start->t, 0, work,
         slept_between(start, end), end->clock);
  *start = *next;
  if (work < 0) start->work -= work; /* short stretches were overrated, and the clock says so now */
  thread->polled = 0;
}

static void cut(Thread *thread, Moment *end, Moment *next) { cut_shifted(thread, end, next, 0); }

static void mark(Thread *thread, int op) {
  emit(op, thread->tid, thread->start.t, 0, 0, 0, 0, thread->start.clock);
}

/* A thread that has just been born has its whole past in its first burst. */
static Thread *follow(Block *block, Thread *thread, int tid, int newborn) {
  Moment *now = &thread->now, *start = &thread->start;
  thread->tid = tid;
  thread->pid = sys(getpid, 0, 0, 0, 0);
  thread->path = block->path;
  thread->polled = 0;
  i64 work = cpu_time();
  now->queued = thread->kernel_queued = kernel_queued();
  thread->sleeps = count_sleeps();
  now->t = thread->synced = boot_time();
  now->clock = cpu_time();
  now->work = work;
  *start = *now;
  if (newborn) {
    start->t -= now->clock + now->queued;
    start->clock = start->work = start->queued = 0;
  }
  mark(thread, newborn ? OP_WOKE : OP_FOUND);
  if (newborn && tid == thread->pid) mark(thread, OP_PROCESS);
  return thread;
}

static void *map_memory(long size, int fd) {
  long address = raw(SYS_mmap, 0, size, 3 /* read, write */,
                     fd < 0 ? 0x22 /* private, anonymous */ : 0x01 /* shared */, fd, 0);
  return address < 0 && address > -4096 ? NULL : (void *)address;
}

/* Not malloc(), which may be the caller. */
static Block *new_block(void) {
  Block *block = map_memory(sizeof(Block), -1);
  if (block == NULL) g_atomic_pointer_add(&agent.log->lost, 1);
  return block;
}

static Thread *first_sight(int tid) {
  Block *block = new_block();
  if (block == NULL) return NULL;
  pthread_setspecific(agent.thread_key, block);
  block->ignored = ignore_if_fridas(tid, 0);
  if (block->ignored) return NULL;
  if (agent.gate[0] && agent.ignored_count > 0 && tid == agent.pid) dismiss_frida();
  return follow(block, block->threads, tid, 0);
}

/* The calling thread's state, or NULL for a thread of Frida's. */
static Thread *this_thread(void) {
  Block *block = pthread_getspecific(agent.thread_key);
  if (block != NULL && block->ignored) return NULL;
  int tid = sys(gettid, 0, 0, 0, 0);
  if (block == NULL) return first_sight(tid);
  Thread *threads = block->threads;
  if (threads[0].tid == tid) return &threads[0];
  if (threads[1].tid == tid) return &threads[1];
  int first_is_parent = threads[0].pid == sys(getppid, 0, 0, 0, 0);
  return follow(block, &threads[first_is_parent], tid, 1);
}

void end_burst(void) {
  i64 t = boot_time();
  Thread *thread = this_thread();
  if (thread == NULL) return;
  Moment now = tick(thread, larger(t, thread->now.t), IN_PROGRAM);
  cut(thread, &now, &now);
}

/* The destructor of the thread's key. It asks for two more rounds, to run after the program's. */
void thread_ended(Block *block) {
  pthread_setspecific(agent.thread_key, block);
  if (block->farewells++ < 2) return;
  end_burst();
  pthread_setspecific(agent.thread_key, NULL);
  sys(munmap, block, sizeof(Block), 0, 0);
}

static int sample_thread(int tid, int op) {
  int clock = (~tid << 3) | 6;
  i64 time[2];
  if (sys(clock_gettime, clock, time, 0, 0) != 0) return 0;
  emit(op, tid, boot_time(), 0, 0, 0, 0, time[0] * 1000000000 + time[1]);
  return 1;
}

/* Logs every thread's CPU clock, for the bursts that threads do not end themselves. */
void sample_threads(int op) { each_thread(sample_thread, op); }
