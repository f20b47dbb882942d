/** What Anthropic caches of a request, in its order and without the markers, which move and are no part of the key. */
function prefixOf({ tools, system, messages }) {
  const parts = [tools, system, ...messages];
  return parts
    .map((part) => JSON.stringify(part, (key, value) => (key === "cache_control" ? undefined : value)))
    .join("\n");
}

/** Whether an Anthropic request body begins with the whole of the one before. */
export function extendsRequest(body, previous) {
  return prefixOf(body).startsWith(prefixOf(previous));
}

export function hasCacheMarkers({ system, messages }) {
  return [system, messages.at(-1).content].every((blocks) => blocks.at(-1).cache_control?.type === "ephemeral");
}
