//! What one statement means for the call graph.

use crate::statements::{is_name_character, outside_quotes, split, split_name};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Linkage {
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Call,
    Jump,
    /// Only the address is taken.
    Address,
}

pub enum Meaning<'a> {
    Label(&'a str),
    /// A macro such as `ENTRY(name)`, which both declares a symbol and places it.
    Entry(&'a str, Linkage),
    End(&'a str),
    Declare(Vec<&'a str>, Linkage),
    /// `.type name, @function`
    Function(&'a str),
    Alias {
        name: &'a str,
        target: &'a str,
        linkage: Linkage,
    },
    /// An instruction, or a macro that is defined elsewhere, with the symbols that it names.
    Code(Vec<(Transfer, &'a str)>),
    /// Bytes that are laid down, with the symbols that they name.
    Data(Vec<&'a str>),
    Nothing,
}

/// Macros such as `ARM(…)` may wrap a statement to this depth.
const MAX_WRAPPERS: u32 = 3;

pub fn of(statement: &str) -> Meaning<'_> {
    let (word, rest) = split_name(statement);
    let rest = rest.trim();
    let list = rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(rest);
    let operands: Vec<&str> = outside_quotes(list, ',').collect();
    // A directive takes no register, so its `s1` or `a20` is a symbol.
    let symbol = if word.starts_with('.') { name_in } else { symbol };
    let symbols = || operands.iter().filter_map(|it| symbol(it)).collect::<Vec<_>>();
    let first = symbol(operands[0]);
    match (word, first, operands.get(1).and_then(|it| symbol(it))) {
        _ if rest == ":" => Meaning::Label(word),
        _ if let Some(target) = rest.strip_prefix('=').and_then(|it| symbol(it.trim())) => {
            Meaning::Alias { name: word, target, linkage: Linkage::Local }
        }
        (".globl" | ".global" | "GTEXT", ..) => Meaning::Declare(symbols(), Linkage::Global),
        (".weak" | "WTEXT", ..) => Meaning::Declare(symbols(), Linkage::Weak),
        (".type", ..) if rest.ends_with("function") || rest.ends_with("STT_FUNC") => {
            Meaning::Function(split_name(rest).0)
        }
        (".size", Some(name), _) => Meaning::End(name),
        (".set" | ".equ" | ".thumb_set", Some(name), Some(target)) => {
            Meaning::Alias { name, target, linkage: Linkage::Local }
        }
        ("strong_alias", Some(target), Some(name)) => {
            Meaning::Alias { name, target, linkage: Linkage::Global }
        }
        ("weak_alias", Some(target), Some(name)) => {
            Meaning::Alias { name, target, linkage: Linkage::Weak }
        }
        (".long" | ".quad" | ".word" | ".xword" | ".dword" | ".4byte" | ".8byte" | ".int", ..) => {
            Meaning::Data(symbols())
        }
        (".byte" | ".short" | ".hword" | ".octa" | ".ascii" | ".asciz" | ".string", ..)
        | (".fill" | ".space" | ".skip" | ".zero" | ".incbin", ..) => Meaning::Data(Vec::new()),
        (".inst" | ".insn", ..) => Meaning::Code(Vec::new()),
        _ if word.is_empty()
            || word.starts_with('.')
            || rest.starts_with(".req")
            || word.starts_with("EXPORT_") =>
        {
            Meaning::Nothing
        }
        _ if let Some(meaning) = entry_macro(word, &operands) => meaning,
        _ => Meaning::Code(transfers(statement, MAX_WRAPPERS)),
    }
}

/// The macros that Linux, U-Boot, Zephyr, glibc and Trusted Firmware put around a function.
fn entry_macro<'a>(word: &str, operands: &[&'a str]) -> Option<Meaning<'a>> {
    let has = |part: &str| word.split('_').any(|it| it == part);
    // Zephyr's `SECTION_FUNC(TEXT, name)` has the name last, and declares it separately.
    let name = if has("SECTION") { operands.last()? } else { operands[0] };
    let name = Some(name).filter(|it| name_in(it) == Some(it))?;
    let linkage = match () {
        _ if has("WEAK") => Linkage::Weak,
        _ if has("LOCAL")
            || has("SECTION")
            || word == "func"
            || operands.contains(&"SYM_L_LOCAL") =>
        {
            Linkage::Local
        }
        _ => Linkage::Global,
    };
    let is_code = has("FUNC") || has("FUNCTION") || has("CODE");
    Some(match word {
        _ if has("DATA") && has("END") || has("END") && is_code => Meaning::End(name),
        "END" | "ENDPROC" | "ENDPIPROC" | "ENDPROC_CFI" | "endfunc" => Meaning::End(name),
        _ if has("ALIAS") && is_code && !has("START") => {
            Meaning::Alias { name, target: symbol(operands.get(1)?)?, linkage }
        }
        "SYM_DATA" | "SYM_DATA_LOCAL" => Meaning::Data(
            operands[1..].iter().filter_map(|it| symbol(it.split_once(' ')?.1)).collect(),
        ),
        "ENTRY" | "ENTRY_CFI" | "ENTRY_ALIGN" | "WEAK" | "GLOBAL" | "_GLOBAL" | "LEAF"
        | "NESTED" | "FUNC" | "FUNCTION" | "func" => Meaning::Entry(name, linkage),
        _ if has("START") && (is_code || has("DATA"))
            || has("SECTION") && is_code
            || word.starts_with("SYM_INNER_LABEL") =>
        {
            Meaning::Entry(name, linkage)
        }
        _ => return None,
    })
}

/// The symbols that an instruction calls, jumps to, or takes the address of.
pub fn transfers(statement: &str, wrappers: u32) -> Vec<(Transfer, &str)> {
    let (word, rest) = split_name(statement);
    // Arm's `W(b) target` asks for the wide encoding.
    let (word, rest) = match rest.strip_prefix('(').and_then(|it| it.split_once(')')) {
        Some(wide) if word == "W" => wide,
        _ => (word, rest),
    };
    let (mnemonic, rest) = (word.to_ascii_lowercase(), rest.trim());
    let mnemonic = mnemonic.trim_end_matches(".w").trim_end_matches(".n");
    let operands = outside_quotes(rest, ',');
    if let Some(transfer) = branch(mnemonic) {
        // These take no register, but for x86's own in Intel's syntax.
        let is_direct = matches!(mnemonic, "call" | "bl" | "tail") && !rest.starts_with(['e', 'r']);
        let symbol = if is_direct { name_in } else { symbol };
        return operands.filter_map(symbol).last().map(|it| (transfer, it)).into_iter().collect();
    }
    let takes_address = matches!(
        mnemonic,
        "adr"
            | "adrl"
            | "adrp"
            | "adr_l"
            | "badr"
            | "la"
            | "lla"
            | "movi"
            | "lea"
            | "leal"
            | "leaq"
    );
    let addresses =
        operands.filter_map(|it| it.strip_prefix(['=', '$']).or(takes_address.then_some(it)));
    let mut found: Vec<_> =
        addresses.filter_map(symbol).map(|it| (Transfer::Address, it)).collect();
    let is_macro =
        word.contains('_') || word.bytes().any(|it| it.is_ascii_uppercase()) || word.len() > 7;
    if is_macro && found.is_empty() && wrappers > 0 {
        // A macro's arguments may be instructions, as in `ALTERNATIVE "call f", …`, or symbols.
        let list = rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(rest);
        for argument in outside_quotes(list, ',') {
            let inner = split(argument.trim_matches('"')).into_iter();
            found.extend(inner.flat_map(|it| transfers(it, wrappers - 1)));
            found.extend(
                argument
                    .split(' ')
                    .filter_map(symbol)
                    .filter(|it| it.contains('_'))
                    .map(|it| (Transfer::Address, it)),
            );
        }
        let direct: Vec<&str> =
            found.iter().filter(|it| it.0 != Transfer::Address).map(|it| it.1).collect();
        found.retain(|it| it.0 != Transfer::Address || !direct.contains(&it.1));
    }
    found
}

fn branch(mnemonic: &str) -> Option<Transfer> {
    const ARM: [&str; 18] = [
        "", "eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt",
        "gt", "le", "al",
    ];
    let follows = |start: &str| mnemonic.strip_prefix(start).is_some_and(|it| ARM.contains(&it));
    // RISC-V and Xtensa compare and branch, as with `bltu`, `beqz` and `bgeui`.
    let compares = mnemonic.len() > 3
        && ["beq", "bne", "blt", "bge", "bgt", "ble"]
            .contains(&mnemonic.trim_end_matches(['u', 'z', 'i']));
    match mnemonic {
        "call" | "calll" | "callq" | "callw" | "jal" | "call0" | "call4" | "call8" | "call12"
        | "abi_call" => Some(Transfer::Call),
        "jr" | "jalr" | "jx" => None,
        "tail" | "cbz" | "cbnz" | "tbz" | "tbnz" | "bbc" | "bbs" | "bbci" | "bbsi" | "bbci.l"
        | "bbsi.l" => Some(Transfer::Jump),
        _ if follows("b")
            || follows("b.")
            || compares
            || mnemonic.starts_with('j') && mnemonic.len() <= 5 =>
        {
            Some(Transfer::Jump)
        }
        _ if follows("bl") || follows("blx") => Some(Transfer::Call),
        _ => None,
    }
}

fn symbol(operand: &str) -> Option<&str> {
    name_in(operand).filter(|it| !is_register(it))
}

/// The name in an operand such as `f`, `f@PLT`, `f(%rip)` or `C_NAME(f)`.
fn name_in(operand: &str) -> Option<&str> {
    let (mut name, mut rest) = split_name(operand);
    if let Some(inner) =
        rest.strip_prefix('(').filter(|_| !name.bytes().any(|it| it.is_ascii_lowercase()))
    {
        (name, rest) = split_name(inner);
    }
    let is_name = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    let is_whole =
        !rest.trim_start().starts_with(|it| is_name_character(it) || matches!(it, '\\' | '#'));
    (is_name && is_whole).then_some(name)
}

fn is_register(name: &str) -> bool {
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let x86 = name
        .strip_prefix(['e', 'r'])
        .is_some_and(|it| ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"].contains(&it));
    (name[stem.len()..].parse().is_ok_and(|number: u8| number < 32)
        && ["r", "x", "w", "a", "t", "s"].contains(&stem))
        || x86
        || ["lr", "ip", "sp", "pc", "fp", "sl", "ra", "gp", "tp", "zero"].contains(&name)
}
