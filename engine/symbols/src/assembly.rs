//! LLVM's text of an AMDGPU instruction, taken apart.

use std::ops::Range;

/// A 32-bit register: the SGPRs by their hardware numbers, then the VGPRs, then the AGPRs.
pub type Cell = u16;

pub const VCC: Cell = 106;
/// It has no number of its own among them, so it takes one that no operand is given.
pub const SCC: Cell = 125;
pub const EXEC: Cell = 126;
pub const FIRST_VGPR: Cell = 128;
pub const FIRST_AGPR: Cell = FIRST_VGPR + 256;
pub(crate) const CELLS: Cell = FIRST_AGPR + 256;

/// The vector instructions whose second operand is written too: a carry, or the other half of a swap.
const TWO_RESULTS: [&str; 5] = ["_co_", "v_mad_u64", "v_mad_i64", "v_div_scale", "_swap"];
/// The LDS instructions that have a result.
const LDS_RESULTS: [&str; 9] =
    ["read", "load", "rtn", "permute", "swizzle", "append", "consume", "ordered", "bvh"];
/// The modifiers by which an atomic returns what it found, on each generation.
const RETURNING: [&str; 3] = ["glc", "sc0", "th:TH_ATOMIC_RETURN"];
/// Their first operand is only read.
const NO_RESULT: [&str; 9] =
    ["_store", "ds_write", "ds_gws", "s_cmp", "s_bitcmp", "s_cbranch", "s_wait", "s_setpc", "s_set_gpr_idx"];
/// They read their result's register first.
const ACCUMULATING: [&str; 4] = ["v_fmac", "v_mac", "s_addk", "s_mulk"];
/// The scalar instructions with a result that leave SCC alone.
const KEEPING_SCC: [&str; 7] =
    ["s_mov", "s_cselect", "s_load", "s_buffer_load", "s_mul", "s_getpc", "s_getreg"];

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub text: String,
    pub kind: OperandKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OperandKind {
    Cells(Range<Cell>),
    Integer(i64),
    Float(f64),
    /// `off` or `null`.
    Absent,
    Other,
}

/// An instruction is one of these, or on gfx11 perhaps two at once.
#[derive(Clone, Debug)]
pub struct Operation {
    /// Without what only tells its encoding.
    pub name: String,
    pub results: Vec<Operand>,
    pub sources: Vec<Operand>,
    modifiers: Vec<String>,
}

impl Operation {
    pub fn parse_all(text: &str) -> Vec<Operation> {
        let without_comment = text.split('#').next().unwrap_or_default();
        without_comment.split("::").map(Operation::parse).collect()
    }

    fn parse(text: &str) -> Operation {
        let (mnemonic, rest) = text.trim().split_once([' ', '\t']).unwrap_or((text.trim(), ""));
        let name = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64").replace("v_dual_", "v_");
        let mut operands: Vec<_> = rest.split(", ").map(str::trim).filter(|text| !text.is_empty()).collect();
        let mut last_words = operands.pop().unwrap_or_default().split_whitespace();
        operands.extend(last_words.next());
        let mut operation = Operation {
            name,
            results: Vec::new(),
            sources: operands.into_iter().map(Operand::parse).collect(),
            modifiers: last_words.map(Into::into).collect(),
        };
        let count = operation.result_count().min(operation.sources.len());
        operation.results = operation.sources.drain(..count).collect();
        if ACCUMULATING.iter().any(|start| operation.name.starts_with(start)) {
            operation.sources.extend(operation.results.first().cloned());
        }
        operation
    }

    /// While all operands are still among the sources.
    fn result_count(&self) -> usize {
        let has = |parts: &[&str]| parts.iter().any(|part| self.name.contains(part));
        let is_register =
            |operand: &Operand| matches!(operand.kind, OperandKind::Cells(_) | OperandKind::Absent);
        match () {
            () if has(&NO_RESULT) => 0,
            () if self.name.starts_with("v_") && has(&TWO_RESULTS) => 2,
            () if has(&["_atomic"]) => RETURNING.iter().any(|modifier| self.has(modifier)).into(),
            () if has(&["ds_"]) => has(&LDS_RESULTS).into(),
            // From gfx10 on, it has no result but exec.
            () if has(&["v_cmpx"]) => (self.sources.len() > 2).into(),
            () => self.sources.first().is_some_and(is_register).into(),
        }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }

    /// The number of `offset:16`.
    pub fn number(&self, modifier: &str) -> Option<i64> {
        self.modifiers.iter().find_map(|own| integer(own.strip_prefix(modifier)?.strip_prefix(':')?))
    }

    pub fn is_plain(&self) -> bool {
        self.modifiers.is_empty()
    }

    pub fn is_comparison(&self) -> bool {
        ["v_cmp", "s_cmp", "s_bitcmp"].iter().any(|start| self.name.starts_with(start))
    }

    pub fn takes_carry(&self) -> bool {
        ["_addc", "_subb", "_co_ci"].iter().any(|part| self.name.contains(part))
    }

    pub fn writes_exec(&self) -> bool {
        self.name.starts_with("v_cmpx") || self.name.contains("_saveexec") || self.name.contains("_wrexec")
    }

    pub fn writes_scc(&self) -> bool {
        let is_scalar_work =
            self.name.starts_with("s_") && (!self.results.is_empty() || self.is_comparison());
        is_scalar_work && !KEEPING_SCC.iter().any(|start| self.name.starts_with(start))
    }

    pub fn written(&self) -> impl Iterator<Item = Cell> {
        let unnamed = [(self.writes_exec(), EXEC..EXEC + 2), (self.writes_scc(), SCC..SCC + 1)];
        let unnamed = unnamed.into_iter().filter(|(is_written, _)| *is_written).flat_map(|(_, cells)| cells);
        self.results.iter().flat_map(Operand::cells).chain(unnamed)
    }

    pub fn read(&self) -> impl Iterator<Item = Cell> {
        let by_scc = ["_scc", "s_cselect", "s_addc", "s_subb"].iter().any(|part| self.name.contains(part));
        let unnamed = [by_scc.then_some(SCC), self.name.contains("_vcc").then_some(VCC)];
        self.sources.iter().flat_map(Operand::cells).chain(unnamed.into_iter().flatten())
    }
}

impl Operand {
    pub fn parse(text: &str) -> Operand {
        let bare = text.trim_start_matches('-').trim_matches('|');
        let kind = match bare {
            "off" | "null" => OperandKind::Absent,
            _ if let Some(cells) = cells(bare) => OperandKind::Cells(cells),
            _ if let Some(number) = integer(text) => OperandKind::Integer(number),
            _ => text.parse().map_or(OperandKind::Other, OperandKind::Float),
        };
        Operand { text: text.into(), kind }
    }

    pub fn cells(&self) -> Range<Cell> {
        self.kind.cells()
    }

    pub fn is_vector(&self) -> bool {
        self.cells().start >= FIRST_VGPR
    }
}

impl OperandKind {
    pub fn cells(&self) -> Range<Cell> {
        if let OperandKind::Cells(cells) = self { cells.clone() } else { 0..0 }
    }

    pub fn integer(&self) -> Option<i64> {
        if let OperandKind::Integer(number) = self { Some(*number) } else { None }
    }
}

fn cells(name: &str) -> Option<Range<Cell>> {
    let (first, count) = match name {
        "vcc" => (VCC, 2),
        "vcc_lo" => (VCC, 1),
        "vcc_hi" => (VCC + 1, 1),
        "exec" => (EXEC, 2),
        "exec_lo" => (EXEC, 1),
        "exec_hi" => (EXEC + 1, 1),
        _ => return numbered_cells(name),
    };
    Some(first..first + count)
}

/// `s4`, `v[0:3]`, `a7` or `v1.l`.
fn numbered_cells(name: &str) -> Option<Range<Cell>> {
    let (file, numbers) = name.split_at_checked(1)?;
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

fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some((magnitude.ok()? as i64).wrapping_mul(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str) -> Vec<Cell> {
        Operation::parse_all(text)
            .iter()
            .flat_map(|operation| operation.written().collect::<Vec<_>>())
            .collect()
    }

    #[test]
    fn an_instruction_writes_its_results_and_what_goes_unnamed() {
        assert_eq!(written("v_add_co_u32_e32 v4, vcc, s0, v2"), [FIRST_VGPR + 4, VCC, VCC + 1]);
        assert_eq!(
            written("v_dual_mov_b32 v1, 1 :: v_dual_lshlrev_b32 v0, 2, v0"),
            [FIRST_VGPR + 1, FIRST_VGPR]
        );
        assert_eq!(written("s_and_saveexec_b32 s2, s0"), [2, EXEC, EXEC + 1, SCC]);
        assert_eq!(written("s_add_co_u32 s4, s5, s6"), [4, SCC]);
        assert_eq!(written("v_mov_b16_e32 v1.h, v2.l"), [FIRST_VGPR + 1]);
        assert_eq!(written("v_cmpx_eq_u32_e32 0, v3"), [EXEC, EXEC + 1]);
        assert_eq!(written("global_atomic_add v2, v[0:1], v3, off offset:-8 glc"), [FIRST_VGPR + 2]);
        for text in [
            "global_atomic_add v0, v1, s[0:1]",
            "ds_add_u32 v0, v1",
            "s_waitcnt vmcnt(0)",
            "s_branch 9 # 0x40",
        ] {
            assert_eq!(written(text), [], "{text}");
        }
    }
}
