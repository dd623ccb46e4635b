// Keeps the page current, filters it, opens cards and moves the focus.
// All markup comes from the program, which has escaped the board's text.

const POLL_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 30000;
const TYPING_MILLISECONDS = 120;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function one(selector, type) {
  const found = document.querySelector(selector);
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
const main = one("main", HTMLElement);
const filter = one("#filter", HTMLInputElement);
const state = one("#status", HTMLElement);
const dialog = one("dialog", HTMLDialogElement);
const story = one("#story", HTMLElement);
const isLive = root.dataset.mode === "live";

/** The version and the filter of what is shown. */
let shown = { tag: "", query: "" };
/** The timer that waits for a pause in typing. */
let typing = 0;

/**
 * Replaces what an element contains, keeping the reader's place in it.
 * @param {HTMLElement} parent
 * @param {string} html
 */
function replace(parent, html) {
  const kept = all(parent, "[id]").map((each) => ({
    id: each.id,
    isOpen: each.hasAttribute("open"),
    place: { top: each.scrollTop, left: each.scrollLeft },
  }));
  const focused = parent.querySelector("a:focus");
  const link = `#${focused?.closest("[id]")?.id} a[href="${focused?.getAttribute("href")}"]`;
  parent.innerHTML = html;
  for (const { id, isOpen, place } of kept) {
    document.getElementById(id)?.toggleAttribute("open", isOpen);
    document.getElementById(id)?.scrollTo(place);
  }
  if (focused) all(parent, link)[0]?.focus({ preventScroll: true });
}

/**
 * Says that the page is current, or why it is not.
 * @param {string} problem
 */
function report(problem) {
  const text = problem || "Live";
  if (state.textContent !== text) state.textContent = text;
  root.classList.toggle("stale", problem !== "");
}

/** Asks the server for the board, which it sends only if that has changed. */
async function refresh() {
  const query = filter.value;
  try {
    const headers = { "If-None-Match": query === shown.query ? shown.tag : "" };
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    const response = await fetch(`board?q=${encodeURIComponent(query)}`, { headers, signal });
    const text = await response.text();
    if (query !== filter.value) return;
    report(response.status < 400 ? "" : text);
    if (response.status !== 200) return;
    shown = { tag: response.headers.get("ETag") ?? "", query };
    replace(main, text);
    await showCard();
  } catch {
    report("Not live: the server does not answer");
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

/** A file has no server, so it filters the cards that it contains. */
function filterHere() {
  const terms = (filter.value.match(/(?:[^\s"]|"[^"]*"?)+/g) ?? []).map((term) => term.replaceAll('"', ""));
  const priorities = terms.filter((term) => /^priority:./.test(term));
  for (const card of all(main, "[data-terms]")) {
    const fields = card.dataset.terms?.split("\n") ?? [];
    const text = all(card, "h3, .id").map((each) => each.textContent).join(" ").toLowerCase();
    card.hidden = !terms.every((term) => {
      if (priorities.includes(term)) return priorities.some((any) => fields.includes(any));
      if (/^(label|owner|priority):/.test(term)) return /^\w+:$/.test(term) || fields.includes(term);
      return text.includes(term.toLowerCase());
    });
  }
  for (const lane of all(main, ".lane")) {
    const count = all(lane, "[data-terms]:not([hidden])").length;
    all(lane, "h2 b")[0]?.setAttribute("data-matching", terms.length > 0 ? `${count} of ` : "");
  }
}

/** Opens the card that the address names, or closes the one that is open. */
async function showCard() {
  const id = /^#card-([\w.-]+)$/.exec(location.hash)?.[1];
  if (!id) return dialog.close();
  if (isLive) {
    const response = await fetch(`card?id=${id}`).catch(() => undefined);
    const text = (await response?.text()) ?? "The server does not answer.";
    if (location.hash !== `#card-${id}`) return;
    if (response?.ok) replace(story, text);
    else story.textContent = text;
  } else {
    const [found, other] = all(document, `template[id^="story-${id}" i]`);
    if (found && !other) replace(story, found.innerHTML);
    else story.textContent = `This file does not hold ${id}; try git board show ${id}`;
  }
  if (!dialog.open) dialog.showModal();
}

/**
 * Moves the focus among the cards.
 * @param {number} across
 * @param {number} down
 */
function move(across, down) {
  const lanes = all(main, ".lane")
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

addEventListener("keydown", (event) => {
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  // Arrows scroll the page as usual, unless a card has the focus.
  const step = MOVES[(main.querySelector(".card:focus") && ARROWS[event.key]) ?? event.key];
  if (event.target === filter) {
    if (event.key !== "Enter") return;
    move(0, 0);
  } else if (step) move(...step);
  else if (event.key === "/") filter.focus();
  else if (event.key === "t") switchTheme();
  else return;
  event.preventDefault();
});
addEventListener("hashchange", showCard);
filter.addEventListener("input", () => {
  remember("q", filter.value);
  clearTimeout(typing);
  typing = setTimeout(isLive ? refresh : filterHere, isLive ? TYPING_MILLISECONDS : 0);
});
dialog.addEventListener("close", () => {
  if (location.hash.startsWith("#card-")) history.replaceState(null, "", location.pathname + location.search);
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
one("#close", HTMLElement).addEventListener("click", () => dialog.close());
one("#theme", HTMLElement).addEventListener("click", switchTheme);

const settings = new URLSearchParams(location.search);
filter.value = settings.get("q") ?? "";
root.dataset.theme = settings.get("theme") ?? "";
if (isLive) poll();
else filterHere();
showCard();
