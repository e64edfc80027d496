//! ROCgdb's additions: agents, queues, dispatches and lanes.

use expect_test::expect;

use super::{Client, field, replace};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::program::Program;

/// Runs to a line of the kernel, and gives the stop.
fn stop_at(debugger: &mut Debugger, program: &Program, mark: &str, condition: &str) -> (Client, String) {
    let mut client = Client::start(debugger);
    let set = client.ask(&format!("-break-insert -t -c \"{condition}\" saxpy.hip:{}", program.line(mark)));
    assert_eq!(
        (field(&set, "addr"), field(&set, "line")),
        ("<PENDING>".into(), program.line(mark).to_string())
    );
    let stop = client.ask("-exec-run");
    (client, stop)
}

#[test]
fn agents_queues_and_dispatches_have_the_manuals_fields() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("saxpy.hip", "-O0");
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let (mut client, _) = stop_at(&mut debugger, &program, "sum", "i == 0");
    let transcript = client.transcript(
        "-agent-info
         -queue-info
         -dispatch-info
         -agent-info 1
         -agent-info 2.1
         -dispatch-info 99
         -queue-info one
         -gdb-show amdgpu precise-memory",
    );
    // The host may or may not have queued its next packet.
    let transcript = replace(&transcript, r#"(read|write)="\d+""#, r#"$1="N""#);
    // How many packets come before the kernel's, and whether copies get a queue, is the runtime's own affair.
    let transcript = replace(&transcript, r#",\{id="1.3",agent-id[^}]*\}"#, "");
    let transcript = replace(&transcript, r"PKID \d+", "PKID N");
    expect![[r#"
        -agent-info
        ^done,agents=[{id="1.1",state="A",target-id="AMDGPU Agent (GPUID 4200)",architecture="gfx90a",name="AMD Instinct MI210",cores="32",threads="256",location="0000:03:00.0",device-name="AMD Instinct MI210"}],current-agent-id="1.1"
        -queue-info
        ^done,queues=[{id="1.1",agent-id="1.1",target-id="AMDGPU Queue 1:1 (QID 0)",type="HSA",read="N",write="N",size="4096",addr="ADDRESS"},{id="1.2",agent-id="1.1",target-id="AMDGPU Queue 1:2 (QID 1)",type="HSA",read="N",write="N",size="1048576",addr="ADDRESS"}],current-queue-id="1.2"
        -dispatch-info
        ^done,dispatches=[{id="1.1",queue_id="1.2",target-id="AMDGPU Dispatch 1:2:1 (PKID N)",grid="[256,1,1]",workgroup="[128,1,1]",fences=[{name="Barrier",abbrev="B"},{name="Acquire",value="agent",abbrev="Aa"},{name="Release",value="agent",abbrev="Ra"}],address-spaces=[{name="Shared",size="0"},{name="Private",size="1024"}],kernel-desc="ADDRESS",kernel-args="ADDRESS",completion="ADDRESS",kernel-function="ADDRESS",fence="B|Aa|Ra",queue-id="1.2"}],current-dispatch-id="1.1"
        -agent-info 1
        ^done,agents=[{id="1.1",state="A",target-id="AMDGPU Agent (GPUID 4200)",architecture="gfx90a",name="AMD Instinct MI210",cores="32",threads="256",location="0000:03:00.0",device-name="AMD Instinct MI210"}]
        -agent-info 2.1
        ^done,agents=[]
        -dispatch-info 99
        ^done,dispatches=[]
        -queue-info one
        ^error,msg="Invalid value \"one\" for an id."
        -gdb-show amdgpu precise-memory
        ^done,value="off",verbose="AMDGPU precise memory violation reporting is off (currently disabled).",effective-value="off"
    "#]].assert_eq(&replace(&transcript, "0x[0-9a-f]{16}\"", "ADDRESS\""));

    for (command, table, names) in [
        (
            "-agent-info",
            "info agents",
            &["target-id", "architecture", "name", "cores", "threads", "location"][..],
        ),
        ("-queue-info", "info queues", &["target-id", "type", "read", "write", "size", "addr"]),
        (
            "-dispatch-info",
            "info dispatches -full",
            &["target-id", "grid", "workgroup", "fence", "kernel-desc", "kernel-args"],
        ),
    ] {
        let (record, table) = (client.ask(command), client.exchange(table).concat());
        for name in names {
            assert!(
                table.contains(&format!(" {}", field(&record, name))),
                "no {name} of {record} in {table}"
            );
        }
        assert!(record.contains(",current-"));
        assert!(!client.ask(&format!("{command} --thread 1")).contains(",current-"));
    }
    for (list, listed) in
        [("1-2", [true, true]), ("1.*", [true, true]), ("2.* 1.2-9", [false, true]), ("1 9", [true, false])]
    {
        let record = client.ask(&format!("-queue-info \"{list}\""));
        assert_eq!([1, 2].map(|id| record.contains(&format!("{{id=\"1.{id}\""))), listed, "{list}: {record}");
    }
    assert_eq!(client.ask("-queue-info 2-1"), r#"^error,msg="Inverted range \"2-1\".""#);
    client.ask("-thread-select 1");
    assert!(!client.ask("-dispatch-info").contains(",current-"));
    client.ask("kill");
    assert_eq!(client.ask("-agent-info"), "^done,agents=[]");
}

#[test]
fn lanes_are_reported_selected_and_kept() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("saxpy.hip", "-O0");
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let (mut client, stop) = stop_at(&mut debugger, &program, "sum", "i == 66 || i == 69");
    let wave = field(&stop, "thread-id");
    assert_eq!(
        ["lane-id", "hit-lanes", "arch"].map(|name| field(&stop, name)),
        ["2", "2 5", "amdgcn:gfx90a"]
    );

    let transcript = client.transcript(&format!(
        "-var-create kept * scaled
         -var-create floating @ scaled
         -data-evaluate-expression --lane 9 i
         -data-evaluate-expression i
         -thread-select -l 5 {wave}
         -var-update 1 *
         -var-assign kept 0.5
         -thread-select 1
         -var-update 1 kept
         -data-evaluate-expression --thread {wave} scaled
         -data-evaluate-expression --thread {wave} --lane 2 scaled
         -data-evaluate-expression --lane 2 n
         -data-evaluate-expression --thread {wave} --lane 64 n
         -lane-info --thread {wave} \"3 63\"
         -data-read-memory-bytes --thread {wave} --lane 3 &i 4
         -data-list-register-names --thread {wave} 0"
    ));
    let transcript = replace(&transcript, r#"frame=\{.*?arch="[^"]*"\}"#, "FRAME");
    let transcript = replace(&transcript, r"#0x[0-9a-f]{16}", "#OFFSET");
    let transcript = replace(&transcript, r"Lane (\d+:)+\d+", "Lane ID");
    expect![[r#"
        -var-create kept * scaled
        ^done,name="kept",numchild="0",value="132",type="float",thread-id="WAVE",lane-id="2",has_more="0"
        -var-create floating @ scaled
        ^done,name="floating",numchild="0",value="132",type="float",has_more="0"
        -data-evaluate-expression --lane 9 i
        ^done,value="73"
        -data-evaluate-expression i
        ^done,value="66"
        -thread-select -l 5 WAVE
        ^done,new-thread-id="WAVE",lane-id="5",FRAME
        -var-update 1 *
        ^done,changelist=[{name="floating",value="138",in_scope="true",type_changed="false",has_more="0"}]
        -var-assign kept 0.5
        ^done,value="0.5"
        -thread-select 1
        ^done,new-thread-id="1",FRAME
        -var-update 1 kept
        ^done,changelist=[{name="kept",value="0.5",in_scope="true",type_changed="false",has_more="0"}]
        -data-evaluate-expression --thread WAVE scaled
        ^done,value="138"
        -data-evaluate-expression --thread WAVE --lane 2 scaled
        ^done,value="0.5"
        -data-evaluate-expression --lane 2 n
        ^error,msg="Only a wave has lanes."
        -data-evaluate-expression --thread WAVE --lane 64 n
        ^error,msg="Lane 64 does not exist on this thread."
        -lane-info --thread WAVE "3 63"
        ^done,lanes=[{id="3",state="A",target-id="AMDGPU Lane ID/3 (0,0,0)[67,0,0]",FRAME},{id="63",state="A",target-id="AMDGPU Lane ID/63 (0,0,0)[127,0,0]",FRAME}]
        -data-read-memory-bytes --thread WAVE --lane 3 &i 4
        ^done,memory=[{begin="private_lane#OFFSET",offset="0x0000000000000000",end="private_lane#OFFSET",contents="43000000"}]
        -data-list-register-names --thread WAVE 0
        ^done,register-names=["v0"]
    "#]].assert_eq(&replace(&transcript, &format!(r#"(thread-id="|--thread |-l 5 ){wave}\b"#), "${1}WAVE"));

    let assignment = client.exchange(&format!("-gdb-set --thread {wave} --lane 4 var sum = 0")).concat();
    assert!(
        assignment
            .contains(&format!("=memory-changed,thread-id=\"{wave}\",lane-id=\"4\",addr=\"private_lane#")),
        "{assignment}"
    );

    let lines = client.exchange("work-item 200");
    let selected = lines.iter().find(|line| line.starts_with("=thread-selected")).unwrap();
    assert_eq!(field(selected, "lane-id"), "8");
    assert!(
        lines
            .iter()
            .any(|line| line.starts_with(&format!("=thread-created,id=\"{}\"", field(selected, "id"))))
    );
    let end = client.exchange("-exec-continue");
    assert!(end.iter().any(|line| line.starts_with("@\"y[0]=1 y[64]=129 y[255]=511 wrong=1")), "{end:?}");
}

#[test]
fn a_failed_call_is_caught_with_its_error() {
    let gpu = Gpu::any();
    let program = gpu.build("saxpy.hip", "-O0");
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let mut client = Client::start(&mut debugger);
    client.ask(&format!("-break-insert saxpy.hip:{}", program.line("copy_back")));
    assert_eq!(field(&client.ask("-catch-hiperr -t"), "catch-type"), "hiperr");
    client.transcript("-exec-run \n -gdb-set var dy = 0");
    let stop = client.ask("-exec-continue");
    assert_eq!(
        ["disp", "hiperr-code", "hiperr-name"].map(|name| field(&stop, name)),
        ["del", "1", "hipErrorInvalidValue"]
    );
}

#[test]
fn a_loop_that_is_running_meets_a_new_breakpoint() {
    let gpu = Gpu::kind("gfx90a").with(&["--unkind"]);
    let program = gpu.build("job.hip", "-O0");
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let mut client = Client::start(&mut debugger);
    client.transcript("-gdb-set mi-async on \n -exec-arguments hang");
    client.send("-exec-run");
    client.until("@\"ready");
    client.ask("-exec-interrupt");
    client.until("*stopped");
    let in_loop = field(client.ask("-thread-info").split_once("AMDGPU Wave").unwrap().1, "addr");
    client.send("-exec-continue");
    client.until("*running");
    assert!(client.ask(&format!("-break-insert *{in_loop}")).starts_with("^done"));
    assert_eq!(field(client.until("*stopped").last().unwrap(), "addr"), in_loop);
}
