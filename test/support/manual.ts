import { readdirSync, readFileSync } from "node:fs";
import { marked } from "marked";
import { packageFile } from "../../src/platform/paths.ts";

export const PAGES = ["README.md", ...readdirSync(packageFile("docs")).map((file) => `docs/${file}`)].filter((page) =>
  page.endsWith(".md"),
);

export const textOf = (page) => readFileSync(packageFile(page), "utf8");

/** A page's Markdown tokens, nested ones included, in the order of the text. */
export function tokensOf(page) {
  const tokens = [];
  marked.walkTokens(marked.lexer(textOf(page)), (token) => void tokens.push(token));
  return tokens;
}
