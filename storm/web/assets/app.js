// Forms, live regions, the source sheet and the editor. All markup comes from the server.
"use strict";
const one = (selector, root = document) => root.querySelector(selector);
const every = (selector, root = document) => [...root.querySelectorAll(selector)];
const made = (tag, values) => Object.assign(document.createElement(tag), values);
const UNREACHABLE = "storm isn’t answering. Run `storm serve` again, and open the address that it prints.";

if (new URLSearchParams(location.search).has("token")) history.replaceState(null, "", location.pathname);
one("[data-latest]")?.scrollIntoView({ block: "nearest" });

async function fetched(url, options) {
  const reply = await fetch(url, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}
const parsed = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

function complain(beside, error) {
  one(".error")?.remove();
  if (!error) return;
  const message = made("p", { className: "error", textContent: error.message, role: "alert" });
  if (beside.matches(".composer")) beside.prepend(message);
  else beside.after(message);
}

// A page that is at work renews its live regions, and keeps focus and what is open.
function renew(page) {
  if (page.body.dataset.state !== document.body.dataset.state) {
    const typed = every("input:not([type=hidden], [name=heading])").map((input) => input.value);
    if (typed.some(Boolean)) sessionStorage.setItem("typed", JSON.stringify(typed));
    return location.reload();
  }
  for (const region of every("[data-live]")) {
    const next = page.getElementById(region.id);
    if (!next || region.served === next.innerHTML) continue;
    region.served = next.innerHTML;
    const focused = region.contains(document.activeElement) && document.activeElement.closest("[id]").id;
    for (const details of every("details[data-chosen]", region)) {
      const same = page.getElementById(details.id);
      if (same) Object.assign(same, { open: details.open }).dataset.chosen = "";
    }
    region.replaceChildren(...next.childNodes);
    const again = focused && document.getElementById(focused);
    if (again) (one("summary", again) ?? again).focus({ preventScroll: true });
  }
}
const typed = JSON.parse(sessionStorage.getItem("typed") ?? "[]");
sessionStorage.removeItem("typed");
every("input:not([type=hidden], [name=heading])").forEach((input, at) => (input.value ||= typed[at] ?? ""));

if (document.body.dataset.events) {
  const events = new EventSource(document.body.dataset.events);
  let isDue = false;
  let work = Promise.resolve();
  const refresh = () => {
    if (isDue) return;
    isDue = true;
    work = work
      .then(() => new Promise((done) => setTimeout(done, 100)))
      .then(() => ((isDue = false), fetched(location.href)))
      .then(parsed)
      .then((page) => (one(".masthead + .error")?.remove(), renew(page)))
      .catch((error) => complain(one(".masthead"), error));
  };
  for (const kind of ["state", "stage", "task", "note", "warning", "error"]) events.addEventListener(kind, refresh);
  addEventListener("pagehide", () => events.close());
  setInterval(() => {
    const clock = one("#clock");
    if (!clock || events.readyState !== EventSource.OPEN) return;
    const seconds = ++clock.dataset.seconds;
    clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }, 1000);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const body = new URLSearchParams(new FormData(form, event.submitter));
  try {
    const reply = await fetched(form.getAttribute("action"), { method: "POST", body });
    complain();
    form.reset();
    if (reply.url === location.href && document.body.dataset.screen === "research") renew(await parsed(reply));
    else location.assign(reply.url);
  } catch (error) {
    complain(one(".go", form) ?? form, error);
  }
  form.ariaBusy = null;
});

async function openSource(links) {
  const url = new URL(links[0].href);
  for (const link of links.slice(1)) url.searchParams.append("quote", new URL(link.href).searchParams.get("quote"));
  const sheet = one(".sheet");
  const source = await fetched(url).then(parsed).then(
    (page) => page.getElementById("source"),
    (error) => made("p", { className: "error", textContent: error.message }),
  );
  const title = every("h2, h2 + p > a", source).map((it) => it.textContent).reverse().join(" · ");
  one("form p", sheet)?.remove();
  one("form", sheet).prepend(made("p", { className: "aside", textContent: title }));
  one(":scope > div", sheet).replaceChildren(source);
  sheet.showModal();
  sheet.scrollTop = 0;
  one("mark", sheet)?.scrollIntoView({ block: "center" });
}

// The passage that Revise is confined to.
function select(sentences) {
  every(".selected").forEach((it) => it.classList.remove("selected"));
  sentences.forEach((it) => it.classList.add("selected"));
  const form = one(".composer");
  form.elements.lines.value = sentences.map((it) => it.dataset.line).join(" ");
  one(".scope").hidden = !sentences.length;
  one(".scope span").textContent = `Revise only: ${sentences.map((it) => it.dataset.text).join(" ")}`;
  one(".row input", form).after(one(`[value=${sentences.length ? "revise" : "ask"}]`, form)); // for Enter
}
for (const type of ["pointerup", "keyup"]) {
  document.addEventListener(type, () => {
    const selection = getSelection();
    if (selection.isCollapsed) return;
    const sentences = every("[data-line]").filter((it) => selection.containsNode(it, true));
    if (sentences.length) select(sentences);
  });
}

function openEditor(sentence) {
  const editor = one("#editor");
  const { lines, text } = one("form", editor).elements;
  [lines.value, text.value] = [sentence.dataset.line, sentence.dataset.text];
  one(".quotes", editor).replaceChildren(...every(".card > *", sentence).map((it) => it.cloneNode(true)));
  editor.showModal();
}

function toggleEditing(button) {
  button.ariaPressed = String(button.ariaPressed !== "true");
  every(".pencil").forEach((it) => it.remove());
  if (button.ariaPressed !== "true") return;
  for (const sentence of every("[data-line]")) {
    const ariaLabel = `Edit: ${sentence.dataset.text}`;
    sentence.append(made("button", { className: "pencil quiet", textContent: "edit", ariaLabel }));
  }
}

function arrange(button) {
  const row = button.closest("li");
  const level = row && one("[name=level]", row);
  const moves = {
    up: () => row.previousElementSibling?.before(row),
    down: () => row.nextElementSibling?.after(row),
    nest: () => (level.value = 1 - level.value),
    remove: () => row.remove(),
    add: () => one(".outline ol").append(one(".outline template").content.cloneNode(true)),
  };
  moves[button.dataset.move]();
  (row?.isConnected ? button : every(".outline [name=heading]").at(-1))?.focus();
}

const CLICKS = {
  ".mark": (mark) => openSource(every(".origin a", mark.parentElement)),
  'a[href^="/runs/"][href*="/source?"]': (link) => openSource([link]),
  "#editing": toggleEditing,
  ".pencil": (button) => openEditor(button.closest(".sentence")),
  "[data-close]": (button) => button.closest("dialog").close(),
  "[data-select]": () => {
    const sentence = one(`[data-line="${one("#editor [name=lines]").value}"]`);
    one("#editor").close();
    select(every("[data-line]", sentence.closest("p, ul, ol, table, figure")));
    one(".composer [name=text]").focus();
  },
  ".scope button": () => select([]),
  "[data-move]": arrange,
};
document.addEventListener("click", (event) => {
  const target = event.target;
  if (target.matches(".sheet") && event.offsetX < 0) target.close();
  target.closest("details[id] > summary")?.parentElement.setAttribute("data-chosen", "");
  if (!target.closest(".menu summary")) one(".menu")?.removeAttribute("open");
  if (event.ctrlKey || event.metaKey) return;
  for (const [selector, act] of Object.entries(CLICKS)) {
    const found = target.closest(selector);
    if (!found) continue;
    event.preventDefault();
    return act(found);
  }
});
