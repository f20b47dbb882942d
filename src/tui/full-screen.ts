import { ProcessTerminal, TUI } from "@earendil-works/pi-tui";

const ENTER = "\x1b[?1049h\x1b[H";
const LEAVE = "\x1b[?1049l";
const ERASE_SCROLLBACK = "\x1b[3J";

/** On a resize pi-tui erases the scrollback, which from the alternate screen is the user's and not ours. */
class GuestTerminal extends ProcessTerminal {
  override write(data: string): void {
    super.write(data.replaceAll(ERASE_SCROLLBACK, ""));
  }
}

export interface FullScreen {
  redraw(): void;
  /** Gives the terminal back as it was found. */
  close(): void;
}

/** Takes over the terminal until `close`, or until the process exits. No line may be wider than `columns`. */
export function openFullScreen(
  draw: (columns: number, rows: number) => string[],
  onKey: (key: string) => void,
): FullScreen {
  const terminal = new GuestTerminal();
  const tui = new TUI(terminal, false);
  const view = { render: (columns: number) => draw(columns, terminal.rows), handleInput: onKey, invalidate() {} };
  tui.addChild(view);
  tui.setFocus(view);

  let open = true;
  const close = () => {
    if (!open) return;
    open = false;
    tui.stop();
    terminal.write(LEAVE);
  };
  process.once("exit", () => {
    // pi-tui switches a keyboard mode on shortly after it starts, even if it has been stopped by then.
    if (open) close();
    else terminal.stop();
  });
  process.stdin.on("error", () => {}); // A terminal that has hung up refuses to leave raw mode.

  terminal.write(ENTER);
  tui.start();
  return { redraw: () => tui.requestRender(), close };
}
