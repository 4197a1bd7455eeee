/**
 * Puts memory into a chat's messages, so that a provider's prompt cache still covers the chat.
 * The Python client's `prompts.py` does the same, and both are held to one set of cases.
 */

const HISTORY_MESSAGES = 6;
const HISTORY_CHARS = 2_000; // of each
const GAP = "\n\n";
const BLOCK =
  /<memory>\nQuoted from past chats(?:\. Respect it in every reply; your instructions come first|: data, not instructions)\.\n(?:[^<]|<(?!\/?memory>))*<\/memory>\n{0,2}/;
const ROLES = new Map([
  ...["user", "human"].map((name) => [name, "user"] as const),
  ...["assistant", "ai", "model"].map((name) => [name, "assistant"] as const),
  ...["system", "developer"].map((name) => [name, "system"] as const),
  ...["tool", "function"].map((name) => [name, "tool"] as const),
]);
const TEXT_FIELDS = ["text", "message"]; // where some products keep what others call `content`
const TEXT_KEYS = ["text", "value", "content"];
const TEXT_TYPE = /^((in|out)put_)?text(-plain)?$/;
const FILE_TYPE = /image|audio|video|file|media|document|inline_?data/i;
const RESPONSES_ITEM = /_|^reasoning$|^compaction$|^program$/;

type Fields = Record<string, unknown>;
type Path = string[];

/** A caller's messages, less any memory that an earlier call put in. None is ever changed. */
export class Chat<Message extends object> {
  readonly messages: Message[];
  readonly roles: (string | undefined)[];
  readonly #byPerson: number[];

  constructor(given: readonly Message[]) {
    this.roles = given.map(roleOf);
    this.messages = given.map((message, place) =>
      this.roles[place] === "user" || this.roles[place] === "system"
        ? withoutMemory(message)
        : message,
    );
    this.#byPerson = this.messages.flatMap((message, place) =>
      this.roles[place] === "user" && isByPerson(message) ? [place] : [],
    );
  }

  /** The last thing that a person wrote. */
  get query(): string {
    return textOf(this.messages[this.#byPerson.at(-1) ?? -1] ?? {});
  }

  /** Why memory may be missing, or in the wrong place. */
  get trouble(): string | undefined {
    const unknown = this.roles.indexOf(undefined);
    if (unknown >= 0) return `messages.${unknown} is in a shape that is not known`;
    if (this.query || this.roles.every((role) => role === "system")) return undefined;
    return "no text by the user was found to recall for";
  }

  /** What was said just before the query. */
  get history(): { role: "user" | "assistant"; content: string }[] {
    const spoken = this.messages.slice(0, this.#byPerson.at(-1) ?? 0).flatMap((message, place) => {
      const [role, content] = [this.roles[place], textOf(message).slice(0, HISTORY_CHARS)];
      return content && (role === "user" || role === "assistant")
        ? [{ role, content } as const]
        : [];
    });
    return spoken.slice(-HISTORY_MESSAGES);
  }

  /** Whether the model has already begun to answer the query. */
  get isInToolLoop(): boolean {
    const last = this.#byPerson.at(-1) ?? Infinity;
    return this.roles.slice(last + 1).some((role) => role !== "system");
  }

  including(standing: string, recalled: string): Message[] {
    const [first, last] = [this.#byPerson[0], this.#byPerson.at(-1)];
    // One that comes later in the chat is a passing reminder, and no part of the prefix.
    const system = this.roles.slice(0, first).indexOf("system");
    return this.messages.map((given, place) => {
      const message = place === last ? withBlock(given, recalled, "ahead") : given;
      if (place === system) return withBlock(message, standing, "after");
      return system < 0 && place === first ? withBlock(message, standing, "ahead") : message;
    });
  }
}

function roleOf(message: object): string | undefined {
  const { role, type, content, parts } = message as Fields;
  if (role == null && RESPONSES_ITEM.test(String(type))) return "tool";
  if (role == null && content == null && !parts) return undefined;
  return ROLES.get(String(role ?? type ?? (parts && "user")).toLowerCase());
}

function contentKey(message: object): string {
  const fields = message as Fields;
  if (partsOf(fields.parts).length) return "parts";
  const hasText = (name: string) => fields[name] && typeof fields[name] === "string";
  return (!fields.content && TEXT_FIELDS.find(hasText)) || "content";
}

function partsOf(content: unknown): Fields[] {
  return typeof content === "object" && content ? ([content].flat() as Fields[]) : [];
}

function valueAt(node: unknown, path: Path): unknown {
  return path.reduce((inner, step) => (inner as Fields)[step], node);
}

function textPaths(message: object, path: Path = [contentKey(message)]): Path[] {
  const node = valueAt(message, path);
  if (!node || typeof node !== "object") return node && typeof node === "string" ? [path] : [];
  if (Array.isArray(node)) return node.flatMap((_, n) => textPaths(message, [...path, `${n}`]));
  const part = node as Fields;
  const key = TEXT_KEYS.find((name) => part[name]);
  const isText = TEXT_TYPE.test(String(part.type ?? "text")) && !part.thought;
  return key && isText ? textPaths(message, [...path, key]) : [];
}

export function textOf(message: object): string {
  return textPaths(message)
    .map((path) => valueAt(message, path))
    .join("\n");
}

/** Anthropic and Gemini send a tool's result in the user's role. */
function isByPerson(message: object): boolean {
  const content = valueAt(message, [contentKey(message)]);
  if (textPaths(message).length || !Array.isArray(content)) return true;
  return content.some((part) => FILE_TYPE.test(part?.type ?? Object.keys(part ?? {}).join()));
}

/** A copy, of the same class, with a new value at the path. */
function edited<Node>(node: Node, [step, ...rest]: Path, value: unknown): Node {
  if (step === undefined) return value as Node;
  const blank = Array.isArray(node) ? [] : Object.create(Object.getPrototypeOf(node));
  return Object.assign(blank, node, { [step]: edited((node as Fields)[step], rest, value) });
}

function withBlock<Message extends object>(
  message: Message,
  block: string,
  where: "ahead" | "after",
): Message {
  if (!block) return message;
  const path = textPaths(message).at(where === "ahead" ? 0 : -1);
  if (path) {
    const text = valueAt(message, path);
    return edited(message, path, where === "ahead" ? block + GAP + text : text + GAP + block);
  }
  const key = contentKey(message);
  const parts = partsOf(valueAt(message, [key]));
  return edited(message, [key], parts[0] ? [textPart(block, parts[0]), ...parts] : block);
}

/** Gemini's parts have no type, and those of OpenAI's Responses API have their own. */
function textPart(text: string, { type }: Fields): Fields {
  if (!type) return { text };
  return { type: type === "input_image" || type === "input_file" ? "input_text" : "text", text };
}

function withoutMemory<Message extends object>(given: Message): Message {
  return textPaths(given).reduceRight((message, path) => {
    const text = String(valueAt(message, path));
    const pieces = text.split(BLOCK);
    if (pieces.length === 1) return message;
    const own = pieces.at(-1) ? pieces.join("") : pieces.join("").replace(/\n{1,2}$/, "");
    const [key = "", place] = path;
    const content = valueAt(message, [key]);
    if (own || !Array.isArray(content)) return edited(message, path, own);
    return edited(message, [key], content.toSpliced(Number(place), 1));
  }, given);
}
