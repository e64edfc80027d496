//! Whether the objects of one API are being tracked, and what has been missed.

use std::time::Instant;

use wavebreak_api::{ObjectTracking, TrackingGap};

/// How many calls `auto` follows before it gives up.
pub struct Pace {
    at_once: u64,
    each_second: u64,
}

impl Pace {
    /// For a job, or a HIP program that nobody stops, which have to run as they would with no debugger.
    pub const SPARING: Pace = Pace { at_once: 32, each_second: 20 };
    pub const USUAL: Pace = Pace { at_once: 2000, each_second: 100 };
}

pub struct Tracking {
    setting: ObjectTracking,
    pub gap: Option<TrackingGap>,
    began: Instant,
    calls: u64,
}

impl Tracking {
    pub fn from_the_start(setting: ObjectTracking) -> Tracking {
        let gap = (setting == ObjectTracking::Off).then_some(TrackingGap::Off);
        Tracking { setting, gap, began: Instant::now(), calls: 0 }
    }

    pub fn late(setting: ObjectTracking) -> Tracking {
        let tracking = Tracking::from_the_start(setting);
        Tracking { gap: tracking.gap.or(Some(TrackingGap::BeganLate)), ..tracking }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.gap, None | Some(TrackingGap::BeganLate))
    }

    pub fn follow(&mut self, setting: ObjectTracking) {
        if setting == self.setting {
            return;
        }
        let gap = self.gap.filter(|_| self.is_active());
        let goes_on = self.is_active() && setting != ObjectTracking::Off;
        *self = if goes_on {
            Tracking { gap, ..Tracking::from_the_start(setting) }
        } else {
            Tracking::late(setting)
        };
    }

    pub fn count_call(&mut self, pace: Pace) {
        self.calls += 1;
        let allowed = pace.at_once + (self.began.elapsed().as_secs_f64() * pace.each_second as f64) as u64;
        if self.setting == ObjectTracking::Auto && self.calls >= allowed {
            self.gap = Some(TrackingGap::GaveUp { calls: self.calls });
        }
    }
}
