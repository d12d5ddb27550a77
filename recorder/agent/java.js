// Hooks on Android's Java classes; java_hooks.py lists the methods. A handler runs after the real
// method and gives the changes of state. One that repeats is harmless, so overloads may call each other.

const LOCK_LEVELS = { 1: 'partial', 6: 'dim', 10: 'bright', 26: 'full', 32: 'proximity', 64: 'doze', 128: 'draw' };
const SCAN_MODES = { '-1': 'opportunistic', 0: 'low_power', 1: 'balanced', 2: 'low_latency' };
const UNLIMITED_UPDATES = 2 ** 31 - 1;
const WALL_CLOCK_ALARMS = [0, 1];

function javaHandlers(Java, api) {
  const Objects = Java.use('java.util.Objects');
  const keyOf = object => String(Objects.hashCode(object));
  const on = (key, resource, more = {}) => [{ key, resource, ...more }];
  const off = key => [{ key }];

  function location(provider, request, receiver) {
    const updates = api >= 31 ? request.getMaxUpdates() : request.getNumUpdates();
    // Such a request ends with its last fix, which only the system sees.
    if (updates !== UNLIMITED_UPDATES) return [];
    const interval = Number(api >= 31 ? request.getIntervalMillis() : request.getInterval());
    const limit = api >= 31 ? { forMs: Number(request.getDurationMillis()) }
      : api === 30 ? { forMs: Number(request.getExpireIn()) } : { untilMs: Number(request.getExpireAt()) };
    // From Android 12 a listener may have one request with each provider.
    const key = `${keyOf(receiver)}/${api >= 31 ? provider : ''}`;
    return on(key, `${provider}/${keyOf(receiver)}`, { intervalUs: interval * 1000, ...limit });
  }

  function scan(mode, receiver) {
    return on(keyOf(receiver), `${SCAN_MODES[mode] ?? SCAN_MODES[0]}/${keyOf(receiver)}`);
  }

  return {
    lock(lock) {
      const resource = `${LOCK_LEVELS[lock.mFlags.value & 0xffff] ?? 'partial'}/${lock.mTag.value}`;
      return lock.isHeld() ? on(keyOf(lock), resource) : [{ key: keyOf(lock), was: resource }];
    },
    locationOld: (_, [request, listener, , intent]) => location(request.getProvider(), request, listener ?? intent),
    locationByRequest: (_, args) => args[0] ? location(args[0].getProvider(), args[0], args.at(-1)) : [],
    locationByProvider: (_, args) => location(args[0], args[1], args.at(-1)),
    // Only an exact alarm goes off when it says; for the others the system picks the moment.
    alarm(_, [type, at, window, interval, , intent, listener]) {
      const key = keyOf(intent ?? listener);
      if (Number(window) !== 0 || Number(interval) !== 0) return off(key);
      const due = WALL_CLOCK_ALARMS.includes(type) ? { forMs: Number(at) - Date.now() } : { untilMs: Number(at) };
      return on(key, `alarm/${key}`, due);
    },
    sensorOn(_, [listener, sensor, periodUs], registered) {
      if (!registered) return [];
      const key = `${keyOf(listener)}/${keyOf(sensor)}`;
      return on(key, `${sensor.getStringType().split('.').at(-1)}/${keyOf(listener)}`, { intervalUs: periodUs });
    },
    sensorOff: (_, [listener, sensor]) => off(sensor ? `${keyOf(listener)}/${keyOf(sensor)}` : keyOf(listener)),
    scanDefault: (_, [callback]) => scan(0, callback),
    scan: (_, [, settings, receiver], error) => (error ? [] : scan(settings.getScanMode(), receiver)),
    readerOn: (_, [activity]) => on(`${keyOf(activity)}/reader`, 'reader/nfc'),
    readerOff: (_, [activity]) => off(`${keyOf(activity)}/reader`),
    dispatchOn: (_, [activity]) => on(`${keyOf(activity)}/dispatch`, 'dispatch/nfc'),
    dispatchOff: (_, [activity]) => off(`${keyOf(activity)}/dispatch`),
    tagOn: tag => on(keyOf(tag), 'tag/nfc'),
    tagOff: tag => off(keyOf(tag)),
    resumed: (_, [activity]) => on(keyOf(activity), ''),
    paused: (_, [activity]) => [{ key: keyOf(activity), was: '' }, { kind: 'nfc', key: keyOf(activity) }],
    ended: (_, [receiver]) => off(keyOf(receiver)),
    allEnded: () => off(''),
  };
}

/** Returns the reason for each kind that could not be hooked, or null if the process runs no Java. */
function hookJava(Java, hooks, api, report) {
  if (!Java.available) return null;
  const failed = {};
  Java.performNow(() => {
    const handlers = javaHandlers(Java, api);
    for (const { kind, owner, method, parameters, handler } of hooks) {
      try {
        const overload = Java.use(owner)[method].overload(...parameters);
        overload.implementation = function (...args) {
          const result = overload.apply(this, args);
          try {
            for (const change of handlers[handler](this, args, result)) report({ kind, ...change });
          } catch (error) {
            report({ kind, error: error.message });
          }
          return result;
        };
      } catch (error) {
        failed[kind] = `${owner}.${method}: ${error.message.split('\n')[0]}`;
      }
    }
  });
  return failed;
}
