// The agent's entry on a computer, where the process waits at the gate.

/**
 * A plain jump to the hook. Interceptor keeps a stack of open
 * calls, which a vfork child that execs leaves out of order, and it hides calls in signal handlers.
 */
function detour(stub, { address, code, original }) {
  const moved = stub.add(32);
  writeCode(stub, 32, writer => processor.jumpFar(writer, code));
  writeCode(moved, STUB_BYTES - 32, writer => {
    const relocator = new processor.Relocator(address, writer);
    let bytes = 0;
    while (bytes < processor.jumpBytes) {
      bytes = relocator.readOne();
      if (bytes === 0) throw new Error('its code is too short');
    }
    relocator.writeAll();
    if (!relocator.eoi) processor.jump(writer, address.add(bytes));
  });
  original.writePointer(moved);
  writeCode(address, processor.jumpBytes, writer => processor.jump(writer, stub));
}

rpc.exports.start = options => {
  const { libc, module, targets } = prepareAgent(options);
  if (options.alone) new NativeFunction(module.note_alone, 'void', [])();
  const nearby = { near: targets[0].address, maxDistance: processor.reach };
  const stubs = allocateCode(targets.length * STUB_BYTES, nearby);
  hookAll(targets, (target, i) => detour(stubs.add(i * STUB_BYTES), target));
  // vfork returns twice, so nothing can be wrapped around it.
  Interceptor.attach(libc.getExportByName('vfork'), module.end_burst);
  Interceptor.flush();
  const closeLater = new NativeFunction(module.close_later, 'void', ['int']);
  numbersIn('/proc/self/fd').filter(fd => Cloak.hasFileDescriptor(fd)).forEach(fd => closeLater(fd));
};
