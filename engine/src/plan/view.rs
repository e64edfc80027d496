//! What a plan may know about its task and the code around it.

use wavebreak_api::{CodeAddress, SourceLine};
use wavebreak_inspect::FrameId;

use super::RegionSites;
use crate::instruction::Flow;

pub trait View {
    fn pc(&self) -> CodeAddress;

    /// Whether the focused lane executes the next instruction. A thread always does.
    fn is_active(&self) -> bool;

    /// The innermost frame that is not an inlined call.
    fn frame(&self) -> FrameId;

    /// How that frame returns, if it has a caller that can be known.
    fn caller(&self) -> Option<Return>;

    fn position(&self, address: CodeAddress) -> Position;

    /// The size and flow of an instruction, if it can be read.
    fn instruction(&self, address: CodeAddress) -> Option<(u64, Flow)>;

    /// Where the body of the function at `entry` begins.
    fn after_prologue(&self, entry: CodeAddress) -> CodeAddress;

    /// Of the offloaded region around the pc or, for a step that `enters` calls, launched there.
    fn region_sites(&self, enters: bool) -> RegionSites;
}

/// Where a call comes back to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Return {
    pub address: CodeAddress,
    /// The caller's frame. A recursive call returns to the same address, in a deeper one.
    pub frame: FrameId,
    /// The frame that returns, if it exists yet.
    pub from: Option<FrameId>,
}

impl Return {
    pub(super) fn has_happened(&self, view: &dyn View) -> bool {
        view.pc() == self.address && !view.frame().is_inner_to(self.frame)
    }

    /// Whether the task is in something that the returning frame has called.
    pub(super) fn is_beyond_callee(&self, view: &dyn View) -> bool {
        self.from.is_some_and(|from| view.frame().is_inner_to(from))
    }
}

/// What the debug information says of one instruction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    /// The entry of the function that holds it.
    pub function: Option<CodeAddress>,
    pub kind: CodeKind,
    /// Outermost first.
    pub calls: Vec<InlinedCall>,
    /// `None` for GPU code that the compiler gave to no line; on the host that belongs to the line before.
    pub line: Option<SourceLine>,
    pub starts_statement: bool,
    pub within_statement: bool,
    /// On a GPU, only the start of a statement is a place to sample a lane's activity.
    pub on_host: bool,
    /// It launches an offloaded region or shares out its work, and is none of the program's statements.
    pub carries_out_directive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CodeKind {
    WithLines,
    /// Has lines, but users do not want to step into it.
    Skipped,
    /// Only leads to another function: the procedure linkage table and the resolver behind it.
    Trampoline,
    #[default]
    WithoutLines,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InlinedCall {
    /// With `call_site` and its place in the list, this tells it from other calls.
    pub entry: CodeAddress,
    pub call_site: Option<SourceLine>,
    /// One of its ranges begins at this instruction.
    pub begins_here: bool,
    pub skipped: bool,
}

impl Position {
    /// How many of the innermost calls have not executed anything yet.
    pub fn calls_beginning(&self) -> usize {
        self.calls.iter().rev().take_while(|call| call.begins_here).count()
    }

    /// How many of the calls have begun, up to the first that is skipped.
    pub fn depth_entered(&self) -> usize {
        let entered = self.calls.len() - self.calls_beginning();
        self.calls[..entered].iter().take_while(|call| !call.skipped).count()
    }

    /// The line as the frame at `depth` sees it: 0 is the function itself, 1 a call inlined into it.
    pub fn line_at_depth(&self, depth: usize) -> Option<&SourceLine> {
        self.calls.get(depth).map_or(self.line.as_ref(), |call| call.call_site.as_ref())
    }
}
