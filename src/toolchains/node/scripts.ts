import { z } from "zod";
import { parseJson } from "../../core/json.ts";

export type Scripts = Map<string, string>;

export function withHooks(script: string): string[] {
  return [`pre${script}`, script, `post${script}`];
}

const manifestSchema = z.object({ scripts: z.record(z.string(), z.unknown()) });

/** A package.json that is absent or broken has no scripts, for npm as for Pawl. */
export function parseScripts(text = ""): Scripts {
  const scripts = Object.entries(parseJson(manifestSchema, text.trim())?.scripts ?? {});
  return new Map(scripts.flatMap(([name, body]) => (typeof body === "string" ? [[name, body]] : [])));
}
