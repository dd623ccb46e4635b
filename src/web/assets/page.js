// Keeps the page current, filters it, opens cards, posts forms and moves the focus.
// All markup comes from the program, which has escaped the board's text.

const POLL_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 30000;
const TYPING_MILLISECONDS = 120;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} parent
 * @returns {T}
 */
function one(selector, type, parent = document) {
  const found = parent.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].filter((each) => each instanceof HTMLElement);
}

const root = document.documentElement;
const board = one("#board", HTMLElement);
const filter = one("#filter", HTMLInputElement);
const dialog = one("dialog", HTMLDialogElement);
const sheet = one("#sheet", HTMLElement);
const said = one("#said", HTMLElement);
const isLive = root.dataset.mode === "live";

// Redrawing

/**
 * The fields in or at `node` that the user has changed.
 * @param {Node} node
 * @returns {(HTMLInputElement | HTMLTextAreaElement)[]}
 */
function changedFields(node) {
  const fields = node instanceof Element ? [...node.querySelectorAll("input:not([type=checkbox]), textarea")] : [];
  return fields
    .filter((field) => field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement)
    .filter((field) => field.value !== field.defaultValue.replace(field instanceof HTMLInputElement ? /\n/g : /\r/g, ""));
}

/**
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  const key = node instanceof Element && (node.getAttribute("data-key") ?? node.getAttribute("id"));
  return `${node.nodeName} ${key || ""}`;
}

/**
 * Gives `parent` the children of `wanted`, by changing as few of its own as it can. A node that
 * stays keeps its scroll position, its selection, its focus and what was typed into it.
 * @param {Node} parent
 * @param {Node} wanted
 */
function patchChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  /** @type {(fresh: Node, fits: (old: Node) => boolean) => ChildNode | undefined} */
  const take = (fresh, fits) => {
    const candidates = spare.get(keyOf(fresh)) ?? [];
    const index = candidates.findIndex(fits);
    return index < 0 ? undefined : candidates.splice(index, 1)[0];
  };
  const fresh = [...wanted.childNodes];
  const unchanged = fresh.map((node) => take(node, (old) => old.isEqualNode(node)));
  const children = fresh.map((node, n) => unchanged[n] ?? patch(take(node, () => true), node));
  const unwanted = [...spare.values()].flat();
  unwanted.filter((old) => changedFields(old).length === 0).forEach((old) => old.remove());
  let next = parent.firstChild;
  for (const child of children) {
    while (next && unwanted.includes(next)) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Makes `old` like `fresh`, and returns it. What the script has filled in is left alone.
 * @param {ChildNode | undefined} old
 * @param {ChildNode} fresh
 * @returns {ChildNode}
 */
function patch(old, fresh) {
  if (!old) return fresh;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
  } else if (!old.matches("[data-src], [data-own]")) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    patchChildren(old, fresh);
  }
  return old;
}

/**
 * @param {HTMLElement} parent
 * @param {string} html
 */
function redraw(parent, html) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  const template = document.createElement("template");
  template.innerHTML = html;
  patchChildren(parent, template.content);
  if (!hadFocus || !(focused instanceof HTMLElement) || focused.matches(":focus")) return;
  // The focus follows a card that has moved, even to another column.
  const href = focused.getAttribute("href");
  const moved = focused.isConnected ? focused : all(parent, "a").findLast((link) => link.getAttribute("href") === href);
  moved?.focus({ preventScroll: true });
}

// Following the board

/** The version of the board that is shown, and the request that its columns answer. */
let shown = { tag: board.dataset.tag ?? "", url: "board?q=" };
/** The version of the board that the panels and the open card show. */
let restTag = "";
/** How many cards of each column to ask for, once the user has asked for more. */
let limit = "";
/** The timer that waits for a pause in typing. */
let typing = 0;

/**
 * Says that the page is current, or why it is not.
 * @param {string} text
 * @param {boolean} isStale
 */
function report(text, isStale) {
  for (const status of all(document, ".status")) {
    if (status.textContent !== text) status.textContent = text;
  }
  root.classList.toggle("stale", isStale);
}

/**
 * Makes a request. A server that does not answer counts as one that failed.
 * @param {string} url
 * @param {RequestInit} options
 * @returns {Promise<{status: number, text: string, headers: Headers}>}
 */
async function ask(url, options = {}) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS), ...options });
    return { status: response.status, text: await response.text(), headers: response.headers };
  } catch {
    return { status: 503, text: "the server does not answer", headers: new Headers() };
  }
}

/**
 * Fills an element from the server. If that fails, it keeps what it has, or else says why.
 * @param {HTMLElement} element
 * @param {string} url
 * @returns {Promise<boolean>}
 */
async function load(element, url) {
  const { status, text } = await ask(url);
  if (status === 200) redraw(element, text);
  else if (element.childElementCount === 0) element.textContent = text;
  return status === 200;
}

/** @returns {string} */
function columnsUrl() {
  return `board?q=${encodeURIComponent(filter.value)}${limit && `&limit=${limit}`}`;
}

/** Asks for the columns, which the server sends only if they have changed. */
async function refreshColumns() {
  const url = columnsUrl();
  const { status, text, headers } = await ask(url, { headers: { "If-None-Match": url === shown.url ? shown.tag : "" } });
  if (url !== columnsUrl()) return;
  // Status 400 is for a filter that cannot be read.
  const isOut = status > 400;
  report(isOut ? `Not live: ${text}` : status === 400 ? `Filter: ${text}` : "Live", isOut);
  if (status !== 200) return;
  shown = { tag: headers.get("ETag") ?? "", url };
  redraw(board, text);
}

/** The panels take longer on a large board, so they come after everything else. */
async function refresh() {
  await refreshColumns();
  const slots = one("#slots", HTMLElement);
  if (root.matches(".stale")) return slots.replaceChildren();
  await load(slots, "slots");
  const tag = shown.tag;
  if (restTag === tag) return;
  const parts = [...all(sheet, "[data-live]"), one("#panels", HTMLElement)];
  let isWhole = true;
  for (const part of parts) isWhole = (await load(part, part.dataset.live ?? "")) && isWhole;
  if (isWhole) restTag = tag;
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

// Filtering a file

/**
 * Whether a card passes a term, by the rules of the server's filter.
 * @param {HTMLElement} card
 * @param {string} term
 * @param {string[]} terms
 * @returns {boolean}
 */
function passes(card, term, terms) {
  const fields = card.dataset.terms?.toLowerCase().split("\n") ?? [];
  const hasOwner = (/** @type {string} */ start) => fields.some((field) => field.startsWith(start.replace(/…$/, "")));
  if (/^(label|owner|priority):$/.test(term)) return true;
  if (term.startsWith("priority:")) return terms.some((any) => any.startsWith("priority:") && fields.includes(any));
  if (term.startsWith("label:")) return fields.includes(term);
  if (term.startsWith("owner:")) return hasOwner(term);
  const owner = terms.slice(0, terms.indexOf(term) + 1).join(" ").match(/owner:.*/)?.[0];
  const story = one(`#story-${card.dataset.key}`, HTMLTemplateElement).content;
  const texts = all(story, "h2, hgroup .id, .prose, blockquote");
  return (!!owner && hasOwner(owner)) || texts.some((each) => each.textContent?.toLowerCase().includes(term));
}

/** A file has no server, so it filters the cards that it contains. */
function filterHere() {
  const words = filter.value.toLowerCase().match(/(?:[^\s"]|"[^"]*"?)+/g) ?? [];
  const terms = words.map((term) => term.replaceAll('"', "").replace(/^priority:p/, "priority:"));
  for (const card of all(board, "[data-terms]")) card.hidden = !terms.every((term) => passes(card, term, terms));
  for (const lane of all(board, ".lane")) {
    const count = one("h2 b", HTMLElement, lane);
    const matches = all(lane, "li:not(.more, [hidden])").length;
    count.dataset.total ??= count.textContent ?? "";
    count.textContent = terms.length > 0 ? `${matches}` : count.dataset.total;
    lane.hidden = terms.length > 0 && matches === 0 && !lane.querySelector(".more");
  }
  one(".lanes", HTMLElement).classList.toggle("filtered", terms.length > 0);
  for (const folded of all(board, "#folded")) folded.toggleAttribute("open", terms.length > 0);
}

async function applyFilter() {
  clearTimeout(typing);
  if (isLive) await refreshColumns();
  else filterHere();
}

// The open card

/**
 * The pages that were left with something typed into them, by their address.
 * @type {Map<string, HTMLElement>}
 */
const drafts = new Map();

/**
 * A review's comment, followed by those on lines, each as `path:line: text`.
 * @param {Element} page
 * @returns {string}
 */
function reviewText(page) {
  const onLines = changedFields(page).filter((field) => field.dataset.place && field.value.trim());
  const summary = page.querySelector("form textarea");
  const parts = onLines.map((field) => `${field.dataset.place}: ${field.value.trim()}`);
  return [summary instanceof HTMLTextAreaElement ? summary.value.trim() : "", ...parts].filter(Boolean).join("\n\n");
}

/**
 * Makes the page at an address such as `#card-7k3m`, `#diff-7k3m`, or `#diff2-7k3m` for a second delivery.
 * @param {string} kind
 * @param {string} delivery
 * @param {string} id
 * @returns {Promise<HTMLElement>}
 */
async function newPage(kind, delivery, id) {
  const page = document.createElement("div");
  page.dataset.address = location.hash;
  if (isLive) {
    const url = `${kind}?id=${id}${delivery && `&delivery=${delivery}`}`;
    if (kind === "card" || kind === "history") page.dataset.live = url;
    await load(page, url);
  } else {
    const [found, other] = all(document, `template[id^="story-${id}" i]`);
    if (found && !other) redraw(page, found.innerHTML);
    else page.textContent = `This file does not hold ${id}; try git board show ${id}`;
  }
  return page;
}

/**
 * Takes the comments from the card's other diffs into this one's form, since their lines may be gone.
 * @param {HTMLElement} page
 */
function takeOverComments(page) {
  const card = page.querySelector(".review")?.getAttribute("data-card");
  for (const [address, other] of drafts) {
    if (!card || other === page || other.querySelector(".review")?.getAttribute("data-card") !== card) continue;
    one("form textarea", HTMLTextAreaElement, page).value += reviewText(other);
    drafts.delete(address);
  }
}

/** Empties the dialog, and keeps its page if something was typed there. */
function leavePage() {
  const page = sheet.firstElementChild;
  if (page instanceof HTMLElement && changedFields(page).length > 0) drafts.set(page.dataset.address ?? "", page);
  sheet.replaceChildren();
}

/** Opens the page that the address names, or closes the one that is open. */
async function showPage() {
  const address = location.hash;
  const [, kind, delivery = "", id = ""] = /^#(add$|card|history|diff|changes|edit)(\d*)(?:-([\w.-]+))?$/.exec(address) ?? [];
  if (!kind) return dialog.close();
  const page = drafts.get(address) ?? (await newPage(kind, delivery, id));
  if (location.hash !== address) return;
  leavePage();
  if (drafts.get(address) === page) restTag = "";
  takeOverComments(page);
  drafts.delete(address);
  sheet.append(page);
  if (!dialog.open) dialog.showModal();
  sheet.scrollTo(0, 0);
  (all(page, "input[name=title], .files")[0] ?? sheet).focus({ preventScroll: true });
}

/**
 * @param {string} address
 */
function goTo(address) {
  if (location.hash === address) showPage();
  else location.hash = address;
}

/**
 * Opens a box for a comment below a line of a diff.
 * @param {HTMLElement} line
 */
function commentOn(line) {
  if (!line.nextElementSibling?.matches("textarea")) {
    const box = document.createElement("textarea");
    const { old, new: number } = one("button", HTMLElement, line).dataset;
    const path = line.closest("[data-path]")?.getAttribute("data-path");
    box.dataset.place = number ? `${path}:${number}` : `${path}:${old} (removed)`;
    box.ariaLabel = box.placeholder = `Comment on ${box.dataset.place}`;
    box.dir = "auto";
    line.after(box);
  }
  if (line.nextElementSibling instanceof HTMLElement) line.nextElementSibling.focus();
}

/**
 * Posts a form. After a refusal, what was typed is still there.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function post(form, button) {
  const body = new URLSearchParams();
  const changed = changedFields(form).map((field) => field.name);
  const unchanged = all(form, "input:not([type=hidden]), textarea").map((field) => field.getAttribute("name"));
  for (const [name, value] of new FormData(form, button)) {
    if (changed.includes(name) || !unchanged.includes(name)) body.set(name, `${value}`);
  }
  const review = form.closest(".review");
  if (review) body.set("text", reviewText(review));
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  form.inert = true;
  // A write may wait for the remote, and giving up would not stop it.
  const { status, text, headers } = await ask(url, { method: "POST", body, signal: null });
  form.inert = false;
  one(".refusal", HTMLElement, form).textContent = status === 200 ? "" : text;
  if (status !== 200) return button?.focus();
  for (const field of changedFields(review ?? form)) field.value = field.defaultValue;
  for (const [address, page] of drafts) if (changedFields(page).length === 0) drafts.delete(address);
  const address = headers.get("Content-Location") ?? "";
  if (location.hash !== address) history.replaceState(null, "", address);
  if (!form.closest("[data-live]")) await showPage();
  said.innerHTML = text;
  await refresh();
}

// Keys and clicks

/**
 * Moves the focus among the cards.
 * @param {number} across
 * @param {number} down
 */
function move(across, down) {
  const lanes = all(board, ".lane")
    .map((lane) => all(lane, ".card").filter((card) => card.checkVisibility()))
    .filter((cards) => cards.length > 0);
  const lane = lanes.findIndex((cards) => cards.some((card) => card.matches(":focus")));
  const row = lanes[lane]?.findIndex((card) => card.matches(":focus")) ?? 0;
  const cards = lanes[lane < 0 ? 0 : lane + across] ?? [];
  cards[lane < 0 ? 0 : Math.min(row + down, cards.length - 1)]?.focus();
}

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (root.dataset.theme = isDark ? "light" : "dark"));
}

/**
 * Keeps a setting in the address, so that a link or a reload has it too.
 * @param {string} name
 * @param {string} value
 */
function remember(name, value) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.replaceState(null, "", url);
}

/** @type {Record<string, [number, number] | undefined>} */
const MOVES = { h: [-1, 0], l: [1, 0], k: [0, -1], j: [0, 1] };
/** @type {Record<string, string | undefined>} */
const ARROWS = { ArrowLeft: "h", ArrowRight: "l", ArrowUp: "k", ArrowDown: "j" };
/** @type {Record<string, string | undefined>} */
const TABS = { c: "#card-", d: "#diff-", e: "#edit-" };

/**
 * @param {string} key
 * @returns {boolean} whether the key has a meaning
 */
function pressOnBoard(key) {
  // Arrows scroll the page as usual, unless a card has the focus.
  const step = MOVES[(board.querySelector(".card:focus") && ARROWS[key]) ?? key];
  if (step) move(...step);
  else if (key === "/") filter.focus();
  else if (key === "t") switchTheme();
  else if (key === "a" && isLive) goTo("#add");
  else return false;
  return true;
}

/**
 * @param {string} key
 * @returns {boolean} whether the key has a meaning
 */
function pressOnCard(key) {
  const tab = TABS[key] && all(sheet, `.tabs a[href^="${TABS[key]}"]`)[0];
  if (tab) tab.click();
  return !!tab;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === filter && event.key === "Enter") applyFilter().then(() => move(0, 0));
  if (event.target instanceof Element && event.target.matches("input, textarea")) return;
  if (dialog.open ? pressOnCard(event.key) : pressOnBoard(event.key)) event.preventDefault();
});
addEventListener("click", ({ target }) => {
  if (target === dialog) dialog.close();
  const button = target instanceof Element ? target.closest("button") : null;
  if (!button) return;
  if (button.id === "close") dialog.close();
  if (button.id === "theme") switchTheme();
  if (button.parentElement?.matches(".line")) commentOn(button.parentElement);
  if (button.dataset.file) all(sheet, ".file")[Number(button.dataset.file)]?.scrollIntoView();
  if (button.dataset.limit) {
    limit = button.dataset.limit;
    refreshColumns();
  }
  if (button.matches(".reread")) {
    // Under no address, the old diff is not shown again, and only gives up its comments.
    all(sheet, "[data-address]").forEach((page) => (page.dataset.address = ""));
    showPage();
  }
});
addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) post(event.target, event.submitter);
});
addEventListener("reset", () => {
  const card = all(sheet, ".tabs a")[0]?.getAttribute("href");
  // The form is only reset after this event.
  setTimeout(() => (card ? goTo(card) : dialog.close()));
});
addEventListener(
  "toggle",
  ({ target }) => {
    if (!(target instanceof HTMLDetailsElement && target.open && target.dataset.src)) return;
    load(one("div", HTMLElement, target), target.dataset.src);
  },
  { capture: true },
);
addEventListener("hashchange", () => {
  said.replaceChildren();
  showPage();
});
addEventListener("beforeunload", (event) => {
  if (drafts.size > 0 || changedFields(sheet).length > 0) event.preventDefault();
});
filter.addEventListener("input", () => {
  remember("q", filter.value);
  clearTimeout(typing);
  limit = "";
  typing = setTimeout(applyFilter, TYPING_MILLISECONDS);
});
dialog.addEventListener("close", () => {
  // This event comes late, perhaps after another page has been opened.
  if (dialog.open) return;
  if (location.hash === all(sheet, "[data-address]")[0]?.dataset.address) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  said.replaceChildren();
  leavePage();
});

const settings = new URLSearchParams(location.search);
filter.value = settings.get("q") ?? "";
root.dataset.theme = settings.get("theme") ?? "";
if (isLive) poll();
else filterHere();
showPage();
