//! What an AMDGPU instruction does to registers and the stack, read from LLVM's disassembly.

use std::ops::Range;

/// A 32-bit register: the SGPRs by their hardware numbers, then the VGPRs, then the AGPRs.
pub(super) type Cell = u16;

pub(super) const RETURN_ADDRESS: [Cell; 2] = [30, 31];
pub(super) const STACK_POINTER: Cell = 32;
pub(super) const FRAME_POINTER: Cell = 33;
pub(super) const VCC: Cell = 106;
pub(super) const EXEC: Cell = 126;
pub(super) const FIRST_VGPR: Cell = 128;
pub(super) const FIRST_AGPR: Cell = FIRST_VGPR + 256;
pub(super) const CELLS: Cell = FIRST_AGPR + 256;

/// Instructions whose second operand is written too: a carry, or the other half of a swap.
const TWO_RESULTS: [&str; 6] = ["_co_", "v_mad_u64", "v_mad_i64", "v_div_scale", "v_swap", "_swap_b32"];

/// Instructions whose first operand is only read.
const NO_RESULT: [&str; 8] =
    ["_store", "ds_write", "s_cmp", "s_bitcmp", "s_cbranch", "s_wait", "s_setpc", "s_set_gpr_idx"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand {
    Cells(Range<Cell>),
    Constant(i64),
    Off,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Logic {
    And,
    /// The first operand without the second.
    AndNot,
    Or,
    Xor,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Move,
    Add,
    Subtract,
    Not,
    Logic(Logic),
    /// Saves exec, then combines the operand with it.
    SaveExec(Logic),
    Compare,
    CompareIntoExec,
    ReadLane,
    WriteLane,
    CopyVector,
    Spill(StackAccess),
    Reload(StackAccess),
    GetPc,
    Call,
    Jump(u64),
    Branch(u64),
    /// A return, a tail call or the end of the program.
    Leave,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct StackAccess {
    /// The index of the operand that is stored or loaded.
    pub data: usize,
    pub base: Cell,
    /// In bytes of one lane.
    pub offset: i32,
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub address: u64,
    pub action: Action,
    pub operands: Vec<Operand>,
    /// How many of the first operands it writes.
    results: usize,
}

impl Instruction {
    pub fn parse(address: u64, size: u64, text: &str) -> Instruction {
        let text = text.split('#').next().unwrap_or(text);
        let (text, second_half) = text.split_once("::").map_or((text, None), |(x, y)| (x, Some(y)));
        let (mnemonic, rest) = text.trim().split_once([' ', '\t']).unwrap_or((text.trim(), ""));
        let mut operands: Vec<Operand> = rest.split(',').map(Operand::parse).collect();
        let mut results = count_results(mnemonic, &operands);
        if let Some(half) = second_half {
            operands.insert(0, half.split_whitespace().nth(1).map_or(Operand::Other, Operand::parse));
            results = 2;
        }
        if mnemonic.starts_with("s_addk") {
            let amount = operands.get(1).and_then(Operand::constant).map(|bits| i64::from(bits as i16));
            operands = vec![
                operands[0].clone(),
                operands[0].clone(),
                amount.map_or(Operand::Other, Operand::Constant),
            ];
        }
        let action = classify(mnemonic, rest, &operands, address.wrapping_add(size));
        Instruction { address, action, operands, results }
    }

    pub fn operand(&self, index: usize) -> &Operand {
        self.operands.get(index).unwrap_or(&Operand::Other)
    }

    pub fn written(&self) -> impl Iterator<Item = Cell> {
        self.operands.iter().take(self.results).flat_map(Operand::cells)
    }

    pub fn read(&self) -> impl Iterator<Item = Cell> {
        self.operands.iter().skip(self.results).flat_map(Operand::cells)
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.action, Action::Jump(_) | Action::Leave)
    }

    pub fn target(&self) -> Option<u64> {
        match self.action {
            Action::Jump(target) | Action::Branch(target) => Some(target),
            _ => None,
        }
    }
}

impl Operand {
    fn parse(text: &str) -> Operand {
        let word = text.split_whitespace().next().unwrap_or("").trim_end_matches(',');
        let single = |cell| Operand::Cells(cell..cell + 1);
        match word {
            "off" => Operand::Off,
            "vcc" => Operand::Cells(VCC..VCC + 2),
            "vcc_lo" => single(VCC),
            "vcc_hi" => single(VCC + 1),
            "exec" => Operand::Cells(EXEC..EXEC + 2),
            "exec_lo" => single(EXEC),
            "exec_hi" => single(EXEC + 1),
            _ => parse_cells(word)
                .map(Operand::Cells)
                .or_else(|| parse_number(word).map(Operand::Constant))
                .unwrap_or(Operand::Other),
        }
    }

    pub fn cells(&self) -> Range<Cell> {
        match self {
            Operand::Cells(cells) => cells.clone(),
            _ => 0..0,
        }
    }

    pub fn constant(&self) -> Option<i64> {
        match self {
            Operand::Constant(constant) => Some(*constant),
            _ => None,
        }
    }
}

/// `s4`, `v[0:3]`, `a7` or `v1.l`.
fn parse_cells(word: &str) -> Option<Range<Cell>> {
    let (file, numbers) = word.split_at_checked(1)?;
    let (start, end) = match file {
        "s" => (0, VCC),
        "v" => (FIRST_VGPR, FIRST_AGPR),
        "a" => (FIRST_AGPR, CELLS),
        _ => return None,
    };
    let numbers = numbers.trim_matches(['[', ']']).trim_end_matches(['.', 'l', 'h']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let cell = |number: &str| Some(start + Cell::from(number.parse::<u8>().ok()?));
    let (first, last) = (cell(first)?, cell(last)?);
    (first <= last && last < end).then_some(first..last + 1)
}

fn parse_number(word: &str) -> Option<i64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        None => word.parse().ok(),
    }
}

fn count_results(mnemonic: &str, operands: &[Operand]) -> usize {
    // From gfx10 on, v_cmpx has no result but exec.
    let only_exec = mnemonic.starts_with("v_cmpx") && operands.len() < 3;
    if only_exec || NO_RESULT.iter().any(|part| mnemonic.contains(part)) {
        0
    } else if mnemonic.starts_with("v_") && TWO_RESULTS.iter().any(|part| mnemonic.contains(part)) {
        2
    } else {
        1
    }
}

fn classify(mnemonic: &str, text: &str, operands: &[Operand], next: u64) -> Action {
    let target = || branch_target(operands.first()?.constant()?, next);
    match mnemonic {
        "s_mov_b32" | "s_mov_b64" => Action::Move,
        "s_add_i32" | "s_add_u32" | "s_addk_i32" | "s_add_co_i32" | "s_add_co_u32" | "s_addk_co_i32" => {
            Action::Add
        }
        "s_sub_i32" | "s_sub_u32" | "s_sub_co_i32" | "s_sub_co_u32" => Action::Subtract,
        "s_not_b32" | "s_not_b64" => Action::Not,
        "v_readlane_b32" => Action::ReadLane,
        "v_writelane_b32" => Action::WriteLane,
        "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => Action::CopyVector,
        "s_getpc_b64" => Action::GetPc,
        "s_swappc_b64" | "s_call_b64" => Action::Call,
        "s_setpc_b64" | "s_endpgm" | "s_code_end" => Action::Leave,
        "s_branch" => target().map_or(Action::Leave, Action::Jump),
        _ if mnemonic.starts_with("s_cbranch") => target().map_or(Action::Other, Action::Branch),
        _ if mnemonic.starts_with("v_cmpx") => Action::CompareIntoExec,
        _ if mnemonic.starts_with("v_cmp") => Action::Compare,
        _ => logic(mnemonic).or_else(|| stack_access(mnemonic, text, operands)).unwrap_or(Action::Other),
    }
}

/// The operand is a distance in words, printed with or without its sign.
fn branch_target(operand: i64, next: u64) -> Option<u64> {
    let words = i16::try_from(operand).or_else(|_| u16::try_from(operand).map(|bits| bits as i16)).ok()?;
    next.checked_add_signed(i64::from(words) * 4)
}

fn logic(mnemonic: &str) -> Option<Action> {
    let name = mnemonic.strip_prefix("s_")?;
    let name = name.strip_suffix("_b32").or_else(|| name.strip_suffix("_b64"))?;
    let saving = name.strip_suffix("_saveexec");
    let logic = match saving.unwrap_or(name) {
        "and" => Logic::And,
        "andn2" | "and_not1" => Logic::AndNot,
        "or" => Logic::Or,
        "xor" => Logic::Xor,
        _ => Logic::Other,
    };
    Some(if saving.is_some() { Action::SaveExec(logic) } else { Action::Logic(logic) })
}

/// Whole words at a fixed distance from an SGPR, which is how registers are spilled.
fn stack_access(mnemonic: &str, text: &str, operands: &[Operand]) -> Option<Action> {
    let mut words = mnemonic.splitn(3, '_');
    let (unit, direction, width) = (words.next()?, words.next()?, words.next()?);
    if !width.starts_with("dword") && !["b32", "b64", "b96", "b128"].contains(&width) {
        return None;
    }
    let (data, base) = match (unit, direction, operands) {
        ("buffer", _, [_, Operand::Off, Operand::Cells(resource), base]) if resource.start == 0 => (0, base),
        ("scratch", "store", [Operand::Off, _, base]) => (1, base),
        ("scratch", "load", [_, Operand::Off, base]) => (0, base),
        _ => return None,
    };
    let offset = text.split_whitespace().find_map(|word| word.strip_prefix("offset:"));
    let offset = offset.map_or(Some(0), parse_number)? as i32;
    let access = StackAccess { data, base: base.cells().next()?, offset };
    match direction {
        "store" => Some(Action::Spill(access)),
        "load" => Some(Action::Reload(access)),
        _ => None,
    }
}
