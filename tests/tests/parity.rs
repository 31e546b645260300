//! PyTorch's values and gradients, from `parity/cases`, on each backend that this build has.

use std::process::Command;

fn assert_parity(arguments: &[&str]) {
    let mut runner = Command::new(env!("CARGO_BIN_EXE_parity"));
    let output = runner.args(arguments).output().expect("Cargo builds the runner first");
    let report = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&report));
}

#[test]
fn flex() {
    assert_parity(&["--backend", "flex"]);
}

#[test]
fn flex_in_f64() {
    assert_parity(&["--backend", "flex", "--precision", "f64"]);
}

#[test]
#[cfg(feature = "ndarray")]
fn ndarray() {
    assert_parity(&["--backend", "ndarray"]);
}

#[test]
#[cfg(feature = "wgpu")]
fn wgpu() {
    assert_parity(&["--backend", "wgpu"]);
}

#[test]
#[cfg(feature = "cuda")]
fn cuda() {
    assert_parity(&["--backend", "cuda"]);
}
