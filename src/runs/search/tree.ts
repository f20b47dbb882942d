// Lays out attempts as a tree of text, for the dashboard and the report.
import { type Attempt, isOnBranch, parentsAmong } from "../record/records.ts";

export interface TreeRow<T> {
  node: T;
  /** The lines that lead to it, and its mark. */
  graph: string;
  /** The lines that pass below it, for a second row of text. */
  below: string;
}

/** Whether there is more to draw than attempts on the best commit of their time. */
export function hasTree(attempts: Attempt[]): boolean {
  return attempts.some(({ side, stack }) => side || stack);
}

/** The way to the branch's tip runs down the left, and all else hangs off it. A parent that is not given is the start. */
export function drawTree<T extends Attempt>(nodes: T[]): TreeRow<T>[] {
  const byNumber = new Map(nodes.map((node) => [node.n, node]));
  const parentNumber = parentsAmong(nodes);
  const parentOf = (node: T) => byNumber.get(parentNumber(node) ?? 0);
  const onBranch = (node: Attempt) => node.phase === "finished" && isOnBranch(node);
  const children = new Map<T | undefined, T[]>();
  for (const node of nodes) children.set(parentOf(node), [...(children.get(parentOf(node)) ?? []), node]);
  const trunk = new Set<T>();
  for (const keep of nodes.filter(onBranch)) {
    for (let node: T | undefined = keep; node && !trunk.has(node); node = parentOf(node)) trunk.add(node);
  }

  const rows: TreeRow<T>[] = [];
  const add = (node: T, lead: string, indent: string) =>
    rows.push({ node, graph: lead + (onBranch(node) ? "●" : "○"), below: indent + (children.has(node) ? "│" : " ") });

  /** One child goes on in its parent's column, so a long line is no wider than a short one. */
  function addDescendants(top: T | undefined, indent: string): void {
    for (let parent = top; ; ) {
      const all = children.get(parent) ?? [];
      const offTrunk = parent && !trunk.has(parent);
      const next = offTrunk ? all.at(-1) : all.findLast((child) => trunk.has(child));
      const others = all.filter((child) => child !== next);
      for (const child of others) {
        const isLast = !next && child === others.at(-1);
        const inner = indent + (isLast ? "  " : "│ ");
        add(child, indent + (isLast ? "└─" : "├─"), inner);
        addDescendants(child, inner);
      }
      if (!next) return;
      add(next, indent, indent);
      parent = next;
    }
  }
  addDescendants(undefined, "");
  return rows;
}
