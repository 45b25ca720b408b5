// Keeps what is typed in a form with `data-draft`, in this tab, until the console has accepted it.
"use strict";

function keepDraft(form) {
  const name = `draft ${form.getAttribute("action")}`;
  const fields = [...form.querySelectorAll("[name]:not([type=hidden])")];
  const property = (field) => (["checkbox", "radio"].includes(field.type) ? "checked" : "value");
  // The page holds an earlier order, which was asked for by name.
  if (new URLSearchParams(location.search).has("again")) sessionStorage.removeItem(name);
  JSON.parse(sessionStorage.getItem(name) ?? "[]").forEach((kept, index) => {
    if (fields[index]) fields[index][property(fields[index])] = kept;
  });
  form.addEventListener("input", () => {
    sessionStorage.setItem(name, JSON.stringify(fields.map((field) => field[property(field)])));
  });
}

sessionStorage.removeItem(`draft ${document.querySelector("main").dataset.accepted}`);
document.querySelectorAll("form[data-draft]").forEach(keepDraft);
