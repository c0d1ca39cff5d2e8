// Style sheets alone show a quote on hover and focus. This adds tapping, Escape and placement.
"use strict";
document.documentElement.classList.add("scripted");
const narrow = matchMedia("(max-width: 60rem)");
const foldContents = () => {
  for (const list of document.querySelectorAll(".contents details")) list.open = !narrow.matches;
};
foldContents();
narrow.addEventListener("change", foldContents);

let open = null;
let leaving = 0;

function show(cite) {
  clearTimeout(leaving);
  open?.classList.remove("open");
  open = cite;
  if (!cite) return;
  cite.classList.add("open");
  const card = cite.querySelector(".card");
  const mark = cite.querySelector(".mark").getBoundingClientRect();
  const room = document.documentElement.clientWidth - card.offsetWidth - 12;
  const fitsBelow = mark.bottom + card.offsetHeight + 12 < innerHeight;
  const above = !fitsBelow && mark.top > card.offsetHeight + 12;
  const top = above ? mark.top - card.offsetHeight - 6 : mark.bottom + 6;
  card.style.left = `${Math.max(12, Math.min(mark.left - 40, room)) + scrollX}px`;
  card.style.top = `${top + scrollY}px`;
}

for (const cite of document.querySelectorAll(".cite")) {
  cite.addEventListener("focusin", () => show(cite));
  cite.addEventListener("pointerenter", (event) => event.pointerType === "mouse" && show(cite));
  cite.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "mouse" || open !== cite || cite.matches(":focus-within")) return;
    leaving = setTimeout(() => show(null), 250); // time for the pointer to reach the card
  });
  cite.querySelector(".mark").addEventListener("click", (event) => {
    event.preventDefault();
    show(cite);
  });
}
for (const type of ["pointerdown", "focusin"]) {
  document.addEventListener(type, (event) => event.target.closest(".cite") || show(null));
}
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !open) return;
  if (open.matches(":focus-within")) open.querySelector(".mark").focus();
  show(null);
});
addEventListener("hashchange", () => show(null));
