//! Every request, with the type of its answer.
//!
//! A `focus` of `None` means the program's file rather than a stopped thread or wave.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::*;

/// A request together with the type of its answer.
pub trait Query: Into<Request> {
    type Answer;

    /// `None` if the reply belongs to another kind of request.
    fn answer(reply: Reply) -> Option<Self::Answer>;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)? } -> $answer:ty;)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Request {
            $($name($name),)*
        }

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Reply {
            $($name(Box<$answer>),)*
        }

        /// Answers one kind of request.
        pub trait Serve<Q: Query> {
            fn serve(&mut self, request: Q) -> anyhow::Result<Q::Answer>;
        }

        impl Request {
            /// Hands the request to the part of `server` that answers its kind.
            pub fn dispatch<S>(self, server: &mut S) -> anyhow::Result<Reply>
            where
                $(S: Serve<$name>,)*
            {
                match self {
                    $(Request::$name(request) => server.serve(request).map(Box::new).map(Reply::$name),)*
                }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl From<$name> for Request {
                fn from(request: $name) -> Request {
                    Request::$name(request)
                }
            }

            impl Query for $name {
                type Answer = $answer;

                fn answer(reply: Reply) -> Option<$answer> {
                    match reply {
                        Reply::$name(answer) => Some(*answer),
                        _ => None,
                    }
                }
            }
        )*
    };
}

requests! {
    // The program and its process.
    LoadProgram { path: PathBuf } -> ProgramInfo;
    /// Kills an earlier process first. The answer comes at once; a `Stopped` or `Exited` follows.
    Launch { spec: LaunchSpec } -> ProcessId;
    /// There must be no process. A `Stopped` or `Exited` follows the answer.
    Attach { pid: u32 } -> Opened;
    /// Like `Attach`, for the host's core, the GPU's, or both. `Detach` closes them.
    OpenCore { paths: Vec<PathBuf> } -> Opened;
    /// Of this machine's kernel, and of the runtimes and GPUs that the process uses.
    ListVersions {} -> Vec<Component>;
    WriteCore { focus: Focus, path: PathBuf } -> WrittenCore;
    /// The answer comes at once; a `Stopped` or `Exited` follows.
    Resume { focus: Focus, motion: Motion } -> ();
    /// Stops host and GPU. Does nothing if they are stopped already.
    Interrupt {} -> ();
    Kill { process: ProcessId } -> ();
    Detach { process: ProcessId } -> ();
    ListProcesses {} -> Vec<ProcessInfo>;
    DescribeProcess { process: ProcessId } -> ProcessDetails;
    /// Makes it the one that runs and that breakpoints apply to. Gives its first thread.
    SelectProcess { process: ProcessId } -> TaskInfo;
    /// Puts a request that needs no focus to each process that is followed, or to each rank of the set.
    AskEach { request: Box<Request> } -> Survey<Reply>;
    /// Puts a request to one of the processes that are followed.
    AskProcess { process: ProcessId, request: Box<Request> } -> Reply;
    /// Drops the focused frame and those within it. `value` is an expression.
    ForceReturn { focus: Focus, value: Option<String> } -> ();
    GetSettings {} -> Settings;
    SetSettings { settings: Settings } -> ();

    // The ranks of an MPI job, and what a member of any job is asked along with the others.
    /// `set` is all ranks if absent; `rank` stays as it is if it can. Gives that rank's stop.
    SelectRanks { set: Option<Members>, rank: Option<u32> } -> Stop;
    /// The smallest group first.
    GroupRanks {} -> Vec<RankGroup>;
    GetPosition {} -> Position;
    /// Changes nothing in the program.
    EvaluateLike { like: Likeness, expression: String, options: PrintOptions } -> ComparedValue;
    /// Keeps several engines' numbers in step. Gives the number that will be used, which may be higher.
    NumberNextBreakpoint { id: BreakpointId } -> BreakpointId;

    // Breakpoints.
    /// Fails with `UnknownPlace` if nothing matches, unless `allow_pending`.
    SetBreakpoint { focus: Option<Focus>, spec: BreakpointSpec, allow_pending: bool } -> Breakpoint;
    ChangeBreakpoint { id: BreakpointId, change: BreakpointChange } -> Breakpoint;
    DeleteBreakpoint { id: BreakpointId } -> ();
    ListBreakpoints {} -> Vec<Breakpoint>;

    // Threads, waves and GPUs. The lists are empty when there is no process.
    ListTasks { filter: TaskFilter, window: Window, with_frames: bool } -> TaskList;
    /// `None` brings back the name that the program gave it.
    NameThread { task: Task, name: Option<String> } -> ();
    ListAgents {} -> Vec<AgentInfo>;
    ListQueues {} -> Vec<QueueInfo>;
    ListDispatches {} -> Vec<DispatchInfo>;
    /// By agent, queue and dispatch; within one, the most remarkable state first.
    GroupWaves {} -> Vec<WaveGroup>;
    /// By agent, queue and dispatch.
    SummariseWaves {} -> Vec<DispatchWaves>;
    /// Those of threads, then those of waves; among the callees of a frame, the rarest first.
    MergeStacks {} -> Vec<StackNode>;
    /// The focused wave's memory fault, or else the first wave's that has one.
    ExplainFault { focus: Option<Focus> } -> Option<FaultExplanation>;
    /// Lets the program run for so long, and answers then. It is left running or stopped as it was.
    ExplainHang { milliseconds: u64 } -> HangReport;
    /// The process's last answer to `ExplainHang`.
    RecallHang {} -> Option<HangReport>;
    /// The launch of the focused wave's dispatch, which `Settings::record_launches` has kept.
    FindLaunch { focus: Focus } -> Claim<RecordedLaunch>;
    /// Fails if it lies outside the dispatch's grid.
    FindWorkItem { dispatch: DispatchId, item: WorkItem } -> Whereabouts;
    /// What is in effect now, which is less than the settings ask for where a GPU cannot do it.
    GetPrecision {} -> Precision;

    // API calls.
    /// Of one context, by its number, or else of all.
    GetApiStatistics { context: Option<u32> } -> ApiStatistics;
    ResetApiStatistics {} -> ();
    /// The program's OpenCL, OpenGL and HIP objects, as far as they are known.
    Explore {} -> Exploration;

    // Stacks and registers.
    /// The focus's own frame index is ignored.
    Backtrace { focus: Focus, window: Window, with_arguments: bool } -> Stack;
    /// The innermost `limit` frames of each, with their arguments. `None` where `Backtrace` would fail.
    Backtraces { focuses: Vec<Focus>, limit: usize } -> Vec<Option<Arc<Stack>>>;
    ReadRegisters { focus: Focus } -> Vec<Register>;
    /// Where in memory a host frame keeps its caller's registers.
    ListSavedRegisters { focus: Focus } -> Vec<(String, Address)>;
    WriteRegister { focus: Focus, name: String, offset: usize, bytes: Vec<u8> } -> ();

    // Values and memory.
    Evaluate { focus: Option<Focus>, expression: String, options: PrintOptions, purpose: Purpose } -> Value;
    /// The address that an expression's value stands for, as `x` and `disassemble` take it.
    EvaluateAddress { focus: Option<Focus>, expression: String } -> Address;
    EvaluateBytes { focus: Option<Focus>, expression: String } -> Vec<u8>;
    /// Where each local variable that an expression names is declared.
    ListLocalsUsed { focus: Option<Focus>, expression: String } -> Vec<Option<SourceLine>>;
    /// A number for each lane of the focused wave; none where it is inactive, or has no number.
    EvaluateAcrossWave { focus: Focus, expression: String } -> Vec<Option<f64>>;
    ListVariables { focus: Focus, kind: VariableKind, options: PrintOptions } -> Vec<Value>;
    /// Those of a wave's dispatch, as they were at the launch.
    ListKernelArguments { focus: Focus, options: PrintOptions } -> Vec<KernelArgument>;
    ListChildren { focus: Option<Focus>, expression: String, window: Window, options: PrintOptions } -> Vec<Value>;
    /// Of an expression, which is not evaluated, or of a type's name.
    DescribeType { focus: Option<Focus>, expression: String, detail: TypeDetail } -> String;
    ListCommonBlocks { focus: Focus, options: PrintOptions } -> Vec<CommonBlock>;
    /// The one that expressions are in here.
    GetLanguage { focus: Option<Focus> } -> Language;
    /// gdb's `printf`; `arguments` is `"FORMAT", EXPRESSION, ...`.
    Printf { focus: Option<Focus>, arguments: String } -> String;
    ListNames { focus: Option<Focus>, kind: NameKind } -> Vec<String>;
    /// gdb's `x`, but for instructions. `size` is in bytes; without it the format decides.
    Examine { focus: Option<Focus>, address: Address, count: i64, format: char, size: Option<u8> } -> MemoryDump;
    /// Gives fewer bytes where readable memory ends.
    ReadMemory { focus: Option<Focus>, address: Address, length: usize } -> Vec<u8>;
    WriteMemory { focus: Focus, address: Address, bytes: Vec<u8> } -> ();

    // Grids of values.
    /// Fails at once if it would have more than [`grid::MOST_CELLS`].
    ReadView { focus: Option<Focus>, source: grid::Source } -> grid::View;

    // Code and symbols.
    Disassemble { focus: Option<Focus>, range: CodeRange } -> Vec<Instruction>;
    /// Where a function is declared, or a line or address is. It need not have code.
    FindSource { focus: Option<Focus>, place: PlaceSpec } -> SourceLine;
    ReadSource { file: SourceFile } -> SourceText;
    /// Where the file is now, which the settings may have a say in.
    LocateSource { file: SourceFile } -> Option<PathBuf>;
    DescribeSource { file: SourceFile } -> Option<Compilation>;
    /// The code of a line, or of the next line that has any; for a function, of its first line.
    FindLineCode { focus: Option<Focus>, place: PlaceSpec } -> Vec<LineCode>;
    /// Where each statement of a file begins in the code that is loaded, with its line, by address.
    ListStatements { file: String } -> Vec<(CodeAddress, u32)>;
    FindSymbolAt { address: CodeAddress } -> Option<SymbolPlace>;
    ListModules {} -> Vec<ModuleInfo>;
    /// `pattern` is a regular expression.
    SearchSymbols { kind: SymbolKind, pattern: String, limit: usize } -> Vec<SymbolInfo>;
    /// Quick enough for each keystroke, which a search through ROCm's own huge libraries is not.
    SearchSymbolsAmong { modules: ModuleChoice, search: SearchSymbols } -> Vec<SymbolInfo>;
}
