// The server draws every page. This only asks before grave actions, and keeps the live parts fresh.
"use strict";

const REFRESH_MS = 1000;
const PATIENCE_MS = 5000;

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
});

// A button that is replaced between press and release would swallow the click.
let pressed = false;
document.addEventListener("pointerdown", () => (pressed = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) {
  document.addEventListener(name, () => setTimeout(() => (pressed = false)));
}

async function refresh() {
  const response = await fetch(location.href, {
    headers: { "Doorward-Refresh": "1" },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.redirected) return location.assign(response.url);
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next && !pressed && !next.isEqualNode(part)) part.replaceChildren(...next.childNodes);
  }
}

async function keepFresh() {
  if (!document.querySelector("[data-refresh]")) return;
  if (!document.hidden) {
    document.getElementById("lost").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, REFRESH_MS);
}

setTimeout(keepFresh, REFRESH_MS);
