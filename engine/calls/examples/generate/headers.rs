//! Reads the headers of OpenCL and HIP, through clang's syntax tree.

use std::process::Command;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value as Json;

use crate::tables::{Declaration, Function, Tables, parse_number, tidy_type};

const WITH_ROCM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../amd/with-rocm");
const OPENCL_HEADERS: [&str; 4] = ["CL/cl.h", "CL/cl_gl.h", "CL/cl_egl.h", "CL/cl_ext.h"];
/// A comment may name one of these, but their other uses are plain numbers.
const OPENCL_NUMBERS: [&str; 4] = ["cl_int", "cl_uint", "cl_ulong", "cl_bitfield"];
const HIP_HEADERS: [&str; 4] =
    ["hip/hip_runtime_api.h", "hip/hip_deprecated.h", "hip/hip_gl_interop.h", "hip/hiprtc.h"];
/// Under these names, HIP keeps versions of a function for older programs.
const HIP_VERSION_SUFFIXES: [&str; 2] = ["R0600", "R0000"];

pub fn read_opencl(tables: &mut Tables) -> Result<()> {
    read_tree(&OPENCL_HEADERS, &["-xc", "-DCL_TARGET_OPENCL_VERSION=300"], "cl", tables)?;
    for header in OPENCL_HEADERS {
        read_opencl_constants(&output(&["cat", &format!("/usr/include/{header}")])?, tables)?;
    }
    Ok(())
}

pub fn read_hip(tables: &mut Tables) -> Result<()> {
    const PLATFORM: &str = "-D__HIP_PLATFORM_AMD__";
    read_tree(&HIP_HEADERS, &["-xc", PLATFORM, "-includestdbool.h"], "hip", tables)?;
    let only_launches = ["-xc++", PLATFORM, "-Xclang", "-ast-dump-filter=ModuleLaunchKernel"];
    read_tree(&["hip/hip_ext.h"], &only_launches, "hip", tables)
}

/// They are macros, each run of them under a comment that names its types.
fn read_opencl_constants(header: &str, tables: &mut Tables) -> Result<()> {
    let definition = Regex::new(r"^#define (CL_\w+) +([^/]+)")?;
    let mut groups = Vec::new();
    for line in header.lines() {
        if line.starts_with("/*") && !line.contains("reserved") {
            groups = line
                .split(' ')
                .filter(|word| word.starts_with("cl_") && !OPENCL_NUMBERS.contains(word))
                .collect();
        } else if let Some((_, [name, value])) = definition.captures(line).map(|found| found.extract())
            && let Some(value) = parse_number(value)
        {
            let is_error = value < 0 && groups.is_empty();
            tables.add_constant(
                name,
                value,
                groups.iter().copied().chain(is_error.then_some("ErrorOfOpenCl")),
            );
        }
    }
    Ok(())
}

fn output(command: &[&str]) -> Result<String> {
    let output = Command::new(WITH_ROCM).args(command).output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn read_tree(headers: &[&str], flags: &[&str], prefix: &str, tables: &mut Tables) -> Result<()> {
    let mut command = vec!["clang", "-fsyntax-only", "-Xclang", "-ast-dump=json"];
    command.extend(flags.iter().copied().chain(headers.iter().flat_map(|header| ["-include", header])));
    command.push("/dev/null");
    let is_wanted = Regex::new(&format!("^{prefix}(rtc)?[A-Z]"))?;
    for tree in serde_json::Deserializer::from_str(&output(&command)?).into_iter::<Json>() {
        let tree = tree?;
        let nodes =
            if tree["kind"] == "TranslationUnitDecl" { inner(&tree) } else { std::slice::from_ref(&tree) };
        for (index, node) in nodes.iter().enumerate() {
            // In `typedef enum { ... } name`, the name follows.
            let next_typedef = nodes.get(index + 1).filter(|next| next["kind"] == "TypedefDecl");
            let name = node["name"].as_str().or_else(|| next_typedef?["name"].as_str()).unwrap_or_default();
            match node["kind"].as_str().unwrap_or_default() {
                "FunctionDecl" if is_wanted.is_match(name) => add_function(name, node, tables),
                "EnumDecl" if name.to_lowercase().starts_with(prefix) => add_enumeration(name, node, tables),
                "RecordDecl" => drop(tables.records.insert(name.into(), declarations(node, "FieldDecl"))),
                "TypedefDecl" => drop(tables.typedefs.entry(name.into()).or_insert(type_of(node))),
                _ => {}
            }
        }
    }
    Ok(())
}

fn add_function(name: &str, node: &Json, tables: &mut Tables) {
    let has = |kind: &str| inner(node).iter().any(|part| part["kind"] == kind);
    if has("CompoundStmt") {
        return;
    }
    let name = HIP_VERSION_SUFFIXES.iter().fold(name, |name, suffix| name.trim_end_matches(suffix));
    let signature = node["type"]["qualType"].as_str().unwrap_or_default();
    tables.functions.entry(name.into()).or_insert_with(|| Function {
        result: tidy_type(signature.split('(').next().unwrap_or_default()),
        parameters: declarations(node, "ParmVarDecl"),
        is_deprecated: has("DeprecatedAttr"),
    });
}

fn add_enumeration(name: &str, node: &Json, tables: &mut Tables) {
    tables.typedefs.insert(name.into(), "int".into());
    let mut next = 0;
    for constant in inner(node).iter().filter(|part| part["kind"] == "EnumConstantDecl") {
        let value = stated_value(constant).unwrap_or(next);
        tables.add_constant(constant["name"].as_str().unwrap_or_default(), value, [name]);
        next = value + 1;
    }
}

fn stated_value(node: &Json) -> Option<i64> {
    match node["kind"].as_str()? {
        "ConstantExpr" => node["value"].as_str()?.parse().ok(),
        _ => inner(node).iter().find_map(stated_value),
    }
}

fn declarations(node: &Json, kind: &str) -> Vec<Declaration> {
    let parts = inner(node).iter().filter(|part| part["kind"] == kind).zip(1..);
    let declaration = |(part, number): (&Json, u32)| Declaration {
        name: part["name"].as_str().map_or_else(|| format!("arg{number}"), String::from),
        ty: type_of(part),
        group: None,
    };
    parts.map(declaration).collect()
}

fn type_of(node: &Json) -> String {
    tidy_type(node["type"]["qualType"].as_str().unwrap_or_default())
}

fn inner(node: &Json) -> &[Json] {
    node["inner"].as_array().map_or(&[], Vec::as_slice)
}
