// Plans as Markdown checklists: those of spec-kit, Kiro and OpenSpec, and those typed by hand.

import { UsageError } from "../../core/errors.ts";
import { clip, joinLines, oneLine } from "../../core/text.ts";
import { type Line, markdownLines } from "./markdown-lines.ts";
import { checkAt, type FoundCheck } from "./plan-checks.ts";
import { allOf, type ListedItem, uniqueKeys } from "./plan-item.ts";

/** `-`, `~` and `/` mark a task that is begun or queued, and a star after the box one that is optional. */
const CHECKBOX = /^\s*(?:[-*+]|\d+[.)]|#{1,6})\s+\[([ xX✓✔✅~/>-])\ufe0f?\](\\?\*(?= ))?\s+(\S.*)$/u;
const DONE = /[xX✓✔✅]/u;
/** What was meant as a checkbox, unlike a link such as `- [a](b)` or a tag such as `- [P] tasks` or `[1] A source`. */
const NEAR_CHECKBOX = /^\s*(?:[-*+]|\d+[.)])?\s*\[\s*(?:[xX]|[^\]\s\p{L}\p{N}])?\s*\](?![(:[])/u;
const ID = /^[*_[]*(?:task |step )?#?([A-Z]{0,4}-?\d+(?:\.\d+)*[a-z]?)\b/i;
const DEPENDS =
  /\b(?:depends? on|dependencies[*_]*:|blocked by|after[*_]*:)[*_:\s]*((?:(?:tasks?|steps?|and|[A-Z]{0,4}-?\d[\d.]*[a-z]?)\b|[\s,&#`])+)/gi;
/** Of the text under one heading. */
const LONGEST_INTRO = 6000;

/** A box, or a heading. The file itself is the outermost. */
interface Node {
  line: number;
  /** Headings lie left of all boxes. */
  indent: number;
  title: string;
  box?: { ticked: boolean; optional: boolean; key: string };
  details: string[];
  checks: FoundCheck[];
  parent?: Node;
  children: Node[];
}

interface Entry extends ListedItem {
  node: Node;
}

const lineOf = (node: Node): Node[] => [node, ...(node.parent ? lineOf(node.parent) : [])];
const idOf = ({ title }: Node) => ID.exec(title)?.[1]?.toLowerCase();
const hasBoxes = (node: Node): boolean => node.children.some((child) => child.box || hasBoxes(child));

function outline(file: string, lines: Line[]): Node[] {
  const root: Node = { line: -1, indent: -10, title: "", details: [], checks: [], children: [] };
  const nodes = [root];
  const keyOf = uniqueKeys();
  const enclosing = (indent: number) => lineOf(nodes.at(-1) ?? root).find((node) => node.indent < indent) ?? root;
  let [owner, taken] = [root, -1];
  for (const [line, { text, block }] of lines.entries()) {
    const content = text.trim();
    if (block && !block.isClosed && CHECKBOX.test(text))
      throw new UsageError(`${file}:${block.start + 1}: this ${block.kind} block is never closed, and hides items.`);
    if (!content || block?.kind === "comment" || (block?.kind !== "code" && /^([-*_=]\s*){3,}$/.test(content)))
      continue;
    if (block?.kind === "code") {
      const margin = Math.min(text.search(/\S/), lines[block.start]?.text.search(/\S/) ?? 0);
      if (owner.box || !hasBoxes(owner)) owner.details.push(text.slice(margin));
      continue;
    }
    const [, mark = "", star, title] = CHECKBOX.exec(text) ?? [];
    const isHeading = block?.kind === "heading" && (content.startsWith("#") || (!title && !/^\s/.test(text)));
    const indent = isHeading ? (block.depth ?? 1) - 7 : text.search(/\S/);
    if (!title && NEAR_CHECKBOX.test(text)) {
      const cure = 'Write "- [ ] what to do", or "- [x] …" for what is done.';
      throw new UsageError(`${file}:${line + 1}: "${oneLine(content, 60)}" is not an item. ${cure}`);
    }
    if (title || isHeading) {
      const parent = enclosing(indent);
      const above = lineOf(parent).flatMap((node) => (node.box ? node.title : []));
      const name = title?.trim() ?? block?.content ?? "";
      const key = title && keyOf([...above.reverse(), name].join(" / "));
      const box = key ? { ticked: DONE.test(mark), optional: Boolean(star), key } : undefined;
      owner = { line, indent, title: name, box, details: [], checks: [], parent, children: [] };
      parent.children.push(owner);
      nodes.push(owner);
    } else {
      // A line that directly follows an item goes on with it, indented or not.
      const follows = lines[line - 1]?.text.trim() && !/^([-*+]|\d+[.)])\s/.test(content);
      owner = follows && owner === nodes.at(-1) && indent <= 0 ? owner : enclosing(indent);
      if (owner.box || !hasBoxes(owner)) owner.details.push(content);
    }
    const place = { isTitle: Boolean(title) || isHeading, inItem: Boolean(owner.box) };
    const check = line > taken && checkAt(file, lines, line, place.isTitle ? owner.title : content, place);
    if (!check) continue;
    taken = check.lines.at(-1) ?? line;
    // Between a section's items, it can only mean the work so far.
    const earlier = !owner.box && (hasBoxes(owner) ? owner.children.findLast(({ box }) => box) : undefined);
    (earlier || owner).checks.push(check);
  }
  return nodes;
}

/** Kiro writes "2.1" beside a bare "2." as often as inside it. */
function nestByNumber(nodes: Node[]): void {
  for (const parent of nodes) {
    let head: Node | undefined;
    parent.children = parent.children.filter((node) => {
      if (head && node.box && idOf(node)?.startsWith(`${idOf(head)}.`)) {
        node.parent = head;
        head.children.push(node);
        return false;
      }
      head = node.box && node.details.length === 0 && !hasBoxes(node) ? node : undefined;
      return true;
    });
  }
}

/** A box with boxes in it is only their heading, unless they are all optional. What is struck through is not wanted. */
function isItem(node: Node): boolean {
  const above = lineOf(node);
  if (!node.box || above.some(({ title }) => /^(\S+ )?~~.+~~( *[-–—(].*)?$/.test(title))) return false;
  if (node.box.optional && !node.box.ticked && node.parent?.box?.ticked) return false;
  return node.box.optional ? !hasBoxes(node) : node.children.every((child) => child.box?.optional ?? !hasBoxes(child));
}

export function checklist(file: string, text: string): Entry[] {
  const nodes = outline(file, markdownLines(text));
  nestByNumber(nodes);
  const items = nodes.filter(isItem);
  const under = new Map<Node, Node[]>(nodes.map((node) => [node, []]));
  for (const item of items) for (const above of lineOf(item)) under.get(above)?.push(item);

  // A heading's check is for all of its items together, so it falls to the last. So does one in a section after them.
  const checks = new Map<Node | undefined, FoundCheck[]>();
  for (const node of nodes.toReversed().filter((other) => other.checks.length > 0)) {
    const inner = items.includes(node) ? node : under.get(node)?.at(-1);
    const item = inner ?? (node.box ? undefined : (items.findLast(({ line }) => line < node.line) ?? items.at(-1)));
    checks.set(item, [...(checks.get(item) ?? []), ...node.checks]);
  }
  const byId = new Map<string | undefined, Node[]>();
  for (const node of nodes.filter((other) => idOf(other) && under.get(other)?.length))
    byId.set(idOf(node), [...(byId.get(idOf(node)) ?? []), node]);

  return items.map((node) => {
    const { title, details, line, box: { key = "", ticked = false } = {} } = node;
    const own = checks.get(node) ?? [];
    const refusal = own.find((check) => check.refusal)?.refusal;
    if (refusal && !ticked) throw refusal;
    const [, ...above] = lineOf(node);
    const context = above.flatMap(({ title, box, details }) => [
      title && `${box ? "Part of" : "Under"}: ${title}`,
      clip(details.join("\n"), LONGEST_INTRO),
    ]);
    const needed = lineOf(node)
      .flatMap((it) => [...[it.title, ...it.details].join("\n").matchAll(DEPENDS)])
      .flatMap(([, ids = ""]) => ids.toLowerCase().match(/[a-z]{0,4}-?\d+(\.\d+)*[a-z]?/g) ?? [])
      // A number that several lists use could mean any of them.
      .flatMap((id) => (byId.get(id)?.length === 1 ? (byId.get(id) ?? []) : []))
      .filter((other) => !lineOf(node).includes(other));
    return {
      ...{ node, key, title, ticked, place: `${file}:${line + 1}` },
      text: joinLines([title, ...details, ...context]),
      check: allOf(own.flatMap(({ commands }) => commands)),
      checkLines: own.flatMap((check) => check.lines),
      warnings: ticked ? [] : own.flatMap(({ warning }) => warning ?? []),
      after: needed.flatMap((other) => under.get(other) ?? []).flatMap(({ box }) => box?.key ?? []),
    };
  });
}

export function markChecklist(file: string, text: string, isDone: (item: ListedItem) => boolean): string {
  const lines = text.split("\n");
  const mark = ({ line }: Node, done: boolean) => {
    lines[line] = (lines[line] ?? "").replace(/\[.\ufe0f?\]/u, done ? "[x]" : "[ ]");
  };
  const items = checklist(file, text);
  const unfinished = new Set(items.flatMap((item) => (isDone(item) ? [] : lineOf(item.node))));
  for (const item of items) {
    if (isDone(item) !== item.ticked) mark(item.node, isDone(item));
    for (const above of lineOf(item.node).slice(1))
      if (above.box && !above.box.ticked && !unfinished.has(above)) mark(above, true);
  }
  return lines.join("\n");
}
