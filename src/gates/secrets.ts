import { oneLine } from "../core/text.ts";
import { rejectedBy } from "../core/verdict.ts";
import type { Git } from "../platform/git.ts";
import type { Secrets } from "../platform/secrets.ts";
import type { CreateGate } from "./gate.ts";

/** Rejects a candidate that would put a secret on the branch, where a push would publish it. */
export const secretsGate: CreateGate = (_, context) => ({
  async check(candidate) {
    const leak = await addedSecret(context.repository.git, context.gateCheckout.secrets, candidate);
    if (!leak) return {};
    const reason = `${leak}. Read it from the environment, and keep it out of every commit`;
    return { stop: rejectedBy("secrets", reason) };
  },
});

/**
 * Says where a commit after `base` holds a secret that `base` does not: in a file, a file's name or a message. One that
 * a later commit takes out again is still in the history.
 */
export async function addedSecret(
  git: Git,
  { credentials }: Secrets,
  { base, commit }: { base: string; commit: string },
): Promise<string | undefined> {
  if (credentials.length === 0) return undefined;
  const objects = await git.bytes(["rev-list", "--objects", `${base}..${commit}`]);
  const contents = await git.bytes(["cat-file", "--batch=%(objecttype) %(objectsize) %(rest)"], objects);
  for (const { name, value } of credentials) {
    const at = contents.indexOf(value);
    if (at < 0) continue;
    // On stdin, since other users can see a command's arguments.
    const search = ["grep", "--quiet", "--fixed-strings", "--no-textconv", "-f", "-", base, "--", ":/"];
    if (!(await git.succeeds(search, value))) return `it adds the value of ${name} to ${placeOf(contents, at)}`;
  }
  return undefined;
}

/** What the byte at `offset` of the output of `cat-file --batch` belongs to. */
function placeOf(contents: Buffer, offset: number): string {
  for (let start = 0; ; ) {
    const body = contents.indexOf("\n", start) + 1;
    const [type, size, ...path] = contents.toString("utf8", start, body - 1).split(" ");
    start = body + Number(size) + 1;
    if (offset >= start) continue;
    if (type === "commit") return "a commit's message";
    return type === "tree" || offset < body ? "a file's name" : oneLine(path.join(" "));
  }
}
