/** Keeps a page current. It edits the page in place, so that focus, scroll, typing and open evidence all stay. */
export const refreshScript = /* js */ `
const main = document.querySelector("main");
const notice = document.querySelector("#notice");
const toggle = document.querySelector("#live");
const SLOW_MS = 3000;
let isPaused = false;
let isFetching = false;
let timer;

function copyAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

// Children are paired by id or, where they have none, by their order among those of the same kind.
function update(shown, fresh) {
  if (shown.nodeName === "FORM" || shown.isEqualNode(fresh)) return;
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = fresh.data);
  copyAttributes(shown, fresh);
  const keyOf = (node) => node.nodeName + " " + (node.id ?? "");
  const unpaired = Map.groupBy(shown.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [unpaired.get(keyOf(node))?.shift(), node]);
  for (const node of [...unpaired.values()].flat()) node.remove();
  pairs.forEach(([old, node], index) => {
    if (old) update(old, node);
    const wanted = old ?? node;
    if (shown.childNodes[index] !== wanted) shown.insertBefore(wanted, shown.childNodes[index] ?? null);
  });
}

function say(why) {
  const text = why && why + " This page is as of " + main.dataset.asOf + ".";
  if (notice.textContent !== text) notice.textContent = text;
}

async function load() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  if (response.redirected) return location.assign(response.url);
  if (response.status === 404) return location.reload();
  if (!response.ok) return say("Rollcall answers with HTTP " + response.status + ".");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (isPaused) return;
  const focused = document.activeElement;
  update(main, page.querySelector("main"));
  // Moving an element takes its focus away.
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  say("");
}

async function refresh() {
  clearTimeout(timer);
  if (isPaused || isFetching || document.hidden) return;
  isFetching = true;
  const slow = setTimeout(say, SLOW_MS, "Rollcall is not answering.");
  await load().catch(() => say("Rollcall cannot be reached."));
  clearTimeout(slow);
  isFetching = false;
  timer = setTimeout(refresh, main.dataset.refresh * 1000);
}

function keepCurrent() {
  const { pinnedTo, refresh: seconds } = main.dataset;
  const address = new URL(location.href);
  if (pinnedTo) address.searchParams.set("id", pinnedTo);
  history.replaceState(null, "", address);
  toggle.hidden = false;
  toggle.addEventListener("click", () => {
    isPaused = !isPaused;
    toggle.textContent = isPaused ? "Resume updates" : "Pause updates";
    say(isPaused ? "Updates are paused." : "");
    refresh();
  });
  document.addEventListener("visibilitychange", refresh);
  timer = setTimeout(refresh, seconds * 1000);
}

if (main.dataset.refresh) keepCurrent();
`;
