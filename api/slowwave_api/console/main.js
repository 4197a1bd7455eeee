// Signing in, the user list, and which view the address names.

import { get, isSignedIn, signIn, signOut } from "./api.js";
import { count, empty, fill, h, reporting } from "./dom.js";
import { healthView } from "./health.js";
import { profileView } from "./profile.js";
import { recallView } from "./recall.js";
import { tiersView } from "./tiers.js";

const TABS = { Tiers: tiersView, Recall: recallView, Profile: profileView };

const app = document.getElementById("app");
const place = () => new URLSearchParams(location.hash.slice(1));
const link = (to) => `#${new URLSearchParams(to)}`;
const brand = () => h("a.brand", { href: "#" }, h("img", { src: "logo.svg", alt: "" }), "Slowwave");

function signInForm() {
  const key = h("input", { type: "password", placeholder: "API key", "aria-label": "API key", required: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(key.value.trim());
    return show();
  };
  const hint = "Paste a key with the admin scope, or open the link that `slowwave console` prints.";
  return h("form.panel.sign-in", { onsubmit }, brand(), h("p", {}, hint), key, h("button.primary", {}, "Sign in"));
}

function sidebar() {
  const users = h("nav.users", { "aria-label": "Users" });
  const search = h("input", { type: "search", placeholder: "Find a user", "aria-label": "Find a user", oninput: list });
  async function list() {
    const prefix = search.value;
    const page = await get("users", { prefix, limit: 50 });
    if (prefix !== search.value) return;
    const rows = page.users.map(({ user_id: user, records }) =>
      h("a", { href: link({ user }), "data-user": user }, h("span", {}, user), h("small", {}, count(records))),
    );
    fill(users, rows.length ? rows : empty("No users."), page.next_cursor && empty("Type to narrow the list."));
    markCurrent();
  }
  reporting(list)();
  const health = h("a.health", { href: "#", "data-user": "" }, "Health");
  return h("aside", {}, brand(), health, search, users, h("button.quiet", { onclick: signOut }, "Sign out"));
}

function markCurrent() {
  for (const a of app.querySelectorAll("[data-user]")) {
    a.ariaCurrent = a.dataset.user === (place().get("user") ?? "") ? "page" : null;
  }
}

async function show() {
  if (place().has("key")) {
    signIn(place().get("key"));
    history.replaceState(null, "", location.pathname);
  }
  if (!isSignedIn()) return fill(app, signInForm());
  if (!app.querySelector("aside")) fill(app, sidebar(), h("main"));
  markCurrent();

  const user = place().get("user");
  const tab = Object.hasOwn(TABS, place().get("tab")) ? place().get("tab") : "Tiers";
  const tabs = Object.keys(TABS).map((name) =>
    h("a", { href: link({ user, tab: name }), "aria-current": name === tab && "page" }, name),
  );
  const view = h("section.view");
  const header = h("header", {}, h("h1", {}, user ?? "Health"), user && h("nav.tabs", {}, tabs));
  fill(app.querySelector("main"), header, view);
  await (user ? TABS[tab](view, user) : healthView(view));
}

for (const event of ["hashchange", "signedout"]) addEventListener(event, reporting(show));
reporting(show)();
