//! A GPU function's instructions, and the ways by which a wave may have come to one.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_api::CodeAddress;
use wavebreak_symbols::assembly::Operation;
use wavebreak_symbols::{LoadedModule, ModuleMap};

use crate::gpu::Architecture;
use crate::instruction::{Flow, LONGEST_INSTRUCTION};

const LARGEST_FUNCTION: u64 = 4 << 20;
const MOST_KEPT: usize = 64;
const LONGEST_TRAIL: usize = 400;
/// Further back than this, only the one certain way is followed.
const LONGEST_DOUBT: usize = 16;
const MOST_TRAILS: usize = 4;

pub struct Step {
    pub address: CodeAddress,
    pub size: u64,
    pub text: String,
    pub operations: Vec<Operation>,
}

/// Instructions in the order that a wave may have run them, and last the one that it is at.
pub type Trail = Vec<Rc<Step>>;

pub struct Listing {
    /// Of a kernel: see `clamping_instruction`.
    pub clamping: OnceCell<Option<String>>,
    loaded: LoadedModule,
    architecture: Rc<Architecture>,
    range: Range<CodeAddress>,
    instructions: Vec<Instruction>,
    /// The indices of the branches to each address.
    branches: FxHashMap<CodeAddress, Vec<usize>>,
}

struct Instruction {
    address: CodeAddress,
    size: u64,
    flow: Flow,
    step: OnceCell<Rc<Step>>,
}

/// The functions that were last looked at.
#[derive(Default)]
pub struct Listings(RefCell<Vec<Rc<Listing>>>);

impl Listings {
    pub fn at(
        &self,
        modules: &ModuleMap,
        architecture: &Rc<Architecture>,
        pc: CodeAddress,
    ) -> Option<Rc<Listing>> {
        let loaded = modules.at(pc).filter(|loaded| loaded.module.is_gpu_code())?;
        let mut kept = self.0.borrow_mut();
        let holds = |listing: &&Rc<Listing>| {
            listing.range.contains(&pc)
                && listing.loaded.bias == loaded.bias
                && Arc::ptr_eq(&listing.loaded.module, &loaded.module)
        };
        if let Some(listing) = kept.iter().find(holds) {
            return Some(Rc::clone(listing));
        }
        let listing = Rc::new(Listing::read(loaded, architecture, pc)?);
        kept.truncate(MOST_KEPT);
        kept.insert(0, Rc::clone(&listing));
        Some(listing)
    }
}

impl Listing {
    fn read(loaded: &LoadedModule, architecture: &Rc<Architecture>, pc: CodeAddress) -> Option<Listing> {
        let symbol = loaded.symbol_at(pc)?;
        let start = loaded.to_run_time(symbol.address);
        let end = start.plus(symbol.size).max(pc.plus(1)).min(start.plus(LARGEST_FUNCTION));
        let mut listing = Listing {
            clamping: OnceCell::new(),
            loaded: loaded.clone(),
            architecture: Rc::clone(architecture),
            range: start..end,
            instructions: Vec::new(),
            branches: FxHashMap::default(),
        };
        let mut address = start;
        while address < end {
            let illegal = (architecture.facts.instruction_alignment, Flow::Unknown);
            let (size, flow) = architecture.flow(&listing.bytes_at(address), address).unwrap_or(illegal);
            if let Flow::Jump(target) | Flow::Branch(target) = flow {
                listing.branches.entry(target).or_default().push(listing.instructions.len());
            }
            listing.instructions.push(Instruction { address, size, flow, step: OnceCell::new() });
            address = address.plus(size.max(1));
        }
        Some(listing)
    }

    fn bytes_at(&self, address: CodeAddress) -> [u8; LONGEST_INSTRUCTION] {
        let mut bytes = [0; LONGEST_INSTRUCTION];
        self.loaded.module.read(self.loaded.to_file(address), &mut bytes);
        bytes
    }

    pub fn has_calls(&self) -> bool {
        self.instructions.iter().any(|instruction| matches!(instruction.flow, Flow::Call(_)))
    }

    pub fn steps(&self) -> impl Iterator<Item = Rc<Step>> {
        (0..self.instructions.len()).map(|index| self.step(index))
    }

    pub fn step_at(&self, pc: CodeAddress) -> Option<Rc<Step>> {
        Some(self.step(self.index_of(pc)?))
    }

    fn index_of(&self, pc: CodeAddress) -> Option<usize> {
        self.instructions.binary_search_by_key(&pc, |instruction| instruction.address).ok()
    }

    fn step(&self, index: usize) -> Rc<Step> {
        let Instruction { address, size, step, .. } = &self.instructions[index];
        Rc::clone(step.get_or_init(|| {
            let text = self.architecture.decode(&self.bytes_at(*address), *address).text;
            Rc::new(Step { address: *address, size: *size, operations: Operation::parse_all(&text), text })
        }))
    }

    /// The likeliest first. None reaches back over a call.
    pub fn trails(&self, pc: CodeAddress) -> Vec<Trail> {
        let mut unfinished: Vec<_> = self.index_of(pc).map(|index| vec![index]).into_iter().collect();
        let mut trails = Vec::new();
        while let Some(mut path) = unfinished.pop().filter(|_| trails.len() < MOST_TRAILS) {
            while path.len() < LONGEST_TRAIL {
                let last = path[path.len() - 1];
                let mut ways = self.ways_to(last);
                let is_loop = ways.iter().any(|&way| way >= last);
                if path.len() <= LONGEST_DOUBT {
                    unfinished.extend(ways.iter().skip(1).map(|&way| [&path[..], &[way]].concat()));
                } else if is_loop {
                    ways.clear();
                }
                let Some(&way) = ways.first() else { break };
                path.push(way);
            }
            trails.push(path.into_iter().rev().map(|index| self.step(index)).collect());
        }
        trails
    }

    /// The instruction before comes first, if it leads here.
    fn ways_to(&self, index: usize) -> Vec<usize> {
        let leads_on =
            |&before: &usize| matches!(self.instructions[before].flow, Flow::Next | Flow::Branch(_));
        let branches = self.branches.get(&self.instructions[index].address).into_iter().flatten().copied();
        index.checked_sub(1).filter(leads_on).into_iter().chain(branches).collect()
    }
}
