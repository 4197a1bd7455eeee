// The console. `lib/` has its state and its calls, `parts/` what views share, `views/` the pages.

import { html, render, useEffect } from "./lib/ui.js";
import { address, here, redirect, restoreScroll } from "./lib/address.js";
import { signIn, signedIn } from "./lib/api.js";
import { ignoreSecondClick } from "./lib/clicks.js";
import { useStore } from "./lib/store.js";
import { Shell } from "./shell.js";
import { SignIn } from "./views/sign-in.js";

/** A sign-in link's key leaves the address, and so the browser's history, at once. */
function takeKeyFromLink({ key }) {
  if (key === undefined) return;
  redirect(here({ key: null }));
  signIn(key);
}

function App() {
  const place = useStore(address);
  const { key, refusal } = useStore(signedIn);
  useEffect(restoreScroll, [place]);
  // A new key makes a new shell, so that nothing read with the old one stays on screen.
  return key
    ? html`<${Shell} key=${key} place=${place} />`
    : html`<${SignIn} refusal=${refusal} />`;
}

takeKeyFromLink(address.value);
address.subscribe(takeKeyFromLink);
addEventListener("click", ignoreSecondClick, { capture: true });
render(html`<${App} />`, document.body);
