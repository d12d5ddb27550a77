// The part of the agent that stays in an app until its process ends, as threads may be inside its
// code long after the hooks have gone. app.js hooks the app with the addresses given here.

rpc.exports.prepare = options => {
  const { module, header, targets } = prepareAgent(options);
  return { header, targets, drain: module.drain, sample: module.sample_threads, clock: module.boot_time };
};
