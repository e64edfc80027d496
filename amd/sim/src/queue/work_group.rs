//! A work-group that is resident on the GPU.

use wavebreak_isa::Wave;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Going,
    AtBarrier,
    /// Until this many arrivals at the dispatch's barrier have been counted.
    AtGridBarrier(u64),
    Ended,
}

pub struct Member {
    pub wave: Wave,
    pub progress: Progress,
}

impl Member {
    /// A wave at the grid's barrier polls it.
    pub fn can_run(&self) -> bool {
        matches!(self.progress, Progress::Going | Progress::AtGridBarrier(_)) && !self.wave.is_halted()
    }
}

/// When its waves have ended, the next work-group of the dispatch takes over its place and its storage.
#[derive(Default)]
pub struct WorkGroup {
    /// Which of the GPU's places for a work-group of this dispatch it has. That fixes its die and scratch slots.
    pub place: u32,
    /// Its number in the dispatch.
    pub index: u64,
    pub lds: Vec<u8>,
    pub members: Vec<Member>,
    /// Its registers and LDS are in the save area, ending at this address, and those here are stale.
    pub saved_below: Option<u64>,
}

impl WorkGroup {
    /// The waves that have not ended, with their numbers in the work-group.
    pub fn live(&self) -> impl Iterator<Item = (usize, &Member)> {
        self.members.iter().enumerate().filter(|(_, member)| member.progress != Progress::Ended)
    }

    pub fn is_vacant(&self) -> bool {
        self.live().next().is_none()
    }

    pub fn can_run(&self) -> bool {
        self.saved_below.is_none() && self.members.iter().any(Member::can_run)
    }

    /// A barrier does not wait for waves that have ended.
    pub fn open_barrier_if_all_arrived(&mut self) {
        if self.members.iter().all(|member| matches!(member.progress, Progress::AtBarrier | Progress::Ended))
        {
            for member in self.members.iter_mut().filter(|member| member.progress == Progress::AtBarrier) {
                member.progress = Progress::Going;
            }
        }
    }
}
