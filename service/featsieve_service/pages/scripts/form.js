// Sends the front page's form whole after each change, and shows it as the service understood it. Requests go one at
// a time, and the controls stay usable meanwhile: what is typed or clicked goes with the next.

const TYPING_PAUSE_MS = 300;
const BROWSING_PAUSE_MS = 1500;

function watchForm(form) {
  const fileControl = form.elements.file;
  const edited = new Set(); // The controls that have changed since the form was last sent.
  let mustReadFile = false;
  let requests = Promise.resolve();
  let waiting = 0;
  let leaving = false;
  let postponed = null;
  let usesKeys = false;

  function say(text) {
    document.getElementById("busy").textContent = text;
  }

  // With no button, the form is sent only if it has changed by the time of its turn.
  function send(button) {
    clearTimeout(postponed);
    postponed = null;
    waiting += 1;
    form.ariaBusy = "true";
    requests = requests.then(async () => {
      if (!leaving && (button || edited.size)) await post(button);
      waiting -= 1;
      form.ariaBusy = waiting ? "true" : null;
    });
  }

  function sendAfter(pause) {
    clearTimeout(postponed);
    postponed = setTimeout(send, pause);
  }

  async function post(button) {
    const fields = new FormData(form);
    const withFile = fileControl.files.length > 0 && mustReadFile;
    const runs = button?.id === "run";
    if (button?.name) fields.append(button.name, button.value);
    if (!withFile) fields.delete("file");
    if (!withFile && !fields.get("dataset") && !button) return;
    if (!fileControl.reportValidity()) return;
    edited.clear();
    mustReadFile = false;
    if (withFile) say("Reading the file…");
    if (runs) say("Starting the job…");
    try {
      const address = runs ? button.formAction : form.getAttribute("action");
      const body = withFile ? fields : new URLSearchParams(fields);
      const reply = await fetch(address, { ...AS_PAGE, method: "POST", body });
      if ([500, 502, 503, 504].includes(reply.status)) throw new Error(reply.statusText);
      if (reply.redirected) {
        leaving = true;
        location.assign(reply.url);
        return;
      }
      await show(await pageOf(reply));
      if (document.querySelector("#table [role=alert]")) mustReadFile = true;
    } catch {
      if (withFile) mustReadFile = true;
      say("That could not be sent: the service does not answer, or the file has changed. Try again.");
    }
  }

  async function show(latest) {
    // Moving a control between the press and the release would lose the click.
    while (form.querySelector(":is(button, summary, label, [type=checkbox]):active")) {
      await new Promise((resume) => setTimeout(resume, 50));
    }
    const typed = [...edited].filter((control) => control.matches("select")).map((list) => [list, list.value]);
    showPart(latest, "main");
    // Radio buttons of one name change together.
    const editedGroups = [...edited].filter(({ type }) => type === "radio").map(({ name }) => name);
    for (const control of form.elements) {
      if (!edited.has(control) && !editedGroups.includes(control.name)) resetToMarkup(control);
    }
    for (const [list, value] of typed) list.value = value;
    if (edited.has(fileControl)) document.getElementById("next").hidden = true;
    const address = form.querySelector("[data-address]")?.getAttribute("data-address");
    if (address) history.replaceState(null, "", address);
    form.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
  }

  function noteEdit(control) {
    edited.add(control);
    if (control.closest("#table")) mustReadFile = true;
  }

  function takeFile() {
    // The service refuses it too, but a browser shows that only once it has sent the whole file.
    const tooLarge = fileControl.files[0]?.size > fileControl.getAttribute("data-most-bytes");
    fileControl.setCustomValidity(tooLarge ? fileControl.getAttribute("data-too-large") : "");
    // What is shown is the last file's, and must not be run in this one's name.
    document.getElementById("next").hidden = fileControl.files.length > 0;
    send();
  }

  form.addEventListener("input", ({ target: control }) => {
    noteEdit(control);
    if (control.name === "find") sendAfter(TYPING_PAUSE_MS);
  });

  form.addEventListener("change", ({ target: control }) => {
    if (control === fileControl) {
      noteEdit(control);
      takeFile();
    } else if (control.matches("select") && usesKeys) {
      sendAfter(BROWSING_PAUSE_MS); // Each key that moves through a closed list changes it.
    } else {
      send();
    }
  });

  form.addEventListener("pointerdown", () => (usesKeys = false));

  form.addEventListener("keydown", (event) => {
    usesKeys = event.target.matches("select");
    // Enter would press the form's first button, which only applies the reading options.
    if (event.key === "Enter" && event.target.matches("#choices input")) {
      event.preventDefault();
      document.getElementById("run").click();
    }
  });

  form.addEventListener("focusout", () => {
    if (postponed) send();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.submitter);
  });

  // Back may bring the page as it was left, on its way to a report.
  addEventListener("pageshow", () => {
    leaving = false;
    say("");
  });
}

// Once a control has been used, it no longer follows its markup by itself.
function resetToMarkup(control) {
  if (control.matches("select")) {
    control.selectedIndex = Math.max([...control.options].findIndex((option) => option.defaultSelected), 0);
  } else if (control.matches("[type=checkbox], [type=radio]")) {
    control.checked = control.defaultChecked;
  } else if (control.matches("textarea, input:not([type=file])") && control.value !== control.defaultValue) {
    control.value = control.defaultValue;
  }
}

const startForm = document.getElementById("start");
if (startForm) watchForm(startForm);

// A second click on a button that starts a job would start another.
addEventListener("submit", ({ target, submitter }) => {
  if (target.hasAttribute("data-once")) submitter.disabled = true;
});

addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("[data-once] button")) button.disabled = false;
});
