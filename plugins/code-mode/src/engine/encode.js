// Like JSON.stringify, but a value such as a Map never silently becomes an empty object.

/** @type {Encode} */
((value) =>
  JSON.stringify(value, (_, it) => {
    if (typeof it === "string") return it.toWellFormed();
    if (typeof it === "bigint") return String(it);
    if (typeof it !== "object") return it;
    if (it instanceof Map) return Object.fromEntries(it);
    if (it instanceof Set) return [...it];
    if (it instanceof Error) return { ...it, error: it.message };
    if (it instanceof Promise) throw new TypeError("it holds a promise; await that first");
    return it;
  }) ?? "null");
