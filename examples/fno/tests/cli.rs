//! The program as a user runs it, on very little data.

use std::process::Command;

#[test]
fn trains_plots_and_reports_its_error() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fno"));
    let output =
        command.current_dir(&dir).args(["--fields", "1", "--epochs", "20"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));

    let figure = |label: &str| {
        let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("no {label:?} in {text}"));
        rest.lines().next().unwrap().parse::<f64>().unwrap()
    };
    let (error, on_fine_grid) = (figure("relative L2 error: "), figure("without retraining: "));
    assert!(text.lines().last().unwrap().starts_with("relative L2 error: "), "{text}");
    // The run is seeded, and gives 0.218. An untrained model gives about 1, and one field is too few
    // for far less, unless the test field was trained on.
    assert!((0.15..0.3).contains(&error), "{text}");
    assert!((on_fine_grid - error).abs() < 0.005, "{text}");

    let plot = std::fs::read_to_string(dir.path().join("fno-out/predictions.svg")).unwrap();
    assert!(plot.contains("predicted") && dir.path().join("fno-out/model.mpk").exists());

    let again = command.output().unwrap();
    assert!(!again.status.success());
    assert!(String::from_utf8_lossy(&again.stderr).contains("model.mpk already exists"));
}
