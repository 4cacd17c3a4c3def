// Keeps current the part of a page that has `data-live`, whose value may be the address to ask.

const SOONEST_MS = 1000;
const LATEST_MS = 3000;
const STALLED_MS = 10000;

async function refreshLivePart(live) {
  const offline = document.getElementById("offline");
  const stalled = setTimeout(() => (offline.hidden = false), STALLED_MS);
  try {
    const reply = await fetch(live.getAttribute("data-live") || location.href, AS_PAGE);
    if (reply.status >= 500) throw new Error(reply.statusText);
    showPart(await pageOf(reply), live.id);
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  clearTimeout(stalled);
}

// A slow page is asked for less often, but never so seldom that it falls far behind.
async function follow() {
  const live = document.querySelector("[data-live]");
  const started = performance.now();
  if (live) await refreshLivePart(live);
  const pause = 4 * (performance.now() - started);
  setTimeout(follow, Math.min(Math.max(SOONEST_MS, pause), LATEST_MS));
}

setTimeout(follow, SOONEST_MS / 2);
