// Which functions of libc get which hook of the C files. Only functions that do not call one
// another are listed, or their bytes would count twice. mmap is absent: a hook on it hangs Frida.

const HOOKS = [
  ['on_transfer', 'PLAIN', 'read __read_nocancel readv'],
  ['on_transfer', 'WRITES', 'write __write_nocancel writev'],
  ['on_transfer', 'POSITIONED', 'pread pread64 __pread64_nocancel preadv preadv64 preadv2'],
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
  ['on_open', 'PLAIN', 'open open64 openat openat64 __open_nocancel __open64_nocancel'],
  ['on_sync', 'PLAIN', 'fsync fdatasync'],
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
  ['on_close', 'PLAIN', 'close __close_nocancel'],
  ['on_delete', 'PLAIN', 'unlink'],
  ['on_accept', 'PLAIN', 'accept'],
];

// A pair names a function and the one to hook where the first is missing.
const BIONIC_HOOKS = [
  ['on_open', 'PLAIN', '__open_2 __openat_2'],
  ['on_close', 'PLAIN', 'android_fdsan_close_with_tag|close'],
];

// On a computer the agent also follows the program's children, and sees its end.
const PROCESS_HOOKS = [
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
      const address = name.split('|').map(one => libc.findExportByName(one)).find(Boolean);
      if (address && !targets.has(String(address))) {
        targets.set(String(address), { name, address, hook, variant });
      }
    }
  }
  return [...targets.values()];
}
