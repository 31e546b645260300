//! The program as a user runs it, on very little data.

use std::process::Command;

#[test]
fn trains_plots_and_reports_its_error() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fno"));
    let output =
        command.current_dir(&dir).args(["--fields", "1", "--epochs", "2"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));

    let error = text.lines().last().unwrap().strip_prefix("relative L2 error: ").unwrap();
    assert!(error.parse::<f64>().unwrap() > 0.0, "{text}");
    let plot = std::fs::read_to_string(dir.path().join("fno-out/predictions.svg")).unwrap();
    assert!(plot.contains("predicted") && dir.path().join("fno-out/model.mpk").exists());
}
