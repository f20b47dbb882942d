import { matchesKey } from "@earendil-works/pi-tui";
import type { Proposal } from "../../../learning/rules.ts";
import type { Env } from "../../../platform/paths.ts";
import type { Style } from "../../style.ts";
import { label, withTilde } from "../layout.ts";
import { type Dialog, Menu } from "./menu.ts";

/** Nothing waits for this answer, so the next key is likely the start of a message. It takes none before Tab. */
export class RulePrompt implements Dialog {
  hasKeys = false;
  private readonly menu: Menu;

  constructor(
    readonly proposal: Proposal,
    answer: (accept: boolean) => void,
    env: Env,
  ) {
    const release = () => {
      this.hasKeys = false;
    };
    const pick = (accept: boolean) => () => {
      release();
      answer(accept);
    };
    const question = `You have said this before. Add it to ${label(withTilde(proposal.file, env), 500)}?`;
    const choices = [
      { text: "Yes, make it a rule", key: "y", pick: pick(true) },
      { text: "No, and do not ask again", key: "n", pick: pick(false) },
    ];
    this.menu = new Menu(`${question}\n- ${label(proposal.rule, 500)}`, choices, release);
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
