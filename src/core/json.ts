/** Bounds the work on a reply that is nothing but brackets. */
const MOST_TRIES = 200;

/** Undefined for what is no JSON, or is of another shape. */
export function parseJson<T>(schema: { parse(value: unknown): T }, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** The JSON objects and lists in a text, whatever prose or code fences surround them. */
export function embeddedJson(text: string): unknown[] {
  const values: unknown[] = [];
  const opener = /[[{](?=\s*["{\]])/g;
  for (let tries = 0, open = opener.exec(text); open && tries < MOST_TRIES; tries++, open = opener.exec(text)) {
    const end = endOfValue(text, open.index);
    try {
      values.push(JSON.parse(text.slice(open.index, end)));
      opener.lastIndex = end;
    } catch {
      // Prose, or a value that was cut off. What it holds may still be whole.
    }
  }
  return values;
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (const { 0: token, index } of text.slice(start).matchAll(/"(?:[^"\\]|\\.)*"|[[\]{}]/g)) {
    if (token === "[" || token === "{") depth++;
    if ((token === "]" || token === "}") && --depth === 0) return start + index + 1;
  }
  return text.length;
}
