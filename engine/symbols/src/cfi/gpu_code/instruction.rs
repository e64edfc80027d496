//! What an AMDGPU instruction does to registers and the stack, read from LLVM's disassembly.

use crate::assembly::{Cell, OperandKind, Operation};

pub(super) const RETURN_ADDRESS: [Cell; 2] = [30, 31];
pub(super) const STACK_POINTER: Cell = 32;
pub(super) const FRAME_POINTER: Cell = 33;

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
    pub operands: Vec<OperandKind>,
    /// How many of the first operands it writes.
    results: usize,
}

impl Instruction {
    pub fn parse(address: u64, size: u64, text: &str) -> Instruction {
        let operations = Operation::parse_all(text);
        let results = operations.iter().flat_map(|operation| &operation.results);
        let sources = operations.iter().flat_map(|operation| &operation.sources);
        let mut operands: Vec<_> =
            results.clone().chain(sources).map(|operand| operand.kind.clone()).collect();
        if let [_, OperandKind::Integer(amount), ..] = &mut operands[..]
            && operations[0].name.starts_with("s_addk")
        {
            *amount = (*amount as i16).into();
        }
        let action = classify(&operations[0], &operands, address.wrapping_add(size));
        Instruction { address, action, operands, results: results.count() }
    }

    pub fn operand(&self, index: usize) -> &OperandKind {
        self.operands.get(index).unwrap_or(&OperandKind::Other)
    }

    pub fn written(&self) -> impl Iterator<Item = Cell> {
        self.operands.iter().take(self.results).flat_map(OperandKind::cells)
    }

    pub fn read(&self) -> impl Iterator<Item = Cell> {
        self.operands.iter().skip(self.results).flat_map(OperandKind::cells)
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

fn classify(operation: &Operation, operands: &[OperandKind], next: u64) -> Action {
    let mnemonic = operation.name.as_str();
    let target = || branch_target(operands.first()?.integer()?, next);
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
        _ => logic(mnemonic).or_else(|| stack_access(operation, operands)).unwrap_or(Action::Other),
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
fn stack_access(operation: &Operation, operands: &[OperandKind]) -> Option<Action> {
    let mut words = operation.name.splitn(3, '_');
    let (unit, direction, width) = (words.next()?, words.next()?, words.next()?);
    if !width.starts_with("dword") && !["b32", "b64", "b96", "b128"].contains(&width) {
        return None;
    }
    let (data, base) = match (unit, direction, operands) {
        ("buffer", _, [_, OperandKind::Absent, OperandKind::Cells(resource), base])
            if resource.start == 0 =>
        {
            (0, base)
        }
        ("scratch", "store", [OperandKind::Absent, _, base]) => (1, base),
        ("scratch", "load", [_, OperandKind::Absent, base]) => (0, base),
        _ => return None,
    };
    let offset = operation.number("offset").unwrap_or(0) as i32;
    let access = StackAccess { data, base: base.cells().next()?, offset };
    match direction {
        "store" => Some(Action::Spill(access)),
        "load" => Some(Action::Reload(access)),
        _ => None,
    }
}
