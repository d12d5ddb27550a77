// Compiles the C files for this processor inside the recorded process. SOURCE comes from source.py.

const PROCESSORS = {
  x64: {
    constants: {
      SYS_read: 0, SYS_close: 3, SYS_fstat: 5, SYS_lseek: 8, SYS_mmap: 9, SYS_munmap: 11,
      SYS_getpid: 39, SYS_getpeername: 52, SYS_getsockopt: 55, SYS_clone: 56, SYS_fcntl: 72,
      SYS_getppid: 110, SYS_gettid: 186, SYS_futex: 202, SYS_getdents64: 217,
      SYS_clock_gettime: 228, SYS_openat: 257, SYS_readlinkat: 267,
      SYS_nanosleep: 35, SYS_exit: 60, SYS_shutdown: 48, SYS_tgkill: 234, SYS_rt_sigaction: 13,
      SYS_getrusage: 98, SYS_statx: 332, O_NOFOLLOW: 0x20000, STAT_MODE_AT: 24, STAT_RDEV_AT: 40,
    },
    Writer: globalThis.X86Writer,
    Relocator: globalThis.X86Relocator,
    jumpBytes: 5,
    reach: 2 ** 30,
    jump: (writer, to) => writer.putJmpAddress(to),
    jumpFar: (writer, to) => writer.putJmpAddress(to),
    systemCall(writer) {
      const order = ['rax', 'rdi', 'rsi', 'rdx', 'rcx'];
      order.slice(0, -1).forEach((to, i) => writer.putMovRegReg(to, order[i + 1]));
      writer.putMovRegReg('r10', 'r8');
      writer.putMovRegReg('r8', 'r9');
      writer.putMovRegRegOffsetPtr('r9', 'rsp', 8);
      writer.putBytes([0x0f, 0x05]); // syscall
      writer.putRet();
    },
  },
  arm64: {
    constants: {
      SYS_read: 63, SYS_close: 57, SYS_fstat: 80, SYS_lseek: 62, SYS_mmap: 222, SYS_munmap: 215,
      SYS_getpid: 172, SYS_getpeername: 205, SYS_getsockopt: 209, SYS_clone: 220, SYS_fcntl: 25,
      SYS_getppid: 173, SYS_gettid: 178, SYS_futex: 98, SYS_getdents64: 61,
      SYS_clock_gettime: 113, SYS_openat: 56, SYS_readlinkat: 78,
      SYS_nanosleep: 101, SYS_exit: 93, SYS_shutdown: 210, SYS_tgkill: 131, SYS_rt_sigaction: 134,
      SYS_getrusage: 165, SYS_statx: 291, O_NOFOLLOW: 0x8000, STAT_MODE_AT: 16, STAT_RDEV_AT: 32,
    },
    Writer: globalThis.Arm64Writer,
    Relocator: globalThis.Arm64Relocator,
    jumpBytes: 4,
    reach: 2 ** 26,
    jump: (writer, to) => writer.putBImm(to),
    jumpFar(writer, to) {
      writer.putLdrRegAddress('x16', to);
      writer.putBrReg('x16');
    },
    systemCall(writer) {
      writer.putMovRegReg('x8', 'x0');
      for (let i = 0; i < 6; i++) writer.putMovRegReg(`x${i}`, `x${i + 1}`);
      writer.putInstruction(0xd4000001); // svc 0
      writer.putRet();
    },
  },
};

const AGENT_BYTES = 65536;
const STUB_BYTES = 128;
const processor = PROCESSORS[Process.arch];
const kept = []; // Frida frees memory and code when their last reference goes

function keep(thing) {
  kept.push(thing);
  return thing;
}

function writeCode(address, size, write) {
  Memory.patchCode(address, size, code => {
    const writer = new processor.Writer(code, { pc: address });
    write(writer);
    writer.flush();
  });
}

function allocateCode(size, options = {}) {
  const rounded = Math.ceil(size / Process.pageSize) * Process.pageSize;
  const code = keep(Memory.alloc(rounded, options));
  Memory.protect(code, rounded, 'r-x');
  return code;
}

function findLibc() {
  const libc = ['libc.so.6', 'libc.so'].map(Process.findModuleByName).find(Boolean);
  if (!libc) throw new Error('it uses neither glibc nor bionic');
  return libc;
}

function compile(libc, targets, originals) {
  const android = libc.name === 'libc.so';
  const raw = allocateCode(STUB_BYTES);
  writeCode(raw, STUB_BYTES, processor.systemCall);
  const symbols = { raw, originals, agent: keep(Memory.alloc(AGENT_BYTES)) };
  for (const name of ['clock_gettime', 'pthread_getspecific', 'pthread_setspecific', 'pthread_key_create']) {
    // Before glibc 2.34 the thread functions are in a library of their own.
    symbols[name] = libc.findExportByName(name) ?? Module.load('libpthread.so.0').getExportByName(name);
  }
  symbols.libc_thread_count = libc.findExportByName('__nptl_nthreads') ?? keep(Memory.alloc(4));
  symbols.errno_location = libc.getExportByName(android ? '__errno' : '__errno_location');
  const constants = Object.entries({ ...processor.constants, ANDROID: Number(android) });
  const source = [
    ...constants.map(([name, value]) => `#define ${name} ${value}`),
    SOURCE,
    ...targets.map(({ hook, variant }, i) => `HOOK(${i}, ${hook}, ${variant})`),
  ];
  return keep(new CModule(source.join('\n'), symbols));
}

/** The numbers that name the entries of a folder of /proc. */
function numbersIn(path) {
  const [opendir, readdir, closedir] = ['opendir', 'readdir', 'closedir'].map(
    name => new NativeFunction(Module.getGlobalExportByName(name), 'pointer', ['pointer']));
  const folder = opendir(Memory.allocUtf8String(path));
  const names = [];
  for (let entry = readdir(folder); !entry.isNull(); entry = readdir(folder)) {
    names.push(entry.add(19).readCString());
  }
  closedir(folder);
  return names.map(Number).filter(Number.isInteger);
}

/**
 * Compiles the agent and opens its log: with a `gate` the file `log`, else a ring of its own.
 * Each target gets the address of its `code`, and of the `original` through which that calls on.
 */
function prepareAgent({ log = '', gate = '', capacity }) {
  if (!processor) throw new Error(`it is a ${Process.arch} process, and the agent needs x64 or arm64`);
  const libc = findLibc();
  const own = libc.name === 'libc.so' ? BIONIC_HOOKS : GLIBC_HOOKS;
  const targets = findTargets(libc, [...HOOKS, ...own, ...(gate ? GATE_HOOKS : [])]);
  const originals = keep(Memory.alloc(targets.length * Process.pointerSize));
  const module = compile(libc, targets, originals);
  targets.forEach((target, i) => {
    target.code = module[`hook_${i}`];
    target.original = originals.add(i * Process.pointerSize);
  });
  const start = new NativeFunction(module.start, 'pointer', ['pointer', 'pointer', 'long']);
  const header = start(Memory.allocUtf8String(log), Memory.allocUtf8String(gate), capacity);
  if (header.isNull()) throw new Error('it cannot map the memory for the log');
  const ignore = new NativeFunction(module.ignore_thread, 'void', ['int']);
  numbersIn('/proc/self/task').filter(tid => Cloak.hasThread(tid)).forEach(tid => ignore(tid));
  return { libc, module, header, targets };
}
