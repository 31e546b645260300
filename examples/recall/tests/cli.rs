//! The program as a user runs it, on a short delay.

use std::process::Command;

#[test]
fn learns_beyond_chance_and_plots_it() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_recall"));
    let output =
        command.current_dir(&dir).args(["--delay", "2", "--steps", "80"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));

    let (_, accuracy) = text.split_once("chance: 12.5%\naccuracy: ").expect(&text);
    assert!(accuracy.trim_end_matches(['%', '\n']).parse::<f64>().unwrap() > 80.0, "{text}");
    assert!(
        std::fs::read_to_string(dir.path().join("recall-out/accuracy.svg"))
            .unwrap()
            .contains("chance")
    );
}
