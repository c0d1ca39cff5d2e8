// The start page: files go up as they are added, and the estimate follows the form.
"use strict";
const form = one(".start");
const forecast = one("#forecast");
const uploadOf = (name) => `/uploads/${form.elements.draft.value}?${new URLSearchParams({ name })}`;
let asked = 0;
let uploading = Promise.resolve();
let isWebChosen = false;

async function estimate() {
  const mine = ++asked;
  forecast.replaceChildren(made("p", { className: "aside", textContent: "Working out the cost…" }));
  const body = new URLSearchParams(new FormData(form));
  const nodes = await fetched("/forecast", { method: "POST", body }).then(parsed).then(
    (page) => page.body.children,
    (error) => [made("p", { className: "state failed", textContent: error.message })],
  );
  if (mine === asked) forecast.replaceChildren(...nodes);
}

// As on the command line, sources of one's own turn the web off unless it is asked for.
function keepPrivate() {
  if (!isWebChosen) form.elements.web.checked = false;
}

function add(files) {
  complain();
  for (const file of files) {
    const remove = made("button", { type: "button", className: "quiet", textContent: "Adding…", disabled: true });
    const item = made("li", { textContent: file.name });
    item.append(remove);
    one(".files").append(item);
    remove.onclick = () =>
      fetched(uploadOf(file.name), { method: "DELETE" }).then(
        () => (item.remove(), one(".drop input").focus(), estimate()),
        (error) => complain(one(".files"), error),
      );
    uploading = uploading.then(() => fetched(uploadOf(file.name), { method: "PUT", body: file })).then(
      () => {
        Object.assign(remove, { textContent: "Remove", ariaLabel: `Remove ${file.name}`, disabled: false });
        keepPrivate();
      },
      (error) => {
        item.className = "state failed";
        item.replaceChildren(error.message === UNREACHABLE ? `${file.name} wasn’t added. If it is a folder, add the files in it.` : error.message);
      },
    );
  }
  uploading.then(estimate);
}

form.addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    add([...target.files]);
    target.value = "";
    return;
  }
  if (target.name === "web") isWebChosen = true;
  if (target.name === "addresses" && target.value.trim()) keepPrivate();
  if (target.name !== "topic" && target.name !== "approve") estimate();
});
form.addEventListener("submit", (event) => {
  if (!one(".files button:disabled")) return;
  event.preventDefault();
  uploading.then(() => one(".files .failed") || form.requestSubmit());
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dropping", type === "dragover");
    if (type === "drop") add([...event.dataTransfer.files]);
  });
}
estimate();
