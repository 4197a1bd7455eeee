// One session, with what was distilled and what was rejected beside its turns.

import { html } from "../lib/ui.js";
import { here, inUser, redirect } from "../lib/address.js";
import { allMemories, get } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import { Empty, InSpace } from "../parts/basics.js";
import { Loaded } from "../parts/loaded.js";
import { Erase } from "../parts/removal.js";
import { Turn } from "./turn.js";

const TURNS_EACH_SIDE = 40;
const DISTILLED_KINDS = ["episode", "note", "fact", "preference", "constraint"];

/** The turns around one or, with none, from the start; and whether there are more on each side. */
async function readTurns(session, around) {
  const limit = 2 * TURNS_EACH_SIDE + 2;
  const page = await get("memories", { ...session, kind: "turn", order: "oldest", around, limit });
  const hasEarlier =
    page.memories.findIndex((turn) => turn.sources[0].id === around) > TURNS_EACH_SIDE;
  return {
    turns: page.memories.slice(hasEarlier ? 1 : 0),
    hasEarlier,
    hasLater: Boolean(page.next_cursor),
  };
}

async function readConversation(session, around) {
  const [page, distilled, { rejections }] = await Promise.all([
    readTurns(session, around),
    allMemories({ ...session, kind: DISTILLED_KINDS }),
    get("rejections", { user_id: session.user_id }),
  ]);
  return { ...page, distilled, rejections };
}

/** A statement stands beside each turn that said it, and an episode beside its last. */
function distilledFrom(turn, distilled) {
  const [{ session_id: session, id }] = turn.sources;
  return distilled.flatMap((memory) => {
    const sources = memory.kind === "episode" ? memory.sources.slice(-1) : memory.sources;
    const source = sources.find((each) => each.session_id === session && each.id === id);
    return source ? [{ memory, quote: source.quote }] : [];
  });
}

/** The turn that holds its quote or, as a quote may be made up, the last that the model read. */
function turnIdOf(rejection, turns) {
  const read = turns.filter((turn) => rejection.turn_ids.includes(turn.id));
  return (
    read.find((turn) => rejection.quote && turn.text.includes(rejection.quote))?.id ??
    rejection.turn_ids.at(-1)
  );
}

function Turns({ place, turns, hasEarlier, hasLater, distilled, rejections }) {
  if (!turns.length) return html`<${Empty}>This session has no turns.<//>`;
  const rejected = Map.groupBy(rejections, (rejection) => turnIdOf(rejection, turns));
  const more = (text, turn) => html`
    <div class="pager">
      <a class="button" href=${here({ turn: turn.sources[0].id, quoted: null })}>${text}</a>
    </div>
  `;
  return html`
    ${hasEarlier && more("Earlier turns", turns[0])}
    <ol class="conversation">
      ${turns.map(
        (turn) => html`
          <${Turn}
            key=${turn.id}
            turn=${turn}
            isCurrent=${turn.sources[0].id === place.turn}
            quotedId=${place.quoted}
            distilled=${distilledFrom(turn, distilled)}
            rejections=${rejected.get(turn.id) ?? []}
          />
        `,
      )}
    </ol>
    ${hasLater && more("Later turns", turns.at(-1))}
  `;
}

export function Conversation({ place }) {
  const session = { user_id: place.user, session_id: place.session };
  const conversation = useLoad(readConversation, session, place.turn);
  return html`
    <div class="toolbar">
      <div class="badges grows">
        <h2>Session ${place.session}</h2>
        <${InSpace} space=${conversation.data?.turns[0]?.space} />
      </div>
      <${Erase}
        label="Erase session"
        title="Erase the session ${place.session}?"
        request=${session}
        onDone=${() => redirect(inUser())}
      />
    </div>
    <${Loaded} resource=${conversation}>
      ${(data) => html`<${Turns} place=${place} ...${data} />`}
    <//>
  `;
}
