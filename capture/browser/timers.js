// Runs before a page's own scripts, and keeps a list of its timers, which go on working as before.
// With no timer due and no request under way, a page cannot change, and there is no need to wait for it.
(() => {
  const due = new Map(); // by a timer's id, when it may next run
  const around = (name, apply) => (window[name] = new Proxy(window[name], { apply }));
  const noteUntilRun = (keyOf, delayOf) => (start, self, [action, ...rest]) => {
    const run = function (...values) {
      due.delete(keyOf(id));
      return action.apply(this, values);
    };
    const id = Reflect.apply(start, self, [typeof action === "function" ? run : action, ...rest]);
    due.set(keyOf(id), performance.now() + delayOf(rest));
    return id;
  };
  const forget = (keyOf) => (stop, self, [id]) => (due.delete(keyOf(id)), Reflect.apply(stop, self, [id]));
  const [timer, frame, idle] = ["timer", "frame", "idle"].map((kind) => (id) => `${kind} ${id}`);

  around("setTimeout", noteUntilRun(timer, ([delay]) => Number(delay) || 0));
  around("requestAnimationFrame", noteUntilRun(frame, () => 0));
  around("requestIdleCallback", noteUntilRun(idle, () => 0));
  around("setInterval", (start, self, values) => {
    const id = Reflect.apply(start, self, values);
    due.set(timer(id), 0);
    return id;
  });
  around("clearTimeout", forget(timer));
  around("clearInterval", forget(timer));
  around("cancelAnimationFrame", forget(frame));
  around("cancelIdleCallback", forget(idle));

  const FAR_OFF_SECONDS = 3600; // stands for "never", which JSON cannot hold
  window[Symbol.for("driftfloor idle seconds")] = () => {
    const isAnimated = document.getAnimations().some((each) => each.playState === "running");
    if (isAnimated || document.readyState !== "complete") return 0;
    const soonest = [...due.values()].reduce((a, b) => Math.min(a, b), Infinity);
    return Math.min(Math.max((soonest - performance.now()) / 1000, 0), FAR_OFF_SECONDS);
  };
})();
