// Runs inside the page, after look.js: picks the reply out of the page and writes it down.
// The HTML is built by hand, since sites that enforce Trusted Types refuse the DOM's own parsers.
const NEVER_KEPT = /^(script|style|noscript|template|link|meta|base|svg|iframe|object|embed|textarea|input|canvas|video|audio)$/;
// saved_page.py has the same list, to tell which selectors a saved page can follow.
const KEPT_ATTRIBUTE = /^(id|class|role|href|src|alt|title|type|target|lang|dir|hidden|open|start|(data|aria)-[\w-]+)$/;
const BLOCK_TAG = /<(div|p|[uod]l|li|table|pre|h[1-6]|section|article|aside|header|footer|nav|figure|blockquote|details|hr|form)[ >]/;
const MOST_WRAPPERS = 6; // between a reply's text and its container, in the deepest layout seen
const LONGEST_LABEL = 100; // characters; a model's name is shorter
// A line that was on the page before the question is left out, unless it is so short that it may recur by chance.
// After a navigation, nothing else tells the old from the new, so shorter lines count too.
const CHANCE_LINE = 11;
const CHANCE_LINE_AFTER_NAVIGATION = 3;

let pictured = [];
let omitted = new Set();
const opened = []; // source cards, which vanish when their chip is closed

const escapeHtml = (text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const elementsIn = (node) => childrenOf(node).filter((child) => child.nodeType === Node.ELEMENT_NODE);

/** The reply's own container and what came after it, so that a wrong citations selector can be put right later. */
function aroundReply({ keys }, { blocks, turn, echo, seen }) {
  if (turn) return [turn];
  const others = [echo, ...seen.filter((node) => !blocks.includes(node)), ...matchAll(keys.prompt_box)];
  const strangers = [...others, ...query(LANDMARKS).filter((node) => !before || !isNew(node))].filter(Boolean);
  const isOwn = (node) => node !== document.body && !strangers.some((other) => holds(node, other));
  return blocks.flatMap((block) => {
    let top = block;
    for (let room = before ? MOST_WRAPPERS : 1; room && isOwn(parentOf(top)) && !before?.has(parentOf(top)); room--) top = parentOf(top);
    const siblings = parentOf(top) ? elementsIn(parentOf(top)) : [];
    const later = siblings.slice(siblings.indexOf(top) + 1).filter(isOwn);
    return [top, ...(before ? later.flatMap(newParts) : later.slice(0, 1))];
  });
}

function newParts(node) {
  if (omitted.has(node) || node.matches(LANDMARKS) || NEVER_KEPT.test(node.localName) || !isDrawn(node)) return [];
  return isNew(node) && node !== document.body ? [node] : elementsIn(node).flatMap(newParts);
}

function drawnAs(node, inShell) {
  const style = getComputedStyle(node);
  if (style.display === "none" || (style.visibility !== "visible" && !inShell)) return ["hidden"];
  const flow = /^(inline|contents|ruby|math)/.test(style.display) ? "inline" : "block";
  return style.whiteSpaceCollapse === "collapse" ? [flow] : [flow, "pre"];
}

function write(node, plan, inside) {
  if (node.nodeType === Node.TEXT_NODE) return inside && !plan.stale.has(node.data.trim()) ? escapeHtml(node.data) : "";
  if (node.nodeType !== Node.ELEMENT_NODE || NEVER_KEPT.test(node.localName)) return "";
  const isWhole = plan.roots.has(node) || (inside && !plan.dropped(node));
  if (!isWhole && !plan.shells.has(node)) return "";
  const content = childrenOf(node).map((child) => write(child, plan, isWhole)).join("");
  // A parser would end a paragraph at its first block, which a script is free to put there.
  const tag = node.localName === "p" && BLOCK_TAG.test(content) ? "div" : node.localName.replace(/[^\w-]/g, "");
  const attributes = [...node.attributes]
    .filter(({ name, value }) => KEPT_ATTRIBUTE.test(name) && name !== "data-df" && !/^\s*(data|javascript):/i.test(value))
    .filter(({ name, value }) => isWhole || name === "class" || (/^(id|role|data-.*)$/.test(name) && /^[\w.: -]{0,80}$/.test(value)))
    .map(({ name, value }) => ` ${name}="${escapeHtml(value)}"`);
  const marks = [...drawnAs(node, !isWhole), ...(plan.old.has(node) ? ["old"] : []), ...(plan.matched.get(node) ?? [])];
  return `<${tag}${attributes.join("")} data-df="${marks.join(" ")}">${content}${/^(br|hr|img|wbr|col)$/.test(tag) ? "" : `</${tag}>`}`;
}

function numberMatches(selectors) {
  const matched = new Map();
  selectors.forEach((selector, number) => {
    for (const node of match(selector)) matched.set(node, [...(matched.get(node) ?? []), number]);
  });
  return matched;
}

function keepOpenCards({ keys, selectors }) {
  const cards = outermost(matchAll(keys.cards).filter(isDrawn));
  const plan = { roots: new Set(cards), shells: new Set(), old: new Set(), stale: new Set(), dropped: () => false };
  opened.push(...cards.map((card) => write(card, { ...plan, matched: numberMatches(selectors) }, true)));
}

function forgetOpenCards() {
  opened.length = 0;
}

function evidence(asked) {
  findScopes();
  const { keys } = asked;
  const reply = findReply(asked);
  const { blocks, echo, turn } = reply;
  const old = reply.seen.filter((node) => !blocks.some((block) => holds(block, node) || holds(node, block)));
  if (echo && !blocks.some((block) => holds(block, echo))) old.push(echo);
  const results = matchAll(keys.no_answer);
  omitted = new Set([...matchAll(keys.omit), ...matchAll(keys.prompt_box), ...results]);

  // Until the question is sent, all that the page shows belongs to the account.
  let parts = [];
  if (asked.sent && blocks.length) {
    const isOurs = (node) => isNew(node) && !old.some((other) => holds(other, node)) && !(echo && follows(echo, node) && !before);
    const elsewhere = matchAll([...keys.citations, ...keys.cards]).filter(isOurs);
    parts = [...aroundReply(asked, reply), ...elsewhere];
  } else if (asked.sent && document.body) parts = newParts(document.body);
  pictured = outermost([...parts, ...findNotices(asked, reply).filter((node) => asked.sent && isNew(node))]);

  // A label that is read from an attribute needs none of its content.
  const labels = matchAll(keys.model_label).filter((node) => blocks.length && words(node).length < LONGEST_LABEL);
  const roots = [...pictured, ...labels.filter((node) => !old.some((other) => holds(node, other)))];
  const isChrome = (node) => node.matches(LANDMARKS) || (!blocks.length && !isDrawn(node));
  const inReply = (node) => [turn, ...blocks].some((part) => part && holds(part, node));
  const dropped = (node) => omitted.has(node) || (isChrome(node) && !inReply(node) && !(blocks.length && before));
  for (const node of query(LANDMARKS)) if (dropped(node)) omitted.add(node);
  const plan = {
    roots: new Set(roots),
    shells: new Set([document.body, ...roots, ...blocks, ...results].flatMap(lineage)),
    old: new Set(old),
    matched: numberMatches(asked.selectors),
    // A page that was drawn anew shows its sidebar anew.
    stale: new Set(blocks.length ? [] : asked.lines.filter((line) => line.length > (before ? CHANCE_LINE : CHANCE_LINE_AFTER_NAVIGATION))),
    dropped,
  };
  const base = new URL(document.baseURI);
  return {
    url: base.origin + base.pathname,
    body: write(document.documentElement, plan, false) + opened.join(""),
    headless: navigator.userAgent.includes("Headless"),
  };
}

/** Makes all but the reply transparent, and gives the reply's place in the window. */
function frameReply() {
  const path = new Set(pictured.flatMap(lineage));
  const beside = [...path].filter((node) => !pictured.includes(node)).flatMap(elementsIn);
  for (const node of [...beside, ...omitted]) {
    if (path.has(node)) continue;
    node.style?.setProperty("transition", "none", "important");
    node.style?.setProperty("opacity", "0", "important");
  }
  const boxesOf = (node) => {
    const box = node.getBoundingClientRect();
    return box.width && box.height ? [box] : elementsIn(node).flatMap(boxesOf);
  };
  pictured[0]?.scrollIntoView({ block: "start", behavior: "instant" });
  const boxes = pictured.flatMap(boxesOf);
  if (!boxes.length) return null;
  const [x, y] = [Math.min(...boxes.map((box) => box.left)), Math.min(...boxes.map((box) => box.top))];
  const [right, bottom] = [Math.max(...boxes.map((box) => box.right)), Math.max(...boxes.map((box) => box.bottom))];
  return { x, y, width: right - x, height: bottom - y, room: innerHeight, left: scrollX, top: scrollY };
}
