import { matchesKey, parseKey } from "@earendil-works/pi-tui";
import type { Style } from "../../style.ts";
import { label, plain, wrap } from "../layout.ts";

const VISIBLE = 8;

interface MenuItem {
  text: string;
  /** A letter that picks it, as its number does. */
  key?: string;
  pick(): void;
}

/** Is drawn above the editor, and gets each key before it. */
export interface Dialog {
  /** While it is `passive` the keys go to the editor, and it must look so. */
  render(width: number, style: Style, passive: boolean): string[];
  /** Whether it used the key. */
  press(key: string): boolean;
}

export class Menu implements Dialog {
  private selected = 0;

  constructor(
    private readonly title: string,
    private readonly choices: MenuItem[],
    private readonly dismiss: () => void,
  ) {}

  render(width: number, style: Style, passive: boolean): string[] {
    const first = Math.max(0, Math.min(this.selected - VISIBLE / 2, this.choices.length - VISIBLE));
    const rows = this.choices.map(({ text, key }, index) => {
      const chosen = index === this.selected && !passive;
      const paint = passive ? style.faint : chosen ? style.accent : undefined;
      return wrap(
        `${chosen ? style.accent("❯") : " "} ${index + 1}. `,
        label(text, 500) + (key ? ` (${key})` : ""),
        width,
        paint,
      );
    });
    const more = rows.length > VISIBLE ? [style.faint(`  ${this.selected + 1} of ${rows.length}`)] : [];
    const title = wrap(style.caution("? "), plain(this.title), width, style.strong);
    return [...title, ...rows.slice(first, first + VISIBLE).flat(), ...more];
  }

  press(data: string): boolean {
    const { choices } = this;
    const key = parseKey(data)
      ?.replace(/^shift\+(?=.$)/, "")
      .toLowerCase();
    const named = choices.find((choice, index) => key && (key === choice.key || key === String(index + 1)));
    if (named) named.pick();
    else if (matchesKey(data, "enter")) choices[this.selected]?.pick();
    else if (key === "up") this.selected = (this.selected + choices.length - 1) % choices.length;
    else if (key === "down") this.selected = (this.selected + 1) % choices.length;
    else if (key === "escape" || key === "ctrl+c") this.dismiss();
    else return false;
    return true;
  }
}
