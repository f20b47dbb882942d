import { UsageError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import type { ListedItem } from "./plan-item.ts";
import { markStories, stories } from "./plan-json.ts";
import { checklist, markChecklist } from "./plan-markdown.ts";

const MOST_ITEMS = 2000;

/** The items of a Markdown checklist or a JSON task list, in the order in which to work on them. */
export function parsePlan(file: string, text: string): ListedItem[] {
  const items = isJson(file) ? stories(file, text) : checklist(file, text);
  if (items.length > MOST_ITEMS) throw new UsageError(`${file} has over ${MOST_ITEMS} items. Split it.`);
  if (items.length > 0) return inWorkOrder(items);
  const example = isJson(file) ? '{ "userStories": [{ "title": "Add a login page" }] }' : "- [ ] Add a login page";
  throw new UsageError(`${file}:1: the plan has no items. Write one as: ${example}`);
}

/** The plan's text with each item marked as `isDone` says. An item of which it knows nothing keeps its mark. */
export function markPlan(file: string, text: string, isDone: (key: string) => boolean | undefined): string {
  const done = ({ key, ticked }: ListedItem) => isDone(key) ?? ticked;
  return isJson(file) ? markStories(file, text, done) : markChecklist(file, text, done);
}

function isJson(file: string): boolean {
  return /\.json$/i.test(file);
}

/** Each item stays in its place, and what it depends on is moved before it. What is done waits for nothing. */
function inWorkOrder(items: ListedItem[]): ListedItem[] {
  const byKey = new Map(items.map((item) => [item.key, item]));
  const [ordered, waiting] = [new Set<ListedItem>(), new Set<ListedItem>()];
  function visit(item: ListedItem): void {
    if (ordered.has(item)) return;
    if (waiting.has(item)) {
      const circle = [...waiting].slice([...waiting].indexOf(item)).map(({ title }) => `"${oneLine(title, 40)}"`);
      throw new UsageError(
        `${item.place}: these items wait for each other: ${circle.join(", ")}. Remove a dependency.`,
      );
    }
    waiting.add(item);
    for (const other of item.ticked ? [] : item.after.flatMap((key) => byKey.get(key) ?? [])) visit(other);
    waiting.delete(item);
    ordered.add(item);
  }
  items.forEach(visit);
  return [...ordered];
}
