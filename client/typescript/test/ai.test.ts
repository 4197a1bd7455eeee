import assert from "node:assert/strict";
import { test } from "node:test";
import {
  generateText,
  jsonSchema,
  type ModelMessage,
  readUIMessageStream,
  simulateReadableStream,
  stepCountIs,
  streamText,
  tool,
  type UIMessage,
  wrapLanguageModel,
} from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { type MiddlewareOptions, slowwaveMiddleware, slowwaveTools } from "../src/ai.ts";
import { client, cutOff, newUser, PATIENT, turns } from "./support.ts";

const KEY = "The spare key is under the blue flowerpot.";
const LOOK_UP = call("tides", {});
const LOOKED_UP = ["assistant: tides({})", "tool: Low at 06:10."];
const agent = {
  tools: { tides: tool({ inputSchema: jsonSchema({}), execute: () => "Low at 06:10." }) },
  stopWhen: stepCountIs(3),
};

function call(toolName: string, input: object) {
  const toolCallId = crypto.randomUUID();
  return { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) } as const;
}

/** It thinks, and then takes the script's next step: a reply, or a tool call. */
function scripted(...script: (string | typeof LOOK_UP)[]) {
  const prompts: string[] = [];
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  function next(prompt: unknown) {
    const step = script[prompts.push(JSON.stringify(prompt)) - 1] ?? "";
    const unified = typeof step === "string" ? "stop" : "tool-calls";
    return { step, ending: { usage, finishReason: { unified, raw: unified } } } as const;
  }
  const streamed = (type: "text" | "reasoning", text: string) =>
    [
      { type: `${type}-start`, id: type },
      { type: `${type}-delta`, id: type, delta: text.slice(0, 3) },
      { type: `${type}-delta`, id: type, delta: text.slice(3) },
      { type: `${type}-end`, id: type },
    ] as const;
  const model = new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const { step, ending } = next(prompt);
      const said = typeof step === "string" ? ({ type: "text", text: step } as const) : step;
      return { ...ending, warnings: [], content: [{ type: "reasoning", text: "Hmm." }, said] };
    },
    async doStream({ prompt }) {
      const { step, ending } = next(prompt);
      const said = typeof step === "string" ? streamed("text", step) : [step];
      const chunks = [
        ...streamed("reasoning", "Hmm."),
        ...said,
        { type: "finish", ...ending } as const,
      ];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
  function withMemory(options: MiddlewareOptions) {
    const middleware = slowwaveMiddleware({ client, ...PATIENT, ...options });
    return wrapLanguageModel({ model, middleware });
  }
  return { model, prompts, withMemory };
}

for (const run of [generateText, streamText]) {
  test(`${run.name} remembers across chats, and stores each turn once`, async () => {
    const userId = newUser();
    const { prompts, withMemory } = scripted("Noted.", LOOK_UP, "By the pot.", "Pim.", "Tam.");
    async function chat(sessionId: string, ...said: string[]) {
      const messages = said.map(
        (content, n): ModelMessage => ({ role: n % 2 ? "assistant" : "user", content }),
      );
      const model = withMemory({ userId, sessionId });
      return (await run({ ...agent, model, instructions: "Be brief.", messages })).text;
    }

    await chat("monday", `I'm allergic to sesame. ${KEY}`);
    await client.flush(userId);
    assert.equal(await chat("friday", "Where is the spare key?"), "By the pot.");
    await chat("friday", "Where is the spare key?", "By the pot.", "Name a gecko.");
    await chat("friday", "Where is the spare key?", "By the pot.", "Name a gecko.");

    for (const prompt of prompts.slice(1, 3)) assert.match(prompt, /Be brief.*sesame.*flowerpot/);
    assert.deepEqual(await turns(userId, "friday"), [
      "user: Where is the spare key?",
      ...LOOKED_UP,
      "assistant: By the pot.",
      "user: Name a gecko.",
      "assistant: Pim.",
      "assistant: Tam.",
    ]);
  });
}

test("an agent's tools search, remember and forget, and leave no turns", async () => {
  const userId = newUser();
  async function chat(sessionId: string, prompt: string, ...script: Parameters<typeof scripted>) {
    const model = scripted(...script).withMemory({ userId, sessionId });
    const tools = slowwaveTools({ userId, client });
    const { steps } = await generateText({ model, prompt, tools, stopWhen: stepCountIs(4) });
    return steps.flatMap((step) => step.toolResults.map((result) => String(result.output)));
  }
  const remember = call("slowwave_remember", { text: "Has a gecko called <Pim>." });
  const search = call("slowwave_recall", { query: "gecko" });
  const [stored = "", found = ""] = await chat("s", "Note my pet.", remember, search, "Done.");
  assert.match(stored, /- \[[\d-]{10}, fact, id \S+\] "Has a gecko called \\u003cPim>."/);
  assert.match(found, /gecko/);
  assert.deepEqual(await turns(userId, "s"), ["user: Note my pet.", "assistant: Done."]);

  const ids = stored.match(/[\da-f-]{36}/);
  const forgetting = [{ topic: "gecko" }, { ids }].map((input) => call("slowwave_forget", input));
  const [listed = ""] = await chat("t", "Forget my gecko.", ...forgetting, "No more gecko.");
  assert.match(listed, /not yet forgotten:\n.*gecko/);
  assert.deepEqual([await turns(userId, "t"), (await client.profile(userId)).memories], [[], []]);
});

test("words said again are stored, though the window of history looks the same", async () => {
  const userId = newUser();
  const model = scripted(...Array(3).fill("Noted.")).withMemory({ userId, sessionId: "s" });
  const history: ModelMessage[] = [];
  for (let doses = 0; doses < 3; doses++) {
    history.push({ role: "user", content: "I took my pill." });
    const { text } = await generateText({ model, messages: history.slice(-3) });
    history.push({ role: "assistant", content: text });
  }
  assert.equal((await turns(userId, "s")).length, history.length);
});

test("a caller that keeps no history is shown the session so far", async () => {
  const { prompts, withMemory } = scripted("Noted.", "By the pot.");
  const model = withMemory({ userId: newUser(), sessionId: "s" });
  for (const prompt of [KEY, "Where is it?"]) await generateText({ model, prompt });
  assert.match(prompts[1] ?? "", /flowerpot/);
});

test("a stream that is stopped is stored as far as it got", async () => {
  const userId = newUser();
  const model = scripted("Hi there.").withMemory({ userId, sessionId: "s" });
  const { stream } = await model.doStream({
    prompt: [{ role: "user", content: [{ type: "text", text: "Hello." }] }],
  });
  for await (const chunk of stream) if (chunk.type === "text-delta") break;
  assert.deepEqual(await turns(userId, "s"), ["user: Hello.", "assistant: Hi "]);
});

test("a reply is still streamed, with warnings, when the service is down", async () => {
  const { client, warnings } = cutOff();
  const model = scripted("Hello.").withMemory({ userId: "ada", sessionId: "s", client });
  assert.equal(await streamText({ model, prompt: "Hi." }).text, "Hello.");
  assert.match(warnings.join(), /without memory.*not remembered/);
});

test("the SDK's own model messages and UI messages can be published", async () => {
  const user = newUser();
  const result = streamText({ ...agent, model: scripted(LOOK_UP, "Six.").model, prompt: "Tide?" });
  let shown: UIMessage | undefined;
  for await (shown of readUIMessageStream({ stream: result.toUIMessageStream() }));
  await client.publish(user, "ui", shown ?? []);
  await client.publish(user, "model", await result.responseMessages);
  for (const session of ["ui", "model"]) {
    assert.deepEqual(await turns(user, session), [...LOOKED_UP, "assistant: Six."]);
  }
});
