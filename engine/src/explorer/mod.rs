//! Keeps a list of the OpenCL, OpenGL and HIP objects that a process has, from the calls that it makes.
//!
//! Each such call stops its thread twice, so only calls that make, change or free an object are followed,
//! and `tracking` stops even that for a program that makes them often. Nothing in the program is written or run.

mod allocations;
mod amd_opencl;
mod call;
mod hip;
mod listing;
mod objects;
mod opencl;
mod opengl;
mod tracking;

use anyhow::Result;
use wavebreak_api::{Api, ObjectTracking, Origin};

use self::call::{Call, Note};
use self::objects::Objects;
use self::tracking::{Pace, Tracking};
use crate::calls::ReturnedCall;
use crate::process::Process;
use crate::shared::Shared;

/// An API, the libraries that offer it, and what each of its calls means.
struct Interest {
    api: Api,
    libraries: &'static [&'static str],
    calls: &'static [(&'static str, Note)],
}

const INTERESTS: [Interest; 3] = [
    Interest { api: Api::OpenCl, libraries: &["/libOpenCL.", "/libamdocl64."], calls: opencl::CALLS },
    Interest { api: Api::OpenGl, libraries: &["/libEGL.", "/libGLX.", "/libGL."], calls: opengl::CALLS },
    Interest { api: Api::Hip, libraries: &["/libamdhip64.", "/libhiprtc."], calls: hip::CALLS },
];

#[derive(Default)]
pub struct Explorer {
    objects: Objects,
    /// For each of `INTERESTS`, once one of its libraries has been seen.
    tracking: [Option<Tracking>; INTERESTS.len()],
    /// The user has had the program stopped, so a little more of its time does not matter.
    pub has_stopped: bool,
    observed: Vec<&'static str>,
}

impl Explorer {
    /// The process has executed another program.
    pub fn start_afresh(&mut self) {
        (self.objects, self.tracking) = Default::default();
    }
}

impl Process {
    /// Call when the loader has announced libraries, none of whose code has run yet.
    pub fn track_new_libraries(&mut self, shared: &Shared) {
        self.review_tracking(shared.settings.object_tracking, Tracking::from_the_start);
        self.observe_objects();
    }

    /// Call before a stopped program goes on: the setting may have changed, or we may have just attached.
    pub fn track_known_libraries(&mut self, shared: &Shared) {
        self.review_tracking(shared.settings.object_tracking, Tracking::late);
        self.observe_objects();
    }

    pub fn track_call(&mut self, shared: &mut Shared, returned: &ReturnedCall) -> Result<()> {
        let api = returned.function.api;
        let Some(index) = INTERESTS.iter().position(|interest| interest.api == api) else { return Ok(()) };
        let note = INTERESTS[index].calls.iter().find(|(name, _)| *name == returned.function.name);
        let (Some((_, note)), Some(tracking)) = (note, &mut self.explorer.tracking[index]) else {
            return Ok(());
        };
        if !tracking.is_active() {
            return Ok(());
        }
        let is_debugged = self.explorer.has_stopped || shared.breakpoints.iter().next().is_some();
        let must_keep_its_speed = self.origin == Origin::Attached || (api == Api::Hip && !is_debugged);
        tracking.count_call(if must_keep_its_speed { Pace::SPARING } else { Pace::USUAL });
        let goes_on = tracking.is_active();

        if let Some(warning) = shared.run_time_sources.warning_about(returned) {
            shared.warn_once(warning);
        }
        let thread = self.threads.numbered(returned.thread)?;
        let mut call = Call::new(returned, thread, &self.memory, &mut shared.run_time_sources)?;
        // What cannot be read or is not known is left out.
        let _ = note(&mut self.explorer.objects, &mut call);
        if !goes_on {
            self.explorer.objects.doubt(api);
            self.observe_objects();
        }
        Ok(())
    }

    fn review_tracking(&mut self, setting: ObjectTracking, begin: fn(ObjectTracking) -> Tracking) {
        for (interest, tracking) in INTERESTS.iter().zip(&mut self.explorer.tracking) {
            let offers = |name: &str| interest.libraries.iter().any(|library| name.contains(library));
            if tracking.is_none() && self.modules.iter().any(|loaded| offers(&loaded.name)) {
                *tracking = Some(begin(setting));
            }
            let Some(tracking) = tracking else { continue };
            let was_active = tracking.is_active();
            tracking.follow(setting);
            if was_active && !tracking.is_active() {
                self.explorer.objects.doubt(interest.api);
            }
        }
    }

    fn observe_objects(&mut self) {
        let each = INTERESTS.iter().zip(&self.explorer.tracking);
        let active = each.filter(|(_, tracking)| tracking.as_ref().is_some_and(Tracking::is_active));
        let names: Vec<_> = active.flat_map(|(interest, _)| interest.calls).map(|(name, _)| *name).collect();
        if names != self.explorer.observed {
            self.observe_calls(&names);
            self.explorer.observed = names;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tracked_function_belongs_to_its_api() {
        for interest in INTERESTS {
            for (name, _) in interest.calls {
                let api = wavebreak_calls::FunctionId::named(name).map(|id| id.function().api);
                assert_eq!(api, Some(interest.api), "{name}");
            }
        }
    }
}
