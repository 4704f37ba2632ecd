// Runs inside the engine's page and reports what is on it. It changes nothing that the page shows or sends.
const LANDMARKS =
  "nav, aside, header, footer, [role=navigation], [role=banner], [role=complementary], [role=contentinfo]";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
const NOTICES = `${DIALOGS}, [role=alert], .toast, .error, .error-message, .modal`;
const LONGEST_NOTICE = 600; // characters; more than this is content
const ECHO_LABEL = 24; // letters beside the echoed question, for a name and a time

const resolved = new Map(); // selectors that only Playwright can match, and what it found
const foreign = new Set();
let scopes = [document];
let before = null; // each element's own text when the question was sent; null after a navigation
let sawBusy = false;
let doneBefore = 0;
const closeCodes = {}; // by a WebSocket's address

const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
const childrenOf = (node) => {
  const slotted = node.assignedNodes?.() ?? [];
  return slotted.length ? slotted : [...(node.shadowRoot ?? node).childNodes];
};
const lineage = (node) => (node ? [node, ...lineage(parentOf(node))] : []);
const holds = (outer, inner) => lineage(inner).includes(outer);
const outermost = (nodes) => {
  const all = new Set(nodes);
  return [...all].filter((node) => !lineage(parentOf(node)).some((above) => all.has(above)));
};
const follows = (node, earlier) => {
  const [a, b] = [lineage(node).reverse(), lineage(earlier).reverse()];
  const fork = a.findIndex((step, depth) => step !== b[depth]);
  if (fork < 1 || !b[fork]) return false;
  const siblings = childrenOf(a[fork - 1]);
  return siblings.indexOf(a[fork]) > siblings.indexOf(b[fork]);
};

const textOf = (node) => {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  return /^(script|style|#comment)$/i.test(node.nodeName) ? "" : childrenOf(node).map(textOf).join("");
};
const words = (node) => textOf(node).replace(/\s+/g, " ").trim();
const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const ownText = (node) => childrenOf(node).map((child) => (child.nodeType === Node.TEXT_NODE ? child.data : "")).join("");
const ownState = (node) => ownText(node) + (node.getAttribute("href") ?? "");
const isNew = (node) => before?.get(node) !== ownState(node);

const isDrawn = (node) =>
  getComputedStyle(node).display === "contents"
    ? isDrawn(parentOf(node))
    : node.checkVisibility({ visibilityProperty: true });
const isVisible = (node) => {
  const box = node.getBoundingClientRect();
  return isDrawn(node) && ((box.width > 0 && box.height > 0) || [...node.children].some(isVisible));
};

function findScopes() {
  scopes = [document];
  for (const scope of scopes)
    for (const node of scope.querySelectorAll("*")) if (node.shadowRoot) scopes.push(node.shadowRoot);
}

const query = (css) => scopes.flatMap((scope) => [...scope.querySelectorAll(css)]);

function match(selector) {
  if (resolved.has(selector)) return resolved.get(selector).filter((node) => node.isConnected);
  // The browser's own matching stops at a shadow root; Playwright's goes through.
  if (scopes.length > 1 && /[ >]/.test(selector)) foreign.add(selector);
  try {
    return query(selector);
  } catch {
    foreign.add(selector);
    return [];
  }
}

const matchAll = (selectors) => selectors.flatMap(match);
const anyVisible = (selectors) => matchAll(selectors).some(isVisible);

/** The first place where the conversation shows the question. */
function findEcho({ question, keys }) {
  const wanted = letters(question);
  if (!wanted) return null;
  const boxes = matchAll(keys.prompt_box);
  const search = (node) => {
    if (node.nodeType !== Node.ELEMENT_NODE || boxes.includes(node)) return null;
    if (node.matches(`${LANDMARKS}, a, button, textarea`)) return null;
    const text = letters(textOf(node));
    if (!text.includes(wanted)) return null;
    for (const child of childrenOf(node)) {
      const found = search(child);
      if (found) return found;
    }
    const fits = text.length <= wanted.length + ECHO_LABEL && !boxes.some((box) => holds(node, box));
    return fits && isNew(node) && isDrawn(node) ? node : null;
  };
  return document.body && search(document.body);
}

/** The answer nodes that reply to this question, as opposed to greetings and to the question itself. */
function findReply(asked) {
  const echo = findEcho(asked);
  const seen = [];
  for (const selector of asked.keys.answer) {
    const all = outermost(match(selector).filter(isDrawn));
    seen.push(...all);
    const old = [...asked.old];
    let fresh = all.filter((node) => {
      const index = old.indexOf(words(node));
      if (index >= 0) old.splice(index, 1);
      return index < 0;
    });
    if (echo) {
      const later = fresh.filter((node) => !follows(echo, node));
      // A page may put the reply on top, but a greeting that changed with no sign of work is not one.
      fresh = later.length ? later : fresh.filter((node) => sawBusy || !before?.get(node)?.trim());
      if (fresh.length && holds(fresh[0], echo)) {
        const rest = letters(words(fresh[0])).replace(letters(asked.question), "");
        if (/^(you|user|me|human)?(\d{3,6}([ap]m)?)?$/.test(rest) || (fresh.length > 1 && rest.length <= ECHO_LABEL)) fresh.shift();
      }
    }
    if (!fresh.length) continue;
    let turn = outermost(matchAll(asked.keys.turn)).find((node) => holds(node, fresh.at(-1)));
    // With nothing else to tell the reply from earlier ones, the page's own division into articles does.
    if (!before && !echo) turn ??= fresh.at(-1).closest("article, [role=article]");
    return { echo, seen, turn, blocks: turn ? fresh.filter((node) => holds(turn, node)) : fresh };
  }
  return { echo, seen, blocks: [] };
}

function findNotices({ keys }, { echo, seen }) {
  const conversation = [echo, ...seen, ...matchAll(keys.prompt_box)];
  return query(NOTICES).filter(
    (node) =>
      isVisible(node) &&
      node.offsetWidth !== 1 && // not one of those that only announce the title to a screen reader
      words(node).length < LONGEST_NOTICE &&
      !conversation.some((part) => part && holds(node, part)) &&
      (node.matches("[role=alert]") || !seen.some((part) => holds(part, node))),
  );
}

function isDone({ keys }, { blocks, turn }) {
  const marks = matchAll(keys.done).filter(isDrawn);
  doneBefore = Math.min(doneBefore, marks.length);
  const last = blocks.at(-1);
  if (!last) return false;
  const own = marks.some((mark) => holds(mark, last) || holds(last, mark) || follows(mark, last));
  // The user's turn can have the same buttons as the reply's.
  return marks.length > doneBefore && (own || !turn);
}

function look(asked) {
  findScopes();
  const { keys } = asked;
  const reply = findReply(asked);
  const notices = findNotices(asked, reply);
  const shown = {};
  for (const [key, selectors] of Object.entries(keys)) {
    const outsideReply = (node) => !reply.blocks.some((block) => holds(block, node));
    const counts = (node) => isVisible(node) && (!["challenge", "password"].includes(key) || outsideReply(node));
    const found = selectors.filter((selector) => match(selector).some(counts));
    if (found.length) shown[key] = found[0];
  }
  sawBusy ||= "busy" in shown;
  const sources = [...reply.blocks.flatMap((block) => [...block.querySelectorAll("a")]), ...matchAll([...keys.citations, ...keys.cards, ...keys.chips])];
  const isBare = !shown.prompt_box && !shown.no_answer && !reply.seen.length && !reply.echo;
  const page = isBare ? (document.body?.innerText ?? "") : "";
  return {
    foreign: [...foreign],
    shown,
    title: document.title,
    texts: [...new Set(reply.seen)].map(words),
    reply: reply.blocks.map(words).join("\n"),
    sources: sources.map((node) => node.getAttribute("href")).join(" "),
    saw_busy: sawBusy,
    close_codes: closeCodes,
    idle_seconds: window[Symbol.for("driftfloor idle seconds")]?.() ?? 0,
    done: isDone(asked, reply),
    notices: [...notices.map((node) => node.innerText), ...(page && page.length < LONGEST_NOTICE ? [page] : [])],
    dialogs: notices.filter((node) => node.matches(DIALOGS)).map((node) => node.innerText),
  };
}

/** Only the page learns whether a WebSocket was closed in good order or cut. */
function noteCloseCodes() {
  function note({ code }) {
    closeCodes[this.url] = code;
  }
  const once = (socket) => (socket.addEventListener("close", note), socket); // a second time adds nothing
  WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
    apply: (send, socket, values) => Reflect.apply(send, once(socket), values),
  });
  window.WebSocket = new Proxy(WebSocket, { construct: (...values) => once(Reflect.construct(...values)) });
}

/** Called just before sending. Returns the page's lines, which outlive a navigation in the caller. */
function remember({ keys }) {
  findScopes();
  before = new Map(query("*").map((node) => [node, ownState(node)]));
  doneBefore = matchAll(keys.done).filter(isDrawn).length;
  sawBusy = false;
  noteCloseCodes();
  // A busy mark can come and go between two looks.
  const watcher = new MutationObserver(() => (sawBusy ||= anyVisible(keys.busy)));
  for (const scope of scopes) watcher.observe(scope, { subtree: true, childList: true, attributes: true });
  return [...new Set(query("body *:not(script, style)").map((node) => ownText(node).trim()))];
}

function supply(selector, nodes) {
  resolved.set(selector, nodes);
}
