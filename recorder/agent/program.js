// The agent's entry on a computer.

rpc.exports.start = options => startNative(options).unhooked;
