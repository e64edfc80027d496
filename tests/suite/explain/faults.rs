//! Memory faults, and the launches that they came from.

use serde_json::json;

use super::*;
use crate::support::debugger::assert_in_order;
use crate::support::gpu::ARCHITECTURES;

/// What the kernel adds to one address: 2^36 floats below.
const STRAY: i64 = -(4 << 36);

#[test]
fn one_bad_lane_in_one_of_200_launches_is_found_without_debug_information() {
    for gpu in Gpu::each() {
        let records = records(
            &gpu,
            &bare(&gpu),
            "set record-launches on; run read; work-item; backtrace launch; fault",
        );
        let fault = reply(&records[1], "explain_fault");
        assert_eq!(fault["dispatch"]["exact"]["kernel"], "scale");
        assert_eq!(fault["arguments"][3], json!(["arg4", "137"]));
        let access = &fault["access"]["inferred"];
        assert_eq!((&access["kind"], &access["size"]), (&json!("read"), &json!(4)), "{fault}");

        let guilty = claimed(&fault["work_items"]).as_array().unwrap();
        assert_eq!((guilty.len(), guilty[0]["lanes"].as_array().unwrap().len()), (1, 1), "{fault}");
        assert_eq!(guilty[0]["lanes"][0]["id"]["global"], json!([300, 0, 0]));
        assert_eq!(claimed(&fault["address"])["flaw"], "unmapped");
        let array =
            Some(&fault["intended"]).filter(|array| !array.is_null()).unwrap_or(claimed(&fault["nearest"]));
        assert!(
            array["name"].as_str().unwrap().contains("argument arg1") && array["distance"] == STRAY,
            "{fault}"
        );
        assert!(records[2]["text"].as_str().unwrap().contains("Current work-item is 300:"));

        let launch = &reply(&records[3], "find_launch")["exact"];
        assert_eq!(launch["ordinal"], 138);
        assert!(launch["stack"]["frames"][1]["function"].as_str().unwrap().starts_with("solve"), "{launch}");
        assert_eq!(reply(&records[4], "explain_fault"), fault);
    }
}

#[test]
fn an_address_that_has_been_overwritten_is_worked_out_again() {
    for gpu in ARCHITECTURES.map(|architecture| Gpu::kind(architecture).with(&["--unkind", "--seed", "1"])) {
        let seen = Debugger::on_gpu(&gpu, &bare(&gpu)).transcript("run sweep; run corner");
        // Element 3001 is work-item 441's, on its sixth turn.
        let (sweep, corner) = ("inferred  work-item 441, in", "inferred  work-item 17,9,0, in");
        assert_in_order(&seen, &["read of 4 bytes in sweep", sweep, "write of 4 bytes in corner", corner]);
    }
}

#[test]
fn a_way_that_the_wave_did_not_take_is_not_blamed() {
    let gpu = Gpu::kind("gfx942").with(&["--unkind"]);
    let seen = Debugger::on_gpu(&gpu, &with_lines(&gpu)).transcript("run null");
    assert_in_order(&seen, &["write of 4 bytes in scatter", "at 0x0  [thread", "at argument out"]);
}

#[test]
fn an_imprecise_fault_offers_a_precise_run_where_the_gpu_has_one() {
    let session = |architecture| {
        let gpu = Gpu::kind(architecture).with(&["--unkind"]);
        Debugger::on_gpu(&gpu, &bare(&gpu)).transcript("run write; fault -rerun; hang")
    };
    let not_run = "running the program would deliver its SIGSEGV";
    let (write, items) = ("write of 4 bytes in fill+", "work-items 256-");
    assert_in_order(
        &session("gfx942"),
        &[
            "access      inferred  ",
            write,
            "guilty      inferred  ",
            items,
            "the likely access; \"fault -rerun\" runs",
            "access      exact     ",
            write,
            "guilty      exact     ",
            items,
            "4 apart",
            "address     exact",
            not_run,
        ],
    );
    assert_in_order(
        &session("gfx1100"),
        &[
            write,
            items,
            "faulted at the same place",
            "this GPU has no precise memory",
            "would tell no more",
            not_run,
        ],
    );
}

#[test]
fn lines_and_names_come_with_debug_information() {
    let gpu = Gpu::any();
    let program = with_lines(&gpu);
    let commands = "fault; set record-launches on scale; run read; print i; backtrace launch; run host; backtrace launch";
    let seen = Debugger::on_gpu(&gpu, &program).transcript(commands);
    assert_in_order(
        &seen,
        &[
            "The program is not being run.",
            "step=137",
            &format!("read of 4 bytes in scale at {}", place(&program, "bad_read")),
            "work-item 300, in work-group (2,0,0),",
            "256 GiB below argument x",
            "$1 = 300",
            "Recorded launch 138 of this kernel, by thread 1 (exact)",
            &format!("step=137) at {}", place(&program, "launch")),
            &place(&program, "solve"),
            "atomic update of 4 bytes in tally",
            "work-items 0-3",
            "is host memory",
            "at argument counts",
            "only the launches of scale are recorded",
        ],
    );
}

#[test]
fn a_null_pointer_from_memory_is_not_blamed_on_an_argument() {
    let gpu = Gpu::any();
    let seen = Debugger::on_gpu(&gpu, &with_lines(&gpu)).transcript("run link");
    assert_in_order(&seen, &["read of 8 bytes in follow", "nearest ", "8 bytes above a null pointer (0x0)"]);
    assert!(!seen.contains("For the variables"), "{seen}");
}

#[test]
fn a_stop_in_hips_headers_names_the_users_frame() {
    let gpu = Gpu::kind("gfx90a");
    let commands = "set amdgpu precise-memory on; run host; catch nan; run root; frame 1; print square";
    let seen = Debugger::on_gpu(&gpu, &with_lines(&gpu)).transcript(commands);
    assert_in_order(
        &seen,
        &[
            "For the variables of tally, type \"frame ",
            "For the variables of take_root, type \"frame 1\".",
            "$1 = -3",
        ],
    );
}
