// What each line of a Markdown file is part of. Lists are left to the caller, since people indent them as they please.
import { Lexer, type Token } from "marked";

export interface Line {
  /** With spaces for tabs, and without the marks of a block quote. */
  text: string;
  block?: {
    kind: "code" | "comment" | "heading";
    /** Its first line, from 0. */
    start: number;
    /** A heading's level, or a code block's language and content. */
    depth?: number;
    lang?: string;
    content: string;
    isClosed: boolean;
  };
}

const squeezed = (text: string) => text.replace(/\s+/g, "");

export function markdownLines(source: string): Line[] {
  const plain = source
    .replaceAll("\r", "")
    .replace(/^\ufeff/, "")
    .replaceAll("\t", "    ")
    .replace(/[^\S\n]/g, " ")
    .replace(/^---\n[\w-]+:[\s\S]*?\n---(?=\n)/, (frontMatter) => frontMatter.replace(/.+/g, ""));
  const lines: Line[] = plain.split("\n").map((text) => ({ text }));
  let next = 0;

  /** The lexer gives no positions, and strips the indentation and bullets of what is nested. So lines are found by their ends. */
  function locate(raw: string): number[] {
    return raw.split("\n").flatMap((part) => {
      const end = squeezed(part);
      let at = next;
      while (end && at < lines.length && !squeezed(lines[at]?.text ?? "").endsWith(end)) at++;
      if (!end || at === lines.length) return [];
      next = at + 1;
      return at;
    });
  }

  function visit(token: Token): void {
    if (token.type === "list") token.items.forEach(visit);
    else if (token.type === "list_item" || token.type === "blockquote") token.tokens?.forEach(visit);
    else {
      const found = locate(token.raw);
      const [start, block] = [found[0] ?? 0, blockOf(token)];
      const shared = block && { ...block, start };
      for (const line of lines.slice(start, (found.at(-1) ?? -1) + 1)) line.block = shared;
    }
  }
  new Lexer({ gfm: false }).blockTokens(plain, []).forEach(visit);
  for (const line of lines) if (!line.block) line.text = line.text.replace(/^(> ?)+/, "");
  return lines;
}

function blockOf(token: Token): Omit<NonNullable<Line["block"]>, "start"> | undefined {
  const { raw } = token;
  if (token.type === "heading") return { kind: "heading", depth: token.depth, content: token.text, isClosed: true };
  if (token.type === "html" && /^\s*<!--/.test(raw))
    return { kind: "comment", content: "", isClosed: raw.includes("-->") };
  // What is only indented too far is not meant as code.
  if (token.type !== "code" || token.codeBlockStyle === "indented") return undefined;
  return { kind: "code", lang: token.lang, content: token.text, isClosed: /\n\s*(`{3,}|~{3,})\s*$/.test(raw) };
}
