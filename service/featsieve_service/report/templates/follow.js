// Swaps in the page's latest content until it is no longer live. A slow page is asked for less often.
async function follow() {
  const started = performance.now();
  try {
    const reply = await fetch(location.href, { headers: { Accept: "text/html" } });
    if (reply.status >= 500) throw new Error(reply.statusText);
    const latest = new DOMParser().parseFromString(await reply.text(), "text/html");
    const [shown, fresh] = [document, latest].map((page) => page.querySelector("main"));
    const open = [...shown.querySelectorAll("details[open]")].map((details) => details.id);
    for (const details of fresh.querySelectorAll("details")) details.open ||= open.includes(details.id);
    shown.replaceWith(fresh);
    document.title = latest.title;
    document.getElementById("offline").hidden = true;
    if (!("live" in fresh.dataset)) return;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(follow, Math.max(1000, 4 * (performance.now() - started)));
}
setTimeout(follow, 500);
