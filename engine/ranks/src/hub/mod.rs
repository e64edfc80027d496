//! Stands between a front end and the ranks, and sends each request to those that it concerns.
//!
//! Most go to the selected rank. While there is no job, a local engine answers from the program's
//! file, and keeps the settings and breakpoints for the next run.

mod breakpoints;
mod job;
mod life;
mod moving;
mod peer;
mod survey;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow};
use wavebreak_api::request::SetSettings;
use wavebreak_api::{BreakpointId, Failure, Members, Reply, Request};
use wavebreak_engine::{Backend, Engine, Listeners};
use wavebreak_link::ToRank;

use self::job::{Job, Rank};
use self::peer::{Answer, Peer, Pending};
use crate::launcher::Running;
use crate::{Launcher, locked};

/// How long a rank may take to give up a request that has been cancelled.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

struct Hub {
    home: Engine,
    launcher: Launcher,
    address: Option<IpAddr>,
    listeners: Arc<Listeners>,
    job: Mutex<Option<Job>>,
    job_changed: Condvar,
    /// Taken by whoever ends the job.
    running_launcher: Mutex<Option<Running>>,
    /// The breakpoints that were set for some ranks only.
    scopes: Mutex<BTreeMap<BreakpointId, Members>>,
    /// The local engine's events concern nobody while there is a job.
    is_away: Arc<AtomicBool>,
    cancels: AtomicU64,
}

/// An engine whose `Launch` starts the job. The ranks reach this machine at `address`, or else at any of its own.
pub fn start(home: Engine, launcher: Launcher, address: Option<IpAddr>) -> Engine {
    let (listeners, is_away) = (Arc::<Listeners>::default(), Arc::<AtomicBool>::default());
    let (audience, is_muted) = (Arc::clone(&listeners), Arc::clone(&is_away));
    home.listen(move |event| {
        if !is_muted.load(Ordering::SeqCst) {
            audience.emit(event);
        }
        true
    });
    let (job, job_changed, running_launcher, scopes, cancels) = Default::default();
    let hub = Hub {
        home,
        launcher,
        address,
        listeners,
        job,
        job_changed,
        running_launcher,
        scopes,
        is_away,
        cancels,
    };
    Engine::of(Handle(Arc::new(hub)))
}

struct Handle(Arc<Hub>);

impl Backend for Handle {
    fn serve(&self, request: Request) -> Answer {
        Ok(self.0.route(request)?)
    }

    fn listeners(&self) -> &Listeners {
        &self.0.listeners
    }

    fn cancel(&self) {
        self.0.cancels.fetch_add(1, Ordering::SeqCst);
        self.0.home.cancel();
        self.0.peers(Rank::is_live).iter().for_each(|peer| peer.tell(&ToRank::Cancel));
    }

    fn shut_down(&self) {
        self.0.cancels.fetch_add(1, Ordering::SeqCst);
        self.0.kill();
        self.0.home.shut_down();
    }

    fn before_attach(&self, hook: fn()) {
        self.0.home.before_attach(hook);
    }
}

impl Hub {
    fn route(self: &Arc<Hub>, request: Request) -> Result<Reply> {
        let has_job = locked(&self.job).is_some();
        Ok(match request {
            Request::Launch(launch) => Reply::Launch(Box::new(self.launch(launch.spec)?)),
            Request::SelectRanks(_) | Request::GroupRanks(_) if !has_job => Err(Failure::NoProcess)?,
            Request::GetSettings(_) => self.home.serve(request)?,
            _ if !has_job => self.home.serve(request)?,
            Request::SetSettings(settings) => Reply::SetSettings(Box::new(self.configure(settings)?)),
            Request::Resume(resume) => Reply::Resume(Box::new(self.resume(resume)?)),
            Request::Interrupt(_) => Reply::Interrupt(Box::new(self.with_job(Job::interrupt)?)),
            Request::Kill(_) => {
                self.kill();
                Reply::Kill(Box::default())
            }
            Request::Detach(_) => Reply::Detach(Box::new(self.detach()?)),
            Request::SetBreakpoint(set) => self.set_breakpoint(set)?,
            Request::ChangeBreakpoint(_) | Request::DeleteBreakpoint(_) => self.change_breakpoint(request)?,
            Request::ListBreakpoints(_) => Reply::ListBreakpoints(Box::new(self.list_breakpoints()?)),
            Request::SelectRanks(select) => Reply::SelectRanks(Box::new(self.select(select)?)),
            Request::GroupRanks(_) => Reply::GroupRanks(Box::new(self.group()?)),
            Request::AskEach(ask) => Reply::AskEach(Box::new(self.ask_set(&ask.request)?)),
            _ => self.ask_selected(request)?,
        })
    }

    fn configure(&self, request: SetSettings) -> Result<()> {
        self.home.call(request.clone())?;
        self.with_job(|job| job.gather_time = request.settings.gather_time())?;
        self.peers(Rank::is_live).iter().for_each(|peer| drop(peer.call(request.clone())));
        Ok(())
    }

    fn with_job<T>(&self, work: impl FnOnce(&mut Job) -> T) -> Result<T> {
        let result = work(locked(&self.job).as_mut().ok_or(Failure::NoProcess)?);
        self.job_changed.notify_all();
        Ok(result)
    }

    fn peers(&self, is_wanted: impl Fn(&Rank) -> bool) -> Vec<Arc<Peer>> {
        let job = locked(&self.job);
        let ranks = job.iter().flat_map(|job| job.ranks.values()).filter(|rank| is_wanted(rank));
        ranks.map(|rank| Arc::clone(&rank.peer)).collect()
    }

    /// If that rank has ended while others run, one of those stands in.
    fn selected_peer(&self) -> Result<Arc<Peer>> {
        let job = locked(&self.job);
        let ranks =
            job.iter().flat_map(|job| job.ranks.get(&job.selected).into_iter().chain(job.ranks.values()));
        Ok(Arc::clone(&ranks.into_iter().find(|rank| rank.is_live()).ok_or(Failure::NoProcess)?.peer))
    }

    fn ask_selected(&self, request: impl Into<Request>) -> Result<Reply> {
        let (_, answer) = self.collect([self.selected_peer()?.call(request)]).remove(0);
        Ok(answer?)
    }

    /// Waits for each answer. Ctrl-C gives up on a rank that has frozen.
    fn collect(&self, calls: impl IntoIterator<Item = Pending>) -> Vec<(u32, Answer)> {
        let cancels = self.cancels.load(Ordering::SeqCst);
        let calls: Vec<_> = calls.into_iter().collect();
        let mut patience = CANCEL_PATIENCE;
        let mut wait = |Pending { rank, answer }| loop {
            let is_cancelled = self.cancels.load(Ordering::SeqCst) != cancels;
            let failure = match answer.recv_timeout(patience) {
                Ok(answer) => return (rank, answer),
                Err(RecvTimeoutError::Timeout) if !is_cancelled => continue,
                Err(RecvTimeoutError::Timeout) => anyhow!("Rank {rank} does not answer."),
                Err(RecvTimeoutError::Disconnected) => {
                    return (rank, Err(anyhow!("Rank {rank} is lost.").into()));
                }
            };
            patience = Duration::ZERO;
            return (rank, Err(failure.into()));
        };
        calls.into_iter().map(&mut wait).collect()
    }
}
