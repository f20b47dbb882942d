import { describeElapsed } from "../../run-text.ts";
import type { Block } from "../layout.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;

export function activity(elapsedMs: number): Block {
  const frame = FRAMES.charAt(Math.floor(elapsedMs / FRAME_MS) % FRAMES.length);
  const time = describeElapsed(elapsedMs);
  return (_, style) => [`${style.accent(frame)} Working ${style.faint(`${time} · Esc cancels`)}`];
}
