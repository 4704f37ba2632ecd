// Runs inside the page, after snapshot.js: takes a snapshot whenever the page changes, since a busy
// mark can come and go between two visits from Python.
const SHORTEST_REST_MS = 10;
const REST_PER_MS_SPENT = 3; // the page keeps three quarters of its time for itself
const REST_PER_MS_RECORDED = 1 / 50; // so that a reply of minutes takes a few hundred snapshots

let recordedSelectors = null; // null until recording starts
let startedAt = 0;
let restUntil = 0;
let timer = null;
let latest = "";
let uncollected = [];
const observer = new MutationObserver(snapshotSoon);

function snapshotNow() {
  clearTimeout(timer);
  timer = null;
  const at = Date.now();
  const page = describePage(recordedSelectors);
  if (page !== latest) uncollected.push({ at, page });
  latest = page;
  for (const scope of scopes) observer.observe(scope, { subtree: true, childList: true, attributes: true, characterData: true });
  const rest = Math.max(SHORTEST_REST_MS, (Date.now() - at) * REST_PER_MS_SPENT, (at - startedAt) * REST_PER_MS_RECORDED);
  restUntil = Date.now() + rest;
}

function snapshotSoon() {
  if (Date.now() >= restUntil) snapshotNow();
  else timer ??= setTimeout(snapshotNow, restUntil - Date.now());
}

function startRecording(selectors) {
  if (recordedSelectors) return;
  recordedSelectors = selectors;
  startedAt = Date.now();
  snapshotNow();
  restUntil = 0;
}

/** Hands over the snapshots since the last call. */
function collect(selectors) {
  if (!recordedSelectors) startRecording(selectors);
  else snapshotSoon(); // styles and typed text change with no mutation
  const snapshots = uncollected;
  uncollected = [];
  return snapshots;
}
