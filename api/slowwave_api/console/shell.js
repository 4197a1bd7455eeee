// What is around every view: the tenant, the navigation and any trouble with the service.

import { html, useEffect } from "./lib/ui.js";
import { here, inTenant, redirect } from "./lib/address.js";
import { readStatus, signOut } from "./lib/api.js";
import { useLoad, usePolling } from "./lib/load.js";
import { troubles } from "./lib/troubles.js";
import { Brand, Empty, Failure, Tabs } from "./parts/basics.js";
import { Loaded } from "./parts/loaded.js";
import { Extraction } from "./views/extraction.js";
import { Health } from "./views/health.js";
import { Keys } from "./views/keys.js";
import { MemoryDrawer } from "./views/memory.js";
import { User } from "./views/user.js";
import { Users } from "./views/users.js";

const VIEWS = {
  users: { title: "Users", View: Users },
  health: { title: "Health", View: Health },
  keys: { title: "Keys", View: Keys },
  extraction: { title: "Extraction", View: Extraction },
};

export function Shell({ place }) {
  // Polling also finds out, within seconds, that the key has been revoked.
  const status = usePolling(useLoad(readStatus));
  const current = !place.user && Object.hasOwn(VIEWS, place.view) ? place.view : "users";
  const tenant = html`
    <${Failure} error=${status.error} />
    <${Tenant} status=${status.data} isStale=${status.error} place=${place} current=${current} />
  `;
  return html`
    <header class="top">
      <${Brand} />
      ${status.data && html`<span class="tenant">Tenant <b>${status.data.tenant}</b></span>`}
      <${Tabs} label="Tenant" views=${VIEWS} current=${current} linkTo=${inTenant} />
      <button class="quiet" onClick=${() => signOut()}>Sign out</button>
    </header>
    <main>
      ${status.data ? tenant : html`<${Loaded} resource=${status} />`}
    </main>
  `;
}

function Tenant({ status, isStale, place, current }) {
  const { title, View } = VIEWS[current];
  useEffect(() => {
    if (!place.tenant) redirect(here({ tenant: status.tenant }));
    document.title = `${place.user ?? title} · ${status.tenant} · Slowwave`;
  }, [place]);

  if (place.tenant && place.tenant !== status.tenant) {
    return html`
      <h1>Another tenant</h1>
      <${Empty}>This address is for the tenant ${place.tenant}, and needs one of its keys.<//>
      <p><a href=${inTenant({ tenant: status.tenant })}>Go to the users of ${status.tenant}</a></p>
    `;
  }
  const [worst] = troubles(status);
  return html`
    ${
      worst &&
      current !== "health" &&
      html`
        <p class="notice bad" role="status">
          ${worst}
          <a href=${inTenant({ view: "health" })}>See why</a>
        </p>
      `
    }
    ${
      place.user
        ? html`<${User} key=${place.user} place=${place} />`
        : html`
            <h1>${title}</h1>
            <${View} place=${place} status=${status} isStale=${isStale} />
          `
    }
    ${place.memory && html`<${MemoryDrawer} id=${place.memory} tenant=${status.tenant} />`}
  `;
}
