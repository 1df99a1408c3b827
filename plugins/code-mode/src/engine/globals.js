// A script's globals, except `console`. `session.rs` serves the calls to `host`.

/** @type {(host: Host, encode: Encode) => (name: string) => unknown} */
((host, encode) => {
  /** @type {(request: string, name?: string, value?: unknown) => Json} */
  const ask = (request, name = "", value = null) => JSON.parse(host(request, name, encode(value)));

  /**
   * An object on which any name gives a function, so that a wrong one fails with advice.
   * @type {(names: () => string[], make: (name: string) => unknown) => object}
   */
  const namespace = (names, make) => {
    /** @type {string[] | undefined} */
    let known;
    /** @type {(name: string | symbol) => boolean} */
    const has = (name) => (known ??= names()).includes(String(name));
    return new Proxy({}, {
      get: (plain, name) =>
        typeof name === "symbol" || name in plain || name === "then" || name === "toJSON"
          ? Reflect.get(plain, name)
          : make(name),
      has: (_, name) => has(name),
      ownKeys: () => (known ??= names()),
      getOwnPropertyDescriptor: (_, name) =>
        has(name) ? { value: make(String(name)), enumerable: true, configurable: true } : undefined,
    });
  };

  /** @type {(name: string) => (argument?: unknown) => unknown} */
  const tool = (name) => (argument) => ask(name === "parallel" ? name : "call", name, argument ?? {});

  /** @type {(plugin: string, name: string) => (...all: unknown[]) => unknown} */
  const callable = (plugin, name) => (...all) =>
    name === "elicit" || name === "sample" ? ask(name, "", all) : ask("function", `${plugin}.${name}`, all);

  const environment = () => {
    /** @type {Record<string, string[]>} */
    const functions = ask("functions");
    const plugins = Object.entries(functions).map(([plugin, names]) => [
      plugin,
      namespace(() => names, (name) => callable(plugin, name)),
    ]);
    return Object.fromEntries(plugins);
  };

  return (name) => {
    if (name === "tools") return namespace(() => ask("tools"), tool);
    if (name === "args") return ask("args");
    return name === "env" ? environment() : callable("", name);
  };
});
