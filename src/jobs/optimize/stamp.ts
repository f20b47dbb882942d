import { hash } from "node:crypto";

const STAMP = /^# Written by pawl optimize, and never rewritten once you edit it\. \((\w{8})-(\w{8})\)\n/m;

function digest(value: unknown): string {
  return hash("sha256", JSON.stringify(value)).slice(0, 8);
}

/** `request` is what the user asked for. */
export function withStamp(doc: string, request: unknown): string {
  const stamp = `# Written by pawl optimize, and never rewritten once you edit it. (${digest(request)}-${digest(doc)})`;
  return doc.replace("---\n", `---\n${stamp}\n`);
}

/** Changes a doc that the user has not edited, and has it still count as such. */
export function amended(doc: string, change: (text: string) => string): string {
  const text = change(doc);
  return text.replace(/(?<=^# Written by pawl optimize.*-)\w{8}(?=\)$)/m, digest(text.replace(STAMP, "")));
}

export function readStamp(doc: string, request: unknown): { edited: boolean; sameRequest: boolean } {
  const [, asked, written] = STAMP.exec(doc) ?? [];
  return { edited: written !== digest(doc.replace(STAMP, "")), sameRequest: asked === digest(request) };
}
