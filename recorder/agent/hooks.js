// Which functions of libc get which hook of the C files. Wrappers of listed functions are left out,
// or their bytes would count twice. So is mmap: a hook on it hangs Frida.

const HOOKS = [
  ['on_transfer', 'PLAIN', 'read readv'],
  ['on_transfer', 'WRITES', 'write writev'],
  ['on_transfer', 'POSITIONED', 'pread pread64 preadv preadv64 preadv2'],
  ['on_transfer', 'POSITIONED | WRITES', 'pwrite pwrite64 pwritev pwritev64 pwritev2'],
  ['on_transfer', 'SOCKET', 'recvfrom'],
  ['on_transfer', 'SOCKET | WRITES', 'sendto'],
  ['on_transfer', 'SOCKET | MESSAGE', 'recvmsg'],
  ['on_transfer', 'SOCKET | MESSAGE | WRITES', 'sendmsg'],
  ['on_transfer', 'SOCKET | BATCH', 'recvmmsg'],
  ['on_transfer', 'SOCKET | BATCH | WRITES', 'sendmmsg'],
  ['on_sendfile', 'PLAIN', 'sendfile sendfile64'],
  ['on_copy_range', 'PLAIN', 'copy_file_range'],
  ['on_splice', 'PLAIN', 'splice'],
  ['on_open', 'PLAIN', 'open open64 openat openat64'],
  ['on_sync', 'PLAIN', 'fsync'],
  ['on_sync', 'DATA_ONLY', 'fdatasync'],
  ['on_delete', 'AT', 'unlinkat'],
  ['on_connect', 'PLAIN', 'connect'],
  ['on_accept', 'PLAIN', 'accept4'],
  ['on_wait', 'POLLS', 'poll ppoll select pselect epoll_wait epoll_pwait epoll_pwait2'],
  ['on_wait', 'PLAIN', `nanosleep clock_nanosleep pause sigsuspend sigtimedwait wait4 waitid flock
    pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_barrier_wait
    pthread_join pthread_timedjoin_np sem_wait sem_timedwait sem_clockwait __lll_lock_wait_private`],
  ['on_wake', 'PLAIN', 'pthread_cond_signal pthread_cond_broadcast sem_post kill'],
  ['on_syscall', 'PLAIN', 'syscall'],
  ['on_new_thread', 'PLAIN', 'pthread_create'],
];

const GLIBC_HOOKS = [
  ['on_transfer', 'SOCKET', 'recv'],
  ['on_transfer', 'SOCKET | WRITES', 'send'],
  ['on_open', 'PLAIN', 'creat'],
  ['on_close', 'PLAIN', 'close'],
  ['on_delete', 'PLAIN', 'unlink'],
  ['on_accept', 'PLAIN', 'accept'],
];

const BIONIC_HOOKS = [
  ['on_open', 'PLAIN', '__open_2 __openat_2'],
  ['on_close', 'PLAIN', 'android_fdsan_close_with_tag close'],
  ['on_wait', 'PLAIN', 'ioctl'], // Binder
];

// At the gate the agent also follows the program's children and sees its end, and it can patch
// glibc's inner functions, which are too short for that while threads run.
const GATE_HOOKS = [
  ['on_transfer', 'PLAIN', '__read_nocancel'],
  ['on_transfer', 'WRITES', '__write_nocancel'],
  ['on_transfer', 'POSITIONED', '__pread64_nocancel'],
  ['on_open', 'PLAIN', '__open_nocancel __open64_nocancel'],
  ['on_close', 'PLAIN', '__close_nocancel'],
  ['on_fork', 'PLAIN', 'fork'],
  ['on_wake', 'PLAIN', 'posix_spawn posix_spawnp'],
  ['on_exec', 'PLAIN', 'execve fexecve'],
  ['on_exec', 'AT', 'execveat'],
  ['on_exit', 'PLAIN', '_exit'],
  ['on_unmap', 'PLAIN', 'munmap'],
];

// Without these the trace would be wrong, not merely coarser in its timing.
const ESSENTIAL = /on_(transfer|sendfile|copy_range|splice|open|close|sync|delete|connect|accept|exec)/;

/** One entry for each address, since an alias that is hooked again counts twice. */
function findTargets(libc, table) {
  const targets = new Map();
  for (const [hook, variant, names] of table) {
    for (const name of names.split(/\s+/)) {
      const address = libc.findExportByName(name);
      if (address && !targets.has(String(address))) {
        targets.set(String(address), { name, address, hook, variant });
      }
    }
  }
  return [...targets.values()];
}

function hookAll(targets, install) {
  targets.forEach((target, i) => {
    try {
      install(target, i);
    } catch (error) {
      if (ESSENTIAL.test(target.hook)) throw new Error(`${target.name}() cannot be hooked: ${error.message}`);
    }
  });
}
