import { createHash } from "node:crypto";
import type { Draft } from "./draft.ts";
import { describeSource } from "./history.ts";
import type { Ledger } from "./ledger.ts";
import { NearIndex } from "./near-index.ts";
import { withText } from "./repeats.ts";
import { inSlices } from "./slices.ts";

const IMPORTED = "SELECT * FROM usable WHERE id = (SELECT lesson FROM lesson_imports WHERE fingerprint = ?)";

/** Returns how many were added or came back from the shelf. After a kill, the same call adds the rest. */
export async function addImported(ledger: Ledger, entries: { draft: Draft; arrivedAt?: string }[]): Promise<number> {
  const barred = barredTexts(ledger);
  const added = new Set<string>();
  await inSlices(ledger.db, entries, ({ draft, arrivedAt }) => {
    if (barred.near(draft.text).length > 0) return;
    const fingerprint = createHash("sha256").update(draft.text).digest("base64");
    const twin = withText(ledger, draft.text)[0] ?? ledger.rows.select(IMPORTED, fingerprint)[0];
    // A file's own repeats all arrive, each with its counters. Consolidation adds them up.
    if (twin && !added.has(twin.id)) {
      const { id, state } = ledger.heirOf(twin);
      if (state !== "archived" || draft.state === "archived" || ledger.isBarred(id)) return;
      ledger.setState(id, draft.state, `repeated, ${describeSource(draft.source)}`);
      added.add(id);
      return;
    }
    const { id } = ledger.insert(draft);
    ledger.db.run("INSERT OR REPLACE INTO lesson_imports VALUES (?, ?)", fingerprint, id);
    if (arrivedAt) ledger.db.run("UPDATE lessons SET arrivedAt = ? WHERE id = ?", arrivedAt, id);
    added.add(id);
  });
  if (added.size > 0) await ledger.index.tidy();
  return added.size;
}

function barredTexts(ledger: Ledger): NearIndex<{ text: string }> {
  const index = new NearIndex();
  const archived = ledger.rows.select("SELECT * FROM usable WHERE state = 'archived' AND shelved = 0");
  for (const { text } of [...archived, ...ledger.versions.rejected()]) index.add({ text });
  return index;
}
