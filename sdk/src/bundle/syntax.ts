// Refuses syntax whose result may differ between engines, or that the server's engine cannot run.
// It reads the compiled code, so it covers libraries, and passes over whatever the game does not use.

import { type AnyNode, getLineInfo, parse, type Program, tokenizer } from 'acorn';
import { base, full } from 'acorn-walk';
import type { Compiled, Position } from './compile.js';
import type { Problem } from './problem.js';

export const INEXACT_POWER =
  "`**` gives different results in different browsers: multiply, as in x * x, or use math.pow from 'tickseal/match'";
const DYNAMIC_IMPORT = 'a bundle cannot load code as it runs: use an import statement';

/** The exponents for which a power of two is a normal double. */
const [MIN_EXPONENT, MAX_EXPONENT] = [-1022, 1023];

/** `isVersionDerived` says that the game gets its version only after its files have loaded. */
export function syntaxProblems(compiled: Compiled, isVersionDerived: boolean): Problem[] {
  let program: Program;
  try {
    // The bundle is ES2022, but for the regular expressions, which esbuild passes on as they are.
    program = parse(compiled.code, { ecmaVersion: 2024, sourceType: 'module', locations: true });
  } catch (error) {
    const { message, loc } = error as SyntaxError & { loc: Position };
    const cause = message.replace(/ \(\d+:\d+\)$/, '');
    return [
      { ...compiled.originOf(loc), message: `not every engine has this syntax (${cause}): write it as in ES2022` },
    ];
  }

  const problems: Problem[] = [];
  const refuse = (node: AnyNode, message: string | undefined): void => {
    if (!message) return;
    const { isLibrary, ...place } = compiled.originOf(node.loc!.start);
    problems.push({ ...place, message: isLibrary ? `${message} (this is a library: replace or patch it)` : message });
  };
  const isOwn = (node: AnyNode): boolean => !compiled.originOf(node.loc!.start).isLibrary;
  // The SDK's function, which esbuild numbers if the game has one of that name.
  const rulesFor = program.body
    .flatMap((node) => (node.type === 'FunctionDeclaration' && !isOwn(node) ? node.id.name : []))
    .find((name) => /^rulesFor\d*$/.test(name));

  full(program, (node) => {
    switch (node.type) {
      case 'BinaryExpression':
      case 'AssignmentExpression':
        if (node.operator.startsWith('**') && !isExactPower(node.left, node.right)) refuse(node.right, INEXACT_POWER);
        break;
      case 'Literal':
        if (node.regex) refuse(node, patternProblem(node.regex.pattern, node.regex.flags));
        break;
      case 'ImportExpression':
        refuse(node, DYNAMIC_IMPORT);
        break;
      case 'MetaProperty':
        if (node.meta.name === 'import')
          refuse(node, 'the server has no import.meta: give the game what it needs as options');
        break;
      case 'NewExpression':
      case 'CallExpression': {
        const name = node.callee.type === 'Identifier' ? node.callee.name : '';
        const [pattern, flags] = node.arguments.map((part) => (part.type === 'Literal' ? String(part.value) : ''));
        if (name === 'RegExp') refuse(node, patternProblem(pattern ?? '', flags ?? ''));
        // What esbuild makes of an import whose path is a template.
        if (/^glob(Import|Require)(_|\d*$)/.test(name)) refuse(node, DYNAMIC_IMPORT);
        // Libraries often keep such a call for old engines, and never reach it.
        if (/^(eval|Function)$/.test(name) && isOwn(node))
          refuse(node, `the server cannot run code from text with ${name}(): write the code itself`);
        if (name === rulesFor && isVersionDerived)
          refuse(node, "rulesFor needs the game's version, which is derived from this code: call it in the page");
        break;
      }
      case 'FunctionDeclaration':
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        // A library's class may have such a method that the game never calls.
        if (node.async && isOwn(node))
          refuse(node, 'the server never resumes an async function: finish the work within the tick, without `async`');
        break;
    }
  });
  for (const node of topLevelAwaits(program))
    refuse(node, 'a game must load at once, without `await`: import its data, or give it as options');
  return problems;
}

/** Powers of BigInts are exact, and so is a power of two that is written out, such as `2 ** 32`. */
function isExactPower(left: AnyNode, right: AnyNode): boolean {
  return isBigInt(left) || isBigInt(right) || isExactPowerOfTwo(numberOf(left), numberOf(right));
}

function isExactPowerOfTwo(factor: number, exponent: number): boolean {
  return factor === 2 && Number.isInteger(exponent) && exponent >= MIN_EXPONENT && exponent <= MAX_EXPONENT;
}

/** One operand is enough to tell, since `**` throws for a BigInt and a number. */
function isBigInt(node: AnyNode): boolean {
  if (node.type === 'CallExpression') return node.callee.type === 'Identifier' && node.callee.name === 'BigInt';
  return node.type === 'Literal' && node.bigint !== undefined;
}

function numberOf(node: AnyNode): number {
  if (node.type === 'UnaryExpression' && node.operator === '-') return -numberOf(node.argument);
  return node.type === 'Literal' && typeof node.value === 'number' ? node.value : NaN;
}

function patternProblem(pattern: string, flags: string): string | undefined {
  if (flags.includes('v')) return 'not every engine has the flag v of regular expressions: use the flag u';
  const hasProperty = flags.includes('u') && /\\p\{/i.test(pattern.replaceAll('\\\\', ''));
  return hasProperty
    ? "what \\p{…} matches depends on the engine's version of Unicode: list the characters, as in [a-z]"
    : undefined;
}

function topLevelAwaits(program: Program): AnyNode[] {
  const found: AnyNode[] = [];
  const visitors = { ...base, Function: () => undefined };
  full(
    program,
    (node) => {
      if (node.type === 'AwaitExpression' || (node.type === 'ForOfStatement' && node.await)) found.push(node);
    },
    visitors,
  );
  return found;
}

/** The lines of TypeScript with an inexact `**` in an enum. esbuild computes those, so the compiled code has none. */
export function inexactEnumLines(source: string): number[] {
  const lines: number[] = [];
  if (!source.includes('**')) return lines;
  for (const { index } of source.matchAll(/(?<=^[ \t]*(?:export |declare |const )*)enum\s+[\w$]+\s*\{/gm)) {
    const tokens: { text: string; start: number }[] = [];
    try {
      for (const { start, end } of tokenizer(source.slice(index), { ecmaVersion: 'latest' })) {
        if (source[index + start] === '}') break;
        tokens.push({ text: source.slice(index + start, index + end), start: index + start });
      }
    } catch {
      // It is within a comment or a string, or else esbuild reports it.
      continue;
    }
    tokens.forEach(({ text, start }, at) => {
      if (text === '**' && !isExactPowerOfTwo(Number(tokens[at - 1]?.text), Number(tokens[at + 1]?.text)))
        lines.push(getLineInfo(source, start).line);
    });
  }
  return lines;
}
