// Prints the calls under the current directory as tsc binds them, in the form that python/calls.py reads.
const path = require("node:path");
const process = require("node:process");
const ts = require("typescript");

const root = process.cwd();
const files = ts.sys.readDirectory(root, [".ts"]).filter((it) => !it.endsWith(".d.ts"));
const program = ts.createProgram(files, {
  target: ts.ScriptTarget.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Node10,
  strict: true,
});
const checker = program.getTypeChecker();
const rows = new Set();

function place(node) {
  const file = node.getSourceFile();
  const { line } = file.getLineAndCharacterOfPosition((node.name ?? node).getStart());
  return `${path.relative(root, file.fileName)}:${line + 1}`;
}

const isClosure = (node) => node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node));

/** Whether a declaration is a function itself, and no variable that may hold any. */
function isFunction(node) {
  if (ts.isParameter(node)) return false;
  const isOverload =
    (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isConstructorDeclaration(node)) &&
    !node.body && !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Abstract);
  return !isOverload && ((ts.isFunctionLike(node) && !ts.isAccessor(node)) || isClosure(node.initializer));
}

function declarations(name) {
  const symbol = checker.getSymbolAtLocation(name);
  return (symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol)?.declarations ??
    [];
}

function call(node) {
  const callee = node.expression ?? node.tag;
  const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
  const site = place(name), named = declarations(name);
  const signature = checker.getResolvedSignature(node)?.declaration;
  const isNew = ts.isNewExpression(node) || callee.kind === ts.SyntaxKind.SuperKeyword;
  const targets = isNew ? signature?.parent?.members?.filter(ts.isConstructorDeclaration) ?? [] : named;
  targets.filter(isFunction).forEach((it) => rows.add(`call\t${site}\t${place(it)}`));
  if (isNew) named.forEach((it) => rows.add(`may\t${site}\t${place(it)}`));
  if (!targets.some(isFunction) && !named.some(ts.isClassLike)) rows.add(`value\t${site}\t`);
}

/** Relates the members of a class or an object literal to those of the types that it stands for. */
function overrides(members, types) {
  for (const member of members.filter((it) => it.name)) {
    for (const type of types.flatMap((it) => it.isUnion() ? it.types : [it])) {
      type.getProperty(member.name.getText())?.declarations?.forEach((it) =>
        rows.add(`override\t${place(it)}\t${place(member)}`)
      );
    }
  }
}

function visit(node) {
  if (ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isTaggedTemplateExpression(node)) call(node);
  if (ts.isPropertyAccessExpression(node) || ts.isBindingElement(node)) {
    declarations(node.name).filter(ts.isAccessor).forEach((it) => rows.add(`may\t${place(node)}\t${place(it)}`));
  }
  if (ts.isClassLike(node) || ts.isInterfaceDeclaration(node)) {
    const bases = node.heritageClauses?.flatMap((it) => [...it.types]) ?? [];
    overrides(node.members, bases.map((it) => checker.getTypeAtLocation(it)));
  }
  if (ts.isObjectLiteralExpression(node)) overrides(node.properties, [checker.getContextualType(node)].filter(Boolean));
  ts.forEachChild(node, visit);
}

for (const file of files) {
  rows.add(`file\t${path.relative(root, file)}\t`);
  visit(program.getSourceFile(file));
}
console.log([...rows].join("\n"));
