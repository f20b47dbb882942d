import { matchesKey } from "@earendil-works/pi-tui";
import type { PlanAnswer } from "../../../daemon/protocol.ts";
import type { Style } from "../../style.ts";
import { type Dialog, Menu } from "./menu.ts";

/** Nothing waits for this answer, so the next key is likely the start of a message. It takes none before Tab. */
export class PlanPrompt implements Dialog {
  hasKeys = false;
  private readonly menu: Menu;

  constructor(
    readonly plan: string,
    answer: (answer: PlanAnswer) => void,
    edit: () => void,
  ) {
    const release = () => {
      this.hasKeys = false;
    };
    const choice = (text: string, key: string, act: () => void) => ({
      text,
      key,
      pick() {
        release();
        act();
      },
    });
    const choices = [
      choice("Yes, and ask before edits", "y", () => answer({ approve: true, mode: "normal" })),
      choice("Yes, and accept edits", "a", () => answer({ approve: true, mode: "accept-edits" })),
      choice("Edit it first", "e", edit),
      choice("No, keep planning", "n", () => answer({ approve: false })),
    ];
    this.menu = new Menu("Carry out this plan?", choices, release);
  }

  render(width: number, style: Style): string[] {
    return this.menu.render(width, style, !this.hasKeys);
  }

  press(key: string): boolean {
    if (this.hasKeys && this.menu.press(key)) return true;
    this.hasKeys = matchesKey(key, "tab");
    return this.hasKeys;
  }
}
