import { join } from "node:path";
import { z } from "zod";
import { captures } from "../../core/text.ts";
import { checkSettings, parseSettings, section, yesOrNo } from "../../platform/settings.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { experimentFolders } from "./doc.ts";

const schema = section(
  { prompt: z.string({ error: "must be text." }).optional(), extends: yesOrNo.optional() },
  "ignore",
);

const PLACEHOLDER = /\{\{\s*(.*?)\s*\}\}/g;
const NAMES = [
  "body",
  "metrics",
  "baseline",
  "journal",
  "crash_output",
  "experiment_index",
  "doc_name",
  "doc_path",
] as const;

export type TemplateValues = Record<(typeof NAMES)[number], string>;

/** The prompt template of a poe-code `run.yaml`, unless it is one that Pawl cannot honour. */
export function loadRunTemplate(workspace: Workspace): { template?: string; warnings: string[] } {
  for (const folder of experimentFolders(workspace)) {
    const file = join(folder, "run.yaml");
    const text = readTextIfPresent(file);
    if (text === undefined) continue;
    const settings = parseSettings(file, text, "YAML");
    const { prompt, extends: inherits } = checkSettings(schema, settings);
    if (!prompt && inherits) continue;
    if (!prompt) break;
    const obstacle = obstacleIn(prompt);
    if (!obstacle) return { template: prompt, warnings: [] };
    return { warnings: [`${settings.at("prompt")}: Pawl uses its own prompt, since this one ${obstacle}.`] };
  }
  return { warnings: [] };
}

export function fillTemplate(template: string, values: TemplateValues): string {
  const known = new Map(Object.entries(values));
  const filled = template.replace(PLACEHOLDER, (_, name: string) => known.get(name) ?? "").trim();
  return captures(template, PLACEHOLDER).includes("body") ? filled : `${values.body}\n\n${filled}`;
}

function obstacleIn(prompt: string): string | undefined {
  const used = captures(prompt, PLACEHOLDER);
  if (used.includes("commit_command") || /journal log/.test(prompt)) {
    return "has the agent commit or log its own verdict. Remove those lines to use it";
  }
  const unknown = used.find((name) => !NAMES.some((known) => known === name));
  return unknown === undefined ? undefined : `has {{${unknown}}}. The placeholders are ${NAMES.join(", ")}`;
}
