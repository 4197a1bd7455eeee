// One user: their views, and the choice of space.

import { html } from "../lib/ui.js";
import { inUser } from "../lib/address.js";
import { EVERY_SPACE, get } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import { Failure, Tabs } from "../parts/basics.js";
import { Choice } from "../parts/filters.js";
import { Conversation } from "./conversation.js";
import { Graph } from "./graph.js";
import { Memories } from "./memories.js";
import { Privacy } from "./privacy.js";
import { Profile } from "./profile.js";
import { Recall } from "./recall.js";
import { Sessions } from "./sessions.js";

// As in the API: with no space named, a backend's views see only what has none, and lists see all.
const VIEWS = {
  sessions: { title: "Sessions", View: Sessions },
  recall: { title: "Recall", View: Recall, asABackend: true },
  profile: { title: "Profile", View: Profile, asABackend: true },
  graph: { title: "Graph", View: Graph, asABackend: true },
  memories: { title: "Memories", View: Memories },
  privacy: { title: "Privacy", View: Privacy },
};

function SpaceChoice({ user, space, asABackend }) {
  const { data, error } = useLoad(get, "spaces", { user_id: user });
  const named = [...new Set([...(data?.spaces ?? []), space])].filter(
    (name) => name && name !== EVERY_SPACE,
  );
  if (!named.length) return html`<${Failure} error=${error} />`;
  const general = asABackend
    ? [
        ["", "No space"],
        [EVERY_SPACE, "All spaces"],
      ]
    : [["", "All spaces"]];
  const options = [...general, ...named.map((name) => [name, `Space: ${name}`])];
  return html`<${Choice} name="space" label="Space" options=${options} value=${space ?? ""} />`;
}

export function User({ place }) {
  const current = Object.hasOwn(VIEWS, place.view) ? place.view : "sessions";
  const { View, asABackend } = VIEWS[current];
  const space = place.space === EVERY_SPACE && !asABackend ? undefined : place.space;
  return html`
    <header class="owner">
      <div class="toolbar">
        <h1>${place.user}</h1>
        ${
          !place.session &&
          html`<${SpaceChoice} user=${place.user} space=${space} asABackend=${asABackend} />`
        }
      </div>
      <${Tabs} label="User" views=${VIEWS} current=${current} linkTo=${inUser} />
    </header>
    <${place.session ? Conversation : View}
      place=${place}
      scope=${{ user_id: place.user, space }}
    />
  `;
}
