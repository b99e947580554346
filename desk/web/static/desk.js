// Live updates, streaming and keys. Every page also works without them.
// Only HTML that the server rendered is ever parsed here; all other text goes through textContent.

const POLL_MS = 2000;
const AGES_MS = 60000;
const UNREACHABLE = "The desk cannot be reached. Nothing that you typed is lost; try again.";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const edited = (root = document) =>
  all("form[method=post] :is(textarea, input[type=text])", root).filter((field) => field.value !== field.defaultValue);

let toastTimer;
function toast(message) {
  one("#toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => one("#toast").replaceChildren(), 2500 + 60 * message.length);
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (new URL(response.url).pathname === "/signin") throw new Error("You are signed out. Reload to sign in again.");
  if (response.ok) return response;
  throw new Error(one("#problem", parse(await response.text()))?.textContent ?? response.statusText);
}
const load = async (url, options) => parse(await (await request(url, options)).text());

// Replace the live parts of the page, keeping the reader's place, ticks and unsent text.
function show(page, submitted) {
  const focused = document.activeElement.id;
  const kept = { checked: all("input[id]:checked"), open: all("details[id][open]") };
  for (const { form } of edited()) if (form !== submitted) page.getElementById(form.id)?.replaceWith(form);
  for (const part of all("[data-live]", page)) document.getElementById(part.id)?.replaceWith(part);
  for (const [state, elements] of Object.entries(kept)) {
    for (const { id } of elements) Object.assign(document.getElementById(id) ?? {}, { [state]: true });
  }
  document.getElementById(focused)?.focus({ preventScroll: true });
  document.title = page.title;
}

let actions = 0;
async function act(form, button) {
  const url = button?.getAttribute("formaction") ?? form.action;
  actions++;
  show(await load(url, { method: "POST", body: new URLSearchParams(new FormData(form, button)) }), form);
  actions++;
  toast(button?.dataset.done ?? "Saved.");
}

async function follow(marker = "", shownAt = Date.now(), warned = "") {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (document.hidden || one("form[aria-busy]")) continue;
    try {
      const before = actions;
      const latest = await (await request("/changes")).text();
      if (latest === marker && Date.now() - shownAt < AGES_MS) continue;
      const page = await load(location.href);
      if (before !== actions) continue;
      // A ticket has a version. What staff are reading or typing is replaced only when that ticket changed.
      const [was, now] = [document, page].map((each) => one("[data-live]", each).dataset.live);
      if (now && now !== was && edited().length) {
        if (warned !== now) toast("This ticket has changed since you opened it. Copy your text, then reload.");
        warned = now;
        continue;
      }
      if (!now || now !== was) show(page);
      [marker, shownAt] = [latest, Date.now()];
    } catch (error) {
      toast(error.message);
    }
  }
}

async function ask(form) {
  const fields = new URLSearchParams(new FormData(form));
  const result = one("#result");
  result.replaceChildren(one("#provisional").content.cloneNode(true));
  history.replaceState(null, "", `?${fields}`);
  try {
    const response = await request("/ask", { method: "POST", body: fields });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      for (const { text, html, error } of lines.map((line) => JSON.parse(line))) {
        if (error) throw new Error(error);
        if (html) return result.replaceChildren(...parse(html).body.children);
        one(".badge", result).hidden = false;
        one(".text", result).append(text);
      }
    }
    throw new Error(UNREACHABLE);
  } catch (error) {
    result.replaceChildren();
    throw error;
  }
}

async function openSource(url) {
  const page = await load(url);
  const dialog = one("#source");
  one("h2", dialog).textContent = one("h1", page).textContent;
  one(".document", dialog).replaceWith(one(".document", page));
  dialog.showModal();
  (one(".cited", dialog) ?? one(".document", dialog)).scrollIntoView();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const send = form.id === "ask" ? ask : form.closest("[data-live]") && form.method === "post" ? act : null;
  if (!send) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form, event.submitter).catch((error) => toast(error.message));
  form.ariaBusy = null;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
  if (target.id === "select-all") for (const box of all(".tickets input")) box.checked = target.checked;
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button, dialog");
  if (target?.matches("a[href^='/documents/'][href*='first=']") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    openSource(target.href).catch((error) => toast(error.message));
  } else if (target?.matches(".back[href='/']")) {
    target.search = sessionStorage.queue ?? "";
  } else if (target?.id === "theme") {
    const root = document.documentElement.dataset;
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.theme = dark ? "light" : "dark";
    document.cookie = `desk_theme=${root.theme}; path=/; max-age=31536000; samesite=lax`;
  } else if (target?.id === "show-keys") {
    one("#keys").showModal();
  } else if (target === event.target && target.matches("dialog")) {
    target.close();
  }
});

function move(step) {
  const links = all(".tickets a");
  const at = links.findIndex((link) => link.closest("li").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + step))]?.focus();
}

let lastKey;
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const command = event.ctrlKey || event.metaKey;
  if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    if (key === "Escape") target.blur();
    const asks = target.form?.id === "ask" && !event.shiftKey && !event.isComposing;
    if (key !== "Enter" || !(command || asks)) return;
    target.form?.requestSubmit(one("button.primary", target.form));
  } else if (command || event.altKey || one("dialog[open]")) {
    return;
  } else if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
  } else if (key === "x") {
    target.closest(".tickets li")?.querySelector("input").click();
  } else {
    const keys = lastKey === "g" ? `g ${key}` : key;
    lastKey = keys;
    const control = all("[data-key]").find((each) => each.dataset.key === keys);
    if (!control) return;
    control.click();
    (document.getElementById(control.dataset.focus) ?? control).focus();
  }
  event.preventDefault();
});

addEventListener("beforeunload", (event) => one("[data-live]") && edited().length && event.preventDefault());

// The sign-in link carries its token after the #, which browsers send to no server, proxy or log.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked && one("#signin")) {
  history.replaceState(null, "", location.pathname + location.search);
  one("#token").value = linked;
  one("#signin").submit();
}
if (one(".filters")) sessionStorage.queue = location.search; // a ticket leads back to the same view and filters
if (one("[data-live]")) follow();
