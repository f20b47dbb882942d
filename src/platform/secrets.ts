import { constants, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { type Env, entriesOf, isFile, mayAccess } from "./paths.ts";
import { findSecrets } from "./secret-rules.ts";
import { printable } from "./terminal-text.ts";

const MASK = "[secret]";
const KEY_LIKE =
  /(key|token|secret|passw(or)?d|passphrase|credentials?|(^|_)(pass|pat|auth|dsn)|_pwd?)(_\d+|_id|_base)?$|secret_/i;
const NO_SECRET = /^(true|false|enabled|disabled|default|undefined|\d{1,7}|(~|\.{0,2})(\/[\w.-]{1,24})+\/?)$/i;
const SETTING = /^([a-z]{1,12}|[\d.:]+|https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?(\/\w{0,8})?)$/;

/** What secretlint misses. The first group stays. Every repeat before a required part is bounded, so time is linear. */
const PATTERNS = [
  /(\bbearer +)(?=[\w.~+/-]{0,64}\d|[\w.~+/-]{24})[\w.~+/-]{12,}=*/gi,
  /(\bauthorization["']?: *["']?(?:basic|token) +)[\w+/-]{8,}=*/gi,
  /(:\/\/[^\s:/@]{0,128}:)(?![$<{[])[^\s/]{1,256}(?=@)/g,
  /()\b(?:sk-|gsk_|xai-|hf_|[sr]k_live_|AIza|glpat-|gh[pousr]_|github_pat_)(?=[\w-]{0,64}[\dA-Z])[\w-]{20,}/g,
  /()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*/g,
  /((?:(?:api|access|secret|private)[_-]?key|token|secret|passw(?:or)?d)\\?["']? ?[=:] ?\\?["']?)(?=[\w+/~!@#%^*-]{0,64}\d)[\w+/~!@#%^*-]{8,}=*/gi,
  // The end is optional, since output that was cut short still holds most of the key. In a diff, lines start with a sign.
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\s|\\[nr]){1,40}-?[\w+/=]{16,})+(?:[\w+/=\s\\-]{0,80}?-----END [A-Z ]{0,20}PRIVATE KEY-----)?/g,
];

/** Passwords that are ordinary words of a program, so that a commit may hold them. */
const PLACEHOLDER =
  /^(pass(word|wd)?|secret|postgres(ql)?|mysql|change[-_]?me|example|dummy|test(ing)?|dev(elopment)?|local(host)?|docker|placeholder|required|bearer|unused|ollama|123456\d*)$/i;
const URL_PASSWORD = /:\/\/[^\s:/@]*:([^\s/]{6,})@/;
/** The fields of traces and verdicts that hold what an agent or a program wrote. The others are compared, or run. */
const TEXT_FIELDS = new Set("text output diff input path message subject calls flags words passed".split(" "));
/** A shorter end of a secret tells little, and could be any text. */
const SHORTEST_PIECE = 8;

interface Variable {
  name: string;
  value: string;
}

/** The secrets in an environment and in the `.env` files at or below some paths. They are read on first use. */
export class Secrets {
  private found: { credentials: Variable[]; values: string[] } | undefined;

  constructor(
    private readonly env: Env,
    private readonly paths: string[],
  ) {}

  /** The keys, tokens and passwords among them. */
  get credentials(): Variable[] {
    return this.known.credentials;
  }

  /** Masks them, and whatever looks like a secret. Never use it on text that is compared, run or edited. */
  readonly mask = (text: string): string => {
    const plain = printable(text);
    const masked = this.maskIn(plain);
    // A colour code inside a secret would hide it. Text without a secret stays as it is.
    return masked === plain ? text : masked;
  };

  /** A copy of a trace's event, a verdict or the like, with its texts masked. `more` names further fields of text. */
  maskFields<T>(value: T, ...more: string[]): T {
    const copy = (inner: unknown, isText: boolean): unknown => {
      if (typeof inner === "string") return isText ? this.mask(inner) : inner;
      if (Array.isArray(inner)) return inner.map((item) => copy(item, isText));
      if (typeof inner !== "object" || inner === null) return inner;
      return Object.fromEntries(
        Object.entries(inner).map(([key, item]) => [
          key,
          copy(item, isText || TEXT_FIELDS.has(key) || more.includes(key)),
        ]),
      );
    };
    return copy(value, false) as T;
  }

  private maskIn(text: string): string {
    let masked = text;
    for (const value of this.known.values) masked = masked.replaceAll(value, MASK);
    for (const { value } of this.credentials) masked = maskRanges(masked, cutPieces(masked, value));
    for (const pattern of PATTERNS) masked = masked.replace(pattern, `$1${MASK}`);
    return maskRanges(masked, findSecrets(masked));
  }

  private get known() {
    if (this.found) return this.found;
    const inFiles = [...new Set(this.paths.flatMap(dotenvFiles))].flatMap((file) =>
      variablesOf(parseEnv(new TextDecoder().decode(readFileSync(file)))),
    );
    const keys = [
      ...variablesOf(this.env).flatMap((it) => keysIn(it, false)),
      ...inFiles.flatMap((it) => keysIn(it, true)),
    ];
    const opaque = inFiles.filter(
      ({ name, value }) => value.length >= 8 && !SETTING.test(value) && !/MODEL$/.test(name),
    );
    const values = [...keys, ...opaque].flatMap(({ value }) => [value, JSON.stringify(value).slice(1, -1)]);
    const isWord = ({ name, value }: Variable) =>
      PLACEHOLDER.test(value) || (/key$/i.test(name) && SETTING.test(value));
    this.found = {
      credentials: keys.filter((key) => !isWord(key) && !key.value.includes("\n")),
      // The longest first, so that a secret that contains another is masked whole.
      values: [...new Set(values)].sort((a, b) => b.length - a.length),
    };
    return this.found;
  }
}

function variablesOf(env: Env): Variable[] {
  return Object.entries(env).flatMap(([name, value]) => (value && !NO_SECRET.test(value) ? { name, value } : []));
}

/** The value if it is a key, each long line of it, since output is read by the line, and the password of an address. */
function keysIn({ name, value }: Variable, inFile: boolean): Variable[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  const isKey = KEY_LIKE.test(name) ? value.length >= 6 : inFile && !password && findSecrets(value).length > 0;
  const lines = value.split(/\r?\n|\\n/).filter((line) => line.length >= 24 && !line.startsWith("-----"));
  const found = [...(isKey ? [value, ...lines] : []), ...(password && !password.startsWith("$") ? [password] : [])];
  return [...new Set(found)].map((part) => ({ name, value: part }));
}

const DOTENV = /^\.env(?!.*\.(example|sample|template|dist)$)|\.env$/;
/** Bounds the search in a large tree. A run also names each file that it copies. */
const MOST_FOLDERS = 300;

/** The nearest first. Dependencies and hidden folders are passed over. */
function dotenvFiles(top: string): string[] {
  const paths = DOTENV.test(basename(top)) ? [top] : [];
  const folders = basename(top) === "node_modules" ? [] : [top];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const isSearched =
        entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name) && folders.length < MOST_FOLDERS;
      if (isSearched) folders.push(join(folder, entry.name));
      else if (DOTENV.test(entry.name)) paths.push(join(folder, entry.name));
    }
  }
  return paths.filter((path) => isFile(path) && mayAccess(path, constants.R_OK));
}

/** Where a secret's start or end stands at a cut. Agents' programs shorten their tools' output before Pawl sees it. */
function cutPieces(text: string, value: string): [number, number][] {
  if (value.length <= SHORTEST_PIECE) return [];
  const ranges: [number, number][] = [];
  const [head, tail] = [value.slice(0, SHORTEST_PIECE), value.slice(-SHORTEST_PIECE)];
  for (let start = text.indexOf(head); start >= 0; start = text.indexOf(head, start + 1)) {
    let end = start;
    while (end < text.length && text[end] === value[end - start]) end++;
    if (/^(\s*\[?(…|\.\.\.)|$)/.test(text.slice(end, end + 8))) ranges.push([start, end]);
  }
  for (let at = text.indexOf(tail); at >= 0; at = text.indexOf(tail, at + 1)) {
    const end = at + tail.length;
    let start = end;
    while (start > 0 && text[start - 1] === value[value.length - 1 - (end - start)]) start--;
    if (/((…|\.\.\.)\]?\s*|^)$/.test(text.slice(Math.max(0, start - 8), start))) ranges.push([start, end]);
  }
  return ranges;
}

function maskRanges(text: string, ranges: (readonly [number, number])[]): string {
  let masked = "";
  let done = 0;
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (text.slice(start, end).includes(MASK)) continue;
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}
