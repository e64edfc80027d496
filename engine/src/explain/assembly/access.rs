//! What memory an instruction reaches.

use rustc_hash::FxHashMap;
use wavebreak_api::{AccessKind, Address, Lane, Space};
use wavebreak_symbols::assembly::{Operand, OperandKind, Operation};

use super::registers::{Lanes, Registers};

/// In the last two words of a buffer resource: the lanes' words are interleaved, as on a stack.
const ADDS_LANE: u64 = 1 << 55;
const BUFFER_ADDRESS: u64 = (1 << 48) - 1;

pub struct Access<'a> {
    pub kind: AccessKind,
    /// In bytes, for each lane.
    pub size: u32,
    space: Space,
    /// The address is their sum, with the displacement.
    terms: Vec<&'a Operand>,
    displacement: i64,
    /// The resource of a buffer instruction, and its scalar offset.
    buffer: Option<(&'a Operand, &'a Operand)>,
}

impl<'a> Access<'a> {
    pub fn of(operation: &'a Operation) -> Option<Access<'a>> {
        let Operation { name, sources, .. } = operation;
        let (family, action) = name.split_once('_')?;
        let has = |parts: &[&str]| parts.iter().any(|part| action.contains(part));
        let kind = match () {
            () if has(&["permute", "swizzle", "gws", "addtid", "_lds", "buffer_load"]) => return None,
            () if action.starts_with("load") || (family == "ds" && action.starts_with("read")) => {
                AccessKind::Read
            }
            () if action.starts_with("store") || (family == "ds" && action.starts_with("write")) => {
                AccessKind::Write
            }
            () if action.starts_with("atomic") || family == "ds" => AccessKind::Atomic,
            () => return None,
        };
        let (first, last) = (sources.first()?, sources.last()?);
        let size = size_of(action);
        let paired = operation
            .number("offset0")
            .map(|elements| elements * i64::from(size) * if has(&["st64"]) { 64 } else { 1 });
        let displacement = operation.number("offset").or(paired).unwrap_or(0);
        let (space, terms, buffer) = match (family, &sources[..]) {
            ("global" | "s", [_, .., _]) => (Space::Global, vec![first, last], None),
            ("scratch", [_, .., _]) => (Space::PrivateLane, vec![first, last], None),
            ("flat", _) => (Space::Generic, vec![first], None),
            ("ds", _) => (Space::Local, vec![first], None),
            ("buffer", [.., offset, resource, base]) if !operation.has("idxen") => {
                (Space::Global, vec![offset], Some((resource, base)))
            }
            _ => return None,
        };
        Some(Access { kind, size, space, terms, displacement, buffer })
    }

    /// It reaches only LDS, where what lies outside is passed over without a fault.
    pub fn is_local(&self) -> bool {
        self.space == Space::Local
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a Operand> {
        self.terms
            .iter()
            .copied()
            .chain(self.buffer.into_iter().flat_map(|(resource, base)| [resource, base]))
    }

    /// The pointer that all lanes add their offsets to, if there is one.
    pub fn base(&self, registers: &Registers) -> Option<u64> {
        let is_pointer = |term: &&&Operand| !term.is_vector() && term.cells().len() == 2;
        registers.values(self.terms.iter().find(is_pointer)?)[0]
    }

    /// For each lane that takes part, unless one of them is unknown.
    pub fn addresses(&self, registers: &Registers) -> Option<Vec<(Lane, Address)>> {
        let terms: Vec<Lanes> = self.terms.iter().map(|term| registers.values(term)).collect();
        let (space, base, end) = self.window(registers)?;
        let mut apertures = Apertures::default();
        let mut addresses = Vec::new();
        for lane in registers.lanes() {
            let add = |sum: u64, term: &Lanes| Some(sum.wrapping_add(term[usize::from(lane.0)]?));
            let offset = terms.iter().try_fold(self.displacement as u64, add)?;
            let address = Address { space, offset: offset.wrapping_add(base) };
            addresses.extend(match space {
                _ if end.is_some_and(|end| offset >= end) => None,
                Space::Generic => Some((lane, apertures.narrow(address, lane, registers))),
                Space::Global => Some((lane, address)),
                _ => Some((lane, Address { space, offset: address.offset & u64::from(u32::MAX) })),
            });
        }
        Some(addresses)
    }

    /// The space, where offsets count from, and the offset from which on nothing is accessed.
    fn window(&self, registers: &Registers) -> Option<(Space, u64, Option<u64>)> {
        let Some((resource, base)) = self.buffer else { return Some((self.space, 0, None)) };
        let OperandKind::Cells(cells) = &resource.kind else { return None };
        let (start, shape) = (registers.pair(cells.start)[0]?, registers.pair(cells.start + 2)[0]?);
        let base = registers.values(base)[0]?;
        Some(match shape & ADDS_LANE {
            0 => (
                Space::Global,
                (start & BUFFER_ADDRESS).wrapping_add(base),
                Some(shape & u64::from(u32::MAX)),
            ),
            _ => (Space::PrivateLane, base / u64::from(registers.wave_size()), None),
        })
    }
}

/// The space that a flat address lands in, by its upper half.
#[derive(Default)]
struct Apertures(FxHashMap<u64, Option<Space>>);

impl Apertures {
    fn narrow(&mut self, address: Address, lane: Lane, registers: &Registers) -> Address {
        let start = Address { offset: address.offset & !u64::from(u32::MAX), ..address };
        let lands_in = |&space: &Space| {
            start.offset != 0 && registers.machine.convert_address(start, Some(lane), space).is_ok()
        };
        match self
            .0
            .entry(start.offset)
            .or_insert_with(|| [Space::PrivateLane, Space::Local].into_iter().find(lands_in))
        {
            Some(space) => Address { space: *space, offset: address.offset - start.offset },
            None => Address::global(address.offset),
        }
    }
}

/// From a name such as `load_dwordx2`, `load_u8` or `atomic_add_x2`.
fn size_of(action: &str) -> u32 {
    let size = |word: &str| match word {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "x2" => Some(8),
        _ if let Some(count) = word.strip_prefix("dwordx") => {
            count.parse::<u32>().ok().map(|count| 4 * count)
        }
        _ => word.strip_prefix(['b', 'u', 'i', 'f'])?.parse::<u32>().ok().map(|bits| bits / 8),
    };
    action.split('_').find_map(size).filter(|_| !action.contains("pk_")).unwrap_or(4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_tells_its_kind_size_and_address() {
        let describe = |text| {
            let operations = Operation::parse_all(text);
            let access = Access::of(&operations[0])?;
            let terms: Vec<_> = access.operands().map(|term| term.text.as_str()).collect();
            Some(format!("{:?} {} {} {}", access.kind, access.size, terms.join("+"), access.displacement))
        };
        for (text, expected) in [
            ("global_load_dwordx4 v[0:3], v[0:1], off offset:-16", "Read 16 v[0:1]+off -16"),
            ("global_store_d16_hi_b8 v0, v1, s[0:1]", "Write 1 v0+s[0:1] 0"),
            ("global_atomic_cmpswap_x2 v[0:1], v4, v[0:3], s[2:3] sc0", "Atomic 8 v4+s[2:3] 0"),
            ("flat_load_ushort v3, v[0:1] glc", "Read 2 v[0:1] 0"),
            ("s_load_b128 s[0:3], s[0:1], 0x10", "Read 16 s[0:1]+0x10 0"),
            ("buffer_store_dword v1, v2, s[0:3], s33 offen offset:8", "Write 4 v2+s[0:3]+s33 8"),
            ("ds_read2_b64 v[0:3], v4 offset0:2 offset1:3", "Read 8 v4 16"),
        ] {
            assert_eq!(describe(text).as_deref(), Some(expected));
        }
        assert_eq!(
            ["buffer_gl0_inv", "v_readlane_b32 s0, v1, 0", "ds_bpermute_b32 v0, v1, v2"].map(describe),
            [None, None, None]
        );
    }
}
