import { formatDuration, SECOND } from "../../../core/duration.ts";
import type { Block } from "../layout.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;

export function activity(elapsedMs: number): Block {
  const frame = FRAMES.charAt(Math.floor(elapsedMs / FRAME_MS) % FRAMES.length);
  const time = formatDuration(Math.max(1, Math.round(elapsedMs / SECOND)) * SECOND);
  return (_, style) => [`${style.accent(frame)} Working ${style.faint(`${time} · Esc cancels`)}`];
}
