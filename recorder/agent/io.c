/* Hooks on files and sockets. A call that is not recorded stays part of the burst. */

enum { MSG_PEEK = 2, MSG_ERRQUEUE = 0x2000, F_GETFL = 3, O_DSYNC = 0x1000, O_SYNC = 0x101000, EINPROGRESS = 115 };
/* Work between a poll and a receive up to this long is the event loop finding the socket. */
#define DISPATCH_NS 500000

extern int *errno_location(void);

static void emit_call(Call *call, int op, i64 t, i64 dur, i64 resource, i64 amount, i64 offset) {
  emit(op, call->thread->tid, t, dur, resource, amount, offset, call->after.clock);
}

/* Ends the burst before a recorded call. Gives the call's time without any wait for a peer. */
static void take_out(Call *call, int arrives, i64 *t, i64 *dur) {
  Thread *thread = call->thread;
  Moment *before = &call->before, *after = &call->after, next = *after;
  i64 shift = 0;
  *t = before->t;
  *dur = after->t - before->t;
  if (arrives && slept(call)) {
    *t = larger(*t, woken(call).t - (after->clock - before->clock));
    *dur = after->t - *t;
  } else if (arrives && thread->polled && before->work - thread->start.work < DISPATCH_NS) {
    /* The data arrived when the poll returned, so the receive goes before the work since. */
    *t = thread->start.t;
    shift = *dur;
  }
  cut_shifted(thread, before, &next, shift);
}

static void record(Call *call, int op, i64 resource, int arrives) {
  i64 t, dur;
  take_out(call, arrives, &t, &dur);
  emit_call(call, op, t, dur, resource, call->variant == DATA_ONLY, -1);
}

/* Where `amount` bytes were that the call has just moved, given the position after them or -1. */
static i64 offset_of(int fd, i64 resource, i64 amount, i64 end) {
  if (sort_of(resource) != SORT_FILE) return -1;
  if (end < 0) end = sys(lseek, fd, 0, 1 /* from here */, 0);
  return larger(-1, end - amount);
}

/* The kernel's counters of bytes leave out the socket calls. */
static void count_bytes(int writes, i64 amount) {
  g_atomic_pointer_add(writes ? &agent.log->written : &agent.log->read, amount);
}

static void emit_batch(Call *call, int op, i64 t, i64 dur, i64 resource, int count) {
  for (int i = 0; i < count; i++) {
    unsigned length = *(unsigned *)(call->a[1] + 64 * i + 56);
    emit_call(call, op, t + dur * i / count, dur / count, resource, length, -1);
  }
}

static int only_peeks(Call *call) {
  if (!(call->variant & SOCKET) || call->variant & WRITES) return 0;
  return call->a[call->variant & MESSAGE ? 2 : 3] & (MSG_PEEK | MSG_ERRQUEUE);
}

static long on_transfer(Call *call) {
  long result = timed(call);
  int fd = call->a[0], variant = call->variant, writes = variant & WRITES;
  i64 amount = variant & BATCH ? (int)result : result, resource = SORT_OTHER, t, dur;
  if (amount > 0 && !only_peeks(call)) {
    resource = describe(call->thread, fd, call->before.t, AS_KNOWN);
    if (!(variant & SOCKET)) count_bytes(writes, amount);
  }
  if (!is_recorded(resource)) {
    if (writes && sort_of(resource) == SORT_CHANNEL) cut_for_waking(call);
    else skip_sleep(call);
    return result;
  }
  int op = writes ? OP_WRITE : OP_READ;
  take_out(call, !writes && is_network(resource), &t, &dur);
  if (variant & BATCH) {
    emit_batch(call, op, t, dur, resource, amount);
    return result;
  }
  i64 end = variant & POSITIONED && call->a[3] >= 0 ? call->a[3] + amount : -1;
  emit_call(call, op, t, dur, resource, amount, offset_of(fd, resource, amount, end));
  if (writes && !is_network(resource)) {
    int sync = sys(fcntl, fd, F_GETFL, 0, 0) & O_SYNC;
    if (sync) emit_call(call, OP_SYNC, t + dur, 0, resource, sync == O_DSYNC, -1);
  }
  return result;
}

/* The kernel moves the bytes itself, which counts as a read and then a write. */
static long copy(Call *call, int from, i64 *from_end, int to, i64 *to_end, int counted) {
  long amount = timed(call);
  i64 source = SORT_OTHER, target = SORT_OTHER, t, dur;
  if (amount > 0) {
    source = describe(call->thread, from, call->before.t, AS_KNOWN);
    target = describe(call->thread, to, call->before.t, AS_KNOWN);
    if (counted) count_bytes(0, amount), count_bytes(1, amount);
  }
  int reads = is_recorded(source), writes = is_recorded(target);
  if (!reads && !writes) {
    cut_for_waking(call);
    return amount;
  }
  take_out(call, sort_of(source) != SORT_FILE, &t, &dur);
  i64 reading = !reads ? 0 : writes ? dur / 2 : dur;
  if (reads)
    emit_call(call, OP_READ, t, reading, source, amount,
              offset_of(from, source, amount, from_end ? *from_end : -1));
  if (writes)
    emit_call(call, OP_WRITE, t + reading, dur - reading, target, amount,
              offset_of(to, target, amount, to_end ? *to_end : -1));
  return amount;
}

static long on_sendfile(Call *call) {
  return copy(call, call->a[1], (i64 *)call->a[2], call->a[0], NULL, 1);
}

static long on_copy_range(Call *call) {
  return copy(call, call->a[0], (i64 *)call->a[1], call->a[2], (i64 *)call->a[3], 1);
}

static long on_splice(Call *call) {
  return copy(call, call->a[0], (i64 *)call->a[1], call->a[2], (i64 *)call->a[3], 0);
}

static long on_open(Call *call) {
  long result = timed(call);
  i64 resource = (int)result < 0 ? SORT_OTHER : describe(call->thread, result, call->before.t, JUST_OPENED);
  if (sort_of(resource) == SORT_FILE) record(call, OP_OPEN, resource, 0);
  else skip_sleep(call);
  return result;
}

static long on_close(Call *call) {
  i64 resource = describe(call->thread, call->a[0], call->before.t, AS_KNOWN);
  prepared(call);
  long result = timed(call);
  if (is_recorded(resource)) record(call, OP_CLOSE, resource, 0);
  else if (sort_of(resource) == SORT_CHANNEL) cut_for_waking(call);
  return result;
}

/* Syncing a folder makes its entries durable, and costs as much as syncing a file. */
static long on_sync(Call *call) {
  long result = timed(call);
  i64 resource = (int)result < 0 ? SORT_OTHER : describe(call->thread, call->a[0], call->before.t, AS_KNOWN);
  if (sort_of(resource) == SORT_FILE || sort_of(resource) == SORT_FOLDER) record(call, OP_SYNC, resource, 0);
  return result;
}

static long on_delete(Call *call) {
  int at = call->variant & AT;
  long fd = sys(openat, at ? call->a[0] : AT_FDCWD, call->a[at ? 1 : 0], O_PATH | O_NOFOLLOW | O_CLOEXEC, 0);
  i64 resource = SORT_OTHER;
  if (fd >= 0) {
    resource = describe(call->thread, fd, call->before.t, AFRESH);
    sys(close, fd, 0, 0, 0);
  }
  prepared(call);
  long result = timed(call);
  if ((int)result == 0 && sort_of(resource) == SORT_FILE) record(call, OP_DELETE, resource, 0);
  return result;
}

static long on_connect(Call *call) {
  long result = timed(call);
  int begun = (int)result == 0 || *errno_location() == EINPROGRESS;
  i64 resource = begun ? describe(call->thread, call->a[0], call->before.t, AFRESH) : SORT_OTHER;
  if (!is_network(resource)) {
    cut_for_waking(call);
    return result;
  }
  record(call, OP_CONNECT, resource, 0);
  /* The round trip of a connect that is still under way is read when the socket is next used. */
  if ((int)result != 0) *known_slot(resource) = 0;
  return result;
}

static long on_accept(Call *call) {
  long result = timed(call);
  i64 resource = (int)result < 0 ? SORT_OTHER : describe(call->thread, result, call->before.t, AFRESH);
  if (is_network(resource)) record(call, OP_CONNECT, resource, 1);
  else skip_sleep(call);
  return result;
}
