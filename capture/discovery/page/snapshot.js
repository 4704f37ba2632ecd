// Runs inside the page, after look.js: describes every element as it is drawn now. It changes nothing.
// snapshots.py reads the result. To keep it small, what is false or absent is left out.
const NOT_DESCRIBED = /^(head|script|style|noscript|template|link|meta)$/;
const CONTENT_NOT_DESCRIBED = /^(svg|textarea|select|iframe|object|canvas|video|audio)$/;
const TEXT_INPUT = /^(text|search)$/;
const LONGEST_ATTRIBUTE = 4000; // characters; a list of sources fits, and an embedded picture does not

// An element keeps its number for as long as it lives. Those of the next document start elsewhere.
const numbers = new WeakMap();
let nextNumber = Math.floor(performance.timeOrigin % 1e8) * 1e7;

function numberOf(element) {
  if (!numbers.has(element)) numbers.set(element, nextNumber++);
  return numbers.get(element);
}

function attributesOf(element) {
  const kept = [...element.attributes].filter(({ name }) => /^[a-z][\w-]*$/.test(name) && !/^(style$|on)/.test(name));
  return Object.fromEntries(kept.map(({ name, value }) => [name, value.slice(0, LONGEST_ATTRIBUTE)]));
}

function appearanceOf(element) {
  if (!isDrawn(element)) return undefined;
  const style = getComputedStyle(element);
  const box = element.getBoundingClientRect();
  const isCutOff = style.overflow !== "visible" || style.clip !== "auto" || style.clipPath !== "none";
  const isOffPage = style.position === "absolute" && box.right < 0;
  return {
    visible: isVisible(element) || undefined,
    inline: /^(inline|contents|ruby|math)/.test(style.display) || undefined,
    for_screen_readers: (box.width <= 1 && box.height === 1 && isCutOff) || isOffPage || undefined,
    clickable: style.cursor === "pointer" || undefined,
    font_size: parseFloat(style.fontSize),
    colour: style.color,
  };
}

/** What there is to know of an element that takes text. */
function fieldOf(element) {
  const isEditor = element.isContentEditable && !element.parentElement?.isContentEditable;
  const isInput = element.localName === "input" && TEXT_INPUT.test(element.type);
  if (!isEditor && !isInput && element.localName !== "textarea") return undefined;
  const box = element.getBoundingClientRect();
  return {
    value: element.value ?? element.innerText,
    label: [...(element.labels ?? [])].map(words).join(" "),
    is_locked: Boolean(element.disabled || element.readOnly),
    width: Math.round(box.width),
    bottom: Math.round(box.bottom),
  };
}

/** Lists the elements and texts in the order in which they are drawn, through open shadow roots. */
function describePage(selectors) {
  findScopes();
  const matched = new Map();
  for (const selector of selectors)
    for (const element of match(selector)) matched.set(element, [...(matched.get(element) ?? []), selector]);

  const entries = [];
  const describe = (node, parent) => {
    if (node.nodeType === Node.TEXT_NODE) entries.push({ parent, text: node.data });
    if (node.nodeType !== Node.ELEMENT_NODE || NOT_DESCRIBED.test(node.localName)) return;
    entries.push({
      parent,
      number: numberOf(node),
      tag: node.localName,
      attributes: attributesOf(node),
      // A slotted element is drawn inside its slot, but selectors find it under its own parent.
      owner: node.assignedSlot ? numberOf(node.parentElement) : undefined,
      place: [...node.parentNode.children].indexOf(node) + 1,
      is_last: !node.nextElementSibling,
      appearance: appearanceOf(node),
      field: fieldOf(node),
      matched: matched.get(node),
    });
    if (!CONTENT_NOT_DESCRIBED.test(node.localName)) for (const child of childrenOf(node)) describe(child, numberOf(node));
  };
  describe(document.documentElement, null);
  return JSON.stringify({ url: document.baseURI, entries });
}

/** Those of the selectors that only Playwright can match. */
function foreignAmong(selectors) {
  findScopes();
  matchAll(selectors);
  return [...foreign];
}
