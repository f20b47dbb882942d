import { indent, wholeCharacters } from "../../../core/text.ts";
import type { Tier } from "../../../memory/tiers/tiers.ts";
import { headingOf, IDENTITY, type Role } from "./prompts.ts";
import { CHARACTERS_PER_TOKEN } from "./tokens.ts";

export interface PromptSection {
  name: string;
  priority: number;
  text: string;
  /** Why it is there, or why it is not. */
  reason: string;
  cut?: boolean;
  /** An agent wrote it, so each of its lines starts with a quotation mark. */
  quoted?: boolean;
}

const TOTAL_CHARACTERS = 150_000;
const SECTION_CHARACTERS = 20_000;
const WINDOW_SHARE = 0.2;
/** A shorter remnant would say nothing. */
const SHORTEST_CUT = 400;
const QUOTE = "> ";
const SEPARATOR = "\n\n";

export function readSections(place: { cwd: string; role: Role }, tiers: Tier[]): PromptSection[] {
  const environment = `Directory: ${place.cwd} (${process.platform})`;
  return [
    { name: "identity", priority: 120, text: IDENTITY[place.role], reason: "always" },
    { name: "environment", priority: 110, text: environment, reason: "always" },
    ...tiers.map(sectionOf),
  ];
}

/** Of instructions that the model will not get, or not whole. */
export function warningsOf({ author, path, text, warnings = [] }: Tier): string[] {
  if (author !== "person" || text.length <= SECTION_CHARACTERS) return warnings;
  const size = `${text.length} characters, imports included, and the model gets ${SECTION_CHARACTERS}`;
  return [...warnings, `${path} has ${size}. Its middle is left out: shorten it, or move parts into skills.`];
}

function sectionOf(tier: Tier): PromptSection {
  const { name, priority, author, text, path, absence, cut } = tier;
  const quoted = author === "agent";
  // Quoting keeps an agent's line from passing for the heading of a person's tier.
  const body = quoted ? indent(text, QUOTE) : text;
  return { name, priority, text: text && `${headingOf(tier)}\n${body}`, reason: path ?? absence ?? "", cut, quoted };
}

/** Highest priority first. Each takes what it needs of what is left, so the lowest is the first to be cut. */
export function fitSections(sections: PromptSection[], window: number): PromptSection[] {
  let room = Math.min(TOTAL_CHARACTERS, Math.floor(window * WINDOW_SHARE * CHARACTERS_PER_TOKEN));
  return sections
    .toSorted((a, b) => b.priority - a.priority)
    .map((section) => {
      const limit = Math.min(room, SECTION_CHARACTERS);
      const text = cutTo(section, limit);
      const cut = text !== section.text;
      // What is left by a section that ran out of room must not go to one that it outranks.
      if (cut && limit === room) room = 0;
      else if (text) room = Math.max(0, room - text.length - SEPARATOR.length);
      if (!cut) return section;
      const reason = `${section.text.length} characters, over its budget of ${limit}: ${section.reason}`;
      return { ...section, text, cut, reason };
    });
}

export function systemPrompt(sections: PromptSection[]): string {
  return sections.flatMap(({ text }) => text || []).join(SEPARATOR);
}

function cutTo({ text, quoted }: PromptSection, limit: number): string {
  if (text.length <= limit) return text;
  if (limit < SHORTEST_CUT) return "";
  const [head, tail] = [Math.floor(limit * 0.7), Math.floor(limit * 0.2)];
  const marker = `\n[… ${text.length - head - tail} characters cut …]\n${quoted ? QUOTE : ""}`;
  return wholeCharacters(text.slice(0, head) + marker + text.slice(-tail));
}
