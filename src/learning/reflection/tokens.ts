const PIECE = / ?[A-Z]?[a-z]+|[^\p{ASCII}]+/gu;
const WORD = /^ ?[A-Z]?(?!.*[^aeiouy]{4})[a-z]{1,12}$/;

/**
 * More tokens than a model's tokenizer makes of the text. No tokenizer needs more than one per byte, and that is the
 * rate for all but letters. "Four characters a token" would be out by half for hex, and tenfold for rare scripts.
 */
export function countTokens(text: string): number {
  let tokens = text.length;
  for (const [piece] of text.matchAll(PIECE)) tokens += tokensOf(piece) - piece.length;
  return tokens;
}

function tokensOf(piece: string): number {
  // Some tokenizers first spell out ligatures.
  if (!/[a-z]$/.test(piece)) return Math.max(Buffer.byteLength(piece), Buffer.byteLength(piece.normalize("NFKC")));
  const letters = piece.trimStart().length;
  return WORD.test(piece) ? Math.floor(letters / 2) + 1 : Math.ceil(letters * 0.8);
}

/** Cuts the middle out of a line that has too many tokens. */
export function fitLine(line: string, tokens: number): string {
  let length = Math.min(line.length, 3 * tokens);
  for (; length > 0; length = Math.floor(length * 0.9)) {
    const tail = Math.floor(length / 3);
    const cut = length === line.length ? line : `${line.slice(0, length - tail)} … ${line.slice(line.length - tail)}`;
    if (countTokens(cut) <= tokens) return cut.replace(/\p{Surrogate}/gu, "");
  }
  return "";
}
