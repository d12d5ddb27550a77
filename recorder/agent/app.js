// Hooks a running app. Frida takes the hooks out again when the host goes, for whatever reason.

const LOST_AT = 24;
const DRAIN_RECORDS = 16384;
let agent;

rpc.exports = {
  /** Returns the boot clock. A process that began during the recording keeps the CPU that it has used. */
  start(resident, newborn) {
    agent = {
      header: ptr(resident.header),
      drain: new NativeFunction(ptr(resident.drain), 'int', ['pointer', 'int']),
      sample: new NativeFunction(ptr(resident.sample), 'void', ['int']),
      clock: new NativeFunction(ptr(resident.clock), 'int64', []),
      buffer: Memory.alloc(DRAIN_RECORDS * CONSTANTS.RECORD_BYTES),
    };
    agent.sample(newborn ? CONSTANTS.OP_SAMPLE : CONSTANTS.OP_WOKE);
    hookAll(resident.targets, ({ address, code, original }) => {
      // Inside a replacement, Interceptor leads a call of the same address to the real function.
      ptr(original).writePointer(ptr(address));
      Interceptor.replace(ptr(address), ptr(code));
    });
    Interceptor.flush();
    return String(agent.clock());
  },

  async startJava(bridge, hooks, api) {
    const report = change => send({ ...change, t: String(agent.clock()) });
    const failed = hookJava(Script.evaluate('/java-bridge.js', bridge), hooks, api, report);
    await new Promise(resolve => setTimeout(resolve)); // the bridge may put its hooks in on the next tick
    return failed;
  },
};

// A message, not a call: Android may freeze the process for minutes, and the answer must not be lost.
recv('drain', function drain({ sample }) {
  recv('drain', drain);
  const t = String(agent.clock());
  if (sample) agent.sample(CONSTANTS.OP_SAMPLE);
  for (let more = true; more;) {
    const count = agent.drain(agent.buffer, DRAIN_RECORDS);
    const lost = !agent.header.add(LOST_AT).readPointer().isNull();
    more = count === DRAIN_RECORDS && !lost;
    send({ more, lost, t }, agent.buffer.readByteArray(count * CONSTANTS.RECORD_BYTES));
  }
});
