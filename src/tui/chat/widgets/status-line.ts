import { visibleWidth } from "@earendil-works/pi-tui";
import { formatCost } from "../../../core/text.ts";
import type { ChatState } from "../../../daemon/protocol.ts";
import { type Block, crop, label } from "../layout.ts";

export function percent(share: number): string {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`;
}

/** Where room is short the model's name gives way: the mode and the figures matter more. */
export function statusLine({ provider, model, mode, contextUsed, contextWindow, costUsd }: ChatState): Block {
  return (width, style) => {
    const share = contextWindow ? contextUsed / contextWindow : 0;
    const context = contextWindow || contextUsed === 0 ? percent(share) : `${contextUsed} tokens`;
    const cost = costUsd === null ? (contextUsed > 0 ? "cost unknown" : "") : formatCost(costUsd);
    const modeTone = mode === "normal" ? "faint" : mode === "plan" ? "accent" : "caution";
    const dot = style.faint(" · ");
    const figures = [
      style[modeTone](`${label(mode)} mode`),
      style[share > 0.75 ? "caution" : "faint"](`context ${context}`),
      ...(cost ? [style.faint(cost)] : []),
    ].join(dot);
    const room = width - visibleWidth(figures) - 4;
    return [room < 6 ? figures : ` ${style.faint(crop(label(`${provider}/${model}`), room))}${dot}${figures}`];
  };
}
