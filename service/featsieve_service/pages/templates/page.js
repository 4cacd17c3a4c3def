// Keeps a live page current, and posts the forms that hold a file, without replacing what has not changed. So the
// selection, the focus, the scroll, a chosen file and a click under way all survive.

function same(shown, fresh) {
  return shown.nodeName === fresh.nodeName && shown.id === fresh.id;
}

function update(shown, fresh, spareSelection) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    const selected = !getSelection().isCollapsed && getSelection().containsNode(shown, true);
    if (!(spareSelection && selected)) shown.data = fresh.data;
    return;
  }
  if (shown.open) fresh.open = true;
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const { value, checked } = fresh;
  if (shown.matches("select")) shown.innerHTML = fresh.innerHTML; // One by one, thousands of options take seconds.
  else updateChildren(shown, fresh, spareSelection);
  if (shown.matches("select, textarea, input:not([type=file])")) Object.assign(shown, { value, checked });
}

function updateChildren(shown, fresh, spareSelection) {
  let next = shown.firstChild;
  const dropUpTo = (node) => {
    while (next !== node) [next] = [next.nextSibling, next.remove()];
  };
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (match && !same(match, child)) match = child.id ? match.nextSibling : null;
    if (!match) {
      shown.insertBefore(child, next);
      continue;
    }
    dropUpTo(match);
    next = match.nextSibling;
    update(match, child, spareSelection);
  }
  dropUpTo(null);
}

// A reply without that part is another page, such as the one to sign in, and takes the place of all of this one.
async function show(reply, id) {
  const latest = new DOMParser().parseFromString(await reply.text(), "text/html");
  const part = latest.getElementById(id) ? id : "main";
  const fresh = latest.getElementById(part);
  update(document.getElementById(part), fresh, "live" in fresh.dataset);
  document.title = latest.title;
}

const asPage = { headers: { Accept: "text/html" } };
const offline = document.getElementById("offline");

// A slow page is asked for less often, but never so seldom that it falls far behind.
async function follow() {
  const live = document.querySelector("[data-live]");
  if (!live) return;
  const started = performance.now();
  const stalled = setTimeout(() => (offline.hidden = false), 10000);
  try {
    const reply = await fetch(location.href, asPage);
    if (reply.status >= 500) throw new Error(reply.statusText);
    await show(reply, live.id);
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  clearTimeout(stalled);
  setTimeout(follow, Math.min(Math.max(1000, 4 * (performance.now() - started)), 3000));
}
setTimeout(follow, 500);

const start = document.getElementById("start");

// A field named "dataset" hides its form's property of that name, so the attributes are read as such.
async function post(form, body) {
  const [busy, focused] = [document.getElementById("busy"), document.activeElement];
  busy.textContent = form.getAttribute("data-busy");
  start.inert = true;
  try {
    const reply = await fetch(form.action, { ...asPage, method: "POST", body });
    if ([500, 502, 503, 504].includes(reply.status)) throw new Error(reply.statusText);
    if (reply.redirected) return location.assign(reply.url);
    await show(reply, form.getAttribute("data-answer"));
    busy.textContent = "";
  } catch {
    busy.textContent = "That could not be sent: the service does not answer, or the file has changed. Try again.";
  }
  start.inert = false;
  focused.focus({ preventScroll: true });
  start.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
}

// Back may bring the page as it was left, in the middle of a post.
addEventListener("pageshow", () => {
  if (start) [start.inert, document.getElementById("busy").textContent] = [false, ""];
});

start?.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = new FormData(event.target);
  post(event.target, fields.has("file") ? fields : new URLSearchParams(fields));
});

start?.addEventListener("change", ({ target }) => {
  const { file } = target.form.elements;
  if (!file?.value) return;
  // The service refuses it too, but a browser shows that only once it has sent the whole file.
  const tooLarge = file.files[0].size > file.dataset.mostBytes;
  file.setCustomValidity(tooLarge ? file.dataset.tooLarge : "");
  if (!file.reportValidity()) return document.getElementById("next").replaceChildren();
  const fields = new FormData(target.form);
  // What was said of one file's columns does not hold for the next.
  if (target.name === "file") for (const name of [...fields.keys()]) if (!["file", "replaces"].includes(name)) fields.delete(name);
  post(target.form, fields);
});
