// Brings a page up to date without replacing what has not changed. So the selection, the focus, the scroll, a chosen
// file and a click under way all survive.

const AS_PAGE = { headers: { Accept: "text/html" } };

async function pageOf(reply) {
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// A reply without the part that was asked for is another page, such as the one to sign in, and replaces all of this one.
function showPart(latest, id) {
  const part = latest.getElementById(id) ?? latest.getElementById("main");
  patch(document.getElementById(part.id), part, part.hasAttribute("data-live"));
  patch(document.getElementById("header"), latest.getElementById("header"), false);
  document.title = latest.title;
}

function patch(shown, fresh, spareSelection) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    const selected = !getSelection().isCollapsed && getSelection().containsNode(shown, true);
    if (!(spareSelection && selected)) shown.data = fresh.data;
    return;
  }
  if (shown.open) fresh.open = true;
  patchAttributes(shown, fresh);
  if (shown.matches("select")) {
    shown.innerHTML = fresh.innerHTML; // One by one, thousands of options take seconds.
  } else {
    patchChildren(shown, fresh, spareSelection);
  }
}

function patchAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

function patchChildren(shown, fresh, spareSelection) {
  let next = shown.firstChild;
  const dropUpTo = (kept) => {
    while (next !== kept) {
      const dropped = next;
      next = next.nextSibling;
      dropped.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const match = counterpart(child, next);
    if (match) {
      dropUpTo(match);
      next = match.nextSibling;
      patch(match, child, spareSelection);
    } else {
      shown.insertBefore(child, next);
    }
  }
  dropUpTo(null);
}

// A node with an id may have moved down. Any other is only looked for in its own place.
function counterpart(fresh, first) {
  for (let shown = first; shown; shown = shown.nextSibling) {
    if (shown.nodeName === fresh.nodeName && shown.id === fresh.id) return shown;
    if (!fresh.id) break;
  }
  return null;
}
