import { basename } from "node:path";
import { wholeCharacters } from "../../../core/text.ts";
import { readTiers, type TierPlace } from "../../../memory/tiers.ts";
import { IDENTITY, type Role } from "./prompts.ts";
import { CHARACTERS_PER_TOKEN } from "./tokens.ts";

export interface Section {
  name: string;
  priority: number;
  text: string;
  /** Why it is there, or why it is not. */
  reason: string;
  cut?: boolean;
}

const TOTAL_CHARACTERS = 150_000;
const SECTION_CHARACTERS = 20_000;
const WINDOW_SHARE = 0.2;
/** A shorter remnant would say nothing. */
const SHORTEST_CUT = 400;
const SEPARATOR = "\n\n";

export function readSections(place: TierPlace & { cwd: string; role: Role }): Section[] {
  const environment = `Directory: ${place.cwd} (${process.platform})`;
  return [
    { name: "identity", priority: 120, text: IDENTITY[place.role], reason: "always" },
    { name: "environment", priority: 110, text: environment, reason: "always" },
    ...readTiers(place).map(({ name, priority, path, text, problem }) => ({
      name,
      priority,
      text: text && `# Instructions from ${basename(path)}\n${text}`,
      reason: problem ?? path,
    })),
  ];
}

/** Highest priority first. Each takes what it needs of what is left, so the lowest is the first to be cut. */
export function fitSections(sections: Section[], window: number): Section[] {
  let room = Math.min(TOTAL_CHARACTERS, Math.floor(window * WINDOW_SHARE * CHARACTERS_PER_TOKEN));
  return sections
    .toSorted((a, b) => b.priority - a.priority)
    .map((section) => {
      const text = cutTo(section.text, Math.min(room, SECTION_CHARACTERS));
      if (text) room = Math.max(0, room - text.length - SEPARATOR.length);
      return { ...section, text, cut: text !== section.text };
    });
}

export function systemPrompt(sections: Section[]): string {
  return sections.flatMap(({ text }) => text || []).join(SEPARATOR);
}

function cutTo(text: string, limit: number): string {
  if (text.length <= limit) return text;
  if (limit < SHORTEST_CUT) return "";
  const [head, tail] = [Math.floor(limit * 0.7), Math.floor(limit * 0.2)];
  return wholeCharacters(
    `${text.slice(0, head)}\n[… ${text.length - head - tail} characters cut …]\n${text.slice(-tail)}`,
  );
}
