import { Chat } from "./prompts.ts";
import type { Arguments, Problem, Reply, Rest, Route } from "./routes.ts";

const DEFAULT_URL = "http://127.0.0.1:8420";
const WORTH_RETRYING = [429, 502, 503, 504];
const LONGEST_WAIT_S = 10;
const QUERY_CHARS = 32_000;
const RECALL_TIMEOUT_MS = 3_000;
const SLOW_CALL_MS = 600_000;
const SLOW_ROUTE = /\/(flush|forget|erase|preview|sweep|replay|redistil|batch|changes)$/;
const FILE_FIELD = /^(data|image|base64|file_data|image_url|url)$/;
const ENCODED_FILE = /^(data:|[\w+/=-]{1000})/;

export interface ClientOptions {
  /** The default is `SLOWWAVE_URL`. */
  url?: string;
  /** The default is `SLOWWAVE_API_KEY`. */
  apiKey?: string;
  timeoutMs?: number;
  retries?: number;
  fetch?: typeof fetch;
  /** Is told when a chat goes on without memory. The default is `console.warn`. */
  warn?: (message: string) => void;
}

type Patience = Pick<ClientOptions, "timeoutMs" | "retries">;
type Recall = Arguments<"POST /v1/recall">;

export type MemoryOptions = Pick<
  Recall,
  "space" | "include" | "where" | "speaker" | "max_tokens" | "buffer_in_context"
> &
  Pick<ClientOptions, "timeoutMs">;

/** A call failed. `status` is undefined if no answer came, or nothing was sent. */
export class SlowwaveError extends Error {
  override name = "SlowwaveError";
  readonly status: number | undefined;
  readonly code: string;
  readonly field: string | undefined;
  readonly requestId: string | undefined;

  constructor(problem: Pick<Problem, "code" | "message"> & Partial<Problem>, status?: number) {
    super(problem.message);
    this.status = status;
    this.code = problem.code;
    this.field = problem.field ?? undefined;
    this.requestId = problem.request_id ?? undefined;
  }
}

export class Slowwave {
  readonly url: string;
  readonly warn: (message: string) => void;
  readonly #key: string;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions = {}) {
    const environment = globalThis.process?.env ?? {};
    this.url = (options.url || environment.SLOWWAVE_URL || DEFAULT_URL).replace(/\/$/, "");
    this.warn = options.warn ?? ((message) => console.warn(`slowwave: ${message}`));
    this.#key = (options.apiKey || environment.SLOWWAVE_API_KEY || "").trim();
    this.#options = options;
    if (!/^[ -~]+$/.test(this.#key)) {
      const message = "set SLOWWAVE_API_KEY, or pass apiKey";
      throw new SlowwaveError({ code: "unauthorized", message });
    }
  }

  /** Hands over turns, in any SDK's shape, to be remembered. Resolves once they are durable. */
  publish(
    userId: string,
    sessionId: string,
    messages: object | readonly object[],
    options: Rest<"POST /v1/turns", "session_id" | "messages"> = {},
  ) {
    const turns = [messages].flat().map(identified) as Arguments<"POST /v1/turns">["messages"];
    const request = { ...options, user_id: userId, session_id: sessionId, messages: turns };
    return this.call("POST /v1/turns", request);
  }

  /**
   * A copy of the messages, with memory in the system prompt and in the user's last message.
   * If Slowwave cannot answer, this warns and gives the messages as they were.
   */
  async withMemory<Message extends object>(
    messages: readonly Message[],
    userId: string,
    sessionId?: string,
    { timeoutMs = RECALL_TIMEOUT_MS, ...options }: MemoryOptions = {},
  ): Promise<Message[]> {
    const chat = new Chat(messages);
    if (chat.trouble) this.warn(`memory may be missing: ${chat.trouble}`);
    const request = {
      ...options,
      user_id: userId,
      session_id: sessionId,
      query: chat.query.slice(-QUERY_CHARS),
      history: chat.history.length ? chat.history : null, // a backend may send only the latest
      buffer_in_context: options.buffer_in_context ?? false,
      only_context: true,
      in_tool_loop: chat.isInToolLoop,
    };
    try {
      const reply = await this.call("POST /v1/recall", request, { timeoutMs, retries: 0 });
      return chat.including(reply.standing, reply.recalled);
    } catch (error) {
      if (!(error instanceof SlowwaveError)) throw error;
      this.warn(`carrying on without memory: ${error.message}`);
      return [...messages];
    }
  }

  /** The memories that bear on a query, and `context`: the same, ready for a prompt. */
  recall(userId: string, query: string, options: Rest<"POST /v1/recall", "query"> = {}) {
    return this.call("POST /v1/recall", { ...options, user_id: userId, query });
  }

  /** Writes one memory. */
  remember(userId: string, text: string, options: Rest<"POST /v1/memories", "text"> = {}) {
    return this.call("POST /v1/memories", { ...options, user_id: userId, text });
  }

  /** The user's facts, preferences and constraints. */
  profile(userId: string, options: Rest<"GET /v1/profile", never> = {}) {
    return this.call("GET /v1/profile", { ...options, user_id: userId });
  }

  /** Waits until all that has been published is indexed, and distilled or parked. */
  flush(userId?: string, options: Rest<"POST /v1/flush", never> = {}) {
    return this.call("POST /v1/flush", { ...options, user_id: userId });
  }

  /** Any call of the API: `call("DELETE /v1/memories/{id}", { id })`. */
  async call<R extends Route>(
    route: R,
    fields: Arguments<R>,
    patience: Patience = {},
  ): Promise<Reply<R>> {
    const given: Fields = { ...(fields as Fields) };
    const usual = SLOW_ROUTE.test(route) ? SLOW_CALL_MS : (this.#options.timeoutMs ?? 10_000);
    const retries = mayRetry(route, given) ? (patience.retries ?? this.#options.retries ?? 3) : 0;
    const request = encoded(route, given);
    for (let tries = 1; ; tries++) {
      const answer = await this.#send(request, patience.timeoutMs ?? usual);
      const isFinal = answer.status !== undefined && !WORTH_RETRYING.includes(answer.status);
      if (isFinal || tries > retries) return this.#result(answer) as Reply<R>;
      const leastS = Math.min(answer.retryAfterS || 0.1 * 2 ** tries, LONGEST_WAIT_S);
      await new Promise((wake) => setTimeout(wake, 1000 * leastS * (1 + Math.random() / 2)));
    }
  }

  async #send({ path, ...request }: Encoded, timeoutMs: number): Promise<Answer> {
    const headers = { authorization: `Bearer ${this.#key}`, "content-type": "application/json" };
    const send = this.#options.fetch ?? fetch;
    try {
      const signal = AbortSignal.timeout(timeoutMs);
      const response = await send(this.url + path, { ...request, headers, signal });
      const retryAfterS = Number(response.headers.get("retry-after"));
      return { status: response.status, retryAfterS, text: await response.text() };
    } catch (error) {
      return { text: (error as Error).name };
    }
  }

  #result({ status, text }: Answer): unknown {
    if (status === undefined) {
      const message = `cannot reach Slowwave at ${this.url} (${text})`;
      throw new SlowwaveError({ code: "unreachable", message });
    }
    const body = parsed(text);
    if (body && status < 300) return body;
    const message = `${this.url} answered ${status}, but not as Slowwave does`;
    throw new SlowwaveError(
      body?.error?.code ? body.error : { code: "unreadable", message },
      status,
    );
  }
}

type Fields = Record<string, unknown>;
type Encoded = { method: string; path: string; body?: string };
type Answer = { status?: number; retryAfterS?: number; text: string };

/** An id makes a retry safe, and one that starts so still lets a history be recognised. */
function identified(given: object): object {
  return { ...given, id: (given as Fields).id || `auto-${crypto.randomUUID()}` };
}

/** A statement that is written twice is merged. A key or an episode is not. */
function mayRetry(route: Route, fields: Fields): boolean {
  if (route === "POST /v1/memories/batch") return (fields.memories as Fields[]).every((m) => m.id);
  return route !== "POST /v1/keys" && fields.kind !== "episode";
}

function encoded(route: Route, fields: Fields): Encoded {
  const [method = "", template = ""] = route.split(" ");
  const inPath = /\{(\w+)\}/.exec(template)?.[1] ?? "";
  const { [inPath]: id, ...rest } = fields;
  const path = template.replace(`{${inPath}}`, encodeURIComponent(String(id)));
  if (method !== "GET" && method !== "DELETE") {
    return {
      method,
      path,
      body: JSON.stringify(rest, "messages" in rest ? withoutFiles : undefined),
    };
  }
  const query = Object.entries(rest).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, String(value)]),
  );
  return { method, path: `${path}?${new URLSearchParams(query)}` };
}

/** Only a marker is stored of a file, and a few photos would pass the limit on a body. */
function withoutFiles(this: Fields, name: string, value: unknown): unknown {
  const isBytes = ArrayBuffer.isView(this[name]) || this[name] instanceof ArrayBuffer;
  const isEncoded = FILE_FIELD.test(name) && typeof value === "string" && ENCODED_FILE.test(value);
  return isBytes || isEncoded ? "[bytes]" : value;
}

function parsed(text: string): { error?: Problem } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
