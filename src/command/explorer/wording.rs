//! The explorer's objects in words, for `info contexts` and the pane alike.

use wavebreak_api::{
    Api, ApiObject, BuildState, ObjectDetail, ObjectKind, ObjectLife, ObjectMemory, SourceLine, TrackingGap,
};

use crate::command::describe::source_line;
use crate::counting::plainly_counted;
use crate::text::{Role, Text};

pub const NO_OBJECTS: &str = "The program has no OpenCL, OpenGL or HIP objects.";

/// `OpenCL context 1`, or for what lies within another object, `buffer 1`.
pub fn title(object: &ApiObject, depth: usize) -> String {
    if depth == 0 { format!("{} {}", object.api.name(), object.id) } else { object.id.to_string() }
}

/// What it is, without its handle or its making.
pub fn summary(object: &ApiObject) -> Text {
    let mut facts = facts(&object.detail);
    facts.extend(match object.life {
        ObjectLife::Alive => None,
        ObjectLife::Released => Some(Text::styled(Role::Note, "released")),
        ObjectLife::Unconfirmed => Some(Text::styled(Role::Note, "perhaps freed since")),
    });
    facts.into_iter().reduce(|all, fact| all.plain(", ").then(fact)).unwrap_or_default()
}

fn facts(detail: &ObjectDetail) -> Vec<Text> {
    let plain = |text: &String| Text::from(text.as_str());
    let facts = match detail {
        ObjectDetail::OpenClContext => Vec::new(),
        ObjectDetail::OpenGlContext { interface, shares_with, current_in } => vec![
            Some(plain(interface)),
            shares_with.map(|other| format!("shares with {other}").into()),
            current_in.map(|thread| format!("current in thread {thread}").into()),
        ],
        ObjectDetail::Device { gpu } => {
            vec![gpu.as_ref().map(|(name, architecture)| format!("{name} ({architecture})").into())]
        }
        ObjectDetail::Queue { properties } => return properties.iter().map(plain).collect(),
        ObjectDetail::Program { source, state, options } => vec![
            Some(source.as_ref().map_or("no source".into(), |file| Text::styled(Role::File, &file.name))),
            Some(build_state(*state).into()),
            (!options.is_empty()).then(|| plain(options)),
        ],
        ObjectDetail::Module { file, architecture, source, kernels } => vec![
            source.as_ref().map(|file| Text::styled(Role::File, &file.name)),
            Some(format!("{} for {architecture}", plainly_counted(*kernels, "kernel")).into()),
            Some(
                format!(
                    "from {}",
                    file.as_ref().and_then(|path| path.rsplit('/').next()).unwrap_or("memory")
                )
                .into(),
            ),
        ],
        ObjectDetail::Kernel { name, source } => {
            vec![
                (!name.is_empty()).then(|| Text::styled(Role::Function, name)),
                source.as_ref().map(source_line),
            ]
        }
        ObjectDetail::Memory(memory) => {
            return extent(memory).into_iter().chain(memory.properties.iter().map(plain)).collect();
        }
    };
    facts.into_iter().flatten().collect()
}

fn build_state(state: BuildState) -> &'static str {
    match state {
        BuildState::NotBuilt => "not built",
        BuildState::Compiled => "compiled",
        BuildState::Built => "built",
        BuildState::Failed => "failed to build",
    }
}

fn extent(memory: &ObjectMemory) -> Option<Text> {
    let size = Text::from(plainly_counted(memory.size?, "byte"));
    Some(match memory.address {
        Some(address) => size.plain(" at ").with(Role::Address, address),
        None => size,
    })
}

/// An allocation's handle is its address, which its summary has.
pub fn handle(object: &ApiObject) -> Text {
    let handle = object.handle.filter(|_| object.id.kind != ObjectKind::Allocation);
    handle.map(|handle| Text::styled(Role::Address, format!("{handle:#x}"))).unwrap_or_default()
}

/// The line that opening the object shows.
pub fn source_of(object: &ApiObject) -> Option<SourceLine> {
    match &object.detail {
        ObjectDetail::Program { source, .. } | ObjectDetail::Module { source, .. } => {
            Some(SourceLine { file: source.clone()?, line: 1 })
        }
        ObjectDetail::Kernel { source, .. } => source.clone(),
        _ => object.made_by.as_ref()?.source.clone(),
    }
}

/// What is missing, and how to have it.
pub fn gap(api: Api, gap: TrackingGap) -> String {
    let objects = match api {
        Api::Hip => "HIP streams and allocations".into(),
        _ => format!("{} objects", api.name()),
    };
    match gap {
        TrackingGap::Off => {
            format!("{objects} are not tracked; \"set track-objects auto\" and \"run\" track them.")
        }
        TrackingGap::BeganLate => {
            format!(
                "{objects} that were made before tracking began are missing; \"run\" tracks them from the start."
            )
        }
        TrackingGap::GaveUp { calls } => format!(
            "{objects} were tracked for the first {calls} calls only, so as not to slow the program; \
             \"set track-objects on\" and \"run\" track them all."
        ),
        TrackingGap::CoreFile => format!("{objects} are not recorded in a core file."),
    }
}
