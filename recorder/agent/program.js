// The agent's entry on a computer.

rpc.exports.start = options => {
  const { module, unhooked } = startNative(options);
  const closeLater = new NativeFunction(module.close_later, 'void', ['int']);
  numbersIn('/proc/self/fd').filter(fd => Cloak.hasFileDescriptor(fd)).forEach(fd => closeLater(fd));
  return unhooked;
};
