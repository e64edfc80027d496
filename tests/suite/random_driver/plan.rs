//! All that a seed decides about a session. Only the moments at which things happen differ between its runs.

use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::Signal::{self, SIGABRT, SIGHUP, SIGKILL, SIGTERM};

use super::processes::Role;
use super::{commands, keys};
use crate::support::gpu::{ARCHITECTURES, Gpu};

/// Columns and rows.
pub const LARGEST_SCREEN: (u16, u16) = (110, 32);
/// How long an action may usually take before it is interrupted.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Plan {
    pub has_panes: bool,
    pub gpu: Option<Gpu>,
    pub conduct: Conduct,
    pub attaches: bool,
    pub ending: Ending,
    random: Rng,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conduct {
    /// The program must live through the session, and compute what it does without a debugger.
    Looks,
    Meddles,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Continue,
    Detach,
    Quit,
    /// In the middle of a last action.
    Kill(Role, Signal),
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    /// After this it is interrupted, or the kill comes.
    pub patience: Duration,
}

#[derive(Debug)]
pub enum Action {
    Command(Vec<String>),
    Keys(Vec<String>),
    Resize(u16, u16),
    KillProgramDuring(Vec<String>),
    /// Starts the program, unless it is alive.
    Revive,
}

impl Plan {
    /// Eight seeds in a row have each mixture of front end, GPU and conduct.
    pub fn of(seed: u64) -> Plan {
        let mut random = Rng::with_seed(seed);
        let [has_panes, has_gpu, looks] = [0, 1, 2].map(|bit| seed >> bit & 1 == 1);
        let gpu = Gpu::kind(pick(&mut random, &ARCHITECTURES));
        let gpu = if random.bool() { gpu.with(&["--unkind", "--seed", &seed.to_string()]) } else { gpu };
        let attaches = looks && random.bool();

        let mut endings = vec![Ending::Quit];
        endings.extend([SIGKILL, SIGTERM, SIGHUP].map(|signal| Ending::Kill(Role::StandIn, signal)));
        if looks && !attaches {
            endings.clear();
        }
        if looks {
            endings.extend([Ending::Continue, Ending::Detach]);
        } else {
            endings.extend([SIGKILL, SIGABRT].map(|signal| Ending::Kill(Role::Tracer, signal)));
            if has_gpu {
                let simulator = [Role::SimulatorFront, Role::SimulatorServer].repeat(2);
                endings.extend(simulator.into_iter().map(|role| Ending::Kill(role, SIGKILL)));
            }
        }
        let (ending, conduct) =
            (pick(&mut random, &endings), if looks { Conduct::Looks } else { Conduct::Meddles });
        Plan { has_panes, gpu: has_gpu.then_some(gpu), conduct, attaches, ending, random }
    }

    pub fn next_step(&mut self) -> Step {
        let (mut random, conduct) = (self.random.fork(), self.conduct);
        let patience = if random.u8(..10) == 0 { moment(&mut random) } else { PATIENCE };
        let action = match random.u16(..1000) {
            0..3 if conduct == Conduct::Meddles => {
                let patience = moment(&mut random);
                return Step { action: Action::KillProgramDuring(commands::draw(random, conduct)), patience };
            }
            3..40 if conduct == Conduct::Meddles => Action::Revive,
            40..50 => Action::Resize(random.u16(1..=LARGEST_SCREEN.0), random.u16(1..=LARGEST_SCREEN.1)),
            50..80 => Action::Resize(LARGEST_SCREEN.0, LARGEST_SCREEN.1),
            80..400 if self.has_panes => Action::Keys(
                (0..random.u8(1..24)).map(|_| keys::draw_for_panes(&mut random, conduct)).collect(),
            ),
            80..240 => {
                Action::Keys((0..random.u8(1..24)).map(|_| keys::draw_for_prompt(&mut random)).collect())
            }
            _ => Action::Command(commands::draw(random, conduct)),
        };
        Step { action, patience }
    }

    /// What a kill at the end cuts short, and when.
    pub fn last_command(&mut self) -> (Vec<String>, Duration) {
        (commands::draw(self.random.fork(), self.conduct), moment(&mut self.random))
    }
}

/// Up to 30 ms, and as often under one as over.
fn moment(random: &mut Rng) -> Duration {
    Duration::from_micros(32 << random.u8(..10)).mul_f32(1.0 + random.f32())
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
