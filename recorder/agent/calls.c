/* What every hook does around the real function, and the hooks on sleeping and waking. */

typedef long (*Function)(long, long, long, long, long, long, long);

typedef struct Call Call;
struct Call {
  long a[7];
  Function real;
  int variant;
  Thread *thread;
  Moment before, after;
};

/* Variants of a hook, as hooks.js gives them. */
enum { PLAIN = 0, WRITES = 1, POSITIONED = 2, SOCKET = 4, MESSAGE = 8, BATCH = 16, AT = 32, POLLS = 64, DATA_ONLY = 128 };

/* A wake-up call that is over sooner made no system call: nobody was waiting. */
#define SHORTEST_WAKE_NS 600

static long pass(Call *call) {
  long *a = call->a;
  return call->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

/* Runs the real function between two readings of the clocks. */
static long timed(Call *call) {
  long result = pass(call);
  Thread *thread = call->thread;
  call->after = tick(thread, boot_time(), IN_CALL);
  /* A signal handler or an inner hook has cut the burst meanwhile. */
  if (call->before.t < thread->start.t) call->before = thread->start;
  return result;
}

/* Takes the agent's work before the real function out of the call. */
static void prepared(Call *call) { call->before = tick(call->thread, boot_time(), IN_AGENT); }

static int slept(Call *call) { return slept_between(&call->before, &call->after) > SHORTEST_SLEEP_NS; }

/* When the thread became ready to run again, in a call that slept. */
static Moment woken(Call *call) {
  Moment moment = call->after;
  moment.t -= call->after.queued - call->before.queued;
  moment.queued = call->before.queued;
  return moment;
}

/* Leaves the sleep of an unrecorded call out of the bursts. The call's CPU joins the burst
 * before, so that the burst after cannot start ahead of whatever woke it. */
static void skip_sleep(Call *call) {
  if (!slept(call)) return;
  Moment end = call->after, next = woken(call);
  end.t = smaller(next.t, call->before.t + call->after.clock - call->before.clock);
  end.queued = call->before.queued;
  cut(call->thread, &end, &next);
  mark(call->thread, OP_WOKE);
}

/* The other thread may run before the call returns, so the burst ends where the call began. */
static void cut_for_waking(Call *call) {
  if (slept(call)) skip_sleep(call);
  else cut(call->thread, &call->before, &call->before);
}

static long on_wait(Call *call) {
  long result = timed(call);
  skip_sleep(call);
  if (call->variant & POLLS && (int)result > 0 && slept(call)) call->thread->polled = 1;
  return result;
}

static long on_wake(Call *call) {
  long result = timed(call);
  if (call->after.work - call->before.work > SHORTEST_WAKE_NS) cut_for_waking(call);
  return result;
}

static long on_new_thread(Call *call);

static long around(Call *call, long (*hook)(Call *)) {
  i64 t = boot_time();
  Thread *thread = call->thread = this_thread();
  if (thread == NULL) return hook == on_new_thread ? hook(call) : pass(call);
  /* Which of bionic's functions call one another depends on the version and on what was inlined. */
  if (ANDROID && thread->open_hook == hook && thread->open_argument == (int)call->a[0]) return pass(call);
  thread->open_hook = hook;
  thread->open_argument = call->a[0];
  call->before = tick(thread, larger(t, thread->now.t), IN_PROGRAM);
  long result = hook(call);
  if (call->thread == NULL) return result;
  thread->open_hook = NULL;
  tick(thread, boot_time(), IN_AGENT);
  return result;
}

#define HOOK(number, hook, flags)                                                 \
  long hook_##number(long a, long b, long c, long d, long e, long f, long g) {    \
    Call call;                                                                    \
    call.a[0] = a, call.a[1] = b, call.a[2] = c, call.a[3] = d;                   \
    call.a[4] = e, call.a[5] = f, call.a[6] = g;                                  \
    call.real = originals[number], call.variant = flags;                          \
    return around(&call, hook);                                                   \
  }

extern Function originals[];

#define BATCHES 8
#define CALLS_A_BATCH 16

/* Hooks on a trivial system call, one right after the other: all that they book as the program's work is their own. */
static i64 time_hook(void) {
  Block *block = new_block();
  if (block == NULL) return 0;
  block->threads[0].tid = sys(gettid, 0, 0, 0, 0);
  pthread_setspecific(agent.thread_key, block);
  Call call;
  call.real = (Function)raw, call.a[0] = SYS_getpid, call.after.work = 0;
  i64 least = TOO_SHORT_TO_SLEEP_NS;
  for (int batch = 0; batch < BATCHES; batch++) {
    i64 booked = 0;
    for (int i = 0; i < CALLS_A_BATCH; i++) {
      booked -= call.after.work;
      around(&call, timed);
      booked += call.before.work;
    }
    if (booked > 0) least = smaller(least, booked / CALLS_A_BATCH);
  }
  pthread_setspecific(agent.thread_key, NULL);
  sys(munmap, block, sizeof(Block), 0, 0);
  return least < TOO_SHORT_TO_SLEEP_NS ? least : 0;
}
