//! Makes sense of a whole dispatch: groups its waves, and works out faults, hangs and NaNs.
//!
//! All that is known of an instruction comes from the debug library's text and classification of it.

mod assembly;
mod census;
mod fault;
mod hang;
mod landmarks;
mod launches;
mod nan;
pub mod places;
mod stack_tree;
mod wave_stacks;

use std::rc::Rc;

use wavebreak_api::{CodeAddress, HangReport, Task};

pub use census::Census;
pub use fault::explain_fault;
pub use hang::explain_hang;
pub use nan::{clamping_instruction, find_nan};
pub use places::kernel_name;
pub use stack_tree::merge_stacks;

use crate::process::Process;

/// What is kept of a process from one stop to the next.
#[derive(Default)]
pub struct Notes {
    pub last_hang: Option<HangReport>,
    launches: launches::LaunchRecords,
    listings: assembly::Listings,
}

impl Process {
    fn listing_at(&self, wave: Task, pc: CodeAddress) -> Option<Rc<assembly::Listing>> {
        self.notes.listings.at(&self.modules, &self.architecture(wave)?, pc)
    }

    fn trails_to(&self, wave: Task, pc: CodeAddress) -> Vec<assembly::Trail> {
        self.listing_at(wave, pc).map(|listing| listing.trails(pc)).unwrap_or_default()
    }
}
