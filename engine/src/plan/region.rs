//! Lets a line step treat the functions that an offloaded region is made of as the one that the source shows.
//!
//! Within a part, the step follows the control flow as ever. It also ends at any statement of another
//! part, and once it has left its own, at whichever statement the lane comes to next.

use wavebreak_api::CodeAddress;

use super::{Action, Return, View, Wish, arrive};

/// What a step needs to know of the region that it is in, or on the host is about to enter.
#[derive(Clone, Default)]
pub struct RegionSites {
    /// Those that end the step, however it comes to them: other parts', and its own line's next iteration.
    pub crossings: Vec<CodeAddress>,
    /// Of all parts. Empty outside the region.
    pub statements: Vec<CodeAddress>,
    /// How the host's copy returns to the function that has the directive.
    pub exit: Option<Return>,
}

impl RegionSites {
    pub(super) fn is_inside(&self) -> bool {
        !self.statements.is_empty()
    }

    /// For a step that has left its part and is not back in the region's function.
    pub(super) fn roam(&self, view: &dyn View) -> Wish {
        if self.statements.contains(&view.pc()) && view.is_active() {
            return arrive(view);
        }
        let exit = self.exit.map(|exit| exit.address);
        Wish::Act(Action::RunTo(self.statements.iter().copied().chain(exit).collect()))
    }
}
