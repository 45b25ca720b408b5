// Keeps a page up to date. Every page and action works without it.
"use strict";

const EVERY_MS = 1500;
const PATIENCE_MS = 15000;
const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];
// Each live part as the server last sent it.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));
// A page with no live part of its own asks only for those that every page has.
const SOURCE = document.querySelector("main [data-live]:not(#problems)") ? location.href : "/state";
let pressed = false;

function showAges() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const seconds = (Date.now() - at) / 1000;
    const unit = UNITS.find(([, size]) => seconds >= size);
    const age = unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : "just now";
    if (time.textContent !== age) {
      time.textContent = age;
      time.title = at.toLocaleString();
    }
  }
}

function follow(within) {
  const box = within.querySelector("[data-follow]");
  if (box) box.scrollTop = box.scrollHeight;
}

// Nothing may move under someone who is reading or copying it.
function isInUse(part) {
  const box = part.querySelector("[data-follow]");
  const selection = getSelection();
  const scrolledBack = box && box.scrollHeight - box.scrollTop - box.clientHeight > 40;
  return scrolledBack || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function update(part) {
  const old = document.getElementById(part.id);
  if (!old || sent.get(part.id) === part.outerHTML || pressed || isInUse(old)) return;
  sent.set(part.id, part.outerHTML);
  for (const details of old.querySelectorAll("details[id][open]")) {
    part.querySelector(`#${details.id}`)?.setAttribute("open", "");
  }
  const focusable = "a, button, summary, [tabindex]";
  const focused = [...old.querySelectorAll(focusable)].findIndex((one) => one === document.activeElement);
  const label = document.activeElement.textContent;
  old.replaceWith(part);
  // It may speak of the state that has just ended.
  if (part.id === "state") document.querySelector("#notice:not(.problem)")?.remove();
  // Only the same control gets the focus back, so that Enter never presses another. Every Withdraw reads alike.
  if (part.id === "orders") return;
  const successor = part.querySelectorAll(focusable)[focused];
  if (successor?.matches("[data-follow]") || successor?.textContent === label) successor.focus({ preventScroll: true });
  follow(part);
}

async function refresh() {
  const offline = document.getElementById("offline");
  let problem = "";
  try {
    const headers = { "X-Has-Diff": document.getElementById("diff")?.dataset.stamp ?? "" };
    const response = await fetch(SOURCE, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      page.querySelectorAll("[data-live]").forEach(update);
    } else {
      problem = `This page is out of date: the console answered ${response.status}. Reload it.`;
    }
  } catch {
    problem = "This page is out of date: the console cannot be reached. It keeps trying.";
  }
  if (offline.textContent !== problem) offline.textContent = problem;
  offline.hidden = !problem;
  document.body.classList.toggle("out-of-date", Boolean(problem));
}

async function tick() {
  if (!document.hidden) {
    await refresh();
    showAges();
  }
  setTimeout(tick, EVERY_MS);
}

// A button that is replaced between press and release is never clicked.
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => (pressed = false));

// On a slow link, a second tap must not say it twice.
addEventListener("submit", (event) => event.target.querySelector("button")?.setAttribute("disabled", ""));
addEventListener("pageshow", () => document.querySelectorAll("button").forEach((button) => (button.disabled = false)));

showAges();
follow(document);
setTimeout(tick, EVERY_MS);
