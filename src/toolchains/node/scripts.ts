import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { shellQuote } from "../../core/text.ts";

export type Scripts = Map<string, string>;

export const MANIFEST = "package.json";
/** Beside a manifest, it decides how the scripts run. */
export const SETTINGS = ".npmrc";

export function commandFor(script: string): string {
  return `npm run --silent ${shellQuote(script)}`;
}

/** What must come between a command and more arguments, for them to reach its script. */
export function separatorAfter(words: string[]): string {
  return words[0] === "npm" && !words.includes("--") ? " --" : "";
}

/** False for a script that is not there, or is what `npm init` writes. */
export function isWritten(body: string | undefined): boolean {
  return body !== undefined && !body.includes("no test specified");
}

export function withHooks(script: string): string[] {
  return [`pre${script}`, script, `post${script}`];
}

/** A JSON object's members. Any other value has none. */
export const membersOf = z.record(z.string(), z.unknown()).catch({}).parse;

/** A package.json that is absent or broken is empty, for npm as for Pawl. */
export function parseManifest(text = ""): Record<string, unknown> {
  return parseJson({ parse: membersOf }, text.trim()) ?? {};
}

export function parseScripts(text?: string): Scripts {
  const scripts = Object.entries(membersOf(parseManifest(text).scripts));
  return new Map(scripts.flatMap(([name, body]) => (typeof body === "string" ? [[name, body]] : [])));
}
