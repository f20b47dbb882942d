import type { Env } from "../platform/paths.ts";

export type Paint = (text: string) => string;

/** Colours by what they mean. They come from the terminal's own palette, so they suit light and dark themes. */
export type Style = Record<
  "strong" | "faint" | "italic" | "underline" | "struck" | "accent" | "good" | "caution" | "bad",
  Paint
>;

export function styleFor(env: Env): Style {
  const paint = (on: number, off: number): Paint =>
    env.NO_COLOR ? (text) => text : (text) => `\x1b[${on}m${text}\x1b[${off}m`;
  return {
    strong: paint(1, 22),
    faint: paint(2, 22),
    italic: paint(3, 23),
    underline: paint(4, 24),
    struck: paint(9, 29),
    accent: paint(36, 39),
    good: paint(32, 39),
    caution: paint(33, 39),
    bad: paint(31, 39),
  };
}
