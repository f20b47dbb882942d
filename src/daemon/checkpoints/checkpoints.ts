import { hash } from "node:crypto";
import { join, relative } from "node:path";
import type { Conversation } from "../../agents/builtin/conversation.ts";
import type { ChangeListener } from "../../agents/builtin/toolbox.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { isInside } from "../../platform/paths.ts";
import { jsonLine, readJsonLines, writeAtomically } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { followLinks } from "../../sandbox/places.ts";
import type { CheckpointListing, RewindRequest, RewindResult } from "../protocol.ts";
import { type ChangedFile, type FileVersion, type Snapshot, SnapshotStore } from "./snapshots.ts";

/** The state before one turn. A line of `checkpoints.jsonl`. */
interface Checkpoint {
  id: number;
  prompt: string;
  /** Where the turn begins in the conversation. Null once the conversation was rewound past it. */
  position: { messages: number; digest: string } | null;
  /** What each span of the turn changed. */
  spans: Change[][];
}

interface Change extends ChangedFile {
  /** The file tools do not account for it. A command made it, or the user did at the same time. */
  uncertain?: boolean;
}

/**
 * A stretch of a turn in which changes count as the agent's. It begins with a call that may write, and ends with the
 * last such call before the turn ends or the user is asked something.
 */
interface Span {
  before: Snapshot;
  changes: Change[];
  /** The files that were written by name, with their blob ids around the latest unbroken series of such writes. */
  written: Map<string, { before: string | null; after: string | null }>;
  /** A command ran, so any file may have been written. */
  anyFile: boolean;
  /** Counts the calls, so that a snapshot which a later one will replace is not taken or reported. */
  calls: number;
}

const MOST_CHECKPOINTS = 100;
const NO_GIT = "Files are tracked only in a git repository, and this folder is not one.";

/** What each turn of a chat changed, and the way back. */
export class Checkpoints implements ChangeListener {
  private readonly file: string;
  private readonly snapshots: SnapshotStore | undefined;
  private all: Checkpoint[];
  private span: Span | undefined;
  private warmed = false;
  /** Snapshots after a call are taken while the model works on its next reply. */
  private pending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly workspace: Workspace,
    dir: string,
    private readonly conversation: Conversation,
    private readonly warn: (text: string) => void,
  ) {
    this.file = join(dir, "checkpoints.jsonl");
    this.all = readJsonLines(this.file);
    this.snapshots = workspace.repository && new SnapshotStore(workspace, workspace.repository);
  }

  /** The id of the last turn's, or 0. */
  get latest(): number {
    return this.all.at(-1)?.id ?? 0;
  }

  beginTurn(prompt: string): void {
    const messages = this.conversation.messages.length;
    const id = this.latest + 1;
    const checkpoint = { id, prompt, position: { messages, digest: this.digest(messages) }, spans: [] };
    this.all = [...this.all, checkpoint].slice(-MOST_CHECKPOINTS);
    this.span = undefined;
    this.save();
    // The first snapshot reads every file, so it starts beside the first request. If it fails, so will the next.
    if (!this.warmed)
      this.pending = Promise.allSettled([this.pending, this.snapshots?.take().then(({ tree }) => tree)]);
    this.warmed = true;
  }

  /** The user may edit files while a question waits. */
  endSpan(): void {
    this.span = undefined;
  }

  async beforeChange(path?: string): Promise<void> {
    const { snapshots } = this;
    const file = this.inTree(path);
    if (!snapshots) return;
    if (file && this.span && !this.span.written.has(file) && wasSkipped(file, this.span.before)) this.span = undefined;
    try {
      if (!this.span) {
        await this.pending;
        const before = await snapshots.take(file ? [file] : []);
        this.span = { before, changes: [], written: new Map(), anyFile: false, calls: 0 };
        this.all.at(-1)?.spans.push(this.span.changes);
      }
      this.span.calls++;
      if (file) {
        const now = snapshots.blobOf(file);
        if (this.span.written.get(file)?.after !== now) this.span.written.set(file, { before: now, after: now });
      }
      this.span.anyFile ||= path === undefined;
    } catch (error) {
      this.warnOfFailure(error);
    }
  }

  afterChange(path?: string): void {
    const { span, snapshots } = this;
    if (!span || !snapshots) return;
    const { calls } = span;
    const file = this.inTree(path);
    const write = file && span.written.get(file);
    if (write) write.after = snapshots.blobOf(file);
    const record = async () => {
      if (span.calls !== calls) return;
      const after = await snapshots.take([...span.written.keys()]);
      const changes = await snapshots.changes(await span.before.tree, await after.tree);
      span.changes.length = 0;
      for (const change of changes) {
        if (mayBeAgents(change, span)) span.changes.push({ ...change, uncertain: !isSurelyAgents(change, span) });
      }
      this.save();
    };
    this.pending = this.pending.then(record).catch((error) => span.calls === calls && this.warnOfFailure(error));
  }

  /** Resolves when all changes so far are recorded. */
  async flush(): Promise<void> {
    await this.pending;
  }

  /** Those that something can be restored to, the latest first. */
  async list(): Promise<CheckpointListing[]> {
    await this.flush();
    return this.all
      .map((checkpoint) => ({
        id: checkpoint.id,
        prompt: oneLine(checkpoint.prompt),
        files: netChanges([checkpoint]).map(({ path }) => path),
        uncertain: netChanges([checkpoint]).flatMap(({ path, uncertain }) => (uncertain ? path : [])),
        conversation: this.canRewindTo(checkpoint),
      }))
      .filter(({ files, conversation }) => files.length > 0 || conversation)
      .reverse();
  }

  /** All that the chat has changed and that was not taken back, as a unified diff. */
  async diff(): Promise<string> {
    if (!this.snapshots) throw new UsageError(NO_GIT);
    await this.flush();
    const files = netChanges(this.all);
    return files.length > 0 ? this.snapshots.patch(files) : "";
  }

  /** Goes back to before a turn. If a file holds an edit that is not the agent's, and nothing is said of it, does nothing. */
  async rewind({ checkpoint: id, files, conversation, ...choices }: RewindRequest): Promise<RewindResult> {
    await this.flush();
    const undone = this.all.filter((checkpoint) => checkpoint.id >= id);
    const [first] = undone;
    if (first?.id !== id) throw new UsageError(`There is no checkpoint ${id}.`);
    if (files && !conversation && !this.snapshots) throw new UsageError(NO_GIT);
    if (conversation && !this.canRewindTo(first)) {
      throw new UsageError("The conversation cannot go back there: it has been summarised or rewound since.");
    }

    const { restored, conflicts } = files ? await this.restoreFiles(undone, choices) : { restored: [], conflicts: [] };
    if (conflicts.length > 0 && !choices.edited) return { done: false, prompt: first.prompt, restored: [], conflicts };
    if (files && !this.snapshots) this.warn(NO_GIT);
    if (conversation) this.conversation.truncate(first.position?.messages ?? 0);
    for (const checkpoint of undone) {
      if (files) checkpoint.spans = [];
      if (conversation) checkpoint.position = null;
    }
    this.save();
    return { done: true, prompt: first.prompt, restored, conflicts };
  }

  private async restoreFiles(undone: Checkpoint[], { edited, except }: Pick<RewindRequest, "edited" | "except">) {
    const leftAlone = new Set(except);
    const changes = netChanges(undone).filter(({ path }) => !leftAlone.has(path));
    if (!this.snapshots || changes.length === 0) return { restored: [], conflicts: [] };
    const byPath = new Map(changes.map((change) => [change.path, change]));
    const isConflict = ({ path, after: now }: ChangedFile) =>
      byPath.get(path)?.after !== now || byPath.get(path)?.interleaved;
    const approve = (files: ChangedFile[]) => edited === "overwrite" || !files.some(isConflict);

    let changing = await this.snapshots.restore(changes, approve);
    const conflicts = changing.filter(isConflict).map(({ path }) => path);
    if (edited === "keep" && conflicts.length > 0) {
      changing = await this.snapshots.restore(
        changes.filter(({ path }) => !conflicts.includes(path)),
        approve,
      );
    }
    if (edited && !approve(changing)) {
      throw new UsageError(`Nothing was taken back: ${oneLine(conflicts.join(", "))} is in the way. Move it first.`);
    }
    return { restored: changing.map(({ path }) => path), conflicts };
  }

  private inTree(path: string | undefined): string | undefined {
    const real = path && followLinks(path);
    return real && isInside(this.workspace.root, real) ? relative(this.workspace.root, real) : undefined;
  }

  private canRewindTo({ position }: Checkpoint): boolean {
    return position !== null && position.digest === this.digest(position.messages);
  }

  /** A summary replaces the first message, so the two ends tell whether a start of the conversation is still the same. */
  private digest(length: number): string {
    const { messages } = this.conversation;
    const ends = length > 0 ? [messages[0], messages[length - 1]] : [];
    return hash("sha256", JSON.stringify(ends), "base64");
  }

  private save(): void {
    writeAtomically(this.file, this.all.map(jsonLine).join(""), 0o600);
  }

  private warnOfFailure(error: unknown): void {
    this.warn(`/undo will not cover this change: ${oneLine(messageOf(error), 300)}`);
  }
}

function wasSkipped(path: string, { skipped }: Snapshot): boolean {
  return skipped.some((entry) => (entry.endsWith("/") ? path.startsWith(entry) : path === entry));
}

function mayBeAgents({ path, before }: ChangedFile, span: Span): boolean {
  if (span.written.has(path)) return true;
  // A file that git has stopped ignoring looks new, and an undo would delete it.
  return span.anyFile && !(before === null && wasSkipped(path, span.before));
}

function isSurelyAgents({ path, before, after }: ChangedFile, span: Span): boolean {
  const write = span.written.get(path);
  const blob = (version: FileVersion) => version?.split(" ")[1] ?? null;
  return write?.before === blob(before) && write.after === blob(after);
}

/** Each file from before its first change to after its last. `interleaved` says that someone else changed it between. */
function netChanges(checkpoints: Checkpoint[]): (Change & { interleaved: boolean })[] {
  const byPath = new Map<string, Change & { interleaved: boolean }>();
  for (const { path, before, after, uncertain } of checkpoints.flatMap(({ spans }) => spans.flat())) {
    const earlier = byPath.get(path) ?? { before, after: before, interleaved: false };
    byPath.set(path, {
      path,
      before: earlier.before,
      after,
      uncertain: uncertain || byPath.get(path)?.uncertain,
      interleaved: earlier.interleaved || earlier.after !== before,
    });
  }
  return [...byPath.values()].filter(({ before, after }) => before !== after);
}
