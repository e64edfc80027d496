//! The commands on waves.

use expect_test::{Expect, expect};

use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;

fn transcript(commands: &str) -> String {
    let gpu = Gpu::kind("gfx90a");
    Debugger::on_gpu(&gpu, &gpu.build("saxpy.hip", "-O0")).transcript(commands)
}

#[track_caller]
fn check(commands: &str, expected: Expect) {
    expected.assert_eq(&transcript(commands));
}

#[test]
fn a_kernel_is_stopped_stepped_and_changed() {
    check(
        "tbreak @sum; info breakpoints; run; n; print sum; set var sum = 42; continue",
        expect![[r#"
        +tbreak saxpy.hip:14
        Temporary breakpoint 1 (saxpy.hip:14) waiting for device code: file saxpy.hip, line 14.
        +info breakpoints
        Num     Type           Disp Enb Address            What
        1       breakpoint     del  y   <PENDING>          in saxpy(int, float, float const*, float*) at saxpy.hip:14 (waiting for device code)
        +run
        [Switching to thread 7, lane 0 (AMDGPU Lane 1:2:1:1/0 (0,0,0)[0,0,0])]

        Thread 7 "saxpy" hit Temporary breakpoint 1, with lanes [0-63], saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:14
        14	        float sum = scaled + y[i]; // @sum
        [4 waves stopped at breakpoint 1]
        +n
        15	        y[i] = sum; // @store
        +print sum
        $1 = 1
        +set var sum = 42
        +continue
        y[0]=42 y[64]=129 y[255]=511 wrong=1
        [Inferior 1 (process PID) exited normally]
    "#]],
    );
}

#[test]
fn a_batch_script_may_use_layouts_and_change_another_wave() {
    let output = transcript(
        "tbreak @sum; run; layout src; layout asm; info threads; thread 8; n; i r; print sum; set var sum = 5; continue",
    );
    let expected = [
        "=> 14\t",
        "=> 0xADDRESS <saxpy(",
        "AMDGPU Wave 1:2:1:2 (0,0,0)/1",
        "15\t        y[i] = sum;",
        "Vector registers, in lane 0",
        "$1 = 129\n",
        "y[0]=1 y[64]=5 y[255]=511 wrong=1\n",
    ];
    assert_in_order(&output, &expected);
}

#[test]
fn waves_and_lanes_are_listed_selected_and_found() {
    check(
        r"break @store; run; set $first = $_thread; set $third = $first + 2; info threads $first-$third; thread $third
          lane 5; thread $first; thread $third; lane; info lanes 4-5; lane 64; lane apply 1 3 print i
          thread apply $first $third -q lane apply 2 -q print sum; thread find \(1,0,0\)\[70,",
        expect![[r#"
            +break saxpy.hip:15
            Breakpoint 1 (saxpy.hip:15) waiting for device code: file saxpy.hip, line 15.
            +run
            [Switching to thread 7, lane 0 (AMDGPU Lane 1:2:1:1/0 (0,0,0)[0,0,0])]

            Thread 7 "saxpy" hit Breakpoint 1, with lanes [0-63], saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            15	        y[i] = sum; // @store
            [4 waves stopped at breakpoint 1]
            +set $first = $_thread
            +set $third = $first + 2
            +info threads $first-$third
              Id  Target Id  Frame
            * 7  AMDGPU Wave 1:2:1:1 (0,0,0)/0 "saxpy" saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
              8  AMDGPU Wave 1:2:1:2 (0,0,0)/1 "saxpy" saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
              9  AMDGPU Wave 1:2:1:3 (1,0,0)/0 "saxpy" saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            +thread $third
            [Switching to thread 9, lane 0 (AMDGPU Lane 1:2:1:3/0 (1,0,0)[0,0,0])]
            #0  saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            15	        y[i] = sum; // @store
            +lane 5
            [Switching to thread 9, lane 5 (AMDGPU Lane 1:2:1:3/5 (1,0,0)[5,0,0])]
            #0  saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            15	        y[i] = sum; // @store
            +thread $first
            [Switching to thread 7, lane 0 (AMDGPU Lane 1:2:1:1/0 (0,0,0)[0,0,0])]
            #0  saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            15	        y[i] = sum; // @store
            +thread $third
            [Switching to thread 9, lane 5 (AMDGPU Lane 1:2:1:3/5 (1,0,0)[5,0,0])]
            #0  saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            15	        y[i] = sum; // @store
            +lane
            [Current lane is 5, thread 9 (AMDGPU Lane 1:2:1:3/5 (1,0,0)[5,0,0])]
            +info lanes 4-5
              Id  State Target Id  Frame
              4  A  AMDGPU Lane 1:2:1:3/4 (1,0,0)[4,0,0] saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            * 5  A  AMDGPU Lane 1:2:1:3/5 (1,0,0)[5,0,0] saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:15
            +lane 64
            Lane 64 does not exist on this thread.
            +lane apply 1 3 print i

            Lane 1 (AMDGPU Lane 1:2:1:3/1 (1,0,0)[1,0,0]):
            $1 = 129

            Lane 3 (AMDGPU Lane 1:2:1:3/3 (1,0,0)[3,0,0]):
            $2 = 131
            +thread apply $first $third -q lane apply 2 -q print sum
            $3 = 5
            $4 = 261
            +thread find \(1,0,0\)\[70,
            Thread 10, lane 6 has target id 'AMDGPU Lane 1:2:1:4/6 (1,0,0)[70,0,0]'
        "#]],
    );
}

#[test]
fn agents_queues_and_dispatches_have_rocgdbs_columns() {
    check(
        "info agents; break saxpy; run; info agents; info dispatches; dispatch find sax; queue find QID.1; info queues 9",
        expect![[r#"
            +info agents
            No agents are currently active.
            +break saxpy
            Breakpoint 1 (saxpy) waiting for device code: file saxpy.hip, line 11.
            +run
            [Switching to thread 7, lane 0 (AMDGPU Lane 1:2:1:1/0 (0,0,0)[0,0,0])]

            Thread 7 "saxpy" hit Breakpoint 1, with lanes [0-63], saxpy (n=256, a=2, x=0xADDRESS, y=0xADDRESS) at saxpy.hip:11
            11	    int i = blockIdx.x * blockDim.x + threadIdx.x; // @index
            [4 waves stopped at breakpoint 1]
            +info agents
              Id State Target Id  Architecture Device Name  Cores Threads Location
            * 1  A  AMDGPU Agent (GPUID 4200) gfx90a  AMD Instinct MI210 32  256  0000:03:00.0
            +info dispatches
              Id  Target Id  Grid  Workgroup Fence  Kernel Function
            * 1  AMDGPU Dispatch 1:2:1 (PKID N) [256,1,1] [128,1,1] B|Aa|Ra saxpy(int, float, float const*, float*)
            +dispatch find sax
            Dispatch 1 has Kernel Function 'saxpy(int, float, float const*, float*)'
            +queue find QID.1
            Queue 2 has Target Id 'AMDGPU Queue 1:2 (QID 1)'
            +info queues 9
            No active queues match '9'.
        "#]],
    );
}

#[test]
fn a_waves_registers_fit_a_screen_and_its_code_is_shown() {
    let transcript = transcript("break @sum; run; info registers; layout asm");
    let (registers, code) =
        transcript.split_once("+info registers\n").unwrap().1.split_once("+layout asm\n").unwrap();
    assert!(registers.lines().count() <= 40 && registers.contains("64 of 64 lanes"), "{registers}");
    assert_eq!(code.lines().position(|line| line.starts_with("=> ")), Some(7), "{code}");
    assert!(code.lines().all(|line| line.contains("<saxpy(")), "{code}");
}

#[test]
fn kernels_locals_and_the_runtimes_functions_are_completed() {
    let transcript = transcript(
        "break @sum; run; complete break saxp; complete print scaled; complete break hipMemcpyPeerA",
    );
    expect![[r#"
        +complete break saxp
        break saxpy
        break saxpy.hip
        +complete print scaled
        print scaled
        +complete break hipMemcpyPeerA
        break hipMemcpyPeerAsync
    "#]]
    .assert_eq(&transcript[transcript.find("+complete").unwrap()..]);
}
