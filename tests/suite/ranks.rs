//! `--mpi`, with Debian's Open MPI on the two nodes of `tests/cluster`.

use std::process::Command;

use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order, normalise};
use crate::support::gpu::Gpu;
use crate::support::process::{CLUSTER, run, with_rocm};
use crate::support::program::Program;
use crate::support::terminal::Terminal;

/// However loaded the machine is, every rank gets to its breakpoint.
const PATIENTLY: &str = "set gather-time 200";

fn host_program() -> Program {
    Program::build("mpicc", "ranks.c", &["-g"])
}

fn gpu_program(gpu: &Gpu) -> Program {
    let includes = run(Command::new("mpicc").arg("--showme:compile")).success();
    let target = format!("--offload-arch={}", gpu.architecture);
    let flags: Vec<_> =
        [&target, "-g", "-O0", "-lmpi"].into_iter().chain(includes.split_whitespace()).collect();
    Program::build("hipcc", "ranks.hip", &flags)
}

/// The debugger on four ranks. `; ` separates the commands.
fn job(program: &Program, flags: &[&str], commands: &str, arguments: &[&str]) -> Command {
    let mut command = with_rocm(CLUSTER);
    command.args([WAVEBREAK, "-nx", "-iex", "set print thread-events off"]).args(flags);
    for line in commands.lines().flat_map(|line| line.split("; ")) {
        command.arg("-ex").arg(Debugger::on(program).with_places(line.trim()));
    }
    command.args(["--mpi", "--", "mpirun", "-n", "4"]).arg(&program.path).args(arguments);
    command
}

fn transcript(program: &Program, flags: &[&str], commands: &str, arguments: &[&str]) -> String {
    let flags = [flags, &["--batch", "-iex", "set trace-commands on", "-iex", PATIENTLY]].concat();
    normalise(&run(&mut job(program, &flags, commands, arguments)).output)
}

#[test]
fn ranks_stop_together_are_compared_and_step_as_a_set() {
    let output = transcript(
        &host_program(),
        &[],
        "break @relax; run; compare halo; compare residual; compare nothing; ranks 1-3 print halo
         rank 2; print rank; next; ranks all; info ranks; ranks 0,1,3 next; ranks 1,3; set step-width group; next
         ranks all; next; compare sum; rank 4; ranks 1 break @meet; delete 1; set gather-time 0; continue; ranks; delete
         continue; info ranks",
        &[],
    );
    assert_in_order(
        &output,
        &[
            "Rank 0, thread 1 \"ranks\" hit Breakpoint 1, relax (step=0) at ranks.c:13",
            "[ranks 0-3: at breakpoint 1 in relax at ranks.c:13]",
            "rank 2         0\nranks 0, 1, 3  4\n",
            "rank 2  1000000000\nrank 0  0.5\n",
            "ranks 0-3  <No symbol \"nothing\" in current context>",
            "rank 2:\n$1 = 0\nranks 1, 3:\n$1 = 4\n",
            "[Looking at rank 2; commands apply to rank 2 of 4]",
            "$2 = 2",
            "* rank 2: in relax at ranks.c:15",
            "  ranks 0, 1, 3: at breakpoint 1 in relax at ranks.c:13",
            "[ranks 0-3: in relax at ranks.c:15]",
            "[ranks 0-3: in relax at ranks.c:16]",
            "ranks 0-3  1000000014\n",
            "There is no rank 4; the job has ranks 0 to 3.",
            "Rank 1, thread 1 \"ranks\" hit Breakpoint 2, main",
            "[Looking at rank 1; commands apply to ranks 0-3 of 4]",
            "sum 2000000032.00 of 4, secret unseen",
            "exited normally]",
            "The program is not being run.",
        ],
    );
}

#[test]
fn a_lost_rank_is_marked_and_the_rest_go_on() {
    let output = transcript(
        &host_program(),
        &[],
        "tbreak @relax; run; info breakpoints; rank 3; ranks all
         pipe print/d (int)getppid() | cut -d' ' -f3 | xargs kill -KILL
         stacks; info ranks; set step-width group; ranks 0-2; next; compare step; kill",
        &[],
    );
    assert_in_order(&output, &["No breakpoints", "rank 3: lost", "ranks 0-2  0\n", "killed]"]);
    assert!(output.contains(" is lost; the others go on."), "{output}");
    assert!(output.contains("[ranks 0-2: in relax at ranks.c:15]"), "{output}");
}

#[test]
fn a_rank_that_fails_stops_those_that_wait_for_it_and_is_the_jobs_result() {
    let commands = "set environment RANK_FAILS=early; set gather-time 0; run; info ranks; kill
         set environment RANK_FAILS=late; set gather-time 200; run; print $_exitcode";
    let output = transcript(&host_program(), &[], commands, &[]);
    assert_in_order(
        &output,
        &["[Rank 1 exited with code 07]", "+info ranks", "rank 1: exited", "killed]", "code 06]", "$1 = 6"],
    );
}

#[test]
fn the_secret_is_on_no_command_line_and_nobody_listens_once_all_have_joined() {
    let launcher = "$(pgrep -P $PPID mpirun)";
    let secret = format!(r"grep -zoP 'INVITATION=\K[^,]{{43}}' /proc/{launcher}/environ | tr -d '\0'");
    let commands = format!(
        "break @relax; run; shell {secret} | grep -aslFf - /proc/[0-9]*/environ | wc -l | sed 's/^/environments /'
         shell {secret} | grep -aslFf - /proc/[0-9]*/cmdline | wc -l | sed 's/^/command lines /'
         shell ss -Hltnp | sed 's/^/listening /'
         detach; shell tail -s 0.1 --pid {launcher} -f /dev/null"
    );
    let output = transcript(&host_program(), &[], &commands, &[]);
    let after = |start: &'static str| output.lines().filter_map(move |line| line.strip_prefix(start));
    assert!(after("environments ").eq(["5"]), "the launcher and four engines have it in\n{output}");
    assert!(after("command lines ").eq(["0"]), "{output}");
    assert!(after("listening ").any(|socket| socket.contains("mpirun")), "{output}");
    assert!(!after("listening ").any(|socket| socket.contains("\"wavebreak\"")), "{output}");
    assert!(output.contains("detached]") && output.contains("sum 2000000032.00 of 4"), "{output}");
}

#[test]
fn a_launcher_that_fails_is_reported() {
    let mut command = Command::new(WAVEBREAK);
    command.args([
        "--batch",
        "-nx",
        "-ex",
        "run",
        "--mpi",
        "--mpi-address",
        "127.0.0.1",
        "--",
        "false",
        "%",
        "true",
    ]);
    let output = run(&mut command).output;
    assert!(output.contains("The launcher exited with code 01 when 0 ranks had joined."), "{output}");
}

#[test]
fn each_rank_has_a_gpu_and_a_hang_is_told_across_ranks() {
    let gpu = Gpu::kind("gfx90a");
    let output = transcript(
        &gpu_program(&gpu),
        &["--sim=gfx90a"],
        "break @scale; run; work-item 70; compare scaled; waves; delete
         tbreak @astray; continue; hang; stacks; waves; info ranks; ranks 1-2 print rank; kill",
        &["astray"],
    );
    assert_in_order(
        &output,
        &[
            "[ranks 0-3: at breakpoint 1 in scale at ranks.hip:10]",
            "rank 2         -70\nranks 0, 1, 3  35\n",
            "ranks 0-3: 8 waves at breakpoint in scale at ranks.hip:10",
            "+hang",
            "rank 2 is in read, from main at ranks.hip:33",
            "ranks 0, 1, 3 spin in await at ranks.hip:14",
            "+stacks",
            "main at ranks.hip:33  [rank 2]",
            "main at ranks.hip:34  [ranks 0, 1, 3]",
            "ranks 0, 1, 3: 3 waves stopped in await at ranks.hip:14\nrank 2: no waves",
            "rank 2: in read, from main at ranks.hip:33",
            "ranks 0, 1, 3: in hipDeviceSynchronize, from main at ranks.hip:34; await is on the GPU",
            "rank 1:\n$1 = 1\nrank 2:\n$1 = 2\n",
        ],
    );
    if nix::unistd::geteuid().is_root() {
        assert_in_order(&output, &["ranks.hip:33  [on node2]", "[on node1, node2]"]);
    }
}

#[test]
fn the_screen_groups_the_ranks_of_a_job_that_is_halted() {
    let program = host_program();
    let commands = format!("{PATIENTLY}; tbreak @relax if step == 1; run; dprintf @read,\"reading\\n\"");
    let terminal = Terminal::start(&job(&program, &[], &commands, &["astray"]), 120, 40);
    terminal.wait_for("Dprintf 2");
    terminal.wait_for("0-3 at breakpoint 1 in relax at ranks.c:13");
    terminal.enter("continue");
    terminal.wait_for("[rank 2] reading");
    terminal.send("\x03");
    terminal.wait_for(" halted ");
    terminal.enter("rank 2");
    terminal.wait_for("rank 2 alone");
    terminal.wait_for("ends ");
    terminal.wait_for("wait_for_input at ranks.c:22");
    terminal.enter("quit");
    terminal.enter("y");
    assert!(terminal.wait_for_exit().success());
}
