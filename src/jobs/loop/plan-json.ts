// Plans in JSON: ralph's prd.json, task-master's tasks.json, and lists like them.

import { z } from "zod";
import { UsageError } from "../../core/errors.ts";
import { joinLines } from "../../core/text.ts";
import { checkSettings, oneOrMore, parseSettings, scalar, section, words, yesOrNo } from "../../platform/settings.ts";
import { allOf, type ListedItem, uniqueKeys } from "./plan-item.ts";

const STATUSES = {
  done: /^(done|completed?|closed|finished|pass(ed|ing|es)|resolved)$/,
  dropped: /^(cancell?ed|deferred|skipped|wontdo|wontfix|obsolete)$/,
  open: /^(pending|open|todo|new|ready|inprogress|active|(in)?review|blocked|fail(ed|ing)|notstarted|backlog|planned|)$/,
};
const PRIORITIES = ["critical", "high", "medium", "low"];

const text = words("text");
const texts = oneOrMore(text).optional();
const prose = z.string({ error: "must be text." }).optional();
const commands = oneOrMore(words("a shell command")).optional();
const status = scalar("a status such as pending, done or cancelled", (typed) =>
  Object.entries(STATUSES)
    .find(([, pattern]) => pattern.test(typed.toLowerCase().replace(/[^a-z]/g, "")))
    ?.at(0),
);
const story = section(
  {
    ...{ id: text.optional(), title: text.optional(), description: prose, details: prose, testStrategy: prose },
    ...{ acceptanceCriteria: texts, steps: texts, notes: z.unknown().optional(), priority: z.unknown().optional() },
    ...{ passes: yesOrNo.optional(), done: yesOrNo.optional(), completed: yesOrNo.optional() },
    status: status.optional(),
    ...{ dependsOn: texts, dependencies: texts, blockedBy: texts },
    ...{ check: commands, checks: commands, checkCommand: commands, testCommand: commands },
    ...{ verify: commands, verifyCommand: commands },
    subtasks: z.array(z.unknown(), { error: "must be a list." }).optional(),
  },
  "ignore",
);

type Path = (string | number)[];

interface Story extends ListedItem {
  path: Path;
  /** Its id, after that of its parent: "2.1". */
  id: string;
  parent?: Story;
  /** The ids that it names as dependencies. */
  needs: string[];
  checks: string[];
  dropped: boolean;
  priority: number;
}

const valueAt = (data: unknown, path: Path) => path.reduce((value, step) => Reflect.get(Object(value), step), data);
const keyLike = (data: unknown, pattern: RegExp) => Object.keys(data ?? {}).find((key) => pattern.test(key));
const LIST = /^(user[_-]?stories|stories|tasks|items|features)$/i;

/** task-master keeps a list for each tag. */
function listPath(data: unknown, file: string): Path {
  const own = keyLike(data, LIST);
  if (own || Array.isArray(data)) return own ? [own] : [];
  const tags = Object.keys(data ?? {}).filter((tag) => Array.isArray(valueAt(data, [tag, "tasks"])));
  const used = tags.filter((tag) => valueAt(data, [tag, "tasks", "length"]) !== 0);
  if (used.length > 1 && !used.includes("master"))
    throw new UsageError(
      `${file}:1: it has the tags ${used.join(", ")}. Copy the one to work on into a file of its own.`,
    );
  return [used.includes("master") ? "master" : (used[0] ?? "master"), "tasks"];
}

/** All tasks and subtasks, in the file's order. */
function readStories(file: string, json: string): Story[] {
  const { data, at } = parseSettings(file, json, "JSON");
  const keyOf = uniqueKeys();
  function read(listAt: Path, parent?: Story): Story[] {
    const settings = { data: valueAt(data, listAt) ?? [], at: (...path: PropertyKey[]) => at(...listAt, ...path) };
    return checkSettings(z.array(story, { error: "must be a list." }), settings).flatMap((item, index) => {
      const path = [...listAt, index];
      const title = item.title ?? item.description?.trim();
      if (!title) throw new UsageError(`${at(...path)}: this item has no title. Give it a "title" or a "description".`);
      const { check, checks, checkCommand, testCommand, verify, verifyCommand } = item;
      const own = item.id ?? title;
      const id = parent && !own.startsWith(`${parent.id}.`) ? `${parent.id}.${own}` : own;
      const lines = [
        title,
        item.title && item.description,
        item.details,
        ...[...(item.acceptanceCriteria ?? []), ...(item.steps ?? [])].map((line) => `- ${line}`),
        item.testStrategy && `How to test it: ${item.testStrategy}`,
        typeof item.notes === "string" && item.notes,
        parent && `Part of: ${parent.text}`,
      ];
      const found: Story = {
        ...{ path, id, parent, title, key: keyOf(id), place: at(...path), after: [] },
        text: joinLines(lines),
        ticked: item.passes ?? item.done ?? item.completed ?? item.status === "done",
        dropped: item.status === "dropped" || parent?.dropped === true,
        needs: [item.dependsOn, item.dependencies, item.blockedBy].flatMap((ids) => ids ?? []),
        checks: [check, checks, checkCommand, testCommand, verify, verifyCommand].flatMap((some) => some ?? []),
        priority: parent?.priority ?? priorityOf(item.priority),
      };
      const subtasks = keyLike(valueAt(data, path), /^sub[_-]?tasks$/i);
      return [found, ...(subtasks ? read([...path, subtasks], found) : [])];
    });
  }
  return read(listPath(data, file));
}

function priorityOf(given: unknown): number {
  const word = String(given).trim().toLowerCase();
  const number = typeof given === "number" ? given : Number(/^p?(\d+)$/.exec(word)?.[1]);
  if (!Number.isNaN(number)) return number;
  return PRIORITIES.includes(word) ? PRIORITIES.indexOf(word) : Number.MAX_VALUE;
}

const lineOf = (item: Story): Story[] => [item, ...(item.parent ? lineOf(item.parent) : [])];

/** A task with subtasks is only their heading. */
function leavesOf(all: Story[]): Story[] {
  const wanted = all.filter(({ dropped }) => !dropped);
  const parents = new Set(wanted.map(({ parent }) => parent));
  return wanted.filter((item) => !parents.has(item));
}

export function stories(file: string, json: string): ListedItem[] {
  const all = readStories(file, json);
  const leaves = leavesOf(all);
  const under = new Map<Story, Story[]>();
  for (const leaf of leaves) for (const above of lineOf(leaf)) under.set(above, [...(under.get(above) ?? []), leaf]);
  const byId = new Map(all.map((item) => [item.id.toLowerCase(), item]));
  const needed = ({ needs, parent, place, ticked }: Story) =>
    needs.flatMap((id) => {
      // A subtask names its siblings by their own numbers.
      const other = byId.get(`${parent?.id}.${id}`.toLowerCase()) ?? byId.get(id.toLowerCase());
      if (!other && !ticked)
        throw new UsageError(`${place}: it depends on ${id}, which is no item's id. Mend or remove that.`);
      return other && other !== parent ? (under.get(other) ?? []) : [];
    });
  return leaves
    .map((leaf) => ({
      ...leaf,
      check: allOf(lineOf(leaf).flatMap((above) => (under.get(above)?.at(-1) === leaf ? above.checks : []))),
      after: lineOf(leaf).flatMap((above) => needed(above).flatMap((other) => (other === leaf ? [] : other.key))),
    }))
    .toSorted((a, b) => a.priority - b.priority);
}

export function markStories(file: string, json: string, isDone: (item: ListedItem) => boolean): string {
  const plan: unknown = JSON.parse(json.trim());
  const all = readStories(file, json.trim());
  const leaves = leavesOf(all);
  const isWhole = (item: Story) => leaves.every((leaf) => !lineOf(leaf).includes(item) || isDone(leaf));
  const wrong = all.filter((item) =>
    leaves.includes(item) ? isDone(item) !== item.ticked : !item.dropped && !item.ticked && isWhole(item),
  );
  for (const { path, ticked } of wrong) {
    const entry = Object(valueAt(plan, path));
    const [flag, word] = [keyLike(entry, /^(passes|done|completed)$/i), keyLike(entry, /^status$/i)];
    if (word) entry[word] = ticked ? "pending" : "done";
    if (flag || !word) entry[flag ?? "passes"] = !ticked;
  }
  return wrong.length > 0 ? `${JSON.stringify(plan, null, /^[ \t]+/m.exec(json)?.[0] ?? 2)}\n` : json;
}
