import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui";
import type { Style } from "../../style.ts";
import { type Block, hangingIndent, plain, wrap } from "../layout.ts";

export function userMessage(text: string): Block {
  return (width, style) => wrap(style.accent("› "), plain(text), width, style.strong);
}

export function agentMessage(text: string): Block {
  return (width, style) => {
    try {
      const lines = new Markdown(plain(text), 0, 0, markdownTheme(style)).render(width - 2);
      return hangingIndent("● ", lines).map((line) => line.trimEnd());
    } catch {
      // Nesting without end overflows the parser's stack, and would do so again at each replay.
      return wrap("● ", plain(text), width);
    }
  };
}

export type Tone = "faint" | "caution" | "bad";

export function notice(text: string, tone: Tone = "faint"): Block {
  return (width, style) => wrap(style[tone](tone === "faint" ? "· " : "! "), plain(text), width, style[tone]);
}

function markdownTheme(style: Style): MarkdownTheme {
  return {
    heading: style.accent,
    link: style.accent,
    linkUrl: style.faint,
    code: style.accent,
    codeBlock: (text) => text,
    codeBlockBorder: style.faint,
    quote: style.italic,
    quoteBorder: style.faint,
    hr: style.faint,
    listBullet: style.faint,
    bold: style.strong,
    italic: style.italic,
    strikethrough: style.struck,
    underline: style.underline,
  };
}
