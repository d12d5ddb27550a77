/* Hooks on the birth and end of threads and processes, and the agent's start. */

extern int pthread_key_create(unsigned *key, void (*destructor)(Block *));

#define LARGE_MAPPING_BYTES (1 << 20)

static void *run_thread(Block *block) {
  int tid = sys(gettid, 0, 0, 0, 0);
  pthread_setspecific(agent.thread_key, block);
  if (block->ignored) ignore_thread(tid);
  else follow(block, block->threads, tid, 1);
  return block->routine(block->argument);
}

/* A thread is followed from birth, so that one that never calls a hooked function is seen too. */
static long on_new_thread(Call *call) {
  Block *block = new_block();
  if (block == NULL) return pass(call);
  block->ignored = call->thread == NULL;
  block->routine = (void *)call->a[2];
  block->argument = (void *)call->a[3];
  call->a[2] = (long)run_thread;
  call->a[3] = (long)block;
  if (call->thread != NULL) prepared(call);
  long result = call->thread == NULL ? pass(call) : on_wake(call);
  if ((int)result != 0) sys(munmap, block, sizeof(Block), 0, 0);
  return result;
}

static long on_fork(Call *call) {
  cut(call->thread, &call->before, &call->before);
  long result = pass(call);
  /* The parent may have ended before the child first runs and announces itself. */
  if ((int)result > 0) emit(OP_PROCESS, (int)result, boot_time(), 0, 0, 0, 0, 0);
  if (this_thread() == call->thread) tick(call->thread, boot_time(), IN_PROGRAM);
  else call->thread = NULL;
  return result;
}

/* Runtimes and ART sleep and wake through syscall(SYS_futex). */
static long on_syscall(Call *call) {
  if (call->a[0] == SYS_clone) return on_fork(call);
  int operation = call->a[2] & 127;
  int waits = operation == 0 || operation == 6 || operation == 9 || operation == 11;
  return call->a[0] == SYS_futex && !waits ? on_wake(call) : on_wait(call);
}

/* The same environment with the gate first in LD_PRELOAD, or as it was if that cannot be. */
static char **with_gate(Block *block, char **environment) {
  char *end = append(append(block->preload, "LD_PRELOAD="), agent.gate);
  int count = 0;
  long gate = sys(openat, AT_FDCWD, agent.gate, O_CLOEXEC, 0);
  if (gate < 0) return environment;
  sys(close, gate, 0, 0, 0);
  for (char **entry = environment; entry != NULL && *entry != NULL; entry++) {
    if (count + 2 >= ENVIRONMENT_SLOTS) return environment;
    if (!starts_with(*entry, "LD_PRELOAD=")) block->environment[count++] = *entry;
    else if (length_of(*entry) >= PATH_BYTES) return environment;
    else append(append(end, ":"), *entry + length_of("LD_PRELOAD="));
  }
  block->environment[count++] = block->preload;
  block->environment[count] = NULL;
  return block->environment;
}

static long on_exec(Call *call) {
  long *environment = &call->a[call->variant & AT ? 3 : 2];
  *environment = (long)with_gate(pthread_getspecific(agent.thread_key), (char **)*environment);
  cut(call->thread, &call->before, &call->before);
  g_atomic_pointer_add(&agent.log->execs, 1);
  prepared(call);
  long failure = timed(call);
  g_atomic_pointer_add(&agent.log->execs, -1);
  return failure;
}

static i64 status_bytes(const char *text, const char *field) {
  for (; *text; text++)
    if (*text == '\n' && starts_with(text + 1, field)) return parse_number(text + 1 + length_of(field)) * 1024;
  return 0;
}

/* Files on tmpfs count as shared memory, and so does the log. */
static i64 mapped_bytes(char *text) {
  i64 log_bytes = agent.log->head * sizeof(Record);
  read_proc("/proc/self/status", text, PATH_BYTES);
  return status_bytes(text, "RssFile:") + larger(0, status_bytes(text, "RssShmem:") - log_bytes);
}

static void note_mapped(i64 bytes) {
  if (bytes > 0) emit(OP_MAPPED, 0, boot_time(), 0, 0, bytes, 0, 0);
}

static long on_unmap(Call *call) {
  if (call->a[1] < LARGE_MAPPING_BYTES) return timed(call);
  i64 before = mapped_bytes(call->thread->path);
  prepared(call);
  long result = timed(call);
  note_mapped(before - mapped_bytes(call->thread->path));
  return result;
}

static long on_exit(Call *call) {
  cut(call->thread, &call->before, &call->before);
  /* A vfork child that gives up shares its parent's mappings, and would count them twice. */
  if (call->thread->pid == agent.pid) note_mapped(mapped_bytes(call->thread->path) - agent.mapped_at_start);
  sample_threads(OP_SAMPLE);
  return pass(call);
}

/* Opens the shared log at `path`, or a ring of its own without one. Returns NULL on failure. */
Log *start(const char *path, const char *gate, long capacity) {
  long fd = path[0] ? sys(openat, AT_FDCWD, path, 2 /* read, write */ | O_CLOEXEC, 0) : -1;
  if (path[0] && fd < 0) return NULL;
  agent.log = map_memory(HEADER_BYTES + capacity * sizeof(Record), fd);
  sys(close, fd, 0, 0, 0);
  if (agent.log == NULL || pthread_key_create(&agent.thread_key, thread_ended) != 0) return NULL;
  agent.log->capacity = capacity;
  agent.pid = sys(getpid, 0, 0, 0, 0);
  agent.hook_ns = time_hook();
  agent.mapped_at_start = mapped_bytes(agent.gate);
  append(agent.gate, gate);
  return agent.log;
}
