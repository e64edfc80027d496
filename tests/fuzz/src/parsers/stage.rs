//! A real engine on the core of a test program, lent to one input after another.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{mem, thread};

use wavebreak_api::request::{LoadProgram, NumberNextBreakpoint, OpenCore, SetSettings};
use wavebreak_api::{BreakpointId, DebugFiles, Event, Failure, Focus, Reply, Request, Settings};
use wavebreak_engine::{Backend, Config, Engine, Listeners};
use wavebreak_link::{FromRank, Message, ToRank};

/// As `seeds` names them.
const PROGRAMS: [&str; 3] = ["c", "cpp", "fortran"];
/// The history of values only grows, so an engine is replaced after this many inputs.
const MOST_VISITS: usize = 5000;
/// `while 1` is no bug, and ends when its requests fail.
const MOST_REQUESTS: usize = 300;
const PATIENCE: Duration = Duration::from_millis(300);

static DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
static STAGES: Mutex<[Option<Arc<Stage>>; PROGRAMS.len()]> = Mutex::new([const { None }; PROGRAMS.len()]);

/// The fuzzer has them in `seeds/programs` of its working directory.
pub fn keep_programs_in(directory: &Path) {
    DIRECTORY.get_or_init(|| directory.into());
}

struct Stage {
    engine: Engine,
    events: Mutex<Receiver<Event>>,
    /// What opening the core has caused, to be told again to each input that opens one.
    opening: (Vec<Event>, Reply),
    focus: Focus,
    visits: AtomicUsize,
}

impl Stage {
    fn open(name: &str) -> Result<Stage, Failure> {
        let path = DIRECTORY.get_or_init(|| "seeds/programs".into()).join(name);
        let engine = Engine::start(Config::default()).unwrap();
        let (events, paths) = (engine.subscribe(), vec![path.with_extension("core")]);
        engine.call(SetSettings { settings: first_settings() })?;
        engine.call(LoadProgram { path })?;
        let (reply, mut caused) = (engine.serve(OpenCore { paths }.into())?, Vec::new());
        let focus = loop {
            caused.push(events.recv().unwrap());
            if let Some(Event::Stopped(stop)) = caused.last() {
                break stop.focus;
            }
        };
        // While the program seems to run, an editor's requests would overtake the opening.
        caused.retain(|event| !matches!(event, Event::Running { .. }));
        Ok(Stage { engine, events: events.into(), opening: (caused, reply), focus, visits: 0.into() })
    }

    /// To ask for a million instructions is no bug, so long as Ctrl-C ends it.
    fn supervised(self) -> Arc<Stage> {
        let stage = Arc::new(self);
        let (watched, mut seen) = (Arc::downgrade(&stage), None);
        thread::spawn(move || {
            while let Some(stage) = watched.upgrade() {
                let visits = Some(stage.visits.load(Ordering::Relaxed));
                if mem::replace(&mut seen, visits) == visits {
                    stage.engine.cancel();
                }
                drop(stage);
                thread::sleep(PATIENCE);
            }
        });
        stage
    }

    /// Inputs name breakpoints by number, and numbers are never used again.
    fn is_worn(&self) -> bool {
        let next = self.engine.call(NumberNextBreakpoint { id: BreakpointId(1) }).unwrap();
        next != BreakpointId(1) || self.visits.fetch_add(1, Ordering::Relaxed) >= MOST_VISITS
    }

    fn tidy(&self) -> Result<(), Failure> {
        self.engine.call(SetSettings { settings: first_settings() })?;
        self.events.lock().unwrap().try_iter().for_each(drop);
        Ok(())
    }
}

/// Without the C library's debug information, which would take most of the time.
fn first_settings() -> Settings {
    Settings { debug_files: DebugFiles { directories: Vec::new(), debuginfod: false }, ..Settings::default() }
}

/// One input's use of a stage. It cannot change what is being debugged.
pub struct Visit {
    stage: Arc<Stage>,
    listeners: Listeners,
    requests: AtomicUsize,
    overhearer: Option<Sender<Vec<u8>>>,
}

impl Visit {
    /// `choice` picks the program.
    pub fn new(choice: u8) -> Visit {
        let (index, mut stages) = (usize::from(choice) % PROGRAMS.len(), STAGES.lock().unwrap());
        stages[index].take_if(|stage| stage.is_worn()).inspect(|stage| stage.engine.shut_down());
        let stage = stages[index].get_or_insert_with(|| Stage::open(PROGRAMS[index]).unwrap().supervised());
        stage.tidy().unwrap();
        Visit { stage: stage.clone(), listeners: Listeners::default(), requests: 0.into(), overhearer: None }
    }

    pub fn focus(&self) -> Focus {
        self.stage.focus
    }

    /// Has each request, reply and event sent there too, as the link would carry it.
    pub fn overheard_by(self, overhearer: Sender<Vec<u8>>) -> Visit {
        Visit { overhearer: Some(overhearer), ..self }
    }

    fn tell<M: Message>(&self, message: impl FnOnce() -> M) {
        if let Some(overhearer) = &self.overhearer {
            overhearer.send(message().encode().unwrap()).unwrap();
        }
    }

    fn answer(&self, request: Request) -> Result<Reply, Failure> {
        let (caused, reply) = match request {
            _ if self.requests.fetch_add(1, Ordering::Relaxed) >= MOST_REQUESTS => {
                return Err(Failure::Cancelled);
            }
            Request::LoadProgram(_)
            | Request::Launch(_)
            | Request::Attach(_)
            | Request::Kill(_)
            | Request::Detach(_)
            | Request::WriteCore(_) => return Err(Failure::Other("That is not fuzzed.".into())),
            Request::OpenCore(_) => self.stage.opening.clone(),
            request => {
                let reply = self.stage.engine.serve(request)?;
                (self.stage.events.lock().unwrap().try_iter().collect(), reply)
            }
        };
        for event in caused {
            self.listeners.emit(&event);
            self.tell(|| FromRank::Event(event));
        }
        Ok(reply)
    }
}

impl Backend for Visit {
    fn serve(&self, request: Request) -> Result<Reply, Failure> {
        self.tell(|| ToRank::Call(1, Box::new(request.clone())));
        let reply = self.answer(request);
        self.tell(|| FromRank::Reply(1, reply.clone()));
        reply
    }

    fn listeners(&self) -> &Listeners {
        &self.listeners
    }

    fn cancel(&self) {}

    fn before_attach(&self, _: fn()) {}

    fn shut_down(&self) {}
}
