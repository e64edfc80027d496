//! Our decoder against LLVM's: names, lengths, operands and modifiers.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use wavebreak_isa::{Architecture, WaveSize, disassemble};

use super::llvm::{self, Line};
use super::programs::{PROGRAMS, build};
use crate::support::gpu::Gpu;

/// Instructions whose operands LLVM spells in words, or that have no effect: only name and length count.
const NAME_ONLY: [&str; 23] = [
    "s_nop",
    "s_wait",
    "s_delay_alu",
    "s_clause",
    "s_sleep",
    "s_setprio",
    "s_set_inst_prefetch",
    "s_version",
    "s_sendmsg",
    "s_set_gpr_idx",
    "s_getreg",
    "s_setreg",
    "s_endpgm",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "buffer_wb",
    "buffer_inv",
    "ds_swizzle",
    "ds_gws",
    "v_nop",
    "v_pipeflush",
    "v_permlane64",
];
/// What lies between functions, never to be run.
const PADDING: [&str; 2] = ["s_code_end", "v_illegal"];
/// Cache policies, and words that repeat what the operands say.
const IGNORED_WORDS: [&str; 8] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "offen"];

#[derive(Debug, PartialEq)]
struct Meaning {
    /// Names and operands, in order.
    words: Vec<String>,
    modifiers: BTreeSet<String>,
}

fn meaning(text: &str) -> Meaning {
    let mut words = text.split_whitespace().map(|word| word.trim_end_matches(','));
    let mut name = words.next().unwrap();
    for encoding in ["_dpp", "_sdwa", "_e32", "_e64"] {
        name = name.trim_end_matches(encoding);
    }
    let mut meaning = Meaning { words: vec![name.into()], modifiers: BTreeSet::new() };
    if NAME_ONLY.iter().any(|prefix| name.starts_with(prefix)) {
        return meaning;
    }
    let names_halves = text.contains(".l") || text.contains(".h");
    for word in words.filter(|word| !IGNORED_WORDS.contains(word)) {
        match word.split_once(':') {
            Some(("op_sel", _)) if names_halves => {}
            Some((key, value)) if !key.contains('[') && !key.is_empty() => {
                meaning.modifiers.insert(format!("{key}:{}", operand(value)));
            }
            _ if word == "clamp" || word.ends_with("mirror") => _ = meaning.modifiers.insert(word.into()),
            _ => meaning.words.push(operand(word)),
        }
    }
    meaning
}

/// Numbers in decimal, and negation as a minus sign.
fn operand(word: &str) -> String {
    if let Some(inner) = word.strip_prefix("neg(") {
        return format!("-{}", operand(inner.trim_end_matches(')')));
    }
    match word.split_once("0x").map(|(sign, digits)| (sign, u64::from_str_radix(digits, 16))) {
        Some(("", Ok(number))) => (number as i32).to_string(),
        Some((sign, Ok(number))) => format!("{sign}{number}"),
        _ => word.into(),
    }
}

fn native_size(architecture: Architecture) -> WaveSize {
    if architecture.is_gfx9() { WaveSize::Wave64 } else { WaveSize::Wave32 }
}

#[track_caller]
fn assert_agreement(lines: &[Line], architecture: Architecture) {
    let mut seen = HashSet::new();
    let mut disagreements = BTreeMap::new();
    for line in
        lines.iter().filter(|line| !PADDING.contains(&line.text.as_str()) && seen.insert(&line.dwords))
    {
        let theirs = meaning(&line.text);
        let ours = disassemble(architecture, native_size(architecture), &line.dwords);
        if !ours
            .as_ref()
            .is_ok_and(|ours| ours.length == 4 * line.dwords.len() && meaning(&ours.text) == theirs)
        {
            disagreements.insert(theirs.words[0].clone(), format!("{}\n    {ours:?}\n", line.text));
        }
    }
    assert!(
        disagreements.is_empty(),
        "on {architecture}:\n{}",
        disagreements.into_values().collect::<String>()
    );
}

#[test]
fn every_instruction_of_the_programs_decodes_as_llvm_says() {
    for (name, optimisation, _) in PROGRAMS {
        let program = build(name, optimisation);
        for gpu in Gpu::each() {
            let architecture = gpu.architecture.parse().unwrap();
            let lines = llvm::disassemble(&program.path, architecture);
            assert!(lines.len() > 10_000, "{name} has only {} instructions", lines.len());
            assert_agreement(&lines, architecture);
        }
    }
}

/// Random dwords that we decode, a few for each name. Sparse bits make most of their operands legal.
fn random_instructions(architecture: Architecture) -> String {
    const EACH: usize = 24;
    let mut random = fastrand::Rng::with_seed(1);
    let mut by_name = BTreeMap::<String, Vec<String>>::new();
    for _ in 0..400_000 {
        let mut sparse = |halvings| (0..=halvings).fold(u32::MAX, |bits, _| bits & random.u32(..));
        let vector_sources = sparse(0) & 0x0402_0100;
        let dwords = [
            sparse(0) & 0xffff_0000 | sparse(0) & 0xff00 & sparse(0) | sparse(2),
            sparse(2) | vector_sources,
            0x1234,
        ];
        if let Ok(listing) = disassemble(architecture, native_size(architecture), &dwords) {
            let texts = by_name.entry(listing.text.split(' ').next().unwrap().into()).or_default();
            texts.extend((texts.len() < EACH).then_some(listing.text + "\n"));
        }
    }
    by_name.into_values().flatten().collect()
}

#[test]
fn opcodes_that_no_program_uses_decode_as_llvm_says() {
    for architecture in Architecture::ALL {
        let lines = llvm::assemble(&random_instructions(architecture), architecture);
        let names: HashSet<_> = lines.iter().map(|line| meaning(&line.text).words.remove(0)).collect();
        assert!(names.len() > 700, "only {} names were tried on {architecture}", names.len());
        assert_agreement(&lines, architecture);
    }
}
