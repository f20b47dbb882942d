import { DAY } from "../core/duration.ts";
import type { LessonState } from "../core/lesson.ts";
import type { Ledger } from "./ledger.ts";
import { inSlices } from "./slices.ts";

const PERIOD = 30 * DAY;
/** What is left of a lesson's confidence after each period without use. */
const DECAY = 0.8;
const DAYS_KEPT = 90;
const DAYS_KEPT_AS_DRAFT = 30;

const ACTIVE_AT = "updatedAt, ifnull(lastUsedAt, ''), arrivedAt";
const DUE = `state != 'archived' AND pinned = 0 AND source != '{"kind":"user"}' AND max(${ACTIVE_AT}, decayedAt) <= ?`;

/** Lowers the confidence of unused machine-written lessons, and returns how many it shelved. */
export async function age(ledger: Ledger, now: Date, signal?: AbortSignal): Promise<number> {
  const { db } = ledger;
  const cutoff = new Date(now.getTime() - PERIOD).toISOString();
  let shelved = 0;
  const ageOne = ({ id }: { id: string }) => {
    const row = db.get<{ state: LessonState; activeAt: string; since: string }>(
      `SELECT state, max(${ACTIVE_AT}) AS activeAt, max(${ACTIVE_AT}, decayedAt) AS since FROM lessons
       WHERE ${DUE} AND id = ?`,
      ...[cutoff, id],
    );
    if (!row) return;
    const periods = Math.floor((now.getTime() - Date.parse(row.since)) / PERIOD);
    const decayedAt = new Date(Date.parse(row.since) + periods * PERIOD).toISOString();
    const sql = "UPDATE lessons SET confidence = round(confidence * ?, 3), decayedAt = ? WHERE id = ?";
    db.run(sql, DECAY ** periods, decayedAt, id);
    const days = Math.floor((now.getTime() - Date.parse(row.activeAt)) / DAY);
    if (days < (row.state === "draft" ? DAYS_KEPT_AS_DRAFT : DAYS_KEPT)) return;
    ledger.shelve(id, `unused for ${days} days`);
    shelved++;
  };
  await inSlices(db, db.all<{ id: string }>(`SELECT id FROM lessons WHERE ${DUE}`, cutoff), ageOne, signal);
  return shelved;
}
