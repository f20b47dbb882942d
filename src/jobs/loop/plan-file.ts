import { z } from "zod";
import { UsageError } from "../../core/errors.ts";
import type { PlanItem } from "../../core/judge.ts";
import { oneLine } from "../../core/text.ts";
import { checkSettings, oneOrMore, parseSettings, section, words, yesOrNo } from "../../platform/settings.ts";

export interface ListedItem extends PlanItem {
  /** As the file says. */
  ticked: boolean;
}

const MOST_ITEMS = 2000;
const CHECKBOX = /^(\s*)(?:[-*+]|\d+[.)])\s+\[([\sxX])\]\s+(\S.*)$/;
/** What was meant as a checkbox, unlike a link such as `- [a](b)`. */
const NEAR_CHECKBOX = /^\s*(?:[-*+]|\d+[.)])?\s*\[\s*[^\]\s]?\s*\](?![(:[])/;
const CHECK = /^(?:[-*+]\s+)?(?:check|verify):\s*`([^`]+)`/i;

/** The items of a Markdown checklist or a `prd.json`, in the order in which to work on them. */
export function parsePlan(file: string, text: string): ListedItem[] {
  const items = isJson(file) ? stories(file, text).toSorted((a, b) => a.priority - b.priority) : checklist(file, text);
  if (items.length > MOST_ITEMS) throw new UsageError(`${file} has over ${MOST_ITEMS} items. Split it.`);
  if (items.length > 0) return items;
  const example = isJson(file) ? '{ "userStories": [{ "title": "Add a login page" }] }' : "- [ ] Add a login page";
  throw new UsageError(`${file}:1: the plan has no items. Write one as: ${example}`);
}

/** The plan's text with each item marked as `isDone` says. An item of which it knows nothing keeps its mark. */
export function markPlan(file: string, text: string, isDone: (key: string) => boolean | undefined): string {
  if (isJson(file)) {
    const plan = JSON.parse(text.trim());
    const list = Array.isArray(plan) ? plan : plan[listKeyOf(plan) ?? ""];
    const wrong = stories(file, text.trim()).filter(({ key, ticked }) => ticked !== (isDone(key) ?? ticked));
    for (const { index, ticked } of wrong) list[index].passes = !ticked;
    return wrong.length > 0 ? `${JSON.stringify(plan, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n` : text;
  }
  const lines = text.split("\n");
  const mark = (index: number, done: boolean) => {
    lines[index] = (lines[index] ?? "").replace(done ? /\[\s\]/ : /\[x\]/i, done ? "[x]" : "[ ]");
  };
  const items = checklist(file, text.replaceAll("\r", ""));
  const done = ({ key, ticked }: ListedItem) => isDone(key) ?? ticked;
  for (const item of items) {
    if (done(item) !== item.ticked) mark(item.line, done(item));
    for (const parent of item.parents) {
      if (!parent.ticked && items.every((other) => !other.parents.includes(parent) || done(other)))
        mark(parent.line, true);
    }
  }
  return lines.join("\n");
}

function isJson(file: string): boolean {
  return /\.json$/i.test(file);
}

interface Box {
  line: number;
  indent: number;
  title: string;
  ticked: boolean;
  details: string[];
  parents: Box[];
}

/** A box with boxes nested in it is only their heading. */
function checklist(file: string, text: string) {
  const boxes: Box[] = [];
  let open: Box[] = [];
  const lines = text.replaceAll("\t", "    ").split("\n");
  const blocks = blocksOf(file, lines);
  for (const [line, content] of lines.entries()) {
    if (!content.trim() || blocks[line] === "comment") continue;
    const inCode = blocks[line] === "code";
    const indent = content.search(/\S/);
    open = open.filter((box) => box.indent < indent);
    const [, , mark, title] = (!inCode && CHECKBOX.exec(content)) || [];
    if (title) {
      const box = { line, indent, title: title.trim(), ticked: /x/i.test(mark ?? ""), details: [], parents: [...open] };
      boxes.push(box);
      open.push(box);
    } else if (!inCode && NEAR_CHECKBOX.test(content)) {
      throw new UsageError(
        `${file}:${line + 1}: "${oneLine(content, 60)}" is not an item. Write "- [ ] what to do", or "- [x] …" for what is done.`,
      );
    } else open.at(-1)?.details.push(content.trim());
  }
  const headings = new Set(boxes.flatMap(({ parents }) => parents));
  const keyOf = uniqueKeys();
  return boxes
    .filter((box) => !headings.has(box))
    .map(({ line, title, ticked, details, parents }) => {
      const context = parents.flatMap((parent) => [`Part of: ${parent.title}`, ...parent.details]);
      const checks = details.flatMap((detail) => CHECK.exec(detail)?.[1] ?? []);
      // A heading's check is for all of its items together, so it falls to the last.
      for (const parent of parents) {
        if (boxes.findLast((other) => other.parents.includes(parent))?.line === line)
          checks.push(...parent.details.flatMap((detail) => CHECK.exec(detail)?.[1] ?? []));
      }
      return {
        ...{ line, parents, title, check: allOf(checks) },
        key: keyOf([...parents.map((parent) => parent.title), title].join(" / ")),
        text: [title, ...details, ...context].join("\n"),
        ticked: ticked || parents.some((parent) => parent.ticked),
      };
    });
}

/** For each line, the fenced code or HTML comment that it is part of. One that is never closed must not hide items. */
function blocksOf(file: string, lines: string[]): ("code" | "comment" | undefined)[] {
  let open: { kind: "code" | "comment"; end: RegExp; line: number } | undefined;
  const blocks = lines.map((content, line) => {
    const fence = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(content)?.[1];
    if (!open && fence) open = { kind: "code", end: new RegExp(`^\\s*${fence}+\\s*$`), line };
    if (!open && /^\s*<!--/.test(content)) open = { kind: "comment", end: /-->/, line };
    const kind = open?.kind;
    if (open?.end.test(content) && (kind === "comment" || line > open.line)) open = undefined;
    return kind;
  });
  if (open && lines.slice(open.line).some((content) => CHECKBOX.test(content)))
    throw new UsageError(`${file}:${open.line + 1}: this ${open.kind} block is never closed, and hides items.`);
  return blocks;
}

const text = words("text");
const story = section(
  {
    id: text.optional(),
    title: text.optional(),
    description: z.string({ error: "must be text." }).optional(),
    acceptanceCriteria: oneOrMore(text).optional(),
    steps: oneOrMore(text).optional(),
    notes: z.unknown().optional(),
    priority: z.unknown().optional(),
    passes: yesOrNo.optional(),
    check: oneOrMore(words("a shell command")).optional(),
  },
  "ignore",
);

function listKeyOf(plan: unknown): string | undefined {
  return Object.keys(plan ?? {}).find((key) => /^(user[_-]?stories|stories|tasks|items|features)$/i.test(key));
}

function stories(file: string, json: string) {
  const { data, at } = parseSettings(file, json, "JSON");
  const listKey = listKeyOf(data);
  const place = (...path: PropertyKey[]) => at(...(listKey ? [listKey] : []), ...path);
  const list = Array.isArray(data) ? data : listKey ? Reflect.get(Object(data), listKey) : [];
  const keyOf = uniqueKeys();
  return checkSettings(z.array(story, { error: "must be a list." }), { data: list, at: place }).map((item, index) => {
    const title = item.title ?? item.description?.trim();
    if (!title) throw new UsageError(`${place(index)}: this item has no title. Give it a "title" or a "description".`);
    const criteria = [...(item.acceptanceCriteria ?? []), ...(item.steps ?? [])].map((line) => `- ${line}`);
    const notes = typeof item.notes === "string" ? item.notes : "";
    return {
      ...{ index, title, ticked: item.passes ?? false, check: allOf(item.check ?? []) },
      key: keyOf(item.id ?? title),
      text: [title, item.title && item.description, ...criteria, notes].filter(Boolean).join("\n"),
      priority: typeof item.priority === "number" ? item.priority : Number.MAX_VALUE,
    };
  });
}

function allOf(commands: string[]): string | undefined {
  return commands.length > 1 ? commands.map((command) => `(${command})`).join(" && ") : commands[0];
}

/** Items of one name are told apart by their order. */
function uniqueKeys(): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    const key = name.normalize("NFC").toLowerCase().replace(/\s+/g, " ");
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return `${key}#${counts.get(key)}`;
  };
}
