// The workbench's pages are drawn by the server. This sends their forms, and keeps them current.
import { $, announce, api, guarded, single } from "./lect.js";
import "./workbench-upload.js";

const [BUSY_MS, WATCH_MS] = [600, 3000];
let [timer, turn] = [null, 0];
const edited = new Set();

function fields(form) {
  const values = {};
  for (const input of [...form.elements].filter((input) => input.name)) {
    if ("list" in input.dataset) (values[input.name] ??= []).push(...(input.checked ? [input.value] : []));
    else if (input.type === "checkbox") values[input.name] = input.checked;
    else values[input.name] = "whole" in input.dataset ? Number(input.value) : input.value;
  }
  return values;
}

const identity = (node) => [node.nodeName, ...["id", "class", "aria-labelledby", "name"].map((name) => node.getAttribute?.(name))].join();

/** Make `shown` like `fresh`, but for what the user has typed or opened. Focus stays put. */
function morph(shown, fresh) {
  if (!shown.attributes) return void (shown.data === fresh.data || (shown.data = fresh.data));
  if (edited.has(shown) || shown.id === "drop") return;
  const keepsOpen = shown.nodeName === "DETAILS" && "asking" in shown.dataset >= "asking" in fresh.dataset;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === shown.getAttribute(name) || (name === "open" && keepsOpen)) continue;
    value === null ? shown.removeAttribute(name) : shown.setAttribute(name, value);
  }
  const old = [...shown.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = old.findIndex((own) => identity(own) === identity(child));
    if (at < 0) return child;
    const [own] = old.splice(at, 1);
    morph(own, child);
    return own;
  });
  old.forEach((child) => child.remove());
  children.forEach((child, at) => shown.childNodes[at] === child || shown.insertBefore(child, shown.childNodes[at] ?? null));
}

const spoken = () => [...document.querySelectorAll("[data-announce]")].map((part) => part.textContent);

async function refresh() {
  const [own, before] = [++turn, spoken()];
  try {
    const response = await fetch(location.href).catch(() => null);
    if (!response?.ok) throw new Error("The app can't be reached. Start `lect app` again: nothing is lost.");
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (own !== turn) return;
    morph($("live"), page.getElementById("live"));
    const news = spoken().find((text) => !before.includes(text));
    if (news) announce(news);
  } finally {
    if (own === turn) watch();
  }
}

// A refresh that works leaves another action's error on show.
let isCut = false;
async function poll() {
  try {
    if (document.hidden) return watch();
    await refresh();
    if (isCut) await guarded(() => (isCut = false))();
  } catch (error) {
    isCut = true;
    await guarded(() => Promise.reject(error))();
  }
}

function watch() {
  clearTimeout(timer);
  const isBusy = document.querySelector("[data-busy]");
  if (isBusy || document.querySelector("[data-watch]")) timer = setTimeout(poll, isBusy ? BUSY_MS : WATCH_MS);
}

function confirmed(form) {
  $("question-text").textContent = form.dataset.question;
  $("question-yes").textContent = form.querySelector("button").textContent;
  $("question").returnValue = "";
  $("question").showModal();
  return new Promise((resolve) => ($("question").onclose = () => resolve($("question").returnValue)));
}

const act = single(async ({ target: form }) => {
  if (form.dataset.question && !(await confirmed(form))) return;
  const { key } = await api(form.dataset.action, fields(form));
  if (form.dataset.then) return location.assign(form.dataset.then);
  [...form.elements].forEach((input) => input.name && edited.delete(input));
  await refresh();
  if (key) $(key)?.scrollIntoView({ block: "nearest" });
});

addEventListener("submit", (event) => event.target.dataset.action && act(event));
addEventListener("input", ({ target }) => edited.add(target));
addEventListener("change", ({ target }) => {
  if (target.form && "atOnce" in target.form.dataset) target.form.requestSubmit();
  const menus = target.closest("[data-formula]");
  if (!menus) return;
  const terms = [...menus.querySelectorAll("input:checked")].map((input) => input.value);
  $("regress-formula").value = `${$("outcome").value} ~ ${terms.join(" + ") || "1"}`;
  edited.add($("regress-formula"));
});
addEventListener("pageshow", (event) => (event.persisted ? location.reload() : watch()));
