//! The life of a job: the launcher starts, the ranks join, and in the end all leave.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use wavebreak_api::request::{DeleteBreakpoint, Detach, GetSettings, Kill, Launch, LoadProgram, SetSettings};
use wavebreak_api::{Event, Exit, Failure, LaunchSpec, ProcessId, Progress};
use wavebreak_link::{Door, FromRank, Hello, Invitation, Receiver, Sender, ToRank, Visitor};

use super::Hub;
use super::job::{Job, Rank, State};
use super::peer::{Peer, Pending};
use crate::launcher::Running;
use crate::{GLANCE, VERSION, locked};

/// To the front end, the launcher is the process.
const PROCESS: ProcessId = ProcessId(1);

type Joined = (Hello, Sender, Receiver);

impl Hub {
    pub(super) fn launch(self: &Arc<Hub>, spec: LaunchSpec) -> Result<ProcessId> {
        self.kill();
        let door = Door::open(self.address)?;
        let mut launcher = self.launcher.start(&door.invitation, &spec)?;
        let joined = self.await_ranks(door, &mut launcher);
        self.listeners.emit(&Event::Progress(None));
        *locked(&self.running_launcher) = Some(launcher);
        if let Err(error) = joined.and_then(|joined| self.start_ranks(joined, &spec)) {
            self.end_job(|launcher| self.kill_ranks(launcher));
            return Err(error);
        }
        let hub = Arc::clone(self);
        thread::Builder::new().name("job".into()).spawn(move || hub.watch())?;
        Ok(PROCESS)
    }

    /// A batch queue may take hours, so only Ctrl-C or the launcher's end gives up.
    fn await_ranks(&self, door: Door, launcher: &mut Running) -> Result<Vec<Joined>> {
        allow_many_sockets();
        let cancels = self.cancels.load(Ordering::SeqCst);
        let (announce, arrivals) = mpsc::channel();
        let mut joined = BTreeMap::new();
        self.show_progress("Waiting for the launcher", 0, 1);
        loop {
            while let Some(visitor) = door.next_visitor()? {
                let announce = announce.clone();
                thread::Builder::new()
                    .spawn(move || greet(visitor).map(|rank| announce.send(rank).is_ok()))?;
            }
            let Ok(rank) = arrivals.recv_timeout(GLANCE) else {
                ensure!(self.cancels.load(Ordering::SeqCst) == cancels, Failure::Cancelled);
                match launcher.exit() {
                    Some(exit) => {
                        bail!("The launcher {} when {} ranks had joined.", exit.text(), joined.len())
                    }
                    None => continue,
                }
            };
            let Hello { version, rank: number, size, node, .. } = rank.0.clone();
            ensure!(
                version == VERSION,
                "{node} has wavebreak {version}, and this is {VERSION}; install the same on all."
            );
            ensure!(
                number < size && joined.insert(number, rank).is_none(),
                "The launcher has started rank {number} twice."
            );
            self.show_progress("Ranks joining", joined.len() as u64, size.into());
            if joined.len() == size as usize {
                return Ok(joined.into_values().collect());
            }
        }
    }

    fn show_progress(&self, work: &str, done: u64, total: u64) {
        self.listeners.emit(&Event::Progress(Some(Progress { work: work.into(), done, total })));
    }

    fn start_ranks(self: &Arc<Hub>, joined: Vec<Joined>, spec: &LaunchSpec) -> Result<()> {
        let (peers, receivers): (Vec<_>, Vec<_>) =
            joined.into_iter().map(|(hello, sender, receiver)| (Peer::new(hello, sender), receiver)).unzip();
        let settings = self.home.call(GetSettings {})?;
        let mut job = Job::new(peers.clone(), Arc::clone(&self.listeners));
        job.gather_time = settings.gather_time();
        job.form_run(job.set.clone());
        job.select(0);
        self.is_away.store(true, Ordering::SeqCst);
        *locked(&self.job) = Some(job);
        peers.iter().zip(receivers).try_for_each(|(peer, receiver)| self.listen_to(peer, receiver))?;

        let load = |peer: &Arc<Peer>| {
            [
                peer.call(SetSettings { settings: settings.clone() }),
                peer.call(LoadProgram { path: peer.hello.program.clone() }),
            ]
        };
        self.all_succeed(peers.iter().flat_map(load))?;
        self.copy_breakpoints(&peers)?;
        self.all_succeed(peers.iter().map(|peer| peer.call(Launch { spec: spec_for(&peer.hello, spec) })))?;
        self.listeners.emit(&Event::Running { process: PROCESS });
        self.with_job(Job::open_run)
    }

    fn listen_to(self: &Arc<Hub>, peer: &Arc<Peer>, receiver: Receiver) -> Result<()> {
        let (hub, own, number) = (Arc::clone(self), Arc::downgrade(peer), peer.hello.rank);
        peer.listen(receiver, move |event| {
            let _ = hub.with_job(|job| match event {
                // It is of an earlier job.
                _ if job.ranks.get(&number).is_none_or(|rank| Arc::as_ptr(&rank.peer) != own.as_ptr()) => {}
                Some(event) => job.hear(number, event),
                None => job.note_end(number, State::Lost),
            });
        })
    }

    pub(super) fn all_succeed(&self, calls: impl IntoIterator<Item = Pending>) -> Result<()> {
        let check = |(rank, answer): (u32, Result<_, Failure>)| {
            answer.map(drop).with_context(|| format!("Rank {rank}"))
        };
        self.collect(calls).into_iter().try_for_each(check)
    }

    /// Moves the job's runs on, until it has ended.
    fn watch(&self) {
        let mut guard = locked(&self.job);
        let own = guard.as_ref().and_then(|job| Some(Arc::clone(&job.ranks.get(&0)?.peer)));
        let is_own = |job: &&mut Job| own.as_ref().is_some_and(|own| Arc::ptr_eq(own, &job.ranks[&0].peer));
        while let Some(job) = guard.as_mut().filter(is_own) {
            if !job.ranks.values().any(Rank::is_live) {
                let failure = job.failure;
                drop(guard);
                // Told to keep going, the launcher may take no note of a rank's failure.
                return self.announce_end(|launcher| match launcher.finish() {
                    Exit::Code(0) => failure.unwrap_or(Exit::Code(0)),
                    exit => exit,
                });
            }
            job.advance();
            self.delete_spent(job);
            let wait =
                job.deadline().map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            guard = self.job_changed.wait_timeout(guard, wait).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub(super) fn kill(&self) {
        self.announce_end(|launcher| self.kill_ranks(launcher));
    }

    fn kill_ranks(&self, launcher: &mut Running) -> Exit {
        let peers = self.peers(Rank::is_live);
        self.collect(self.call_with_process(|process| Kill { process }));
        self.forget_job();
        launcher.end();
        peers.iter().for_each(|peer| peer.tell(&ToRank::Leave));
        Exit::Killed
    }

    /// The launcher and the deputies stay, to pass on the ranks' output and results.
    pub(super) fn detach(&self) -> Result<()> {
        ensure!(self.with_job(|job| job.run.is_none())?, Failure::Running);
        let mut outcome = Ok(());
        self.announce_end(|_| {
            outcome = self.all_succeed(self.call_with_process(|process| Detach { process }));
            Exit::Detached
        });
        outcome
    }

    /// Tells each rank of the end, with no stop reported on the way.
    fn call_with_process<R: Into<wavebreak_api::Request>>(
        &self,
        request: impl Fn(ProcessId) -> R,
    ) -> Vec<Pending> {
        let calls = self.with_job(|job| {
            let live = job.ranks.values_mut().filter(|rank| rank.is_live());
            let part = |rank: &mut Rank| {
                rank.state = State::Exited(Exit::Killed);
                Some(rank.peer.call(request(rank.process?.0)))
            };
            live.filter_map(part).collect()
        });
        calls.unwrap_or_default()
    }

    fn announce_end(&self, end: impl FnOnce(&mut Running) -> Exit) {
        if let Some((pid, exit)) = self.end_job(end) {
            self.listeners.emit(&Event::Exited { process: PROCESS, pid, exit });
        }
    }

    /// Does nothing if someone else is at it.
    fn end_job(&self, end: impl FnOnce(&mut Running) -> Exit) -> Option<(u32, Exit)> {
        let mut launcher = locked(&self.running_launcher).take()?;
        let exit = end(&mut launcher);
        self.forget_job();
        let pid = launcher.pid();
        launcher.abandon();
        Some((pid, exit))
    }

    fn delete_spent(&self, job: &mut Job) {
        job.delete_spent().into_iter().for_each(|id| drop(self.home.call(DeleteBreakpoint { id })));
    }

    fn forget_job(&self) {
        let Some(mut job) = locked(&self.job).take() else { return };
        self.job_changed.notify_all();
        job.run = None;
        self.delete_spent(&mut job);
        self.is_away.store(false, Ordering::SeqCst);
        self.announce_home_breakpoints(job.breakpoints);
    }
}

fn greet(visitor: Visitor) -> Result<Joined> {
    let (sender, mut receiver) = visitor.admit()?;
    let FromRank::Hello(hello) = receiver.receive()? else { bail!("it did not say who it is") };
    Ok((hello, sender, receiver))
}

/// A rank's streams are the launcher's, and it has its own arguments unless `run` is given others.
fn spec_for(rank: &Hello, spec: &LaunchSpec) -> LaunchSpec {
    let arguments = if spec.arguments.is_empty() { &rank.arguments } else { &spec.arguments };
    let mut spec = LaunchSpec { arguments: arguments.clone(), terminal: None, ..spec.clone() };
    spec.environment.push((Invitation::VARIABLE.into(), None));
    spec
}

/// The usual limit of 1,024 files would end at 500 ranks.
fn allow_many_sockets() {
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, most, most);
    }
}
