/** Memory for Vercel's AI SDK. */

import type { LanguageModelMiddleware } from "ai";
import { type MemoryOptions, type Slowwave, SlowwaveError } from "./client.ts";
import { Chat, textOf } from "./prompts.ts";
import { defaultClient } from "./tools.ts";

export { slowwaveTools, type ToolOptions } from "./tools.ts";

const CONTEXT_MESSAGES = 20; // that a message's id is worked out from
const SAID = ["text", "tool-call", "tool-result", "file"];

export interface MiddlewareOptions extends MemoryOptions {
  userId: string;
  sessionId: string;
  client?: Slowwave;
}

type Message = { role: string; content: string | Part[] };
type Part = { type: string; text?: string; delta?: string; toolName?: string };

/**
 * Recalls before each model call, and publishes after it.
 * If Slowwave fails, the client warns and the chat goes on.
 */
export function slowwaveMiddleware({
  userId,
  sessionId,
  client = defaultClient(),
  ...options
}: MiddlewareOptions): LanguageModelMiddleware {
  async function publish(prompt: Message[], parts: Part[]): Promise<void> {
    const content = parts.filter((part) => SAID.includes(part.type));
    if (!content.length) return; // the call failed, and its messages are still unanswered
    const reply = { role: "assistant", content };
    if (isForgetting([...prompt, reply])) return;
    const messages = [...(await unanswered(prompt)), reply];
    try {
      await client.publish(userId, sessionId, messages, { space: options.space });
    } catch (error) {
      if (!(error instanceof SlowwaveError)) throw error;
      client.warn(`this step of the chat is not remembered: ${error.message}`);
    }
  }

  return {
    specificationVersion: "v3",
    async transformParams({ params }) {
      // The caller may keep no history of its own.
      const asked = { buffer_in_context: !new Chat(params.prompt).history.length, ...options };
      const prompt = await client.withMemory(params.prompt, userId, sessionId, asked);
      return { ...params, prompt };
    },
    async wrapGenerate({ doGenerate, params }) {
      const result = await doGenerate();
      await publish(params.prompt, result.content);
      return result;
    },
    async wrapStream({ doStream, params }) {
      const result = await doStream();
      const stream = result.stream.pipeThrough(collecting((said) => publish(params.prompt, said)));
      return { ...result, stream };
    },
  };
}

/** Passes a stream on, and hands over its parts when it ends or is stopped. */
function collecting<Chunk extends Part>(onEnd: (parts: Part[]) => Promise<void>) {
  const parts: Part[] = [];
  const transformer = {
    transform(chunk: Chunk, controller: TransformStreamDefaultController<Chunk>) {
      const last = parts.at(-1);
      if (chunk.type !== "text-delta") parts.push(chunk);
      else if (last?.type === "text") last.text += chunk.delta ?? "";
      else parts.push({ type: "text", text: chunk.delta });
      controller.enqueue(chunk);
    },
    flush: () => onEnd(parts),
    cancel: () => onEnd(parts),
  };
  return new TransformStream<Chunk, Chunk>(transformer);
}

/** To store "Forget my gecko" and "I have forgotten your gecko" would bring it back. */
function isForgetting(chat: Message[]): boolean {
  const exchange = chat.slice(chat.findLastIndex((message) => message.role === "user") + 1);
  const parts = exchange.flatMap(({ content }) => (typeof content === "string" ? [] : content));
  return parts.some((part) => part.toolName?.endsWith("slowwave_forget"));
}

/** The messages since the model last spoke. Earlier ones were published with its reply. */
function unanswered(prompt: Message[]): Promise<object[]> {
  const chat = new Chat(prompt).messages.filter((message) => message.role !== "system");
  const start = chat.findLastIndex((message) => message.role === "assistant") + 1;
  const withId = async (message: Message, n: number) =>
    message.role === "user" ? { ...message, id: await idAt(chat, start + n) } : message;
  return Promise.all(chat.slice(start).map(withId));
}

/** The same words after the same chat are the same message, sent again for another reply. */
async function idAt(chat: Message[], place: number): Promise<string | undefined> {
  const context = chat.slice(Math.max(0, place - CONTEXT_MESSAGES), place + 1);
  // With no other words before it, the same may be said again, by a backend that keeps no
  // history or only a window of it.
  if (new Set(context.filter(({ role }) => role === "user").map(textOf)).size < 2) return undefined;
  const said = context.map((m) => [textOf(m), [...m.content].map((part) => (part as Part).type)]);
  const bytes = new TextEncoder().encode(JSON.stringify([place, said]));
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 16);
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
